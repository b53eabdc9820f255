//! Sessions that appear whole or not at all.

use crate::fixture::*;
use session_core::SessionId;

#[test]
fn a_draft_is_in_no_listing_or_search_until_it_is_published() {
    on_each_store(|fixture| {
        let mut session = titled("Imported");
        session.created_at = Some(noon("2020-01-01"));
        session.updated_at = Some(noon("2020-02-02"));
        let id = session.id;
        let draft = fixture.sessions.start_draft(id).unwrap().unwrap();
        fixture.sessions.restore(draft, vec![user("otter")], noon("2020-02-02")).unwrap();

        assert_eq!(fixture.sessions.all().unwrap(), []);
        assert_eq!(fixture.find("otter").len(), 0);
        assert!(fixture.store.check(None).unwrap().findings[0].text.contains("in no listing"));

        assert_eq!(fixture.sessions.publish(draft, session.clone()).unwrap(), 1);
        let info = fixture.sessions.info(id).unwrap();
        assert_eq!(info.title, "Imported");
        assert_eq!((info.created_at, info.updated_at), (noon("2020-01-01"), noon("2020-02-02")));
        assert_eq!(fixture.find("otter"), ["otter"]);
        assert_eq!(fixture.append(id, [user("more")]), 2);

        assert_eq!(fixture.sessions.publish(draft, session).unwrap(), 2);
        assert_eq!(fixture.sessions.start_draft(id).unwrap(), None);
        assert!(fixture.store.check(None).unwrap().findings.is_empty());
    });
}

#[test]
fn an_erasure_removes_the_drafts_that_repeat_it_and_their_writer_is_told() {
    on_each_store(|fixture| {
        let id = fixture.start([user(SECRET)]);
        let draft = fixture.sessions.start_draft(SessionId::random()).unwrap().unwrap();
        fixture.append(draft, [user(SECRET)]);

        let unrelated = fixture.sessions.start_draft(SessionId::random()).unwrap().unwrap();
        fixture.append(unrelated, [user("otter")]);

        fixture.sessions.delete(id).unwrap();
        assert_eq!(fixture.sessions.publish(unrelated, titled("whole")).unwrap(), 1);
        fixture.assert_secret_is_gone();
        assert_invalid(fixture.sessions.append(draft, vec![user("more")]), "erased meanwhile");
        assert_invalid(fixture.sessions.publish(draft, titled("late")), "erased meanwhile");
    });
}

#[test]
fn a_drafts_id_and_a_sessions_are_not_taken_for_each_other() {
    on_each_store(|fixture| {
        let id = fixture.start([user("stays")]);
        assert_invalid(fixture.sessions.publish(id, titled("renamed")), "not the id of a draft");

        let mut hidden = titled("hidden");
        hidden.id = SessionId::random_draft();
        assert_invalid(fixture.sessions.import(hidden), "that drafts have");
    });
}

#[test]
fn a_fork_is_dated_by_when_it_was_made() {
    on_each_store(|fixture| {
        let mut old = user("Once upon a time");
        old.created_at = Some(noon("2020-01-01").to_string());
        let original = fixture.start([old]);

        let fork = fixture.sessions.fork(original, None).unwrap();
        assert!(fixture.sessions.info(fork).unwrap().created_at > noon("2021-01-01"));
    });
}
