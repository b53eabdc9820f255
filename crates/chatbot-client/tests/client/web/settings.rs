//! Providers, the model, and how replies are made, all set without a terminal.

use super::{
    served::{SERVE, Served},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{
    Run,
    http::free_port,
    provider::{Provider, Script},
};

fn config_of(client: &ClientFixture) -> Value {
    serde_json::from_str(&client.home.read("config.json")).unwrap()
}

#[test]
fn a_provider_is_tried_first_and_saved_whole_or_not_at_all() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.configure(client.with_no_local_server());
        let before = config_of(&client);
        let refusing = Provider::answering(|_| Script::error(401, "wrong key"));
        let served = Served::start(&mut client.bare_command(&SERVE));
        tab.log_in(&served);

        tab.press("Use your own server");
        tab.fill("Key", "hunter2");
        let dead = format!("http://127.0.0.1:{}/v1", free_port());
        for (address, cause) in [(dead, "start the server"), (refusing.url(), "wrong key")] {
            tab.submit("Address", &address);
            tab.expect("dialog .problem", cause);
            tab.expect("dialog .problem", "Nothing was saved");
            assert_eq!(config_of(&client), before);
            assert_eq!(client.home.files_holding("hunter2").len(), 0);
        }
        tab.check_screen("adding-a-server");

        // Such a server has nothing at the address without /v1.
        client.provider.serve("/models", Value::Null);
        tab.press("More choices");
        tab.fill("Name", "desk");
        tab.submit("Address", &client.provider.url().replace("/v1", ""));
        tab.expect("h1", "New chat");
        tab.go_to("Settings");
        tab.expect("#provider-desk", "Works, with 2 models");
        assert_eq!(config_of(&client)["providers"]["desk"]["baseUrl"], client.provider.url());
        assert_eq!(config_of(&client)["model"], "desk:large");
        assert_lacks(&client.home.read("config.json"), "hunter2");

        tab.press("Change model");
        tab.fill("Search models", "SMAL");
        tab.expect_gone("#models", "desk:large");
        tab.check_screen("models");
        tab.press("desk:small");
        tab.expect("#providers", "New chats use desk:small");
        tab.go_to("New chat");
        tab.chat("Hello");
        assert_eq!(client.provider.last()["model"], "small");

        tab.go_to("Settings");
        tab.press("Remove desk");
        tab.expect("dialog", &client.provider.url());
        tab.press("Remove");
        tab.expect("h1", "Welcome");
        assert_eq!(config_of(&client), before);
        assert_eq!(client.home.files_holding("hunter2").len(), 0);
    });
}

#[test]
fn instructions_the_window_and_remembering_hold_from_the_next_message() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["memory", "add", "Likes rooibos"]).ok();
        let served = Served::start(client.command(&SERVE).env("HF_HUB_OFFLINE", "1"));
        tab.log_in(&served);
        tab.chat("Hello");
        let chat = tab.url();

        tab.go_to("Settings");
        tab.press("Edit the standing instructions");
        tab.fill("Instructions", &format!("Rhyme. {MARKUP}"));
        tab.press_all(["Save", "Change the window"]);
        tab.submit("Tokens", "lots");
        tab.expect("dialog .problem", "whole number");
        tab.submit("Tokens", "32,000");
        tab.expect("#replies", "32,000 tokens");
        tab.press_all(["Remember me", "Notice facts"]);
        tab.expect("#meaning", "Turn it on to try again");
        tab.check_screen("all-settings");
        assert_eq!(config_of(&client)["learn"], "off");

        tab.open(&chat);
        tab.chat("Again");
        assert_contains(&client.sent_system(), "Rhyme.");
        assert_contains(&client.sent_system(), "rooibos");

        tab.go_to("Settings");
        tab.press("Remember me");
        tab.go_to("Memories");
        tab.expect("#sent", "Nothing here is sent");
        tab.open(&chat);
        tab.chat("Once more");
        assert_lacks(&client.sent_system(), "rooibos");
    });
}

#[test]
fn a_chat_whose_provider_was_removed_says_so_and_goes_on() {
    let client = ClientFixture::new();
    client.run(&["Hello"]).ok();
    let provider = json!({"baseUrl": client.provider.url()});
    client.configure(json!({"model": "desk:small", "providers": {"desk": provider}}));

    let run = Run::of(&mut client.bare_command(&["-c", "Again"]), "").ok();
    assert_contains(&run.err, "no longer set up");
    assert_lacks(&run.err, "OPENAI");
}

#[test]
fn a_hosted_providers_key_is_tried_and_then_saved() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([Script::error(401, "wrong key")]);
        let mut config = client.with_no_local_server();
        config["providers"]["groq"] =
            json!({"baseUrl": client.provider.url(), "apiKey": "${GROQ_API_KEY}"});
        client.configure(config);
        let served = Served::start(&mut client.bare_command(&SERVE));
        tab.log_in(&served);

        tab.press("Use a provider's key");
        tab.submit("API key", "gsk_mistyped");
        tab.expect("dialog .problem", "Nothing was saved");
        tab.check_screen("adding-a-key");
        tab.submit("API key", "gsk_right");
        tab.chat("Hello");

        assert_eq!(client.home.files_holding("gsk_mistyped").len(), 0);
        assert_contains(&client.home.read(".env"), "GROQ_API_KEY=gsk_right");
        let request = client.provider.take_requests().pop().unwrap();
        assert_eq!(request.header("authorization"), "Bearer gsk_right");
    });
}

#[test]
#[cfg(feature = "local")]
fn search_by_meaning_is_turned_on_and_off() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["We named the beagle Rex"]).ok();
        let served = Served::start(client.command(&SERVE).envs(testkit::hub_variables()));
        tab.log_in(&served);
        let found = || {
            tab.open(&served.url("/search?q=What+is+my+dog+called"));
            tab.text("#hits")
        };

        tab.go_to("Settings");
        tab.press("Search by meaning");
        tab.wait_for("/also finds|try again/.test(meaning.innerText)");
        if tab.text("#meaning").contains("try again") {
            return testkit::skip("the Hugging Face hub cannot be reached");
        }
        assert_contains(&found(), "beagle");

        tab.go_to("Settings");
        tab.press("Search by meaning");
        assert_eq!(found(), "");
    });
}
