//! What only a folder of files can suffer.

use crate::{
    site::{SERVER, Site},
    support::{Calls, UNKNOWN, assert_contains, contents, said, said_with_id},
};
use serde_json::json;
use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};
use testkit::{Mcp, Rpc};

fn file_of(site: &Site, id: &str) -> PathBuf {
    site.home.path(&format!("sessions/{id}.json"))
}

/// Writes the session [`UNKNOWN`], as another program would.
fn copy_in(site: &Site, content: impl AsRef<[u8]>) -> PathBuf {
    site.home.write(&format!("sessions/{UNKNOWN}.json"), content)
}

/// What `check` prints when it finds a problem.
fn problems(site: &Site) -> String {
    let run = site.run(&["check"]);
    assert_eq!(run.code, 1, "{run:#?}");
    run.out
}

#[test]
fn a_session_is_a_private_json_array() {
    let site = Site::default();
    let mut server = site.serve();
    let id = server.session([]);
    let file = file_of(&site, &id);
    assert_eq!(fs::read_to_string(&file).unwrap(), "[]");

    server.add(&id, "hi").unwrap();
    assert_eq!(contents(&site.home.stored(&id)), ["hi"]);

    let catalog =
        site.home.files().into_iter().find(|path| path.extension() == Some("db".as_ref())).unwrap();
    for path in [file, site.home.path("sessions"), catalog] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

/// With a BOM, CRLF, blank lines, a capital in the role and half of an emoji.
const SAVED_ON_WINDOWS: &str = "\u{feff}[\r\n  {\r\n    \"role\": \"User\",\r\n    \
    \"content\": \"old walrus \\ud83d\"\r\n  }\r\n\r\n]\r\n\r\n";

#[test]
fn files_that_are_copied_in_edited_or_deleted_are_noticed() {
    let site = Site::default();
    let mut server = site.serve();
    for stray in ["notes.json", ".DS_Store"] {
        site.home.write(&format!("sessions/{stray}"), "[]");
    }

    let file = copy_in(&site, SAVED_ON_WINDOWS);
    assert_eq!(server.session_ids(), json!([UNKNOWN]));
    server.add(UNKNOWN, "new").unwrap();
    assert_eq!(contents(&server.messages(UNKNOWN)), ["old walrus \u{fffd}", "new"]);
    assert_eq!(server.search("walrus", "id"), ["#0"]);

    copy_in(&site, fs::read_to_string(&file).unwrap().replace("walrus", "badger"));
    assert_eq!(server.search("walrus", "id").len(), 0);
    assert_eq!(server.search("badger", "id").len(), 1);

    fs::remove_file(file).unwrap();
    assert_eq!(server.search("badger", "id").len(), 0);
    assert_contains(&site.output(&["check"]), "notes.json is ignored");
}

/// Whether a cut at `at` is beside a bracket, a line end or an escape, or splits a character.
fn is_near_structure(json: &[u8], at: usize) -> bool {
    let beside = &json[at.saturating_sub(1)..=at];
    beside.iter().any(|byte| b"[]{}\n\\".contains(byte) || !byte.is_ascii())
}

/// Each message ends with its time.
fn whole_messages_in(json: &[u8]) -> usize {
    json.windows(3).filter(|bytes| bytes == b"Z\"}").count()
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_messages_and_grows() {
    let site = Site::default();
    let mut server = site.serve();
    let texts = ["é\"]", "😀\\", "}"];
    let id = server.session(texts.map(said));
    let whole = fs::read(file_of(&site, &id)).unwrap();
    assert_eq!(whole_messages_in(&whole), texts.len());

    let mut cuts: Vec<_> = (0..whole.len()).filter(|&at| is_near_structure(&whole, at)).collect();
    let mut random = fastrand::Rng::with_seed(5);
    cuts.extend((0..20).map(|_| random.usize(..whole.len())));

    for cut in cuts {
        copy_in(&site, &whole[..cut]);
        server.add(UNKNOWN, "after").unwrap();

        let mut expected = texts[..whole_messages_in(&whole[..cut])].to_vec();
        expected.push("after");
        assert_eq!(contents(&site.home.stored(UNKNOWN)), expected, "cut at {cut}");
    }
}

#[test]
fn a_torn_tail_is_reported_and_moved_aside() {
    let site = Site::default();
    copy_in(&site, r#"[{"role":"user","content":"whole"},{"role":"user","content":"half of i"#);
    assert_contains(&problems(&site), "torn write");

    assert_eq!(contents(&site.serve().messages(UNKNOWN)), ["whole"]);
    let holders = site.home.files_holding("half of i");
    assert_contains(holders[0].to_str().unwrap(), ".chatbot/torn");
    site.run(&["check"]).ok();
}

#[test]
fn damage_is_reported_and_never_overwritten() {
    let site = Site::default();
    let without_comma = format!("[\n{}\n{}\n]", said("a"), said("b"));
    let file = copy_in(&site, &without_comma);

    let mut server = site.serve();
    assert_contains(&server.add(UNKNOWN, "x").unwrap_err(), "line 3");
    assert_eq!(fs::read_to_string(file).unwrap(), without_comma);

    server.session([said("healthy")]);
    assert_eq!(server.search("healthy", "id").len(), 1);
    assert!(server.sessions()[1]["damage"].is_string());
    assert_contains(&problems(&site), "restore it from a backup");
}

#[test]
fn a_failed_write_leaves_the_old_transcript_whole() {
    let site = Site::default();
    let id = site.serve().session([said("before")]);
    let file = file_of(&site, &id);
    let before = fs::read(&file).unwrap();

    // A limit on file size fails a write part way, as a full disk does.
    let mut command = site.home.command("sh");
    command.args(["-c", "ulimit -f 4; exec \"$0\"", SERVER]).env("RUST_LOG", "off");
    let mut limited = Rpc::start(&mut command);
    assert_contains(&limited.add(&id, &"x".repeat(50_000)).unwrap_err(), "free space");
    assert_eq!(fs::read(&file).unwrap(), before);

    limited.add(&id, "small").unwrap();
    assert_eq!(contents(&site.serve().messages(&id)), ["before", "small"]);
}

#[test]
fn derived_files_may_be_damaged_or_deleted() {
    let site = Site::default();
    let id = site.serve().session([said_with_id("heron", "m")]);
    site.serve().call("rename_session", json!({"sessionId": id, "title": "Birds"}));

    fs::remove_dir_all(site.home.path("sessions/.chatbot/cache")).unwrap();
    let garbage = "not a database, but long enough to be read as one".repeat(99);
    for name in ["catalog.db", "search.db"] {
        site.home.write(&format!("sessions/.chatbot/cache/{name}"), &garbage);
    }

    let mut server = site.serve();
    assert_eq!(server.append(&id, &[said_with_id("heron", "m")]), 1);
    assert_eq!(server.search("heron", "title"), ["Birds"]);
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
    let file = copy_in(&site, start);

    let mut server = site.serve();
    assert_eq!(server.sessions()[0]["count"], 1);
    assert_eq!(server.search("whole", "content"), ["whole"]);
    assert_eq!(fs::read_to_string(file).unwrap(), start);
}
