//! Calls, their approval, and the servers that make them.

use super::{
    served::Served,
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks, fake_server};
use serde_json::json;
use testkit::provider::Script;

#[test]
fn a_call_is_approved_in_place_by_the_chosen_agent_and_model() {
    at_both_sizes(|tab| {
        let call = Script::call("kit__echo", json!({"text": MARKUP}));
        let client =
            ClientFixture::playing([call.clone(), Script::text("No"), call, Script::text("Done")]);
        client.configure(json!({
            "mcpServers": {"kit": fake_server(&["tools=echo"])},
            "agents": {"tutor": {"system": "You are a tutor.", "servers": ["kit"]}},
        }));
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.press("Model:");
        tab.submit("Search models", "lar");
        tab.run("composer.elements.agent.value = 'tutor'");

        tab.send("Call it");
        tab.expect("#question", "Allow “Echo” in kit?");
        tab.expect("#question", MARKUP);
        tab.check_screen("approval");
        tab.press("Refuse");
        tab.wait_for_reply();
        tab.expect(".call", "You refused “Echo” in kit, so it did not run");
        assert_eq!(client.provider.last()["model"], "large");
        assert_contains(&client.sent_system(), "You are a tutor.");
        assert_lacks(&client.sent("tool")[0], "injected");

        tab.send("Once more");
        tab.press("Allow");
        tab.wait_for_reply();
        assert_contains(&client.sent("tool")[1], "injected");
        assert_eq!(client.provider.last()["model"], "large");
        tab.click("Ran “Echo” in kit");
        tab.expect(".call", "<u id=injected>");
        assert_lacks(&tab.text("main"), "kit__echo");
        tab.check_screen("tool-call");
    });
}

#[test]
fn a_call_that_failed_or_was_stopped_says_so() {
    at_both_sizes(|tab| {
        let client = ClientFixture::playing([
            Script::call("kit__fail", json!({})),
            Script::call("kit__sleep", json!({"steps": 600})),
        ]);
        let kit = fake_server(&["tools=fail sleep", r#"result={"isError": true, "content": []}"#]);
        client.configure(json!({"mcpServers": {"kit": kit}}));
        let served = Served::new(&client, &["--yes"]);
        tab.log_in(&served);

        tab.send("Go");
        tab.expect("#live", "Running “Sleep” in kit");
        tab.press("Stop");
        tab.wait_for_reply();
        tab.expect(".call", "“Fail” in kit failed");
        tab.expect(".call", "You stopped “Sleep” in kit");
    });
}

#[test]
fn always_in_all_chats_holds_at_once_until_it_is_withdrawn_in_settings() {
    at_both_sizes(|tab| {
        let client = ClientFixture::answering(|body| {
            match body["messages"].as_array().unwrap().last().unwrap()["content"].as_str() {
                Some("Call it") => Script::call("kit__echo", json!({"text": "hi"})),
                _ => Script::text("Done"),
            }
        });
        client.configure(json!({"mcpServers": {"kit": fake_server(&["tools=echo"])}}));
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.chat("An older chat");
        let older = tab.url();

        tab.go_to("New chat");
        tab.send("Call it");
        tab.press("Always in all chats");
        tab.wait_for_reply();
        tab.open(&older);
        tab.chat("Call it");
        tab.expect(".call", "Ran “Echo”");

        tab.go_to("Settings");
        tab.expect(".approvals", "Echo");
        tab.press("Ask again before Echo");
        assert_lacks(&client.home.read("config.json"), "\"echo\"");
        tab.open(&older);
        tab.send("Call it");
        tab.expect("#question", "Allow “Echo”");
    });
}

#[test]
fn a_server_is_tried_added_and_removed_without_a_restart() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.configure(json!({"mcpServers": {"broken": fake_server(&["exit"])}}));
        let program = testkit::binary("test-mcp-server");
        let served = Served::new(&client, &[]);
        tab.log_in(&served);
        tab.go_to("Settings");
        tab.run("document.querySelector('#tools').scrollIntoView()");
        tab.expect("#tools-broken .fails", "");
        tab.press_all(["Remove broken", "Remove"]);

        tab.press("Add an MCP server");
        tab.fill("Name", "Kit");
        tab.press("It needs a key");
        tab.fill("For a command", "SECRET=hunter-and-hound 2");
        tab.submit("Address or command", &format!("{} exit", program.display()));
        tab.expect("dialog .problem", "Nothing was saved");
        assert_lacks(&tab.text("dialog .problem"), "hunter");
        assert_eq!(client.home.files_holding("hunter").len(), 0);
        tab.check_screen("adding-tools");

        tab.submit("Address or command", &format!("{} tools=echo", program.display()));
        tab.expect("#tools-kit", "Works, with 1 tool");
        assert_lacks(&client.home.read("config.json"), "hunter");
        assert_contains(&client.home.read(".env"), "hunter-and-hound 2");
        tab.go_to("New chat");
        tab.chat("Hello");
        let chat = tab.url();
        assert_contains(&client.offered_tools().concat(), "kit__echo");

        tab.go_to("Settings");
        tab.press("Remove kit");
        tab.expect("dialog", "Chats lose its 1 tool");
        tab.press("Remove");
        assert_eq!(client.home.files_holding("hunter").len(), 0);
        tab.open(&chat);
        tab.chat("Again");
        assert_lacks(&client.offered_tools().concat(), "kit__echo");
    });
}
