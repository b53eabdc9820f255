//! Memory that can be seen.

use super::{
    served::{Served, history},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks, assert_starts_with};
use serde_json::json;
use std::path::PathBuf;
use testkit::provider::Script;

#[test]
fn a_fact_told_through_the_api_is_recalled_shown_and_forgotten() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &["--recall", "all"]);
        let told = served.complete(&history(&[&format!("Hello. My locker code is 7431 {MARKUP}")]));
        let source = format!("/s/{}/0", told.header("x-chatbot-session"));
        tab.log_in(&served);

        tab.chat("What is my locker code?");
        assert_contains(&client.provider.last().to_string(), "7431");
        let asking = tab.url();
        // The sidebar has a link of that name too, and the chips come later.
        tab.expect(".sources", "Hello. My locker");
        tab.press("Hello. My locker");
        assert_starts_with(&tab.url(), &served.url(&source));
        tab.fill("Message", "A draft with 7431");

        tab.go_to("Memories");
        tab.press("Forget a text");
        tab.submit("Text to forget", "7431");
        tab.expect("dialog li", "My locker code is 7431");
        tab.check_screen("forget-preview");
        assert!(!client.home.files_holding("code is 7431").is_empty());
        tab.press("Erase for good");
        tab.expect("#toast, dialog", "Erased:");
        tab.check_screen("forgotten");
        assert_eq!(client.home.files_holding("code is 7431"), Vec::<PathBuf>::new());
        assert_eq!(tab.run("return localStorage.length"), 0);

        tab.open(&asking);
        tab.expect(".sources", "more source");
        tab.run("document.querySelector('.sources button').click()");
        tab.expect("dialog", "has since been erased");
    });
}

#[test]
fn memories_are_saved_added_corrected_and_dropped() {
    at_both_sizes(|tab| {
        let saving = Script::call("remember", json!({"text": format!("Has a beagle {MARKUP}")}));
        let client = ClientFixture::playing([saving]);
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);
        tab.go_to("Memories");
        tab.expect("main", "There are no memories yet. Ask");
        tab.submit("New memory", "I live in Boston");
        tab.expect("#sent", &client.provider.url());
        tab.press("Edit");
        tab.check_screen("correcting");
        tab.submit("Memory", "I live in Denver");

        tab.go_to("New chat");
        tab.chat("Remember that I have a beagle");
        assert_contains(&client.sent_system(), "Denver");
        assert_lacks(&client.sent_system(), "Boston");
        tab.expect(".remembered", "Has a beagle");
        tab.check_screen("remembered");

        tab.press("Remembered");
        tab.expect("main li a", "Where it was said");
        tab.check_screen("memories");
        tab.press("Drop");
        tab.expect("dialog li", "I live in Denver");
        tab.press("Erase for good");
        let memories = client.run(&["memory", "--json"]).ok().json();
        assert_eq!(memories.as_array().unwrap().len(), 1, "{memories}");
    });
}

#[test]
fn noticed_facts_are_listed_and_kept_or_dropped() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.provider.read_with(|_| {
            Script::facts([
                ["Keeps bees", "I keep bees", ""],
                [&format!("Is a wizard {MARKUP}"), "I am a wizard", ""],
            ])
        });
        client.run(&["--recall", "all", "I keep bees. In my novel I am a wizard."]).ok();
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);

        tab.go_to("Memories");
        tab.expect("main", "Is a wizard");
        tab.check_screen("noticed");
        tab.press_all(["Keep", "Not about me"]);

        assert_lacks(&tab.text("main"), "wizard");
        assert_eq!(client.run(&["memory", "--json"]).ok().json()[0]["text"], "Keeps bees");
        assert_eq!(client.run(&["memory", "noticed", "--json"]).ok().json(), json!([]));
    });
}
