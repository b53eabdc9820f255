//! The composer's web search, links and microphone.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::{
    fixture::{ClientFixture, assert_contains, assert_lacks},
    links::site,
    speech::with_ears,
};
use serde_json::json;
use std::time::Duration;
use testkit::provider::Script;

/// The browser's microphone beeps once a second.
const SPEAKING_TIME: Duration = Duration::from_millis(1_500);

#[test]
fn a_search_is_turned_on_and_shows_its_words_and_its_pages() {
    at_both_sizes(|tab| {
        let found =
            Script::after_search(MARKUP, &["https://a.test/", "https://b.test/"], "High at noon");
        let config = json!({"agents": {"news": {"web": true}}});
        let client =
            ClientFixture::playing([Script::text("ok"), found]).speaking("responses", config);
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("Hi");
        assert_lacks(&client.take_last_body().to_string(), "web_search");

        tab.press("Search the web");
        tab.chat("Tides?");
        tab.press("Searched the web for");
        tab.expect(".search", "https://b.test/");
        assert_eq!(tab.count(".reply > .chips a[href='https://a.test/']"), 1);
        tab.check_screen("web-search");

        tab.open(&tab.url());
        tab.wait_for("document.querySelector('#web').ariaPressed === 'true'");
        tab.open(&served.url("/"));
        tab.wait_for("document.querySelector('#web').ariaPressed === 'false'");
        tab.run(
            "const list = document.querySelector('[name=agent]'); list.value = 'news'; \
            list.dispatchEvent(new Event('change', {bubbles: true}))",
        );
        tab.wait_for("document.querySelector('#web').ariaPressed === 'true'");
    });
}

#[test]
fn a_web_page_is_attached_by_its_address() {
    at_both_sizes(|tab| {
        let (client, site) = (ClientFixture::new(), site());
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.press("Add a web page");
        tab.submit("Address", &format!("{}/gone", site.origin()));
        tab.expect("dialog", "answered 404");
        tab.check_screen("link");

        tab.run("document.querySelector('[name=url]').value = ''");
        tab.submit("Address", &format!("{}/news", site.origin()));
        tab.expect("#composer .files", "/news");
        tab.chat("Sum up");
        assert_contains(&client.sent("user")[0], "# Мир");
    });
}

#[test]
fn dictation_says_where_the_sound_goes_and_lands_in_the_composer() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let ears = with_ears(&client, "more lamp oil");
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.fill("Message", "Buy");
        tab.press("Dictate");
        tab.expect("#dictation", &format!("The sound goes to ears:whisper at {}", ears.url()));
        tab.check_screen("dictation");
        tab.press("Discard");

        ears.hear("");
        tab.press("Dictate");
        std::thread::sleep(SPEAKING_TIME);
        tab.press("Turn into text");
        tab.expect("#dictation", "Your recording is still here");
        ears.hear("more lamp oil");
        tab.press("Turn into text");
        tab.expect_value("#composer textarea", "Buy more lamp oil");

        let [request] = ears.recordings().try_into().unwrap();
        assert_contains(&request.text(), "WAVEfmt");
        assert!(client.home.files_holding("WAVEfmt").is_empty());
        assert_eq!(client.provider.count(), 0);
    });
}

#[test]
fn with_no_provider_the_microphone_says_how_to_get_one_and_tries_it() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.press("Dictate");
        tab.expect("dialog", "groq:whisper-large-v3-turbo");
        tab.check_screen("speech");
        tab.submit("Model", "openai:whisper");
        tab.expect("dialog", "Nothing was saved");

        client.provider.hear("you");
        tab.press("Save");
        tab.wait_for("document.querySelector('#dictate')");
        assert_contains(&client.home.read("config.json"), "openai:whisper");
    });
}
