//! Erasures that cannot be finished at once.

use crate::fixture::*;
use rusqlite::Connection;
use serde_json::json;
use session_core::erasure::Target;
use session_store::{Options, SessionStore};
use std::fs;
use testkit::wait_until;

fn damage_found(store: &SessionStore) -> Vec<String> {
    let findings = store.check(None).unwrap().findings.into_iter();
    findings.filter(|finding| finding.is_damage).map(|finding| finding.text).collect()
}

fn begin_reading(path: std::path::PathBuf) -> Connection {
    let reader = Connection::open(path).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM sqlite_schema").unwrap();
    reader
}

#[test]
fn an_outside_reader_is_named_and_the_erasure_ends_when_it_leaves() {
    for file in ["chat.db", "chat.db.index/default.db"] {
        let fixture = StoreFixture::sqlite();
        let id = fixture.start([user(SECRET)]);
        assert_eq!(fixture.find(SECRET).len(), 1);
        let reader = begin_reading(fixture.path(file));

        let [cause] = fixture.sessions.forget(id, 0).unwrap().unfinished.try_into().unwrap();
        assert!(cause.contains(file), "{cause}");
        assert_eq!(fixture.append(id, [user("goes on")]), 2);
        assert!(damage_found(&fixture.store)[0].contains("is not finished"));

        drop(reader);
        wait_until("the erasure is finished", || damage_found(&fixture.store).is_empty());
        fixture.assert_secret_is_gone();
        assert_eq!(fixture.store.audit(None).unwrap().len(), 1);
    }
}

#[test]
fn a_session_that_is_imported_again_is_not_deleted_by_the_erasure_that_waits() {
    let fixture = StoreFixture::sqlite();
    let session = titled("twice");
    let id = fixture.start_as(session.clone(), [user(SECRET)]);
    let reader = begin_reading(fixture.path("chat.db"));
    assert_eq!(fixture.sessions.delete(id).unwrap().unfinished.len(), 1);

    fixture.start_as(session, [user("again")]);
    drop(reader);
    SessionStore::open(&fixture.location).unwrap();
    assert_eq!(fixture.contents(id), ["again"]);
}

#[test]
fn one_that_a_crash_cut_off_is_reported_and_then_finished() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET), user("stays")]);
    let deleted = fixture.start([user(SECRET)]);
    fixture.assert_secret_is_stored();
    let record = json!({
        "at": noon("2020-01-01"), "actor": "operator", "user": "default", "action": "forget text",
        "detail": "",
    });
    let plan = json!({
        "changes": {id.to_string(): {"0": "erase"}}, "titles": [], "drafts": [], "isWholeUser": false,
        "deletions": [{"id": deleted, "atMost": u64::MAX, "descendants": []}],
    });
    fs::create_dir(fixture.path(".chatbot/erasures")).unwrap();
    let entry = json!({"record": record, "plan": plan});
    fs::write(fixture.path(".chatbot/erasures/1"), entry.to_string()).unwrap();
    fs::write(fixture.path(".tmpAb12Cd"), SECRET).unwrap();

    let options = Options { leaves_erasures: true, ..Options::default() };
    let checking = SessionStore::open_with(&fixture.location, options).unwrap();
    assert_eq!(damage_found(&checking).len(), 1);

    let store = SessionStore::open(&fixture.location).unwrap();
    fixture.assert_secret_is_gone();
    assert_eq!(fixture.contents(id), ["", "stays"]);
    assert_eq!(damage_found(&store).len(), 0);
    assert_eq!(store.audit(None).unwrap()[0].action, "forget text");
}

#[test]
fn what_is_not_ours_to_change_is_named_and_our_own_leftovers_go() {
    let fixture = StoreFixture::json();
    let id = fixture.start([user(SECRET)]);
    let backup = fixture.path(format!("{id}.json.bak"));
    fs::copy(fixture.path(format!("{id}.json")), &backup).unwrap();
    fs::write(fixture.path("notes.txt"), "unrelated").unwrap();

    let [named] = fixture.sessions.delete(id).unwrap().out_of_reach.try_into().unwrap();
    assert!(named.contains(".json.bak"), "{named}");

    let other = fixture.start([user("whole")]);
    let torn = fixture.path(format!(".chatbot/torn/{other}"));
    fs::create_dir_all(&torn).unwrap();
    fs::write(torn.join("1"), SECRET).unwrap();
    fs::write(torn.join("2"), "other words").unwrap();
    let damaged = fixture.start([]);
    fs::write(fixture.path(format!("{damaged}.json")), "not JSON").unwrap();

    let erasure = fixture.sessions.erase(&Target::Text(SECRET.into())).unwrap();
    assert!(erasure.out_of_reach[0].contains(&format!("{damaged}.json is damaged")));
    assert_eq!(erasure.out_of_reach[1], named);
    assert_eq!(fixture.files_holding(SECRET), [backup]);
    assert!(torn.join("2").exists());
}
