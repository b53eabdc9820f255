//! The sidebar, and what a chat's menu does.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains};
use serde_json::json;
use testkit::Mcp;

#[test]
fn a_chat_is_renamed_pinned_tagged_noted_exported_and_deleted() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("About herons");

        tab.go_to("Options for About herons");
        tab.check_screen("chat-menu");
        tab.press("Rename");
        tab.submit("Title", &format!("Birds {MARKUP}"));
        tab.expect("h1", MARKUP);
        tab.press_all(["Options for Birds", "Pin"]);
        tab.expect("#recent h2", "Pinned");
        tab.check_screen("sidebar");

        tab.press_all(["Options for Birds", "Export"]);
        let export = tab.run(
            "return fetch(document.querySelector('[download]').href).then((file) => file.text())",
        );
        assert_contains(export.as_str().unwrap(), "About herons");

        tab.press_all(["Close", "Options for Birds", "Details"]);
        tab.submit("New tag", "nature");
        tab.submit("New note", &format!("Be brief {MARKUP}"));
        tab.expect("dialog .usage", "11");
        tab.check_screen("details");
        tab.press("nature");
        tab.expect("main li", "Birds");
        tab.check_screen("all-chats");
        tab.press("Birds");
        tab.chat("More");
        assert_contains(&client.sent("system").concat(), "Be brief");

        tab.go_to("Options for Birds");
        tab.press("Delete");
        tab.expect("dialog h2", "Delete “Birds");
        assert_eq!(client.session_count(), 1);
        tab.press("Erase for good");
        tab.expect("#toast", "Erased");
        tab.expect("h1", "New chat");
        assert_eq!(client.session_count(), 0);
    });
}

#[test]
fn a_long_list_keeps_the_readers_place_and_its_titles() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let mut server = client.server();
        for number in (1..=160).rev() {
            server
                .session([json!({"role": "user", "content": format!("Row {number} of the list")})]);
        }
        let id = server.session([json!({"role": "user", "content": "Planning"})]);
        for tag in ["quarterly-planning-and-budget", "customer-escalations-for-emea"] {
            server.call("file_session", json!({"sessionId": id, "tag": tag}));
        }
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.show_sidebar();
        tab.wait_for(
            "((title) => title.scrollWidth <= title.clientWidth)(recent.querySelector('.title'))",
        );
        tab.press("All chats");
        tab.expect("#chats li:has(.tag + .tag) .covers", "Planning");
        tab.press("Show more chats");
        tab.expect("#chats", "Row 150 ");
        tab.wait_for("scrollY > 5000");

        tab.press("Row 150 ");
        tab.expect("h1", "Row 150");
        tab.command("/back", json!({}));
        tab.expect_in_view("#chats li:nth-child(151)");
    });
}
