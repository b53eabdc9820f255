//! The page as a person uses it, and what must hold on each of its screens.

use super::served::Served;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use std::{ops::Deref, path::Path};
use testkit::{Browser, interop, skip};

/// It would show as an element if any place failed to escape it, in text or in an attribute.
pub const MARKUP: &str = r#""'><u id=injected>x</u>"#;

const RUN_AXE: &str = "return axe.run({resultTypes: ['violations']}).then((result) => result.violations \
    .filter((one) => ['serious', 'critical'].includes(one.impact)) \
    .map((one) => `${one.id}: ${one.nodes[0].html} ${one.nodes[0].failureSummary}`))";
const FOREIGN_RESOURCES: &str = "return performance.getEntriesByType('resource') \
    .map((entry) => entry.name).filter((url) => !url.startsWith(location.origin))";

/// The click of a tap may come after the driver has answered. Each control is scrolled to the middle, so
/// two quick taps would also count as a double one.
const AWAIT_CLICK: &str = "window.awaitsClick = true;
    addEventListener('click', (event) => {
        Object.defineProperty(event, 'detail', {value: 1});
        delete window.awaitsClick;
    }, {capture: true, once: true})";

pub struct Tab {
    browser: Browser,
    axe: String,
    size: &'static str,
}

impl Deref for Tab {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

pub fn at_both_sizes(test: impl Fn(&Tab)) {
    let Ok(axe) =
        std::fs::read_to_string(interop::in_repository("interop/node_modules/axe-core/axe.min.js"))
    else {
        return skip("axe-core is not installed; run interop/install");
    };
    for size in ["desktop", "phone"] {
        println!("on a {size}");
        let browser = if size == "phone" { Browser::phone() } else { Browser::desktop() };
        let Some(browser) = browser else { return };
        test(&Tab { browser, axe: axe.clone(), size });
    }
}

impl Tab {
    pub fn is_phone(&self) -> bool {
        self.size == "phone"
    }

    pub fn log_in(&self, served: &Served) {
        self.open(&served.login_url);
        self.expect("nav", "Search chats");
    }

    /// Opens the list of chats, where a small screen hides it.
    pub fn show_sidebar(&self) {
        if self.is_phone() && self.count(".with-sidebar") == 0 {
            self.press("Chats and settings");
        }
    }

    #[track_caller]
    pub fn go_to(&self, name: &str) {
        self.show_sidebar();
        self.press(name);
    }

    /// Waits until the page has done what it was asked to.
    #[track_caller]
    pub fn settle(&self) {
        self.wait_for("!window.awaitsClick && !document.documentElement.hasAttribute('data-busy')");
    }

    #[track_caller]
    pub fn press(&self, name: &str) {
        self.run(AWAIT_CLICK);
        self.click(name);
        self.settle();
    }

    #[track_caller]
    pub fn press_all<const N: usize>(&self, names: [&str; N]) {
        for name in names {
            self.press(name);
        }
    }

    #[track_caller]
    pub fn submit(&self, field: &str, text: &str) {
        self.fill(field, &format!("{text}{}", Browser::ENTER));
        self.settle();
    }

    /// Waits until no element that matches shows `text`.
    #[track_caller]
    pub fn expect_gone(&self, selector: &str, text: &str) {
        self.wait_for(&format!(
            "![...document.querySelectorAll({selector:?})].some((one) => one.innerText.includes({text:?}))"
        ));
    }

    /// Waits until the first field that matches holds `text`.
    #[track_caller]
    pub fn expect_value(&self, selector: &str, text: &str) {
        self.wait_for(&format!("document.querySelector({selector:?}).value === {text:?}"));
    }

    #[track_caller]
    pub fn expect_in_view(&self, selector: &str) {
        let top = format!("document.querySelector({selector:?}).getBoundingClientRect().top");
        self.wait_for(&format!("{top} > 50 && {top} < innerHeight - 100"));
    }

    /// Does not wait for the reply.
    pub fn send(&self, text: &str) {
        if self.is_phone() {
            self.fill("Message", text);
            self.press("Send");
        } else {
            self.submit("Message", text);
        }
    }

    pub fn wait_for_reply(&self) {
        self.wait_for("document.querySelector('#send') && document.querySelector('#rest')");
        self.settle();
    }

    pub fn chat(&self, text: &str) {
        self.send(text);
        self.wait_for_reply();
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.run(&format!("return document.querySelectorAll({selector:?}).length"))
            .as_u64()
            .unwrap()
    }

    /// With `SCREENSHOTS` set to a folder, it also saves pictures there.
    #[track_caller]
    pub fn check_screen(&self, name: &str) {
        assert_eq!(self.count("#injected"), 0, "{name} lets markup through");
        assert_eq!(self.run(FOREIGN_RESOURCES), json!([]), "{name}");
        let overflow = self.run(
            "const page = document.documentElement; return page.scrollWidth - page.clientWidth",
        );
        assert_eq!(overflow, 0, "{name} scrolls sideways");
        let mut errors = self.take_errors();
        errors.retain(|error| !error.contains("Failed to load resource"));
        assert!(errors.is_empty(), "{name}: {errors:#?}");

        if self.run("return 'axe' in window") == false {
            self.run(&self.axe);
        }
        for scheme in ["dark", "light"] {
            self.prefer(scheme);
            assert_eq!(self.run(RUN_AXE), json!([]), "{name}, {scheme}");
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let path = Path::new(&folder).join(format!("{name}-{}-{scheme}.png", self.size));
                std::fs::write(path, BASE64_STANDARD.decode(self.screenshot()).unwrap()).unwrap();
            }
        }
    }
}
