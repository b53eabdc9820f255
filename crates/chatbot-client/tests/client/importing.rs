//! What people wrote with another assistant, and imports that are run again.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks, zip_of};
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

fn node(parent: Option<&str>, role: &str, part: Value) -> Value {
    json!({"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [part]}}})
}

#[test]
fn chatgpts_uploads_are_kept_from_a_zip_and_a_folder() {
    let mut asking = node(None, "user", "Check these.".into());
    asking["message"]["metadata"]["attachments"] = json!([
        {"id": "file-A", "name": "Pasted text.txt"}, {"id": "file-B", "name": "lease.pdf"},
        {"id": "file-gone", "name": "lost.txt"}, {"id": "../outside", "name": "x.txt"},
    ]);
    let image =
        json!({"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-C"});
    let mapping = json!({
        "a": asking,
        "b": node(Some("a"), "assistant", "Fine【11†source】. 【注意】".into()),
        "c": node(Some("b"), "user", image),
    });
    let files = [
        (
            "conversations-000.json",
            json!([{"id": "x", "current_node": "c", "mapping": mapping}]).to_string().into_bytes(),
        ),
        ("conversation_asset_file_names.json", br#"{"file-C.dat": "fern.png"}"#.to_vec()),
        ("file-A.dat", b"The deposit is 1,450.".to_vec()),
        ("file-B.dat", testkit::pdf::with_pages(&["No ferrets.".into()])),
    ];

    for export in ["export.zip", "export"] {
        let client = ClientFixture::new();
        client.home.write("outside.dat", "Not of the export.");
        for (name, bytes) in &files {
            client.home.write(&format!("export/{name}"), bytes);
        }
        client.home.write("export.zip", zip_of(&files));

        assert_contains(&client.run(&["import", export]).ok().out, "Skipped 2: uploads");
        assert_eq!(
            contents(&client),
            [
                "Check these.",
                "[File: Pasted text.txt]",
                "[File: lease.pdf]",
                "Fine. 【注意】",
                "[Image: fern.png]"
            ]
        );
        assert_contains(&client.run(&["search", "deposit"]).ok().out, "1,450");
        assert_contains(&client.run(&["search", "ferrets"]).ok().out, "No ferrets");
        assert_contains(&client.run(&["import", export]).ok().out, "Imported 0 new");

        client.run_lines(&["-c", "--yes"], "/forget 0\n").ok();
        client.run(&["import", export]).ok();
        assert_lacks(&client.run(&["export"]).ok().out, "deposit");
    }
}

#[test]
fn a_reply_that_was_regenerated_since_the_last_import_takes_the_place_of_the_old_one() {
    let export = |current: &str| {
        let reply = |text: &str| node(Some("a"), "assistant", text.into());
        let mapping = json!({"a": node(None, "user", "ask".into()), "old": reply("old"), "new": reply("new")});
        json!([{"id": "x", "current_node": current, "mapping": mapping}])
    };
    let client = ClientFixture::new();
    for current in ["old", "new", "new", "old", "old", "new"] {
        import(&client, &export(current));
        assert_eq!(client.talks(), [format!("ask|{current}")]);
    }
    assert_eq!(contents(&client)[..4], ["ask", "old", "", "new"]);
}

#[test]
fn open_webuis_newer_replies_are_kept_without_their_reasoning() {
    let said = |kind: &str, text: &str| json!({"type": kind, "content": [{"type": "output_text", "text": text}]});
    let messages = json!({
        "a": {"role": "user", "content": "", "files": [{"type": "image", "name": "fern.png"}]},
        "b": {"parentId": "a", "role": "assistant", "content": "",
              "output": [said("reasoning", "hm"), said("message", "A fern.")]},
    });
    let client = ClientFixture::new();
    import(
        &client,
        &json!([{"id": "x", "chat": {"history": {"currentId": "b", "messages": messages}}}]),
    );
    assert_eq!(contents(&client), ["[File: fern.png]", "A fern."]);
}

#[test]
fn claudes_memories_are_offered_and_count_only_once_they_are_kept() {
    let about_user =
        "**Personal context**\n\nSam is coeliac and sees Dr. Okafor. Sam keeps bees in Ludlow.";
    let export = json!([{"conversations_memory": about_user, "project_memories": {"p1": "Labels show the batch."}}]);
    let client = ClientFixture::new();
    assert_contains(&import(&client, &export), "Offered 3 of Claude's memories");
    assert_contains(&import(&client, &export), "Imported 0 new");
    assert_eq!(client.run(&["memory", "--json"]).ok().json(), json!([]));

    let noticed = client.run(&["memory", "noticed", "--json"]).ok().json();
    let texts = Vec::from_iter(
        noticed.as_array().unwrap().iter().map(|fact| fact["text"].as_str().unwrap()),
    );
    assert_eq!(texts, ["Sam is coeliac and sees Dr. Okafor.", "Sam keeps bees in Ludlow."]);
    client.run(&["memory", "keep", noticed[0]["id"].as_str().unwrap()]).ok();
    client.run(&["--recall", "all", "Hello"]).ok();
    assert_contains(&client.sent_system(), "Sam is coeliac");
    assert_lacks(&client.take_last_body().to_string(), "bees");
}

#[test]
fn a_memory_of_claudes_that_was_dropped_or_deleted_stays_out_of_a_later_export() {
    let client = ClientFixture::new();
    let offered_after = |text: &str| {
        import(&client, &json!([{"conversations_memory": text}]));
        client.run(&["memory", "noticed", "--json"]).ok().json().as_array().unwrap().clone()
    };
    let first = offered_after("Sam is coeliac.");
    client.run(&["memory", "drop", first[0]["id"].as_str().unwrap()]).ok();
    let [bees] = offered_after("Sam keeps bees.\nSam is coeliac.").try_into().unwrap();
    assert_eq!([&bees["text"], &bees["quote"]], ["Sam keeps bees."; 2]);

    client.run(&["delete", "--yes", bees["sessionId"].as_str().unwrap()]).ok();
    let [rows] = offered_after("Sam keeps bees.\nSam is coeliac.\nSam rows.").try_into().unwrap();
    assert_eq!(rows["quote"], "Sam rows.");
    assert_lacks(&client.run(&["export"]).ok().out, "coeliac");
}
