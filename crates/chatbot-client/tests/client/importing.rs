//! What people wrote with another assistant, and imports that are run again.

use crate::fixture::{ClientFixture, assert_contains};
use serde_json::{Value, json};

fn import(client: &ClientFixture, file: &Value) -> String {
    client.home.write("chats.json", file.to_string());
    client.run(&["import", "chats.json"]).ok().out
}

fn contents(client: &ClientFixture) -> Vec<String> {
    client.stored().iter().map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_canvas_and_its_edits_are_kept() {
    let node = |parent: Value, role: &str, recipient: &str, text: String| {
        let content = json!({"content_type": "text", "parts": [text]});
        json!({"parent": parent, "message": {"author": {"role": role}, "recipient": recipient, "content": content}})
    };
    let created = json!({"name": "Ode", "content": "O heron"});
    let updated = json!({"updates": [{"pattern": "heron", "replacement": "egret"}]});
    let mapping = json!({
        "a": node(Value::Null, "system", "all", String::new()),
        "b": node("a".into(), "assistant", "canmore.create_textdoc", created.to_string()),
        "c": node("b".into(), "assistant", "canmore.update_textdoc", updated.to_string()),
    });
    let client = ClientFixture::new();
    let report = import(&client, &json!([{"id": "x", "current_node": "c", "mapping": mapping}]));
    assert_contains(&report, "Skipped 1: hidden");
    let edit = "[An edit of the document, which replaces]\nheron\n[with]\negret";
    assert_eq!(contents(&client), ["[Ode]\nO heron", edit]);
}

#[test]
fn an_import_that_missed_artifacts_gains_them_once() {
    let export = |blocks: Value| {
        let message = json!({"uuid": "m", "sender": "assistant", "content": blocks});
        json!([{"uuid": "x", "chat_messages": [message]}])
    };
    let text = json!({"type": "text", "text": "Here."});
    let tool = |name: &str, input: Value| json!({"type": "tool_use", "name": name, "input": input});
    let whole = export(json!([
        text,
        tool("artifacts", json!({"title": "Ode", "content": "O heron"})),
        tool(
            "artifacts",
            json!({"command": "update", "id": "ode", "old_str": "heron", "new_str": "egret"})
        ),
        tool("create_file", json!({"path": "a.md", "file_text": "A bittern"})),
    ]));

    let client = ClientFixture::new();
    import(&client, &export(json!([text])));
    assert_contains(&import(&client, &whole), "Imported 1 new");
    assert_contains(&import(&client, &whole), "Imported 0 new");
    for word in ["heron", "egret", "bittern"] {
        assert_contains(&client.run(&["search", word]).ok().out, word);
    }
}

#[test]
fn a_file_with_no_ids_can_grow_after_its_session_has() {
    let said = |text: &str| json!({"role": "user", "text": text});
    let client = ClientFixture::new();
    import(&client, &json!([said("one")]));
    client.run(&["-c", "here"]).ok();
    assert_contains(&import(&client, &json!([said("one"), said("two")])), "Imported 1 new");
    assert_contains(&import(&client, &json!([said("one"), said("two")])), "Imported 0 new");
    assert_eq!(contents(&client)[3..], ["two"]);

    client.home.write("other.json", r#"{"attached": "notes.zip"}"#);
    client.run(&["import", "other.json"]).fails(1, "no chats in a known format");
}

#[test]
fn a_prompt_of_llms_keeps_the_file_that_it_borrows() {
    let client = ClientFixture::new();
    let log = r#"
        CREATE TABLE threads (id, name, tip_message_hash); INSERT INTO threads VALUES ('t', 'T', 'h');
        CREATE TABLE messages (hash, parent_hash, role); INSERT INTO messages VALUES ('h', NULL, 'user');
        CREATE TABLE fragments (id, content); INSERT INTO fragments VALUES (7, 'My notes.');
        CREATE TABLE parts (message_hash, position, type, text, payload);
        INSERT INTO parts VALUES ('h', 0, 'text', NULL, '{"text_ref": [{"fragment": 7}, {"literal": " Why?"}]}')"#;
    rusqlite::Connection::open(client.home.path("logs.db")).unwrap().execute_batch(log).unwrap();
    client.run(&["import", "logs.db"]).ok();
    assert_eq!(contents(&client), ["My notes. Why?"]);
}
