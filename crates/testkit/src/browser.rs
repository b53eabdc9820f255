//! A headless Chromium, driven through `chromedriver`.

use crate::{
    daemon::Daemon,
    home::Home,
    http::{Client, free_port},
    skip::skip,
};
use serde_json::{Value, json};
use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

const PATIENCE: Duration = Duration::from_secs(30);
/// WebDriver's name for the field that holds an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// No name but `localhost` resolves, so the browser reaches nothing but what a test starts.
const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    // A microphone that beeps.
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];
/// Without a screen, Chromium says that it has nothing that hovers.
const WITH_MOUSE: &str = "--blink-settings=primaryHoverType=2,availableHoverTypes=2,\
    primaryPointerType=4,availablePointerTypes=4";
/// The last control with that name. One that is shown only on hover counts, and a folded one does not.
const FIND_CONTROL: &str = "const name = (element) => \
        (element.ariaLabel ?? (element.labels?.[0] ?? element).innerText).trim(); \
    const scope = document.querySelector('dialog[open]') ?? document; \
    return [...scope.querySelectorAll('a, button, summary, input, textarea, select')] \
        .filter((element) => element.checkVisibility() && !element.closest('[inert]')) \
        .findLast((element) => name(element).startsWith(arguments[0]))";

const HIDING_ROW: &str = "return arguments[0].checkVisibility({opacityProperty: true}) \
    ? null : arguments[0].closest('li, footer')";

/// One browser with a profile of its own. Every method waits for what it needs.
pub struct Browser {
    driver: Daemon,
    session: String,
    _home: Home,
}

impl Browser {
    pub const ENTER: &str = "\u{e007}";
    pub const TAB: &str = "\u{e004}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const DOWN: &str = "\u{e015}";
    pub const CONTROL: &str = "\u{e009}";

    /// A window of a laptop's size. `None` means that the test is skipped.
    pub fn desktop() -> Option<Self> {
        Self::start(json!({}), &["--window-size=1280,900", WITH_MOUSE])
    }

    /// A phone's screen, which is touched.
    pub fn phone() -> Option<Self> {
        let metrics = json!({"width": 390, "height": 780, "pixelRatio": 1, "touch": true});
        Self::start(
            json!({"mobileEmulation": {"deviceMetrics": metrics}}),
            &["--window-size=500,900"],
        )
    }

    fn start(mut options: Value, device: &[&str]) -> Option<Self> {
        let home = Home::default();
        if home.command("chromedriver").arg("--version").output().is_err() {
            skip("chromedriver is not on PATH; install Chromium and its driver");
            return None;
        }
        let port = free_port();
        let mut command = home.command("chromedriver");
        command.arg(format!("--port={port}")).stdout(Stdio::null());
        let driver = Daemon::start(&mut command, port);

        let mut flags = [FLAGS.as_slice(), device].concat();
        if nix::unistd::geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        options["args"] = json!(flags);
        let wanted =
            json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let body = json!({"capabilities": {"alwaysMatch": wanted}}).to_string();
        let answer = Client::new(port, "").send("POST /session", &body).unwrap().json();
        let session = answer["value"]["sessionId"].as_str().unwrap_or_else(|| panic!("{answer}"));
        Some(Self { driver, session: session.to_owned(), _home: home })
    }

    fn try_command(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let target = format!("{method} /session/{}{path}", self.session);
        let response = Client::new(self.driver.port, "").send(&target, &body.to_string());
        let response = response.ok_or("the driver is gone")?;
        let mut answer: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let value = answer["value"].take();
        if response.status() == 200 { Ok(value) } else { Err(value["message"].to_string()) }
    }

    /// Any WebDriver command that is a POST, by its path within the session.
    #[track_caller]
    pub fn command(&self, path: &str, body: Value) -> Value {
        self.try_command("POST", path, &body).unwrap()
    }

    fn try_run(&self, script: &str, arguments: Value) -> Result<Value, String> {
        self.try_command("POST", "/execute/sync", &json!({"script": script, "args": arguments}))
    }

    /// Runs a function's body in the page, and returns its result or what its promise gives.
    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.try_run(script, json!([])).unwrap()
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.command("/url", json!({"url": url}));
    }

    pub fn url(&self) -> String {
        self.run("return location.href").as_str().unwrap().to_owned()
    }

    /// The visible text of the first element that matches, or nothing.
    pub fn text(&self, selector: &str) -> String {
        let text = self
            .try_run("return document.querySelector(arguments[0])?.innerText", json!([selector]));
        text.unwrap_or_default().as_str().unwrap_or_default().to_owned()
    }

    /// Waits until an element that matches shows `text`.
    #[track_caller]
    pub fn expect(&self, selector: &str, text: &str) {
        let script = "return [...document.querySelectorAll(arguments[0])] \
            .some((element) => (element.innerText ?? element.textContent).includes(arguments[1]))";
        self.retry(|| match self.try_run(script, json!([selector, text]))? {
            Value::Bool(true) => Ok(()),
            _ => Err(format!("no {selector} shows {text:?}")),
        });
    }

    /// Waits until an expression is true in the page.
    #[track_caller]
    pub fn wait_for(&self, expression: &str) {
        self.retry(|| match self.try_run(&format!("return Boolean({expression})"), json!([]))? {
            Value::Bool(true) => Ok(()),
            _ => Err(format!("{expression} is not true")),
        });
    }

    /// Clicks the last control whose name starts with `name`.
    #[track_caller]
    pub fn click(&self, name: &str) {
        self.retry(|| {
            self.try_command("POST", &format!("{}/click", self.control(name)?), &json!({}))
        });
    }

    /// Replaces what a field holds by typing. A file picker takes a path.
    #[track_caller]
    pub fn fill(&self, name: &str, keys: &str) {
        self.retry(|| {
            let field = self.control(name)?;
            self.try_command("POST", &format!("{field}/clear"), &json!({}))?;
            self.try_command("POST", &format!("{field}/value"), &json!({"text": keys}))
        });
    }

    /// Holds `keys` down together, and lets them go. They reach whatever has the focus.
    #[track_caller]
    pub fn hold(&self, keys: &str) {
        let stroke = |kind| keys.chars().map(move |key| json!({"type": kind, "value": key}));
        let actions = Vec::from_iter(stroke("keyDown").chain(stroke("keyUp").rev()));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": actions});
        self.command("/actions", json!({"actions": [keyboard]}));
    }

    /// Opens another tab, and goes to it. Returns the tab that it left.
    pub fn new_tab(&self) -> Value {
        self.switch_to(&self.command("/window/new", json!({"type": "tab"}))["handle"])
    }

    /// Returns the tab that it left.
    pub fn switch_to(&self, tab: &Value) -> Value {
        let left = self.try_command("GET", "/window", &json!({})).unwrap();
        self.command("/window", json!({"handle": tab}));
        left
    }

    /// Any command of the DevTools protocol.
    #[track_caller]
    pub fn devtools(&self, command: &str, params: Value) -> Value {
        self.command("/goog/cdp/execute", json!({"cmd": command, "params": params}))
    }

    /// Gives a file to a picker, even a hidden one.
    #[track_caller]
    pub fn pick(&self, selector: &str, file: &Path) {
        let found = self.command("/element", json!({"using": "css selector", "value": selector}));
        let path = format!("/element/{}/value", found[ELEMENT].as_str().unwrap());
        self.command(&path, json!({"text": file}));
    }

    /// Has the system prefer `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// What the window shows, as a PNG in base64.
    pub fn screenshot(&self) -> String {
        self.try_command("GET", "/screenshot", &json!({})).unwrap().as_str().unwrap().to_owned()
    }

    pub fn take_errors(&self) -> Vec<String> {
        let entries = self.command("/se/log", json!({"type": "browser"}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }

    fn control(&self, name: &str) -> Result<String, String> {
        let found = self.try_run(FIND_CONTROL, json!([name]))?;
        let id = found[ELEMENT].as_str().ok_or(format!("no control is named {name:?}"))?;
        // WebDriver clicks a disabled button, and reports success.
        if self.try_run("return arguments[0].disabled", json!([found]))? == true {
            return Err(format!("the control named {name:?} is disabled"));
        }
        self.try_run("arguments[0].scrollIntoView({block: 'center'})", json!([found]))?;
        // A row shows its buttons once the pointer is over it.
        let row = self.try_run(HIDING_ROW, json!([found]))?;
        if !row.is_null() {
            let step = json!({"type": "pointerMove", "origin": row, "x": 0, "y": 0, "duration": 0});
            let mouse = json!({"type": "pointer", "id": "mouse", "actions": [step]});
            self.try_command("POST", "/actions", &json!({"actions": [mouse]}))?;
        }
        Ok(format!("/element/{id}"))
    }

    #[track_caller]
    fn retry<T>(&self, attempt: impl Fn() -> Result<T, String>) {
        let deadline = Instant::now() + PATIENCE;
        while let Err(cause) = attempt() {
            assert!(Instant::now() < deadline, "{cause}. The page shows:\n{}", self.text("body"));
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.try_command("DELETE", "", &json!({}));
    }
}
