//! Making sessions, naming them and adding to them.

use crate::fixture::*;
use jiff::Timestamp;
use serde_json::json;
use session_core::{
    SessionId,
    limits::{BATCH_MESSAGES, TITLE_CHARS},
};
use session_store::{NewSession, SessionStore};

#[test]
fn messages_keep_their_order_and_are_there_for_the_next_process() {
    on_each_store(|fixture| {
        let id = fixture.sessions.start(NewSession::new()).unwrap();
        let revision = fixture.revision(id);
        assert_eq!(fixture.append(id, [user("one"), assistant("twö\n\0")]), 2);
        assert_eq!(fixture.append(id, [user("three")]), 3);
        assert_eq!(fixture.contents(id), ["one", "twö\n\0", "three"]);
        assert_eq!(fixture.revision(id), revision);

        let again = SessionStore::open(&fixture.location).unwrap();
        let page = again.sessions(Default::default()).read(id, 0, 9, usize::MAX).unwrap();
        assert_eq!(page.messages, fixture.entries(id));

        let indexes: Vec<_> = page.messages.iter().map(|entry| entry.index).collect();
        assert_eq!(indexes, [0, 1, 2]);
    });
}

#[test]
fn a_repeated_id_is_skipped_and_a_message_without_one_never_is() {
    on_each_store(|fixture| {
        let id = fixture.start([with_id("a"), with_id("b"), with_id("a")]);
        assert_eq!(fixture.append(id, [with_id("b"), with_id("c")]), 3);

        let same = vec![user("same"), user("same")];
        assert_eq!(fixture.sessions.restore(id, same, noon("2020-01-01")).unwrap().count, 5);
        assert_eq!(fixture.contents(id), ["a", "b", "c", "same", "same"]);
    });
}

#[test]
fn an_append_that_adds_nothing_is_no_use_of_the_session() {
    on_each_store(|fixture| {
        let id = fixture.start_on("2020-01-01", [with_id("a")]);
        assert_eq!(fixture.append(id, [with_id("a")]), 1);
        assert_eq!(fixture.sessions.info(id).unwrap().updated_at, noon("2020-01-01"));

        let before = Timestamp::now();
        fixture.append(id, [with_id("b")]);
        assert!(fixture.sessions.info(id).unwrap().updated_at >= before);
    });
}

#[test]
fn a_batch_is_added_whole_or_not_at_all() {
    on_each_store(|fixture| {
        let id = fixture.start([]);
        assert_invalid(fixture.sessions.append(id, vec![user("fine"), with_id("\n")]), "message 1");

        let too_many = vec![user("x"); BATCH_MESSAGES + 1];
        assert_invalid(fixture.sessions.append(id, too_many), "at most 1000");
        assert_eq!(fixture.append(id, vec![user("x"); BATCH_MESSAGES]), 1_000);
    });
}

#[test]
fn append_stamps_a_message_and_restore_keeps_it_as_it_is() {
    on_each_store(|fixture| {
        let stamped = fixture.entries(fixture.start([user("hi")])).remove(0).message;
        assert!(stamped.id.is_some());
        assert!(stamped.time().is_some());

        let given = message(json!({"role": "user", "content": "hi", "author": "old", "mood": [1]}));
        let restored = fixture.entries(fixture.start_on("2020-01-01", [given.clone()]));
        assert_eq!(restored[0].message, given);
    });
}

#[test]
fn the_author_is_recorded_and_speaks_a_users_unnamed_message() {
    let fixture = StoreFixture::json();
    let id = fixture.start([]);
    let messages = vec![
        message(json!({"role": "user", "content": "", "author": "someone else"})),
        message(json!({"role": "user", "content": "", "name": "Bob"})),
        message(json!({"role": "user", "content": "", "name": 7})),
        assistant(""),
    ];
    fixture.sessions.clone().with_author("laptop".into()).append(id, messages).unwrap();

    let entries = fixture.entries(id);
    let names: Vec<_> = entries.iter().map(|entry| entry.message.name.as_deref()).collect();
    assert_eq!(names, [Some("laptop"), Some("Bob"), None, None]);

    let authors: Vec<_> = entries.iter().map(|entry| entry.message.author.as_deref()).collect();
    assert_eq!(authors, [Some("laptop"); 4]);
}

#[test]
fn eight_threads_lose_nothing() {
    on_each_store(|fixture| {
        let id = fixture.start([]);
        std::thread::scope(|scope| {
            for number in 0..8 {
                scope.spawn(move || fixture.append(id, [user(&number.to_string())]));
            }
        });

        let mut contents = fixture.contents(id);
        contents.sort();
        assert_eq!(contents, ["0", "1", "2", "3", "4", "5", "6", "7"]);
    });
}

#[test]
fn the_first_user_message_is_the_title_until_one_is_given() {
    on_each_store(|fixture| {
        let id = fixture.start([assistant("hello"), user("first"), user("second")]);
        fixture.append(id, [user("third")]);
        assert_eq!(fixture.title(id), "first");

        fixture.sessions.rename(id, "two\nlines".into()).unwrap();
        assert_eq!(fixture.title(id), "two lines");
        assert_invalid(fixture.sessions.rename(id, " ".into()), "blank");

        fixture.sessions.rename(id, "é".repeat(TITLE_CHARS)).unwrap();
        assert_invalid(fixture.sessions.rename(id, "é".repeat(TITLE_CHARS + 1)), "longer");
    });
}

#[test]
fn the_agent_can_be_set_and_unset() {
    on_each_store(|fixture| {
        let id = fixture.start_as(titled("kept"), []);
        fixture.sessions.set_agent(id, Some("coder".into())).unwrap();
        assert_eq!(fixture.sessions.info(id).unwrap().agent.unwrap(), "coder");

        fixture.sessions.set_agent(id, None).unwrap();
        assert_eq!(fixture.sessions.info(id).unwrap().agent, None);
        assert_eq!(fixture.title(id), "kept");
    });
}

#[test]
fn an_import_keeps_its_dates_and_leaves_a_known_session_alone() {
    on_each_store(|fixture| {
        let mut session = child_of(SessionId::random());
        session.title = Some("first".into());
        session.created_at = Some(noon("2020-01-01"));
        session.updated_at = Some(noon("2021-01-01"));
        assert_not_found(fixture.sessions.start(session.clone()));
        assert_eq!(fixture.sessions.import(session.clone()).unwrap(), 0);

        let info = fixture.sessions.info(session.id).unwrap();
        assert_eq!(info.created_at, noon("2020-01-01"));
        assert_eq!(info.updated_at, noon("2021-01-01"));
        assert_eq!(info.parent, session.parent);

        fixture.append(session.id, [user("a"), user("b")]);
        session.title = Some("second".into());
        assert_eq!(fixture.sessions.import(session.clone()).unwrap(), 2);
        assert_eq!(fixture.title(session.id), "first");
    });
}

#[test]
fn a_fork_copies_the_start_and_goes_its_own_way() {
    on_each_store(|fixture| {
        let id = fixture.start_as(titled("Plans"), [user("a"), assistant("b"), user("c")]);
        fixture.sessions.set_agent(id, Some("coder".into())).unwrap();

        let fork = fixture.sessions.fork(id, Some(2)).unwrap();
        fixture.append(fork, [user("d")]);
        assert_eq!(fixture.contents(fork), ["a", "b", "d"]);
        assert_eq!(fixture.title(fork), "Plans (fork)");
        assert_eq!(fixture.sessions.info(fork).unwrap().agent.unwrap(), "coder");

        let whole = fixture.sessions.fork(id, None).unwrap();
        assert_eq!(fixture.contents(whole), ["a", "b", "c"]);
    });
}

#[test]
fn a_fork_of_a_long_session_with_a_long_title_has_all_that_was_asked_for() {
    on_each_store(|fixture| {
        let id = fixture.start_as(titled(&"x".repeat(TITLE_CHARS)), vec![user("x"); 1_000]);
        fixture.append(id, [user("last copied"), user("left")]);

        let fork = fixture.sessions.fork(id, Some(1_001)).unwrap();
        assert_eq!(fixture.contents(fork)[1_000..], ["last copied"]);
        assert!(fixture.title(fork).ends_with("x… (fork)"));
        assert!(fixture.title(fork).chars().count() <= TITLE_CHARS);
    });
}

#[test]
fn another_users_session_looks_like_none() {
    on_each_store(|fixture| {
        let id = fixture.start([user("mine")]);
        let other = fixture.sessions_of("ada");
        assert_not_found(other.info(id));
        assert_not_found(other.read(id, 0, 1, 1));
        assert_not_found(other.append(id, vec![user("hers")]));
        assert_not_found(other.rename(id, "hers".into()));
        assert_not_found(other.fork(id, None));
        assert_not_found(other.forget(id, 0));
        assert_not_found(other.delete(id));

        assert_eq!(other.ids().unwrap(), []);
        assert_eq!(fixture.contents(id), ["mine"]);
    });
}
