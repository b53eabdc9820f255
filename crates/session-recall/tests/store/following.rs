//! What an erasure follows, and what it leaves.

use crate::fixture::*;
use serde_json::json;
use session_core::{
    Message, Role, SessionId, Source,
    erasure::{FoundKind, Target},
};
use session_store::NewMemory;

const WORD: &str = "swordfish";

fn arguments_at(fixture: &StoreFixture, id: SessionId, index: usize) -> String {
    fixture.entries(id)[index].message.tool_calls[0].arguments.clone()
}

fn remember(fixture: &StoreFixture, text: &str, source: Option<(SessionId, u64)>) -> String {
    let memory = NewMemory {
        source: source.map(|(id, index)| Source::new(id, index)),
        ..NewMemory::new(text)
    };
    fixture.sessions.remember(memory).unwrap()
}

fn memory_texts(fixture: &StoreFixture) -> Vec<String> {
    fixture.sessions.memories().unwrap().into_iter().map(|memory| memory.text).collect()
}

fn said_at(role: &str, content: &str, id: &str, second: u8) -> Message {
    let time = format!("2020-01-01T00:00:{second:02}Z");
    message(json!({"role": role, "content": content, "id": id, "createdAt": time}))
}

fn taken_back_at(keys: &[&str], second: u8) -> Message {
    let mut retraction = said_at("system", "", &format!("r{second}"), second);
    retraction.retracts = keys.iter().map(|key| key.to_string()).collect();
    retraction
}

#[test]
fn a_question_takes_its_turns_calls_results_notes_and_reasoning() {
    on_each_store(|fixture| {
        let mut answer = assistant("Noted.");
        let fields = json!({"provider": "p", "message": {"reasoning": WORD}});
        answer.provider_fields = serde_json::from_value(fields).unwrap();
        let id = fixture.start([
            user("Mind this: sword and fish, as one word"),
            call("add_system_note", json!({"note": format!("It is {WORD}")})),
            note(&format!("It is {WORD}")),
            tool_result("add_system_note", WORD),
            answer,
            note("my own note"),
            user("Weather?"),
            call("sky", json!({"city": "Oslo"})),
            tool_result("sky", "rain"),
        ]);

        let erasure = fixture.sessions.forget(id, 0).unwrap();
        assert_eq!(fixture.files_holding(WORD).len(), 0);
        assert_eq!(erasure.messages, 5);
        let left = ["", "", "", "(erased)", "Noted.", "my own note", "Weather?", "", "rain"];
        assert_eq!(fixture.contents(id), left);
        assert_eq!(arguments_at(fixture, id, 7), r#"{"city":"Oslo"}"#);
    });
}

#[test]
fn its_delegates_go_whether_or_not_a_result_names_them() {
    on_each_store(|fixture| {
        let id = fixture.start([user("Ask them")]);
        let named = fixture.start_as(child_of(id), [user("reworded"), assistant(WORD)]);
        fixture.start_as(child_of(named), [user(WORD)]);
        fixture.start_as(child_of(id), [user("Cut off"), assistant(WORD)]);
        let of_later_turn = fixture.start_as(child_of(id), [user("Another task")]);

        let mut result = tool_result("ask", WORD);
        result.delegate_session = Some(named);
        let task = |task| call("ask", json!({"task": task}));
        fixture
            .append(id, [task("a"), result, task("Cut off"), user("Next"), task("Another task")]);

        assert_eq!(fixture.sessions.forget(id, 0).unwrap().sessions, 3);
        assert_eq!(fixture.files_holding(WORD).len(), 0);
        assert_eq!(fixture.sessions.ids().unwrap(), [id, of_later_turn]);
    });
}

#[test]
fn earlier_versions_go_but_not_what_was_only_undone() {
    on_each_store(|fixture| {
        let id = fixture.start([
            said_at("user", "undone", "a", 1),
            taken_back_at(&["a"], 2),
            said_at("user", WORD, "b", 3),
            said_at("assistant", WORD, "c", 4),
            taken_back_at(&["c", "b"], 5),
            said_at("user", "second version", "d", 5),
            taken_back_at(&["d"], 6),
            said_at("user", "third version", "e", 6),
            said_at("assistant", "seen", "f", 7),
        ]);
        fixture.sessions.forget(id, 7).unwrap();
        assert_eq!(fixture.contents(id), ["undone", "", "", "", "", "", "", "", "seen"]);
    });
}

fn repeats_of(fixture: &StoreFixture, target: &Target) -> Vec<Target> {
    let repeats = fixture.sessions.preview_erasure(target, None).unwrap().repeats;
    repeats.iter().map(|repeat| repeat.target()).collect()
}

fn at(id: SessionId, index: u64) -> Target {
    Target::Message(Source::new(id, index))
}

#[test]
fn what_names_no_source_stays_and_is_named_with_the_way_to_erase_it() {
    on_each_store(|fixture| {
        let id = fixture.start([user(&format!("The bank's word for my account is {WORD}"))]);
        fixture.append(id, [user("Look it up"), call("web", json!({"query": WORD}))]);
        let other = fixture.start_as(titled(&format!("About {WORD}")), [user("Hello"), note(WORD)]);
        let memory = remember(fixture, &format!("Logs in with {WORD}"), Some((other, 0)));
        remember(fixture, "Forgets things", Some((other, 0)));

        let repeats = repeats_of(fixture, &at(id, 0));
        let expected = [at(id, 2), at(other, 1), Target::Memory(memory), Target::Title(other)];
        assert!(
            expected.iter().all(|one| repeats.contains(one)) && repeats.len() == 4,
            "{repeats:?}"
        );
        let erasure = fixture.sessions.forget(id, 0).unwrap();
        assert_eq!((erasure.messages, erasure.memories, erasure.copies.len()), (1, 0, 3));

        for repeat in repeats {
            fixture.sessions.erase(&repeat).unwrap();
        }
        assert_eq!(fixture.files_holding(WORD).len(), 0);
        assert_eq!(memory_texts(fixture), ["Forgets things"]);
    });
}

#[test]
fn a_throwaway_chat_takes_neither_a_memory_nor_a_title_that_shares_a_dose() {
    on_each_store(|fixture| {
        let throwaway =
            fixture.start([user("Is 10mg more than a hundredth of one gram, or less?")]);
        let other = fixture.start_as(titled("Warfarin 10mg"), [user("I take ten milligrams")]);
        let memory = remember(fixture, "Takes warfarin 10mg", Some((other, 0)));

        let repeats = repeats_of(fixture, &Target::Session(throwaway));
        assert_eq!(repeats, [Target::Memory(memory), Target::Title(other)]);
        fixture.sessions.delete(throwaway).unwrap();
        assert_eq!(memory_texts(fixture), ["Takes warfarin 10mg"]);
        assert_eq!(fixture.title(other), "Warfarin 10mg");
    });
}

#[test]
fn a_reply_that_was_given_the_words_is_named_if_it_repeats_one() {
    on_each_store(|fixture| {
        let fact = "At long last we have settled on Biscuit as the name for our new terrier puppy";
        let id = fixture.start([
            user(fact),
            assistant("Lovely."),
            user("私の犬はポチタロウです、よろしく"),
        ]);
        let given = |index: u64, text: &str| {
            let recalled = json!([[id, index, 0, 10, "words"]]);
            message(json!({"role": "assistant", "content": text, "recalled": recalled}))
        };
        let replies = [
            given(0, "Take Biscuit along."),
            given(0, "Go by train."),
            given(2, "ポチタロウと散歩"),
        ];
        let other = fixture.start([[user("Any plans for Sunday?")].as_slice(), &replies].concat());

        let repeats = repeats_of(fixture, &Target::Session(id));
        assert_eq!(repeats, [at(other, 3), at(other, 1)]);
    });
}

#[test]
fn a_memory_that_was_given_directly_outlasts_the_chat_that_said_or_replaced_it() {
    on_each_store(|fixture| {
        let id = fixture.start([user("I am vegan, and I have moved")]);
        remember(fixture, "Is vegan", Some((id, 0)));
        let direct = remember(fixture, "Is vegan", None);
        assert_eq!(remember(fixture, "Is vegan", None), direct);

        let moved = NewMemory {
            replaces: Some(remember(fixture, "Lives in Oslo", None)),
            source: Some(Source::new(id, 0)),
            ..NewMemory::new("Lives in Bergen")
        };
        fixture.sessions.remember(moved).unwrap();
        assert_eq!(memory_texts(fixture), ["Is vegan", "Lives in Bergen"]);

        fixture.sessions.delete(id).unwrap();
        assert_eq!(memory_texts(fixture), ["Is vegan", "Lives in Oslo"]);
    });
}

#[test]
fn what_is_written_after_the_preview_stays() {
    on_each_store(|fixture| {
        let id = fixture.start([user(&format!("One {WORD}"))]);
        let text = Target::Text(WORD.into());
        let shown = fixture.sessions.preview_erasure(&text, None).unwrap().shown;
        fixture.append(id, [user(&format!("Two {WORD}"))]);
        let other = fixture.start_as(titled(WORD), [user(WORD)]);

        let erasure = fixture.sessions.erase_shown(&text, Some(&shown)).unwrap();
        assert_eq!((erasure.messages, erasure.newer), (1, 2));
        assert_eq!(fixture.contents(id), ["", &format!("Two {WORD}")]);
        assert_eq!(fixture.title(other), WORD);

        let chat = Target::Session(other);
        let shown = fixture.sessions.preview_erasure(&chat, None).unwrap().shown;
        fixture.append(other, [user("Unseen")]);
        let erasure = fixture.sessions.erase_shown(&chat, Some(&shown)).unwrap();
        assert_eq!((erasure.sessions, erasure.newer), (0, 1));
        assert_eq!(fixture.contents(other), ["", "Unseen"]);
        assert_eq!(fixture.title(other), "Unseen");
    });
}

#[test]
fn a_fork_and_a_memory_given_directly_stay_and_are_named() {
    for is_whole_session in [false, true] {
        on_each_store(|fixture| {
            let id = fixture.start([user(SECRET), call("web", json!({"query": SECRET}))]);
            let fork = fixture.sessions.fork(id, None).unwrap();
            let before = fixture.entries(fork);
            remember(fixture, SECRET, None);

            let message = Target::Message(Source::new(id, 0));
            let target = if is_whole_session { Target::Session(id) } else { message };
            let copies = fixture.sessions.erase(&target).unwrap().copies;
            assert_eq!(copies[0], Source::new(fork, 0));
            assert!(copies.contains(&Source::new(SessionId::MEMORIES, 0)));
            assert_eq!(fixture.entries(fork), before);
            assert_eq!(memory_texts(fixture), [SECRET]);
        });
    }
}

#[test]
fn deleting_a_session_takes_the_lookups_that_name_it() {
    on_each_store(|fixture| {
        let id = fixture.start([user("tea")]);
        let quoting = lookup(&format!("> in another chat ({}): tea", id.short()));
        let other = fixture.start([user("?"), quoting, lookup("else")]);
        fixture.sessions.delete(id).unwrap();
        assert_eq!(fixture.contents(other), ["?", "(erased)", "else"]);
    });
}

#[test]
fn a_dropped_memory_takes_the_call_that_saved_it_and_not_its_source() {
    on_each_store(|fixture| {
        let text = format!("Likes  {WORD}");
        let id = fixture.start([user("I like that fish"), call("remember", json!({"text": text}))]);
        let memory = remember(fixture, &text, Some((id, 0)));

        assert_eq!(fixture.sessions.forget_memory(&memory).unwrap().memories, 1);
        assert_eq!(fixture.files_holding(WORD).len(), 0);
        assert_eq!(fixture.contents(id)[0], "I like that fish");
    });
}

#[test]
fn a_text_is_found_in_any_field_any_session_and_any_letter_case() {
    on_each_store(|fixture| {
        let phrase = "Straße \"9\"";
        let mut calling = call("web", json!({"deep": [{"query": phrase}]}));
        calling.content = "Looking.".into();
        let file = json!([{"name": "a", "mediaType": "text/plain", "text": phrase}]);
        let holders = [
            user("at STRAßE \"9\" today"),
            calling,
            message(json!({"role": "user", "content": "file", "attachments": file})),
            message(json!({"role": "user", "content": "named", "name": phrase})),
            message(json!({"role": "user", "content": "extra", "mood": {"of": [phrase]}})),
            note(phrase),
        ];
        let ids = holders.map(|holder| fixture.start([user("stays"), holder]));
        let titled = fixture.start_as(titled(phrase), [user("stays")]);
        fixture.sessions.fork(ids[0], None).unwrap();
        remember(fixture, phrase, None);
        let of_ada = fixture.sessions_of("ada");
        let hers = of_ada.start(session_store::NewSession::new()).unwrap();
        of_ada.append(hers, vec![user(phrase)]).unwrap();

        let target = Target::Text(phrase.to_owned());
        let preview = fixture.sessions.preview_erasure(&target, None).unwrap();
        assert_eq!(preview.found.len(), 9);
        assert_eq!(preview.found[0].kind, FoundKind::Title);
        assert_eq!(preview.found[2].excerpt, "at STRAßE \"9\" today");
        assert_eq!(preview.found[2].kind, FoundKind::Message(Role::User));
        assert_eq!(fixture.title(titled), phrase);

        let erasure = fixture.sessions.erase(&target).unwrap();
        assert_eq!((erasure.messages, erasure.memories), (7, 1));
        assert_eq!(erasure.copies, []);
        assert_eq!(fixture.sessions.preview_erasure(&target, None).unwrap().found.len(), 0);
        assert_eq!(fixture.contents(ids[1]), ["stays", "Looking."]);
        assert_eq!(fixture.title(titled), "stays");
        assert_eq!(of_ada.preview_erasure(&target, None).unwrap().found.len(), 1);
    });
}

#[test]
fn a_text_is_not_looked_for_in_ids_and_times_and_must_be_telling() {
    on_each_store(|fixture| {
        let id = fixture.start([said_at("user", "hello", "x2020", 1)]);
        assert_eq!(fixture.sessions.erase(&Target::Text("2020".into())).unwrap().messages, 0);
        assert_invalid(fixture.sessions.erase(&Target::Text(" lo ".into())), "3 to 16384 bytes");
        assert_eq!(fixture.contents(id), ["hello"]);
    });
}

#[test]
fn prune_keeps_a_chat_whose_delegate_was_used_since() {
    on_each_store(|fixture| {
        let old = fixture.start_on("2001-01-01", [user("old")]);
        let in_use = fixture.start_on("2001-01-01", [user("old too")]);
        fixture.start_as(child_of(in_use), [user("resumed")]);
        let resumed_meanwhile = fixture.start_on("2001-01-01", [user("and this")]);

        let plan = fixture.store.plan_prune(noon("2002-01-01"), None).unwrap();
        assert_eq!(plan.deletions().len(), 2);
        fixture.start_as(child_of(resumed_meanwhile), [user("just now")]);
        let mut kept = Vec::new();
        plan.carry_out(&mut |id| kept.push(id)).unwrap();

        assert_eq!(kept, [resumed_meanwhile]);
        assert_not_found(fixture.sessions.info(old));
        assert_eq!(fixture.sessions.ids().unwrap().len(), 4);
    });
}

#[test]
fn common_words_of_a_deleted_chat_take_nothing_from_another() {
    on_each_store(|fixture| {
        let other = fixture.start([said_at("assistant", "Use sha256.", "a", 1)]);
        let file = json!([{"name": "a", "mediaType": "text/plain", "text": "port=8080"}]);
        let attaching = message(json!({"role": "user", "content": "sha256?", "attachments": file}));
        let id = fixture.start([user("continue"), attaching]);
        let task = "Continue with sha256 on port 8080";
        fixture.append(other, [user("Go"), call("ask", json!({"task": task}))]);
        let delegate = fixture.start_as(child_of(other), [user(task)]);
        remember(fixture, "They continue their lessons", Some((other, 1)));
        let before = fixture.entries(other);

        fixture.sessions.delete(id).unwrap();
        assert_eq!(fixture.entries(other), before);
        assert_eq!(fixture.contents(delegate), [task]);
        assert_eq!(memory_texts(fixture).len(), 1);
    });
}
