//! One click does one thing.

use super::{
    served::Served,
    tab::{Tab, at_both_sizes},
};
use crate::fixture::{ClientFixture, fake_server};
use serde_json::{Value, json};
use testkit::provider::Script;

fn middle_of(tab: &Tab, selector: &str) -> Value {
    tab.run(&format!(
        "const element = document.querySelector('{selector}');
        element.scrollIntoView({{block: 'nearest'}});
        const {{x, y, width, height}} = element.getBoundingClientRect();
        return {{x: x + width / 2, y: y + height / 2}}"
    ))
}

/// The browser counts the clicks that come quickly in one place.
fn click_at(tab: &Tab, place: &Value, count: u8) {
    for kind in ["mousePressed", "mouseReleased"] {
        let event = json!({"type": kind, "x": place["x"], "y": place["y"], "button": "left", "clickCount": count});
        tab.devtools("Input.dispatchMouseEvent", event);
    }
}

#[test]
fn a_double_click_neither_stops_the_reply_nor_allows_the_next_call() {
    at_both_sizes(|tab| {
        let call = |text| Script::call("kit__echo", json!({"text": text}));
        let client = ClientFixture::playing([call("first"), call("second")]);
        client.configure(json!({"mcpServers": {"kit": fake_server(&["tools=echo"])}}));
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.fill("Message", "Call it");
        let send = middle_of(tab, "#send");
        click_at(tab, &send, 1);
        tab.expect("#question", "first");
        assert_ne!(middle_of(tab, "#stop")["x"], send["x"]);
        click_at(tab, &send, 2);

        click_at(tab, &middle_of(tab, "#question button"), 1);
        tab.expect("#question", "second");
        tab.wait_for("!document.querySelector('#question button').disabled");
        click_at(tab, &middle_of(tab, "#question button"), 2);
        tab.press("Refuse");
        tab.wait_for_reply();
        let results = client.sent("tool");
        assert!(results[0].contains("first") && !results[1].contains("second"), "{results:?}");
    });
}

#[test]
fn a_tap_beside_the_open_sidebar_only_closes_it() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.fill("Message", "Not ready");
        tab.run("composer.addEventListener('submit', () => (window.wasSent = true))");
        tab.show_sidebar();
        let was_open = tab.count(".with-sidebar") == 1;

        click_at(tab, &middle_of(tab, "#send"), 1);
        tab.wait_for("!document.querySelector('.with-sidebar')");
        assert_eq!(tab.run("return window.wasSent === true"), !was_open);
    });
}

#[test]
fn a_messages_buttons_wait_for_the_pointer_and_fit_a_thumb() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("Hello");
        let is_shown =
            "document.querySelector('[data-edit]').checkVisibility({opacityProperty: true})";

        if tab.is_phone() {
            let sides = "[...document.querySelectorAll('main .round')] \
                .flatMap((button) => [button.offsetWidth, button.offsetHeight])";
            assert_eq!(tab.run(&format!("return Math.min(...{sides})")), 44);
        } else {
            assert_eq!(tab.run(&format!("return {is_shown}")), false);
            let mut over = middle_of(tab, ".bubble");
            over["type"] = "mouseMoved".into();
            tab.devtools("Input.dispatchMouseEvent", over);
        }
        tab.wait_for(is_shown);
    });
}

#[test]
fn a_late_refresh_of_the_last_screen_does_not_undo_a_click() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.run(
            "const send = fetch;
            const shown = new Promise((resolve) => document.addEventListener('shown', resolve));
            window.fetch = async (url, options) => (url === location.href && (await shown), send(url, options));
            return import(new URL('navigation.js', document.scripts[0].src)).then(({refresh}) => {
                document.querySelector('[href=\"/memories\"]').click();
                return refresh();
            })",
        );
        assert_eq!(tab.text("h1"), "Memories");
    });
}
