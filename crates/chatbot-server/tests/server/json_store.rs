//! What only a folder of files can suffer.

use crate::{Site, UNKNOWN, contents, said};
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use testkit::{Mcp, Rpc};

fn file() -> String {
    format!("sessions/{UNKNOWN}.json")
}

fn add(server: &mut Rpc, id: &str, content: &str) -> Result<String, String> {
    server
        .try_call("add_message", json!({"sessionId": id, "role": "user", "content": content}))
        .unwrap()
}

#[test]
fn a_session_is_a_private_json_array() {
    let site = Site::default();
    let mut server = site.serve();
    let id = server.session([]);
    let path = site.home.path(&format!("sessions/{id}.json"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "[]");
    add(&mut server, &id, "hi").unwrap();
    assert_eq!(contents(&site.home.stored(&id)), ["hi"]);
    for path in
        [path, site.home.path("sessions"), site.home.path("sessions/.chatbot/cache/catalog.db")]
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn files_that_are_copied_in_edited_or_deleted_are_noticed() {
    let site = Site::default();
    let mut server = site.serve();
    for stray in ["notes.json", ".DS_Store"] {
        site.home.write(&format!("sessions/{stray}"), "[]");
    }
    site.home.write(&file(), "\u{feff}[\r\n  {\r\n    \"role\": \"User\",\r\n    \"content\": \"old walrus \\ud83d\"\r\n  }\r\n\r\n]\r\n\r\n");
    assert_eq!(server.call("list_sessions", json!({})), json!([UNKNOWN]));
    add(&mut server, UNKNOWN, "new").unwrap();
    assert_eq!(contents(&server.messages(UNKNOWN)), ["old walrus \u{fffd}", "new"]);
    assert_eq!(server.found(json!({"query": "walrus"}), "id"), ["#0"]);

    let edited =
        std::fs::read_to_string(site.home.path(&file())).unwrap().replace("walrus", "badger");
    site.home.write(&file(), edited);
    assert_eq!(server.found(json!({"query": "walrus"}), "id").len(), 0);
    assert_eq!(server.found(json!({"query": "badger"}), "id").len(), 1);
    std::fs::remove_file(site.home.path(&file())).unwrap();
    assert_eq!(server.found(json!({"query": "badger"}), "id").len(), 0);
    assert!(site.run(&["check"]).ok().out.contains("notes.json is ignored"));
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_messages_and_grows() {
    let site = Site::default();
    let mut server = site.serve();
    let id = server.session(["é\"]", "😀\\", "}"].map(said));
    let whole = std::fs::read(site.home.path(&format!("sessions/{id}.json"))).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let near_structure = (0..whole.len()).filter(|&at| {
        whole[at.saturating_sub(1)..=at]
            .iter()
            .any(|byte| b"[]{}\n\\".contains(byte) || *byte > 127)
    });
    for cut in near_structure.chain((0..20).map(|_| random.usize(..whole.len()))) {
        site.home.write(&file(), &whole[..cut]);
        add(&mut server, UNKNOWN, "after").unwrap();
        let survivors = whole[..cut].windows(3).filter(|bytes| bytes == b"Z\"}").count();
        assert_eq!(
            contents(&site.home.stored(UNKNOWN)),
            [&["é\"]", "😀\\", "}"][..survivors], &["after"]].concat(),
            "cut at {cut}"
        );
    }
}

#[test]
fn a_torn_tail_is_reported_and_moved_aside() {
    let site = Site::default();
    site.home.write(
        &file(),
        r#"[{"role":"user","content":"whole"},{"role":"user","content":"half of i"#,
    );
    assert!(site.run(&["check"]).fails(1, "").out.contains("torn write"));
    assert_eq!(contents(&site.serve().messages(UNKNOWN)), ["whole"]);
    assert!(site.home.files_holding("half of i")[0].to_str().unwrap().contains(".chatbot/torn"));
    site.run(&["check"]).ok();
}

#[test]
fn damage_is_reported_and_never_overwritten() {
    let site = Site::default();
    let damaged =
        "[\n{\"role\":\"user\",\"content\":\"a\"}\n{\"role\":\"user\",\"content\":\"b\"}\n]";
    let path = site.home.write(&file(), damaged);
    let mut server = site.serve();
    assert!(add(&mut server, UNKNOWN, "x").unwrap_err().contains("line 3"));
    assert_eq!(std::fs::read_to_string(path).unwrap(), damaged);
    server.session([said("healthy")]);
    assert_eq!(server.found(json!({"query": "healthy"}), "id").len(), 1);
    assert!(server.call("browse_sessions", json!({}))["sessions"][1]["damage"].is_string());
    assert!(site.run(&["check"]).fails(1, "").out.contains("restore it from a backup"));
}

#[test]
fn a_failed_write_leaves_the_old_transcript_whole() {
    let site = Site::default();
    let id = site.serve().session([said("before")]);
    let path = site.home.path(&format!("sessions/{id}.json"));
    let before = std::fs::read(&path).unwrap();
    // A limit on file size fails a write part way, as a full disk does.
    let mut limited = Rpc::start(
        site.home
            .command("sh")
            .args(["-c", "ulimit -f 4; exec \"$0\"", env!("CARGO_BIN_EXE_chatbot-server")])
            .env("RUST_LOG", "off"),
    );
    assert!(add(&mut limited, &id, &"x".repeat(50_000)).unwrap_err().contains("free space"));
    assert_eq!(std::fs::read(&path).unwrap(), before);
    add(&mut limited, &id, "small").unwrap();
    assert_eq!(contents(&site.serve().messages(&id)), ["before", "small"]);
}

#[test]
fn derived_files_may_be_damaged_or_deleted() {
    let site = Site::default();
    let id = site.serve().session([json!({"role": "user", "content": "heron", "id": "m"})]);
    site.serve().call("rename_session", json!({"sessionId": id, "title": "Birds"}));
    std::fs::remove_dir_all(site.home.path("sessions/.chatbot/cache")).unwrap();
    for name in ["catalog.db", "search.db"] {
        site.home.write(
            &format!("sessions/.chatbot/cache/{name}"),
            "not a database, but long enough to be read as one".repeat(99),
        );
    }
    let mut server = site.serve();
    assert_eq!(
        server.call(
            "append_messages",
            json!({"sessionId": id, "messages": [{"role": "user", "content": "heron", "id": "m"}]})
        )["count"],
        1
    );
    assert_eq!(server.found(json!({"query": "heron"}), "title"), ["Birds"]);
}

#[test]
fn a_newer_format_is_refused() {
    let site = Site::default();
    site.home.write("sessions/.chatbot/format", "2\n");
    site.run(&["check"]).fails(1, "upgrade chatbot-server");
}

#[test]
fn listing_and_searching_leave_a_file_alone_while_it_is_copied_in() {
    let site = Site::default();
    let start = r#"[{"role":"user","content":"whole"},{"role":"us"#;
    let path = site.home.write(&file(), start);
    let mut server = site.serve();
    assert_eq!(server.call("browse_sessions", json!({}))["sessions"][0]["count"], 1);
    assert_eq!(server.found(json!({"query": "whole"}), "content"), ["whole"]);
    assert_eq!(std::fs::read_to_string(path).unwrap(), start);
}
