//! Reading chats for facts, and what those facts do in recall.

use crate::fixture::{
    SECRET, StoreFixture, assistant, child_of, message, on_each_store, quoted, reason_for, request,
    said_on, tool_result, user,
};
use serde_json::json;
use session_core::{
    SessionId,
    noticing::{Fact, NoticedFact},
    recall::Reason,
    tools::{Claim, ClaimReading, FinishReading, QueueReading, ReadUnread},
};
use session_recall::RecallRequest;

fn fact(fact: &str, quote: &str, topic: &str, request: &str) -> Fact {
    Fact {
        fact: fact.into(),
        quote: quote.into(),
        topic: topic.into(),
        requests: vec![request.into()],
    }
}

fn allergy() -> Fact {
    fact("Cannot eat buckwheat", "そばアレルギー", "diet", "Suggest a dinner")
}

impl StoreFixture {
    /// A reading of all that is unread, which is yet to be claimed.
    fn reading(&self, chat: SessionId, endpoint: Option<&str>, lease: &str) -> FinishReading {
        let call = ReadUnread {
            session_id: chat,
            endpoint: endpoint.map(str::to_owned),
            from: 0,
            again: false,
        };
        let messages = self.sessions.unread_messages(&call).unwrap();
        FinishReading {
            session_id: chat,
            lease: lease.into(),
            messages,
            facts: Vec::new(),
            cost: None,
            dequeue: None,
        }
    }

    fn unread(&self, chat: SessionId, endpoint: Option<&str>) -> Vec<String> {
        self.reading(chat, endpoint, "").messages.into_iter().map(|message| message.text).collect()
    }

    fn claim(&self, reading: &FinishReading) -> Claim {
        let indexes = reading.messages.iter().map(|message| message.index).collect();
        let call = ClaimReading {
            session_id: reading.session_id,
            lease: reading.lease.clone(),
            indexes,
            again: false,
        };
        self.sessions.claim_reading(&call).unwrap()
    }

    fn notice(&self, chat: SessionId, facts: impl Into<Vec<Fact>>) -> Vec<NoticedFact> {
        let reading = FinishReading { facts: facts.into(), ..self.reading(chat, None, "mine") };
        assert_eq!(self.claim(&reading), Claim::Granted);
        self.sessions.finish_reading(&reading).unwrap()
    }

    fn noticed(&self) -> Vec<String> {
        self.sessions.noticed().unwrap().into_iter().map(|fact| fact.text).collect()
    }
}

#[test]
fn a_fact_is_a_key_to_its_words_and_is_never_shown_or_found_itself() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("私はそばアレルギーがあります。")]);
        assert_eq!(fixture.prose("Suggest a dinner"), "");
        fixture.notice(
            chat,
            [allergy(), fact("Is a pilot", "I fly jets", "work", "Suggest a dinner")],
        );

        assert_eq!(fixture.noticed(), ["Cannot eat buckwheat"]);
        let recalled = fixture.recall("Suggest a dinner");
        assert_eq!(quoted(&recalled), ["私はそばアレルギーがあります。"]);
        assert_eq!(reason_for(&recalled, "そば"), Reason::Noticed);
        assert!(!recalled.prose(None).contains("buckwheat"));
        assert_eq!(fixture.prose("Good morning!"), "");
        assert_eq!(fixture.find("buckwheat"), [""; 0]);
        assert_eq!(fixture.sessions.ids().unwrap(), [chat]);
    });
}

#[test]
fn a_wrong_guess_far_into_a_pasted_text_comes_with_its_frame() {
    let fixture = StoreFixture::json();
    let pasted = format!(
        "Translate my neighbour's note:\n{}I am diabetic.",
        "The hedge is tall. ".repeat(90)
    );
    fixture.notice(
        fixture.start([user(&pasted)]),
        [fact("Is diabetic", "I am diabetic", "health", "Suggest a dessert")],
    );

    let prose = fixture.prose("Suggest a dessert");
    assert!(prose.contains("I am diabetic.") && prose.contains("my neighbour's note"), "{prose}");
}

#[test]
fn an_older_fact_is_never_in_view_without_the_newer_at_any_budget() {
    let fixture = StoreFixture::json();
    for (date, said) in [
        ("2026-01-01", "I live in Tromsø, near the cable car."),
        ("2026-02-01", "We relocated to Porto in the end."),
    ] {
        fixture.notice(fixture.start([said_on(date, said)]), [fact(said, said, "home", date)]);
    }

    let mut times_in_view = 0;
    for max_bytes in (200..2_000).step_by(20) {
        let request = RecallRequest { max_bytes, ..request("Is the cable car in Tromsø open?") };
        let prose = fixture.recall_for(&request).unwrap().prose(None);
        assert!(!prose.contains("Tromsø") || prose.contains("Porto"), "{prose}");
        times_in_view += usize::from(prose.contains("Tromsø"));
    }
    assert!(times_in_view > 60, "{times_in_view}");
}

#[test]
fn a_kept_fact_is_a_memory_and_a_dropped_one_is_neither_quoted_nor_noticed_again() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("そばアレルギーです。"), user("I am a pilot.")]);
        let pilot = fact(SECRET, "I am a pilot", "work", "Plan my week");
        let noticed = fixture.notice(chat, [allergy(), pilot.clone()]);
        assert!(fixture.prose("Plan my week").contains("pilot"));

        fixture.sessions.keep_noticed(&noticed[0].id, None).unwrap();
        fixture.sessions.drop_noticed(&noticed[1].id, None).unwrap();

        fixture.assert_secret_is_gone();
        assert_eq!(fixture.noticed(), [""; 0]);
        assert!(fixture.prose("Good morning!").contains("Cannot eat buckwheat"));
        assert!(!fixture.prose("Plan my week as a pilot").contains("pilot"));
        assert_eq!(fixture.find("pilot"), ["I am a pilot."]);
    });
}

#[test]
fn facts_go_wherever_their_chat_or_message_goes() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("そばアレルギーです。"), user("I fly jets.")]);
        fixture.notice(chat, [allergy(), fact(SECRET, "I fly jets", "work", "Plan my week")]);
        fixture.add_project("home");
        let within = |project| fixture.sessions.narrowed(Some(project), None).unwrap();
        let is_reached_in = |project| {
            let recalled =
                fixture.searcher.recall(&within(project), &request("Suggest a dinner")).unwrap();
            assert_eq!(
                recalled.quotations.is_empty(),
                within(project).noticed().unwrap().is_empty()
            );
            !recalled.quotations.is_empty()
        };
        assert!(is_reached_in("none"));

        fixture.sessions.place(chat, Some("home"), None, true).unwrap();
        assert!(is_reached_in("home") && !is_reached_in("none"));
        fixture.sessions.place(chat, None, Some(true), true).unwrap();
        assert!(!is_reached_in("home"));
        fixture.sessions.place(chat, None, Some(false), true).unwrap();
        assert!(is_reached_in("home"));

        fixture.sessions.forget(chat, 1).unwrap();
        fixture.assert_secret_is_gone();
        fixture.sessions.delete(chat).unwrap();
        assert_eq!(fixture.files_holding("buckwheat").len(), 0);
    });
}

#[test]
fn only_what_the_user_typed_in_an_open_chat_is_read() {
    on_each_store(|fixture| {
        let file = json!({"name": "cv.txt", "mediaType": "text/plain", "text": "I am a vegan."});
        let chat = fixture.start([
            message(json!({"role": "user", "content": "Proofread", "attachments": [file]})),
            tool_result("web", "I am a page."),
            assistant("I am a model."),
            message(json!({"role": "user", "content": "I am a pilot.", "outside": true})),
        ]);
        let delegate = fixture.start_as(child_of(chat), [user("I am a chemist.")]);
        let private = fixture.start([user("I am a spy.")]);
        fixture.sessions.place(private, None, Some(true), true).unwrap();

        assert_eq!(fixture.sessions.unread_chats(None).unwrap(), [chat]);
        assert_eq!(fixture.unread(chat, None), ["Proofread"]);
        assert_eq!(
            [fixture.unread(delegate, None), fixture.unread(private, None)].concat(),
            [""; 0]
        );
    });
}

#[test]
fn a_provider_is_given_only_the_messages_that_it_answered() {
    on_each_store(|fixture| {
        let reply_of = |endpoint| {
            message(json!({"role": "assistant", "content": "Yes.", "endpoint": endpoint}))
        };
        let chat =
            fixture.start([user("one"), reply_of("a"), user("two"), reply_of("b"), user("three")]);
        assert_eq!(fixture.unread(chat, Some("a")), [""; 0]);

        let queue = QueueReading { session_id: chat, endpoint: "a".into(), from: 0, is_left: true };
        fixture.sessions.queue_reading(&queue).unwrap();

        assert_eq!(fixture.sessions.unread_chats(Some("a")).unwrap(), [chat]);
        assert_eq!(fixture.sessions.unread_chats(Some("b")).unwrap(), []);
        assert_eq!(fixture.unread(chat, Some("a")), ["one"]);
    });
}

#[test]
fn of_two_readers_one_reads_and_the_other_need_not() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("そばアレルギーです。")]);
        let [first, second] = ["first", "second"].map(|lease| FinishReading {
            facts: vec![allergy()],
            ..fixture.reading(chat, None, lease)
        });

        assert_eq!([fixture.claim(&first), fixture.claim(&second)], [Claim::Granted, Claim::Busy]);
        assert_eq!(fixture.sessions.finish_reading(&second).unwrap().len(), 0);
        assert_eq!(fixture.sessions.finish_reading(&first).unwrap().len(), 1);
        assert_eq!(fixture.claim(&second), Claim::Outdated);
        assert_eq!(fixture.unread(chat, None), [""; 0]);
    });
}

#[test]
fn an_erasure_during_a_reading_wins() {
    on_each_store(|fixture| {
        let chat = fixture.start([user("I like tea."), user(SECRET)]);
        // The fact quotes one message, and holds the words of the other.
        let facts = vec![fact(SECRET, "I like tea", "diet", "Suggest a drink")];
        let reading = FinishReading { facts, ..fixture.reading(chat, None, "mine") };
        assert_eq!(fixture.claim(&reading), Claim::Granted);

        fixture.sessions.forget(chat, 1).unwrap();

        assert_eq!(fixture.sessions.finish_reading(&reading).unwrap().len(), 0);
        fixture.assert_secret_is_gone();
        assert_eq!(fixture.unread(chat, None), ["I like tea."]);
    });
}
