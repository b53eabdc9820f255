//! Saving, superseding and erasing memories, and the jobs that carry or spare them.

use crate::fixture::*;
use jiff::Timestamp;
use serde_json::json;
use session_core::{SessionId, Source, UserId, limits::MEMORY_CHARS};
use session_recall::RecallRequest;
use session_store::{Listing, NewMemory, Sessions};

fn texts(sessions: &Sessions) -> Vec<String> {
    sessions.memories().unwrap().into_iter().map(|memory| memory.text).collect()
}

fn remember(sessions: &Sessions, text: &str) -> String {
    sessions.remember(NewMemory::new(text)).unwrap()
}

fn replacing(id: &str, text: &str) -> NewMemory {
    NewMemory { replaces: Some(id.to_owned()), ..NewMemory::new(text) }
}

fn from(session: SessionId, index: u64, text: &str) -> NewMemory {
    NewMemory { source: Some(Source::new(session, index)), ..NewMemory::new(text) }
}

#[test]
fn a_memory_is_one_line_saved_once_for_one_user_and_in_no_listing() {
    on_each_store(|fixture| {
        let id = remember(&fixture.sessions, " Keeps\nbees ");
        assert_eq!(remember(&fixture.sessions, "keeps bees"), id);
        assert_eq!(texts(&fixture.sessions), ["Keeps bees"]);
        assert_eq!(texts(&fixture.sessions_of("ada")), [""; 0]);

        assert_eq!(fixture.sessions.ids().unwrap(), []);
        assert_eq!(
            fixture
                .sessions
                .browse(9, None, Listing::WithDelegated, &Default::default())
                .unwrap()
                .sessions,
            []
        );
        assert_eq!(fixture.find("bees"), [""; 0]);
    });
}

#[test]
fn a_bad_memory_is_refused_with_its_cause() {
    let fixture = StoreFixture::json();
    let chat = fixture.start([user("hi")]);
    remember(&fixture.sessions, &"é".repeat(MEMORY_CHARS));
    assert_invalid(
        fixture.sessions.remember(NewMemory::new("é".repeat(MEMORY_CHARS + 1))),
        "at most",
    );
    assert_invalid(fixture.sessions.remember(NewMemory::new(" \n")), "empty");
    assert_invalid(fixture.sessions.remember(replacing("nope", "x")), "no memory \"nope\"");
    assert_invalid(fixture.sessions.remember(from(chat, 1, "x")), "no message 1");
    assert_invalid(fixture.sessions.forget_memory("nope"), "no memory");
    assert_eq!(texts(&fixture.sessions).len(), 1);
}

#[test]
fn dropping_a_memory_erases_those_that_it_superseded_and_brings_none_back() {
    on_each_store(|fixture| {
        remember(&fixture.sessions, "Rows");
        let old = remember(&fixture.sessions, &format!("Lives in {SECRET}"));
        let new =
            fixture.sessions.remember(replacing(&format!("[{old}]"), "Lives in Leeds")).unwrap();
        assert_eq!(texts(&fixture.sessions), ["Rows", "Lives in Leeds"]);

        fixture.recall_for(&RecallRequest::at("where?", jiff::ZonedDateTime::now())).unwrap();
        assert_ne!(fixture.files_holding(SECRET).len(), 0);
        fixture.sessions.forget_memory(&new).unwrap();
        assert_eq!(texts(&fixture.sessions), ["Rows"]);
        fixture.assert_secret_is_gone();
    });
}

#[test]
fn a_memory_has_the_date_of_its_source_and_goes_with_it() {
    on_each_store(|fixture| {
        let dated = json!({"role": "user", "content": "a", "createdAt": "2020-01-02T03:04:05Z"});
        let chat = fixture.start([message(dated), user("b")]);
        let other = fixture.start([user("c")]);
        for memory in [from(chat, 0, SECRET), from(chat, 1, "B"), from(other, 0, "C")] {
            fixture.sessions.remember(memory).unwrap();
        }
        let first = fixture.sessions.memories().unwrap().remove(0);
        assert_eq!(first.created_at, "2020-01-02T03:04:05.000Z");
        assert_eq!(first.sources, [Source::new(chat, 0)]);

        fixture.recall_for(&RecallRequest::at("what?", jiff::ZonedDateTime::now())).unwrap();
        fixture.sessions.forget(chat, 0).unwrap();
        assert_eq!(texts(&fixture.sessions), ["B", "C"]);
        fixture.assert_secret_is_gone();

        fixture.sessions.delete(chat).unwrap();
        assert_eq!(texts(&fixture.sessions), ["C"]);
    });
}

#[test]
fn pruning_by_age_spares_memories_and_erasing_the_user_does_not() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("a")]);
        fixture.sessions.remember(from(chat, 0, SECRET)).unwrap();

        let plan = fixture.store.plan_prune(Timestamp::MAX, None).unwrap();
        plan.carry_out(&mut |_| {}).unwrap();
        assert_eq!(fixture.sessions.ids().unwrap(), []);
        assert_not_found(fixture.sessions.delete(chat));
        assert_eq!(texts(&fixture.sessions), [SECRET]);

        fixture.store.plan_erase_user(UserId::default()).unwrap().carry_out(&mut |_| {}).unwrap();
        assert_eq!(texts(&fixture.sessions), [""; 0]);
        fixture.assert_secret_is_gone();
    });
}

#[test]
fn a_copy_merges_memories_and_then_carries_an_erasure() {
    let source = StoreFixture::json();
    let target = StoreFixture::sqlite();
    let id = remember(&source.sessions, SECRET);
    remember(&target.sessions, "Its own");

    let copy = || source.store.copy_to(&target.store, None, &|_| {}).unwrap().faults;
    assert_eq!(copy(), [""; 0]);
    assert_eq!(texts(&target.sessions), ["Its own", SECRET]);

    source.sessions.forget_memory(&id).unwrap();
    assert_eq!(copy(), [""; 0]);
    assert_eq!(texts(&target.sessions), ["Its own"]);
    target.assert_secret_is_gone();
}

#[test]
fn after_a_correction_or_a_drop_its_words_are_found_but_not_quoted() {
    on_each_store(|fixture| {
        let chat = fixture.start([
            user("I live in Leeds. The boiler leaks."),
            assistant("Leeds is a fine place to live."),
            user("My parrot is called Hector."),
        ]);
        let home = fixture.sessions.remember(from(chat, 0, "Lives in Leeds")).unwrap();
        let parrot = fixture.sessions.remember(from(chat, 2, "Has a parrot, Hector")).unwrap();
        fixture.sessions.fork(chat, None).unwrap();
        let question = "Where do I live with my parrot, and does the boiler leak?";
        assert!(fixture.prose(question).contains("I live in Leeds"));

        fixture.sessions.remember(replacing(&home, "Lives in York")).unwrap();
        fixture.sessions.forget_memory(&parrot).unwrap();

        let prose = fixture.prose(question);
        assert!(prose.contains("York") && prose.contains("The boiler leaks."), "{prose}");
        assert!(!prose.contains("Leeds") && !prose.contains("Hector"), "{prose}");
        assert_eq!(fixture.find("Hector"), ["My parrot is called Hector."]);
    });
}

#[test]
fn a_correction_of_letter_case_alone_is_kept_with_its_source() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("my name is mcdonald")]);
        let old = fixture.sessions.remember(from(chat, 0, "Is called Mcdonald")).unwrap();
        fixture.sessions.remember(replacing(&old, "Is called McDonald")).unwrap();

        assert_eq!(texts(&fixture.sessions), ["Is called McDonald"]);
        assert_eq!(fixture.sessions.memories().unwrap()[0].sources, [Source::new(chat, 0)]);
    });
}

#[test]
fn a_memory_goes_with_its_undone_turn_and_what_it_replaced_holds_again() {
    on_each_store(|fixture| {
        let old = remember(&fixture.sessions, "Lives in Leeds");
        let chat = fixture.start([with_id("I moved to York")]);
        let new = NewMemory { replaces: Some(old), ..from(chat, 0, "Lives in York") };
        fixture.sessions.remember(new).unwrap();

        fixture.append(chat, [retraction("I moved to York")]);

        assert_eq!(texts(&fixture.sessions), ["Lives in Leeds"]);
    });
}
