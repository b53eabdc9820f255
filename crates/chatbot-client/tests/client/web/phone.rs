//! Reaching the page from a phone, installing it, and hearing a reply.

use super::{
    served::{KEY, SERVE, Served},
    tab::at_both_sizes,
};
use crate::fixture::{ClientFixture, assert_contains, assert_starts_with};
use serde_json::json;
use std::{
    io::{Read, Write},
    net::TcpStream,
};
use testkit::{http::free_port, provider::Script, wait_until};

/// A machine without a screen has no voices, so these stand in for a device's.
const VOICES: &str = "window.spoken = [];
    window.SpeechSynthesisUtterance = class extends EventTarget {
        constructor(text) { super(); this.text = text; }
    };
    speechSynthesis.getVoices = () => window.voices;
    speechSynthesis.speak = ({text, voice}) => spoken.push(`${voice.name}: ${text}`);
    window.voices = [{name: 'remote', lang: navigator.language, default: true, localService: false}]";

#[test]
fn a_phone_logs_in_once_by_its_code_and_only_over_tls() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let port = free_port();
        let mut command = client.command(&SERVE);
        command.arg(format!("--phone=127.0.0.1:{port}")).env("CHATBOT_SERVE_KEY", KEY);
        let served = Served::start(&mut command);
        tab.log_in(&served);
        tab.go_to("Settings");
        tab.press("Show a QR code");
        tab.check_screen("qr-code");
        let label = tab.run("return document.querySelector('.qr').ariaLabel");
        let link = label.as_str().unwrap().rsplit(' ').next().unwrap();
        assert_starts_with(link, &format!("https://127.0.0.1:{port}/login?code="));
        let mut plain = TcpStream::connect(("127.0.0.1", port)).unwrap();
        plain.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = Vec::new();
        let _ = plain.read_to_end(&mut answer);
        assert!(!answer.starts_with(b"HTTP"), "it answers in the clear");

        let open_as_new_phone = || {
            // A page that loses its cookie reloads itself, which would cut the next one short.
            tab.open("about:blank");
            tab.devtools("Network.clearBrowserCookies", json!({}));
            tab.open(link);
        };
        // The user goes past the browser's warning.
        tab.devtools("Security.setIgnoreCertificateErrors", json!({"ignore": true}));
        open_as_new_phone();
        tab.chat("From the sofa");
        assert_eq!(client.sent("user"), ["From the sofa"]);
        assert_eq!(tab.devtools("Network.getCookies", json!({}))["cookies"][0]["secure"], true);

        open_as_new_phone();
        tab.expect("h1", "Log in");

        served.post_as(KEY, "/setup/phone/close", "");
        wait_until("it is closed", || TcpStream::connect(("127.0.0.1", port)).is_err());
    });
}

#[test]
fn the_page_can_be_installed() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        let manifest = tab.devtools("Page.getAppManifest", json!({}));
        assert_contains(manifest["data"].as_str().unwrap(), "standalone");
        let faults = tab.devtools("Page.getInstallabilityErrors", json!({}));
        assert_eq!(faults["installabilityErrors"], json!([]));
    });
}

#[test]
fn a_reply_is_read_aloud_without_its_code_and_never_by_a_remote_voice() {
    at_both_sizes(|tab| {
        let client =
            ClientFixture::playing([Script::text("Run **this**.\n\n```\nls\n```\n\nDone.")]);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("How?");
        tab.run(VOICES);

        tab.press("Read aloud");
        tab.expect("#toast", "no voice of its own");
        tab.run("voices.push({name: 'own', lang: navigator.language, localService: true})");
        tab.press("Read aloud");
        assert_eq!(tab.run("return spoken"), json!(["own: Run this.", "own: Done."]));
    });
}
