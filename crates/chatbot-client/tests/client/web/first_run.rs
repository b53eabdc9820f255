//! The page of someone who has set nothing up.

use super::{
    served::{SERVE, Served},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;

#[test]
fn a_model_remembering_and_an_export_are_set_up_in_the_page() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.configure(client.with_no_local_server());
        let served = Served::start(client.bare_command(&SERVE).env("HF_HUB_OFFLINE", "1"));
        tab.log_in(&served);
        tab.expect("h1", "Welcome");
        tab.check_screen("welcome");

        tab.press("Use your own server");
        tab.fill("Address", &client.provider.url());
        tab.submit("Key", "own-secret-5");
        tab.go_to("Settings");
        tab.expect("main", "New chats use");
        assert_lacks(
            tab.run("return document.documentElement.outerHTML").as_str().unwrap(),
            "own-secret-5",
        );

        tab.pick("#import", &client.home.write("wrong.json", "not an export"));
        tab.expect("#import-report", "wrong.json");
        let said = json!({"uuid": "m", "sender": "human", "text": "My sister Ingrid keeps bees"});
        let export = json!([{"uuid": "c", "name": MARKUP, "chat_messages": [said]}]);
        tab.pick("#import", &client.home.write("conversations.json", export.to_string()));
        tab.expect("#import-report", "Imported 1");
        tab.expect("#recent", MARKUP);
        tab.check_screen("settings");

        tab.go_to("New chat");
        tab.check_screen("remember-question");
        tab.press("Yes, remember me");
        assert_lacks(&tab.text("main"), "Should I remember");
        tab.chat("Who keeps bees?");
        assert_contains(&client.provider.last().to_string(), "Ingrid");
        let request = client.provider.take_requests().pop().unwrap();
        assert_eq!(request.header("authorization"), "Bearer own-secret-5");
    });
}
