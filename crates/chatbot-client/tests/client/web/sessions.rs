//! Finding and keeping chats in the page.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use testkit::Browser;

const LONG_SESSION: &str = "5b0e7c1e-8a53-4a0c-9d55-0c7a3f1e2b44";

#[test]
fn a_chat_is_renamed_tagged_noted_exported_and_deleted() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("About herons");
        let id = client.only_session();

        tab.press("Details");
        tab.submit("Title", &format!("Birds {MARKUP}"));
        tab.submit("New tag", "nature");
        tab.submit("New note", &format!("Be brief {MARKUP}"));
        tab.expect("h1", MARKUP);
        tab.expect("main", "11");
        tab.check_screen("details");
        let export = tab.run(
            "return fetch(document.querySelector('[download]').href).then((file) => file.text())",
        );
        assert_contains(export.as_str().unwrap(), "About herons");

        tab.press("Back to the chat");
        tab.chat("More");
        assert_contains(&client.sent("system").concat(), "Be brief");
        tab.show_sidebar();
        tab.expect("#recent", "Today");
        tab.expect("#recent .tag", "nature");
        tab.check_screen("sidebar");
        tab.press("All chats");
        tab.press("nature");
        tab.expect("main li", "Birds");
        tab.check_screen("all-chats");

        tab.open(&served.url(&format!("/s/{id}/details")));
        tab.press("Delete chat");
        assert_eq!(client.session_count(), 1);
        tab.press("Erase for good");
        tab.expect("main", "It is erased");
        assert_eq!(client.session_count(), 0);
        tab.open(&served.url(&format!("/s/{id}")));
        tab.expect("main", "not found");
        tab.check_screen("not-found");
    });
}

#[test]
fn a_hit_opens_at_its_message_in_a_long_chat() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let mut messages = Vec::from_iter(
            (0..400).map(|n| json!({"role": "user", "content": format!("Line {n}.")})),
        );
        messages[150]["content"] = format!("The kingfisher {MARKUP}").into();
        client.home.write(&format!("sessions/{LONG_SESSION}.json"), json!(messages).to_string());
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.show_sidebar();
        tab.leaving(|| tab.fill("Search chats", &format!("kingfishers{}", Browser::ENTER)));
        tab.expect("main mark", "kingfisher");
        tab.check_screen("search");
        tab.press("Line 0.");
        assert!(tab.url().ends_with(&format!("/s/{LONG_SESSION}/150")), "{}", tab.url());
        tab.expect(".target", "The kingfisher");
        let top = tab.run(
            "return document.querySelector('.target').getBoundingClientRect().top / innerHeight",
        );
        assert!((0.1..0.9).contains(&top.as_f64().unwrap()), "{top}");
        assert_lacks(&tab.text("#thread"), "Line 399.");
        tab.check_screen("hit");

        tab.press("Earlier messages");
        tab.expect("#thread", "Line 100.");
        tab.press("Latest");
        tab.expect("#thread", "Line 399.");
        tab.leaving(|| drop(tab.command("/back", json!({}))));
        tab.expect("#thread", "Line 100.");

        tab.open(&served.url("/search?q=%22%3E%3Cu+id%3Dinjected%3Ezebra"));
        tab.check_screen("search-with-markup");
        tab.submit("Words to find", "zebra");
        tab.expect("main", "No message matches. Try");
    });
}

#[test]
fn the_list_and_the_search_are_narrowed_by_program_and_project() {
    use crate::logs::{FIRST, SHOP, codex, codex_log, codex_meta};
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["heron here"]).ok();
        client.log(&codex_log(FIRST), &[codex_meta(FIRST, 0), codex("user", 1, "heron there")]);
        client.sync();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.go_to("All chats");
        assert_eq!(tab.count(".entries li"), 2);
        tab.submit("Project or folder", "shop");
        assert_eq!(tab.count(".entries li"), 1);
        tab.expect(".entries", SHOP);
        tab.check_screen("filtered");

        let found = served.get("/search?q=heron&source=codex&project=").text();
        assert_eq!(found.matches("<mark>").count(), 1);
        assert_contains(&found, "</mark> there");
    });
}
