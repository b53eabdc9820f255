//! What is typed is neither lost nor stale.

use super::{served::Served, tab::at_both_sizes};
use crate::fixture::{ClientFixture, assert_contains};

/// Uploads then wait until `finishUpload()`.
const HOLD_UPLOADS: &str = "const send = fetch;
    const held = new Promise((resolve) => (window.finishUpload = resolve));
    window.fetch = async (url, options) => (url.startsWith('/files') && (await held), send(url, options))";

#[test]
fn an_upload_that_ends_after_its_chat_was_left_overwrites_nothing() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("Leases");
        tab.run(HOLD_UPLOADS);

        tab.fill("Message", "About this file");
        tab.pick("[data-attach]", &client.home.write("lease.txt", "Ninety days"));
        tab.expect(".files", "Reading");
        tab.go_to("New chat");
        tab.fill("Message", "Something else");
        tab.run("finishUpload()");
        tab.wait_for("JSON.stringify(localStorage).includes('lease.txt')");
        tab.expect_value("textarea", "Something else");
        assert_eq!(tab.count(".files li"), 0);

        tab.go_to("Leases");
        tab.expect_value("textarea", "About this file");
        tab.press("Send");
        tab.wait_for_reply();
        assert_contains(&client.sent("user")[1], "Ninety days");
    });
}

#[test]
fn a_cancelled_edit_is_gone_and_a_tag_leaves_an_unsaved_title_alone() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("As it was sent");

        tab.fill("Message", "The next one");
        tab.press("Edit");
        tab.fill("Your message", "Second thoughts");
        tab.press_all(["Cancel", "Edit"]);
        tab.expect_value(".editor textarea", "As it was sent");
        tab.expect_value("#composer textarea", "The next one");

        tab.press_all(["This chat's options", "Details"]);
        tab.fill("Title", "Not saved yet");
        tab.submit("New tag", "work");
        tab.expect("#tags", "work");
        tab.press("Save title");
        tab.expect("h1", "Not saved yet");
    });
}
