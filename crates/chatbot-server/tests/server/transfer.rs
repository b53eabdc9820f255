//! Import and export.

use crate::{
    site::Site,
    support::{UNKNOWN, assert_contains, assert_lacks, contents, items_of, said, zip},
};
use serde_json::{Value, json};
use testkit::{Mcp, Run};

struct Imported {
    report: String,
    /// All that the store then holds, oldest first.
    sessions: Vec<Value>,
}

/// Imports a file, and checks that doing so again adds nothing.
fn import(site: &Site, name: &str) -> Imported {
    let report = site.output(&["import", name]);
    let repeated = site.output(&["import", name]);
    assert!(repeated.starts_with("Imported 0 new"), "{repeated}");

    let sessions = serde_json::from_str(&site.output(&["export"])).unwrap();
    Imported { report, sessions }
}

fn texts(session: &Value) -> Vec<&str> {
    contents(items_of(&session["messages"]))
}

fn chatgpt_node(parent: &str, role: &str, parts: Value) -> Value {
    let message =
        json!({"author": {"role": role}, "create_time": null, "content": {"parts": parts}});
    json!({"parent": parent, "message": message})
}

/// A chat with a hidden message, a spoken question, and a reply that was regenerated.
fn chatgpt_chat() -> Value {
    let question = json!([
        {"content_type": "audio_transcription", "text": "spoken LONE"},
        {"content_type": "image_asset_pointer"},
    ]);
    let mut mapping = json!({
        "root": {"parent": null, "message": null},
        "hidden": chatgpt_node("root", "system", json!(["setup"])),
        "q": chatgpt_node("hidden", "user", question),
        "old": chatgpt_node("q", "assistant", json!(["regenerated"])),
        "a": chatgpt_node("q", "assistant", json!(["See\u{e200}cite\u{e202}turn0\u{e201} this"])),
    });
    mapping["hidden"]["message"]["metadata"] =
        json!({"is_visually_hidden_from_conversation": true});
    mapping["a"]["message"]["create_time"] = json!(1_700_000_060.5);

    json!({
        "id": "c",
        "title": "Trip",
        "create_time": 1_700_000_000.25,
        "update_time": 1_700_000_100,
        "current_node": "a",
        "mapping": mapping,
    })
}

/// A zip in a zip. `LONE` becomes a lone surrogate, which a `Value` cannot hold.
fn chatgpt_export(chat: &Value) -> Vec<u8> {
    let conversations = json!([chat]).to_string().replace("LONE", "\\ud83d");
    let inner =
        zip(&[("conversations-000.json", conversations.as_bytes()), ("user.json", b"{\"id\": 1}")]);
    zip(&[("export/inner.zip", &inner)])
}

#[test]
fn chatgpt_is_read_along_the_branch_that_was_seen() {
    let site = Site::default();
    let mut chat = chatgpt_chat();
    site.home.write("export.zip", chatgpt_export(&chat));

    let Imported { report, sessions } = import(&site, "export.zip");
    let session = &sessions[0];
    assert_eq!(texts(session), ["spoken \u{fffd}", "See this"]);
    assert_eq!(session["title"], "Trip");
    assert_eq!(session["createdAt"], "2023-11-14T22:13:20.25Z");
    assert_eq!(session["updatedAt"], "2023-11-14T22:15:00Z");
    assert_eq!(session["messages"][1]["createdAt"], "2023-11-14T22:14:20.5Z");
    assert_contains(&report, "Skipped 1: messages on branches");
    assert_contains(&report, "Skipped 1: hidden");

    chat["mapping"]["more"] = chatgpt_node("a", "user", json!(["later"]));
    chat["current_node"] = json!("more");
    site.home.write("export.zip", chatgpt_export(&chat));
    let Imported { report, sessions } = import(&site, "export.zip");
    assert!(report.starts_with("Imported 1 new"), "{report}");
    assert_eq!(texts(&sessions[0]), ["spoken \u{fffd}", "See this", "later"]);
}

/// A message whose text is its id.
fn claude_message(id: &str, parent: &str, sender: &str, minute: u8) -> Value {
    json!({
        "uuid": id,
        "parent_message_uuid": parent,
        "sender": sender,
        "text": "stale",
        "created_at": format!("2025-01-01T10:{minute:02}:00Z"),
        "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": id}],
    })
}

#[test]
fn claude_is_read_with_its_branches_and_attachments() {
    let mut asked = claude_message("asked", "0", "human", 0);
    asked["attachments"] = json!([{"file_name": "a.txt", "extracted_content": "inside"}]);
    let second = claude_message("second", "asked", "assistant", 2);
    let first = claude_message("first", "asked", "assistant", 1);
    let chats = json!([{"uuid": "u", "name": "Tea", "chat_messages": [asked, second, first]}]);

    let site = Site::default();
    site.home.write("c.json", chats.to_string());
    let sessions = import(&site, "c.json").sessions;
    assert_eq!(texts(&sessions[0]), ["asked\n\n[a.txt]\ninside", "second"]);

    site.home.write("m.json", r#"{"data_files": [{"export_url": "https://example.com/1"}]}"#);
    site.run(&["import", "m.json"]).fails(1, "only a manifest");
}

const LLM_OLD_SCHEMA: &str = "
    CREATE TABLE conversations (id, name);
    INSERT INTO conversations VALUES ('c', 'Old');
    CREATE TABLE responses (id, conversation_id, system, prompt, response, datetime_utc);
    INSERT INTO responses VALUES
        ('1', 'c', 'Be brief', 'q1', 'a1', '2024-05-01T10:00:00.5'),
        ('2', 'c', 'Be brief', 'q2', 'a2', '2024-05-01T10:01:00');";

const LLM_NEW_SCHEMA: &str = "
    CREATE TABLE threads (id, name, tip_message_hash);
    INSERT INTO threads VALUES ('t', 'New', 'h2');
    CREATE TABLE messages (hash, parent_hash, role);
    INSERT INTO messages VALUES ('h1', NULL, 'user'), ('h2', 'h1', 'assistant');
    CREATE TABLE parts (message_hash, position, type, text);
    INSERT INTO parts VALUES ('h1', 0, 'text', 'hi'), ('h2', 0, 'text', 'hello');
    CREATE TABLE turns (tip_message_hash, datetime_utc);
    INSERT INTO turns VALUES ('h2', '2026-02-01T08:00:00+00:00');";

#[test]
fn both_of_llms_schemas_are_read() {
    let site = Site::default();
    let logs = rusqlite::Connection::open(site.home.path("logs.db")).unwrap();
    logs.execute_batch(LLM_OLD_SCHEMA).unwrap();
    logs.execute_batch(LLM_NEW_SCHEMA).unwrap();
    logs.close().unwrap();

    let sessions = import(&site, "logs.db").sessions;
    assert_eq!(texts(&sessions[0]), ["Be brief", "q1", "a1", "q2", "a2"]);
    assert_eq!(sessions[0]["title"], "Old");
    assert_eq!(texts(&sessions[1]), ["hi", "hello"]);
    assert_eq!(sessions[1]["createdAt"], "2026-02-01T08:00:00Z");
}

#[test]
fn message_lists_are_read_in_each_wrapping() {
    let asked = said("hi");
    let answer = json!({"role": "assistant", "content": [{"type": "text", "text": "hello"}]});
    let named_by_id = format!("{UNKNOWN}.json");
    let files = [
        ("a.json", format!("\u{feff}[{asked},\r\n{answer}]")),
        ("a.JSONL", format!("{asked}\r\n\r\n{answer}\r\n")),
        ("a.jsonl", json!({"messages": [asked, answer]}).to_string()),
        (&named_by_id, json!([asked, answer]).to_string()),
    ];

    for (name, content) in files {
        let site = Site::default();
        site.home.write(&format!("old/{name}"), content);
        site.home.write("old/package.json", "{}");

        let sessions = import(&site, "old").sessions;
        assert_eq!(sessions.len(), 1, "{name}");
        assert_eq!(texts(&sessions[0]), ["hi", "hello"], "{name}");
        let has_the_id = sessions[0]["sessionId"] == UNKNOWN;
        assert_eq!(has_the_id, name == named_by_id, "{name}");
    }
}

#[test]
fn what_cannot_be_read_is_an_error_that_says_why() {
    let site = Site::default();
    let cases = [
        ("just words", "known format"),
        (r#"[{"role":"user","content":"a"},{"ro"#, "cut off"),
        ("PK\u{3}\u{4}oops", "zip is broken"),
    ];
    for (content, expected) in cases {
        site.home.write("bad", content);
        site.run(&["import", "bad"]).fails(1, expected);
    }
    site.run(&["import", "missing"]).fails(1, "missing");
}

#[test]
fn an_export_imports_back_equal() {
    let site = Site::default();
    let without_ids = json!([said("no id"), said("")]);
    site.home.write(&format!("sessions/{UNKNOWN}.json"), without_ids.to_string());
    let mut server = site.serve();
    let id = server.session([
        said("hi"),
        json!({"role": "assistant", "content": "**hello**", "mood": 1}),
        json!({"role": "tool", "content": "quiet"}),
    ]);
    server.text("start_session", json!({"title": "Child", "agent": "chemist", "parent": id}));

    // Two exports that leave out the same things would be equal too.
    let exported = site.run(&["export"]).ok();
    assert_eq!(items_of(&exported.json()).len(), 3);
    for part in ["no id", "mood", "quiet", "Child", "chemist", "parent"] {
        assert_contains(&exported.out, part);
    }

    let other = Site::default();
    other.home.write("all.json", &exported.out);
    assert_eq!(json!(import(&other, "all.json").sessions), exported.json());

    let markdown = site.output(&["export", &id, "--format", "markdown"]);
    assert!(markdown.starts_with("# hi"), "{markdown}");
    assert_contains(&markdown, "\n**hello**\n");
    assert_lacks(&markdown, "quiet");
}

fn import_format(site: &Site, format: Value) -> Run {
    let session = json!({"chatbotExport": format, "sessionId": UNKNOWN, "messages": [said("hi")]});
    site.home.write("e.json", json!([session]).to_string());
    site.run(&["import", "e.json"])
}

#[test]
fn an_edited_role_or_format_number_is_read_or_named() {
    let roles = [(" User ", "Imported 2 new"), ("robot", "Skipped 1: messages whose role")];
    for (role, expected) in roles {
        let node = json!({"message": {"author": {"role": role}, "content": {"parts": ["hi"]}}});
        let from_chatgpt = json!({"mapping": {"a": node}});
        let from_claude = json!({"chat_messages": [{"sender": role, "text": "hi"}]});
        for chat in [from_chatgpt, from_claude] {
            let site = Site::default();
            site.home.write("c.json", json!([{"messages": [said("other")]}, chat]).to_string());
            assert_contains(&site.output(&["import", "c.json"]), expected);
        }
    }

    let site = Site::default();
    assert_contains(&import_format(&site, json!(1.0)).ok().out, "Imported 1 new");
    import_format(&site, json!(2)).fails(1, "a newer release");
    import_format(&site, json!("one")).fails(1, "must be the number of its format");
}
