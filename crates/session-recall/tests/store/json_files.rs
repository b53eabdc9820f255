//! What only the JSON store has: files that people and crashes change behind its back.

use crate::fixture::*;
use session_core::SessionId;
use session_store::{Error, Finding, SessionStore};
use std::{fs, path::PathBuf};

const WHOLE: &str = r#"{"role":"user","content":"whole"}"#;

fn transcript_path(fixture: &StoreFixture, id: SessionId) -> PathBuf {
    fixture.path(format!("{id}.json"))
}

fn put_file(fixture: &StoreFixture, text: &str) -> SessionId {
    let id = SessionId::random();
    fs::write(transcript_path(fixture, id), text).unwrap();
    id
}

fn text_of(fixture: &StoreFixture, id: SessionId) -> String {
    fs::read_to_string(transcript_path(fixture, id)).unwrap()
}

fn torn_text() -> String {
    format!("[\n{WHOLE},\n{{\"role\":\"user\",\"content\":\"{SECRET}")
}

#[track_caller]
fn only_finding(fixture: &StoreFixture) -> Finding {
    let mut findings = fixture.store.check(None).unwrap().findings;
    assert_eq!(findings.len(), 1, "{findings:?}");
    findings.remove(0)
}

#[test]
fn a_session_is_an_array_with_a_message_on_each_line() {
    let fixture = StoreFixture::json();
    let id = fixture.start([]);
    assert_eq!(text_of(&fixture, id), "[]");

    for _ in 0..2 {
        fixture.sessions.restore(id, vec![user("whole")], noon("2020-01-01")).unwrap();
    }
    assert_eq!(text_of(&fixture, id), format!("[\n{WHOLE},\n{WHOLE}\n]"));
}

#[test]
fn an_append_replaces_only_the_end_of_a_file_that_was_written_by_hand() {
    let fixture = StoreFixture::json();
    let empty = put_file(&fixture, "");
    let padded = put_file(&fixture, &format!("[ {WHOLE}{}]", " ".repeat(99)));
    for id in [empty, padded] {
        fixture.sessions.restore(id, vec![user("whole")], noon("2020-01-01")).unwrap();
    }

    assert_eq!(text_of(&fixture, empty), format!("[\n{WHOLE}\n]"));
    assert_eq!(text_of(&fixture, padded), format!("[ {WHOLE},\n{WHOLE}\n]"));
}

#[test]
fn an_edit_is_noticed() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user("otter"), user("river")]);
    let revision = fixture.revision(id);
    assert_eq!(fixture.find("otter"), ["otter"]);

    fs::write(transcript_path(&fixture, id), format!("[{WHOLE}]")).unwrap();
    assert_eq!(fixture.title(id), "whole");
    assert_eq!(fixture.contents(id), ["whole"]);
    assert_ne!(fixture.revision(id), revision);
    assert_eq!(fixture.find("whole otter"), ["whole"]);
}

#[test]
fn a_file_that_is_copied_in_began_with_its_first_message() {
    let fixture = StoreFixture::json();
    let id = SessionId::random();
    let text = r#"[{"role":"user","content":"a","createdAt":"2020-01-01T12:00:00Z"}]"#;
    fs::write(fixture.path(format!("{id}.json").to_uppercase()), text).unwrap();

    assert_eq!(fixture.sessions.ids().unwrap(), [id]);
    assert_eq!(fixture.sessions.info(id).unwrap().created_at, noon("2020-01-01"));
}

#[test]
fn other_files_are_no_sessions() {
    let fixture = StoreFixture::json();
    let id = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";
    fs::write(fixture.path(format!("{id}.bak")), "[]").unwrap();
    fs::write(fixture.path(format!("{}.json", id.replacen('b', "B", 1))), "[]").unwrap();
    assert_eq!(fixture.sessions.ids().unwrap(), []);

    let finding = only_finding(&fixture);
    assert!(finding.text.contains("is ignored"), "{finding:?}");
    assert!(!finding.is_damage);
}

#[test]
fn a_torn_end_is_left_alone_until_someone_opens_that_session() {
    let fixture = StoreFixture::json();
    let id = put_file(&fixture, &torn_text());
    assert_eq!(fixture.sessions.all().unwrap()[0].count, 1);
    assert_eq!(fixture.sessions.peek(id, 0, 9, usize::MAX).unwrap().count, 1);
    assert_eq!(fixture.find("whole"), ["whole"]);
    assert!(only_finding(&fixture).is_damage);
    assert_eq!(text_of(&fixture, id), torn_text());

    assert_eq!(fixture.contents(id), ["whole"]);
    assert_eq!(text_of(&fixture, id), format!("[\n{WHOLE}\n]"));
    assert!(!only_finding(&fixture).is_damage);
    assert_eq!(fixture.files_holding(SECRET).len(), 1);
}

#[test]
fn an_append_repairs_a_torn_end_first() {
    let fixture = StoreFixture::json();
    let id = put_file(&fixture, &torn_text());
    assert_eq!(fixture.title(id), "whole");

    fixture.sessions.restore(id, vec![user("whole")], noon("2020-01-01")).unwrap();
    assert_eq!(text_of(&fixture, id), format!("[\n{WHOLE},\n{WHOLE}\n]"));
    assert_eq!(fixture.files_holding(SECRET).len(), 1);
}

#[test]
fn erasing_takes_what_was_cut_from_a_torn_end() {
    let fixture = StoreFixture::json();
    let forgotten = put_file(&fixture, &torn_text());
    let deleted = put_file(&fixture, &torn_text());
    fixture.entries(deleted);
    assert_eq!(fixture.files_holding(SECRET).len(), 2);

    fixture.sessions.forget(forgotten, 0).unwrap();
    fixture.sessions.delete(deleted).unwrap();
    fixture.assert_secret_is_gone();
}

#[cfg(unix)]
#[test]
fn forgetting_follows_a_link_to_the_transcript() {
    let fixture = StoreFixture::json();
    let id = SessionId::random();
    let real = fixture.path("elsewhere.txt");
    fs::write(&real, format!("[{}]", user(SECRET).to_json())).unwrap();
    std::os::unix::fs::symlink(&real, transcript_path(&fixture, id)).unwrap();
    fixture.assert_secret_is_stored();

    fixture.sessions.forget(id, 0).unwrap();
    fixture.assert_secret_is_gone();
}

#[test]
fn a_damaged_session_is_listed_never_written_and_in_nobodys_way() {
    let fixture = StoreFixture::json();
    let healthy = fixture.start_on("2020-01-01", [user(SECRET)]);
    let text = format!("[{WHOLE} {WHOLE}]");
    let id = put_file(&fixture, &text);

    let refused = fixture.sessions.append(id, vec![user("more")]);
    assert!(matches!(refused, Err(Error::Damaged { .. })), "{refused:?}");
    assert_eq!(text_of(&fixture, id), text);
    assert_eq!(fixture.sessions.all().unwrap()[0].title, "(damaged)");
    assert!(only_finding(&fixture).is_damage);

    fixture.assert_secret_is_stored();
    fixture.sessions.forget(healthy, 0).unwrap();
    fixture.assert_secret_is_gone();
}

#[test]
fn a_session_can_be_deleted_whatever_is_damaged() {
    let fixture = StoreFixture::json();
    let id = fixture.start_as(titled("Plans"), []);
    fs::write(transcript_path(&fixture, id), "nonsense").unwrap();
    fs::write(fixture.path(format!(".chatbot/labels/{id}")), "nonsense").unwrap();

    fixture.sessions.delete(id).unwrap();
    assert!(fixture.files_holding("nonsense").is_empty());
}

#[test]
fn caches_that_are_damaged_are_made_anew() {
    let fixture = StoreFixture::json();
    let id = put_file(&fixture, &format!("[{WHOLE}]"));
    fs::create_dir_all(fixture.path(".chatbot/cache")).unwrap();
    for name in ["catalog.db", "search.db"] {
        fs::write(fixture.path(".chatbot/cache").join(name), "nonsense".repeat(999)).unwrap();
    }

    assert_eq!(fixture.contents(id), ["whole"]);
    assert_eq!(fixture.find("whole"), ["whole"]);
    assert!(fixture.files_holding("nonsense").is_empty());
}

#[test]
fn caches_that_cannot_be_written_are_kept_in_memory() {
    let fixture = StoreFixture::json();
    fs::create_dir(fixture.path(".chatbot")).unwrap();
    fs::write(fixture.path(".chatbot/cache"), "a file, where a folder should be").unwrap();

    let id = fixture.start([user("otter")]);
    assert_eq!(fixture.contents(id), ["otter"]);
    assert_eq!(fixture.find("otter"), ["otter"]);
}

#[test]
fn only_a_format_that_we_know_is_opened() {
    let fixture = StoreFixture::json();
    fs::create_dir(fixture.path(".chatbot")).unwrap();
    let mark = fixture.path(".chatbot/format");

    fs::write(&mark, "1\n").unwrap();
    SessionStore::open(&fixture.location).unwrap();

    fs::write(&mark, "2\n").unwrap();
    let refused = SessionStore::open(&fixture.location).err();
    assert!(matches!(refused, Some(Error::NewerFormat { found: 2, known: 1, .. })), "{refused:?}");

    fs::write(&mark, "one").unwrap();
    let refused = SessionStore::open(&fixture.location).err();
    assert!(matches!(refused, Some(Error::Damaged { .. })), "{refused:?}");
}

#[test]
fn an_index_of_the_first_release_is_replaced_and_leaves_no_words() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user("otter")]);
    let old = rusqlite::Connection::open(fixture.path(".chatbot/cache/search.db")).unwrap();
    old.execute_batch("CREATE VIRTUAL TABLE words USING fts5(terms); PRAGMA user_version = 1")
        .unwrap();
    old.execute("INSERT INTO words VALUES (?)", [SECRET]).unwrap();
    drop(old);
    assert_ne!(fixture.files_holding(SECRET).len(), 0);

    fixture.sessions.forget(id, 0).unwrap();
    fixture.assert_secret_is_gone();
    fixture.append(id, [user("heron")]);
    assert_eq!(fixture.find("heron"), ["heron"]);
}
