//! A SQLite store that someone has changed with SQL of their own.

use crate::fixture::*;
use session_store::Error;

fn run_sql(fixture: &StoreFixture, sql: &str) {
    let db = rusqlite::Connection::open(fixture.path("chat.db")).unwrap();
    db.execute_batch(sql).unwrap();
}

#[test]
fn check_finds_a_message_that_is_missing_or_unreadable() {
    for (sql, expected) in [
        ("DELETE FROM chatbot_messages WHERE idx = 1", "lacks a message at or after 0"),
        ("DELETE FROM chatbot_messages WHERE idx = 2", "lacks a message at or after 2"),
        ("UPDATE chatbot_messages SET body = '{' WHERE idx = 1", "message 1 of session"),
    ] {
        let fixture = StoreFixture::sqlite();
        fixture.start([user("a"), user("b"), user("c")]);
        run_sql(&fixture, sql);

        let findings = fixture.store.check(None).unwrap().findings;
        assert_eq!(findings.len(), 1, "{sql}");
        assert!(findings[0].text.contains(expected), "{findings:?}");
        assert!(findings[0].is_damage);
    }
}

#[test]
fn a_fork_that_fails_leaves_nothing_behind() {
    let fixture = StoreFixture::sqlite();
    let id = fixture.start([user("a")]);
    run_sql(&fixture, "UPDATE chatbot_messages SET body = '{'");

    let refused = fixture.sessions.fork(id, None);
    assert!(matches!(refused, Err(Error::Damaged { .. })), "{refused:?}");
    assert_eq!(fixture.sessions.ids().unwrap(), [id]);
}
