//! Projects on the page and in the API.

use super::{
    served::{COMPLETIONS, KEY, Served, history},
    tab::{MARKUP, at_both_sizes},
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};

#[test]
fn a_project_is_set_up_chatted_in_and_deleted() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        let served = Served::new(&client, &["--recall", "all", "-m", "large"]);
        tab.log_in(&served);
        tab.chat("The launch is on Michaelmas");
        let outside = tab.url();

        tab.go_to("New project");
        tab.submit("Name", &format!("Acme {MARKUP}"));
        let project = tab.url();
        tab.press("Edit the instructions");
        tab.fill("Instructions", &format!("Use British spelling. {MARKUP}"));
        tab.press_all(["Save", "Keep to one model", "small"]);
        tab.submit("New memory", "Pays in zloty");
        tab.pick("#project-files", &client.home.write("terms.md", "Notice is ninety days."));
        tab.expect("#standing-files", "terms.md");

        tab.open(&outside);
        tab.show_sidebar();
        tab.press_all(["Options for The launch", "Move to a project"]);
        tab.check_screen("moving");
        tab.press("Acme");
        tab.open(&project);
        tab.expect("main", "The launch is on Michaelmas");
        tab.check_screen("project");
        tab.press("New chat here");
        tab.chat("When is the launch?");
        tab.expect(".reply > header", "Acme");
        tab.check_screen("project-chat");
        let request = client.take_last_body();
        assert_eq!(request["model"], "small");
        for part in ["British", "zloty", "ninety days", "Michaelmas"] {
            assert_contains(&request.to_string(), part);
        }

        tab.press("Model:");
        tab.submit("Search models", "other");
        tab.send("And the price?");
        tab.expect("#question", "Send this chat to other at");
        tab.check_screen("project-other-model");
        tab.click("Refuse");
        tab.expect(".problem", "nothing was sent");
        assert_eq!(client.provider.count(), 0);

        tab.go_to("Projects");
        tab.expect("main", "2 chats");
        tab.check_screen("projects");
        tab.open(&project);
        tab.press_all(["This project's options", "Delete"]);
        tab.expect("dialog", "terms.md");
        tab.press("Erase for good");
        assert_eq!(served.get(project.trim_start_matches(&served.url(""))).status(), 404);
        assert_eq!(
            client.home.files_holding("Michaelmas").len()
                + client.home.files_holding("zloty").len(),
            0
        );
    });
}

#[test]
fn a_private_chat_is_kept_apart_and_a_temporary_one_is_not_kept() {
    at_both_sizes(|tab| {
        let client = ClientFixture::new();
        client.run(&["memory", "add", "Likes rooibos"]).ok();
        let served = Served::new(&client, &["--recall", "all"]);
        tab.log_in(&served);
        for (kind, text) in [
            ("Private chat", "My diagnosis is lupus"),
            ("Temporary chat", "My diagnosis is quinsy"),
        ] {
            tab.press(kind);
            tab.check_screen(&format!("new {kind}"));
            tab.chat(text);
            tab.chat("Go on");
            tab.expect("#heading", kind);
            assert_eq!(client.sent("user"), [text, "Go on"]);
            assert_lacks(&client.sent_system(), "rooibos");
            tab.go_to("New chat");
        }

        tab.chat("What is my diagnosis?");

        assert_eq!(client.sent("user"), ["What is my diagnosis?"]);
        assert_lacks(&client.sent_system(), "lupus");
        assert_contains(&served.get("/search?q=lupus").text(), "<mark>lupus");
        assert_eq!(client.home.files_holding("quinsy").len(), 0);
    });
}

#[test]
fn each_end_user_has_a_memory_and_one_of_them_may_be_the_owner() {
    let client = ClientFixture::new();
    client.run(&["memory", "add", "The owner likes rooibos"]).ok();
    client
        .run(&["project", "add", "kim", "--instructions", "Sign as Wombat.", "--model", "small"])
        .ok();
    client.run(&["memory", "add", "--project", "kim", "The desk's margin is thin"]).ok();
    let served = Served::new(&client, &["--recall", "all", "--yes"]);
    let ask = |headers: &str, fields: Value, text: &str| {
        let mut body = history(&[text]);
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let reply = served.send_as(KEY, headers, COMPLETIONS, &body.to_string());
        (reply, client.provider.last().to_string())
    };
    let question = "What is my router's serial?";

    let (reply, _) = ask("", json!({"user": "kim"}), "My router's serial is QX7731");
    assert_eq!(reply.header("x-chatbot-project"), "user:kim");
    let (_, sent) =
        ask("X-OpenWebUI-User-Id: kim\r\nX-Chatbot-Project: kim\r\n", json!({}), question);
    assert_contains(&sent, "QX7731");
    assert_contains(&sent, "Wombat");
    assert_lacks(&sent, "margin");
    assert_lacks(&sent, "rooibos");
    for fields in
        [json!({"user": "Kim"}), json!({"user": "kim", "safety_identifier": "lee"}), json!({})]
    {
        assert_lacks(&ask("", fields, question).1, "QX7731");
    }
    assert_lacks(&ask("X-Chatbot-Project: kim\r\n", json!({}), question).1, "QX7731");

    let sessions = client.session_count();
    assert_eq!(
        ask("X-Chatbot-Project: kim\r\n", json!({"user": "new", "model": "large"}), question)
            .0
            .status(),
        400
    );
    assert_eq!(ask("X-Chatbot-Project: unknown\r\n", json!({}), question).0.status(), 404);
    assert_eq!(ask("", json!({"user": "x".repeat(481)}), question).0.status(), 400);
    assert_eq!(ask("", json!({"user": "new", "store": false}), question).0.status(), 200);
    assert_eq!(client.session_count(), sessions);

    client.run(&["project", "set", "user:sam", "me", "true"]).ok();
    assert_contains(&ask("", json!({"safety_identifier": "sam"}), "What do I drink?").1, "rooibos");
}
