//! Searching titles, tags and messages.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{Browser, Mcp};

fn said(text: String) -> Value {
    json!({"role": "user", "content": text})
}

#[test]
fn titles_tags_and_the_start_of_a_word_are_found_while_one_types() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let mut server = client.server();
        let id = server.session((0..70).map(|n| said(format!("Kingfisher number {n}."))));
        server.call(
            "rename_session",
            json!({"sessionId": id, "title": format!("Riverbank {MARKUP}")}),
        );
        server.call("file_session", json!({"sessionId": id, "tag": "wildlife"}));
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.hold(&format!("{}k", Browser::CONTROL));
        for (typed, marked) in [("riverb", "Riverb"), ("wildl", "wildl"), ("kingf", "Kingfisher")] {
            tab.fill("Search for", typed);
            tab.expect("#found mark", marked);
        }
        tab.expect("#found", "62 more messages");
        tab.check_screen("quick-search");

        tab.submit("Search for", "kingf");
        assert_eq!(tab.count("#hits li"), 50);
        tab.press("Show more (20 left)");
        assert_eq!(tab.count("#hits li"), 70);
        tab.wait_for("scrollY > 2000");

        tab.fill("Words to find", &format!("zebra {MARKUP}"));
        tab.expect("main", "Nothing matches. Try");
        tab.open(&tab.url());
        tab.check_screen("search-with-markup");
    });
}

#[test]
fn a_hit_opens_at_its_sentence_in_a_long_message_of_a_long_chat() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let mut messages = Vec::from_iter((0..400).map(|n| said(format!("Line {n}."))));
        let filler = "The river is slow here.\n".repeat(150);
        messages[150] = said(format!("{filler}A kingfisher dived {MARKUP}.\n{filler}"));
        let id = client.server().session(messages);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.go_to("Search chats");
        tab.submit("Search for", "kingfishers");
        tab.expect("main mark", "kingfisher");
        tab.check_screen("search");
        tab.press("Line 0.");
        assert_contains(&tab.url(), &format!("/s/{id}/150"));
        tab.expect(".target mark", "A kingfisher dived");
        tab.expect_in_view(".target mark");
        assert_lacks(&tab.text("#thread"), "Line 399.");
        tab.check_screen("hit");

        tab.press("Earlier messages");
        tab.expect("#thread", "Line 100.");
        tab.press("Latest");
        tab.expect("#thread", "Line 399.");
        tab.command("/back", json!({}));
        tab.expect("#thread", "Line 100.");
    });
}

#[test]
fn the_list_and_the_search_are_narrowed_by_program_and_project() {
    use crate::logs::{FIRST, codex, codex_log, codex_meta};
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["heron here"]).ok();
        client.log(&codex_log(FIRST), &[codex_meta(FIRST, 0), codex("user", 1, "heron there")]);
        client.sync();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);

        tab.go_to("All chats");
        assert_eq!(tab.count("#chats li"), 2);
        tab.run(
            "const list = document.querySelector('[name=source]'); list.value = 'codex';
            list.dispatchEvent(new Event('input', {bubbles: true}))",
        );
        tab.settle();
        assert_eq!(tab.count("#chats li"), 1);
        tab.expect("#chats", "Codex");
        tab.check_screen("filtered");

        let found = served.get("/search?q=heron&project=shop").text();
        assert_eq!(found.matches("<mark>").count(), 1);
        assert_contains(&found, "</mark> there");
    });
}
