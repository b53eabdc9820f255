//! Import and export.

use crate::{Site, UNKNOWN, contents, said};
use serde_json::{Value, json};
use std::io::Write;
use testkit::Mcp;

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Imports twice, and returns the first report and the sessions, oldest first.
fn import(site: &Site, name: &str) -> (String, Vec<Value>) {
    let report = site.run(&["import", name]).ok().out;
    assert!(site.run(&["import", name]).ok().out.starts_with("Imported 0 new"));
    (report, serde_json::from_value(site.run(&["export"]).ok().json()).unwrap())
}

fn texts(session: &Value) -> Vec<&str> {
    contents(session["messages"].as_array().unwrap())
}

#[test]
fn chatgpt_is_read_along_the_branch_that_was_seen() {
    let node = |parent: &str, role: &str, parts: Value| json!({"parent": parent, "message": {"author": {"role": role}, "create_time": null, "content": {"parts": parts}}});
    let mut mapping = json!({
        "root": {"parent": null, "message": null},
        "hidden": node("root", "system", json!(["setup"])),
        "q": node("hidden", "user", json!([{"content_type": "audio_transcription", "text": "spoken LONE"}, {"content_type": "image_asset_pointer"}])),
        "old": node("q", "assistant", json!(["regenerated"])),
        "a": node("q", "assistant", json!(["See\u{e200}cite\u{e202}turn0\u{e201} this"])),
    });
    mapping["hidden"]["message"]["metadata"] =
        json!({"is_visually_hidden_from_conversation": true});
    mapping["a"]["message"]["create_time"] = json!(1_700_000_060.5);
    let mut chat = json!({"id": "c", "title": "Trip", "create_time": 1_700_000_000.25, "update_time": 1_700_000_100, "current_node": "a", "mapping": mapping});
    let packed = |chat: &Value| {
        let inner = zip(&[
            (
                "conversations-000.json",
                json!([chat]).to_string().replace("LONE", "\\ud83d").as_bytes(),
            ),
            ("user.json", b"{\"id\": 1}"),
        ]);
        zip(&[("export/inner.zip", &inner)])
    };
    let site = Site::default();
    site.home.write("export.zip", packed(&chat));
    let (report, sessions) = import(&site, "export.zip");
    assert_eq!(texts(&sessions[0]), ["spoken \u{fffd}", "See this"]);
    assert_eq!(
        json!([sessions[0]["title"], sessions[0]["createdAt"], sessions[0]["updatedAt"]]),
        json!(["Trip", "2023-11-14T22:13:20.25Z", "2023-11-14T22:15:00Z"])
    );
    assert_eq!(sessions[0]["messages"][1]["createdAt"], "2023-11-14T22:14:20.5Z");
    assert!(
        report.contains("Skipped 1: messages on branches") && report.contains("Skipped 1: hidden"),
        "{report}"
    );

    (chat["mapping"]["more"], chat["current_node"]) =
        (node("a", "user", json!(["later"])), "more".into());
    site.home.write("export.zip", packed(&chat));
    assert!(import(&site, "export.zip").0.starts_with("Imported 1 new"));
}

#[test]
fn claude_is_read_with_its_branches_and_attachments() {
    let turn = |id: &str, parent: &str, sender: &str, minute: u8| {
        json!({"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": "stale", "created_at": format!("2025-01-01T10:0{minute}:00Z"),
            "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": id}]})
    };
    let mut asked = turn("asked", "0", "human", 0);
    asked["attachments"] = json!([{"file_name": "a.txt", "extracted_content": "inside"}]);
    let site = Site::default();
    site.home.write("c.json", json!([{"uuid": "u", "name": "Tea", "chat_messages": [asked, turn("second", "asked", "assistant", 2), turn("first", "asked", "assistant", 1)]}]).to_string());
    assert_eq!(texts(&import(&site, "c.json").1[0]), ["asked\n\n[a.txt]\ninside", "second"]);
    site.home.write("m.json", r#"{"data_files": [{"export_url": "https://example.com/1"}]}"#);
    site.run(&["import", "m.json"]).fails(1, "only a manifest");
}

#[test]
fn both_of_llms_schemas_are_read() {
    let site = Site::default();
    let sql = "
        CREATE TABLE conversations (id, name); INSERT INTO conversations VALUES ('c', 'Old');
        CREATE TABLE responses (id, conversation_id, system, prompt, response, datetime_utc);
        INSERT INTO responses VALUES ('1', 'c', 'Be brief', 'q1', 'a1', '2024-05-01T10:00:00.5'), ('2', 'c', 'Be brief', 'q2', 'a2', '2024-05-01T10:01:00');
        CREATE TABLE threads (id, name, tip_message_hash); INSERT INTO threads VALUES ('t', 'New', 'h2');
        CREATE TABLE messages (hash, parent_hash, role); INSERT INTO messages VALUES ('h1', NULL, 'user'), ('h2', 'h1', 'assistant');
        CREATE TABLE parts (message_hash, position, type, text); INSERT INTO parts VALUES ('h1', 0, 'text', 'hi'), ('h2', 0, 'text', 'hello');
        CREATE TABLE turns (tip_message_hash, datetime_utc); INSERT INTO turns VALUES ('h2', '2026-02-01T08:00:00+00:00');";
    rusqlite::Connection::open(site.home.path("logs.db")).unwrap().execute_batch(sql).unwrap();
    let (_, sessions) = import(&site, "logs.db");
    assert_eq!(
        (texts(&sessions[0]), texts(&sessions[1])),
        (vec!["Be brief", "q1", "a1", "q2", "a2"], vec!["hi", "hello"])
    );
    assert_eq!(
        json!([sessions[0]["title"], sessions[1]["createdAt"]]),
        json!(["Old", "2026-02-01T08:00:00Z"])
    );
}

#[test]
fn message_lists_are_read_in_each_wrapping() {
    let (asked, answer) =
        (said("hi"), json!({"role": "assistant", "content": [{"type": "text", "text": "hello"}]}));
    for (name, content) in [
        ("a.json".to_owned(), format!("\u{feff}[{asked},\r\n{answer}]")),
        ("a.JSONL".to_owned(), format!("{asked}\r\n\r\n{answer}\r\n")),
        ("a.jsonl".to_owned(), json!({"messages": [asked, answer]}).to_string()),
        (format!("{UNKNOWN}.json"), json!([asked, answer]).to_string()),
    ] {
        let site = Site::default();
        site.home.write(&format!("old/{name}"), content);
        site.home.write("old/package.json", "{}");
        let (_, sessions) = import(&site, "old");
        assert_eq!((sessions.len(), texts(&sessions[0])), (1, vec!["hi", "hello"]), "{name}");
        assert_eq!(sessions[0]["sessionId"] == UNKNOWN, name.starts_with(UNKNOWN));
    }
}

#[test]
fn what_cannot_be_read_is_an_error_that_says_why() {
    let site = Site::default();
    for (content, expected) in [
        ("just words", "known format"),
        ("[{\"role\":\"user\",\"content\":\"a\"},{\"ro", "cut off"),
        ("PK\u{3}\u{4}oops", "zip is broken"),
    ] {
        site.home.write("bad", content);
        site.run(&["import", "bad"]).fails(1, expected);
    }
    site.run(&["import", "missing"]).fails(1, "missing");
}

#[test]
fn an_export_imports_back_equal() {
    let (site, other) = (Site::default(), Site::default());
    site.home
        .write(&format!("sessions/{UNKNOWN}.json"), json!([said("no id"), said("")]).to_string());
    let mut server = site.serve();
    let id = server.session([
        said("hi"),
        json!({"role": "assistant", "content": "**hello**", "mood": 1}),
        json!({"role": "tool", "content": "quiet"}),
    ]);
    server.text("start_session", json!({"title": "Child", "agent": "chemist", "parent": id}));
    let exported = site.run(&["export"]).ok();
    other.home.write("all.json", &exported.out);
    assert_eq!(json!(import(&other, "all.json").1), exported.json());
    let markdown = site.run(&["export", &id, "--format", "markdown"]).ok().out;
    assert!(
        markdown.starts_with("# hi")
            && markdown.contains("\n**hello**\n")
            && !markdown.contains("quiet"),
        "{markdown}"
    );
}

#[test]
fn an_edited_role_or_format_number_is_read_or_named() {
    for (role, report) in
        [(" User ", "Imported 2 new"), ("robot", "Skipped 1: messages whose role")]
    {
        let node = json!({"message": {"author": {"role": role}, "content": {"parts": ["hi"]}}});
        for chat in [
            json!({"mapping": {"a": node}}),
            json!({"chat_messages": [{"sender": role, "text": "hi"}]}),
        ] {
            let site = Site::default();
            site.home.write("c.json", json!([{"messages": [said("other")]}, chat]).to_string());
            assert!(site.run(&["import", "c.json"]).ok().out.contains(report), "{chat}");
        }
    }
    let site = Site::default();
    let import = |format: Value| {
        let session =
            json!({"chatbotExport": format, "sessionId": UNKNOWN, "messages": [said("hi")]});
        site.home.write("e.json", json!([session]).to_string());
        site.run(&["import", "e.json"])
    };
    import(json!(1.0)).ok();
    import(json!(2)).fails(1, "a newer release");
    import(json!("one")).fails(1, "must be the number of its format");
}
