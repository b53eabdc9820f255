//! What can be done to a chat, with no terminal.

use crate::fixture::{EngineFixture, Recorder, options, say};
use chatbot_engine::{
    ApprovalReason, CancellationToken, Chat, Decision, Ending, ErrorKind, Event, Unstored,
    UserInput,
};
use serde_json::{Value, json};
use session_core::{SessionId, limits::MESSAGE_BYTES};
use std::sync::Arc;
use testkit::provider::{Provider, Script};

fn replying(texts: &[&str]) -> EngineFixture {
    EngineFixture::new(Provider::playing(texts.iter().map(|text| Script::text(text))))
}

/// Its model calls one tool for each message of the user's.
fn calling_a_tool() -> EngineFixture {
    EngineFixture::with_tools(Provider::answering(|body: &Value| {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        if last["role"] == "user" {
            return Script::call("lab__echo", json!({"text": "hi"}));
        }
        Script::text("Done")
    }))
}

async fn say_and_decide(chat: &mut Chat, decision: Decision) -> Arc<Recorder> {
    let frontend = Recorder::new();
    frontend.decide(decision);
    chat.send(UserInput::new("Go"), frontend.clone(), &CancellationToken::new()).await;
    frontend
}

#[tokio::test]
async fn retry_edit_and_undo_change_the_view_and_lose_nothing() {
    let fixture = replying(&["first", "second", "third", "fourth"]);
    let mut chat = fixture.chat().await;
    say(&mut chat, "Tea?").await;

    let retried = chat.retry(Recorder::new(), &CancellationToken::new()).await.unwrap();
    assert_eq!(retried.reply, "second");
    assert_eq!(fixture.sent("assistant"), [""; 0]);

    let mut edited = chat.begin_edit().await.unwrap();
    assert_eq!(edited.text, "Tea?");
    edited.text = "Coffee?".into();
    chat.send(edited, Recorder::new(), &CancellationToken::new()).await;
    assert_eq!(fixture.sent("user"), ["Coffee?"]);

    assert_eq!(chat.undo().await.unwrap().message.content, "Coffee?");
    assert_eq!(chat.undo().await.unwrap_err().kind(), ErrorKind::NotFound);

    let stored = chat.transcripts().read_from(chat.id(), 0).await.unwrap();
    let mut texts: Vec<String> = stored.into_iter().map(|entry| entry.message.content).collect();
    texts.retain(|text| !text.is_empty());
    assert_eq!(texts, ["Tea?", "first", "second", "Coffee?", "third"]);
}

#[tokio::test]
async fn a_note_steers_until_it_is_dropped() {
    let fixture = replying(&[]);
    let mut chat = fixture.chat().await;
    chat.add_note("Answer in French.").await.unwrap();
    chat.add_note("Answer in French.").await.unwrap();
    say(&mut chat, "Hello").await;
    assert_eq!(fixture.sent("system")[0].matches("French").count(), 1);

    assert_eq!(chat.drop_note(1).await.unwrap_err().kind(), ErrorKind::NotFound);
    chat.drop_note(0).await.unwrap();
    say(&mut chat, "Again").await;
    assert!(!fixture.sent("system")[0].contains("French"));
}

#[tokio::test]
async fn a_fork_goes_its_own_way_and_an_empty_chat_leaves_no_trace() {
    let fixture = replying(&[]);
    let mut original = fixture.chat().await;
    say(&mut original, "one").await;
    say(&mut original, "two").await;

    let mut fork = original.fork(Some(2)).await.unwrap();
    say(&mut fork, "other").await;
    assert_eq!(fixture.sent("user"), ["one", "other"]);
    assert!(!fork.leave().await.is_removed);

    let mut empty = original.start_another().await.unwrap();
    assert!(empty.leave().await.is_removed);
    let reopened = original.open_another(empty.id()).await;
    assert_eq!(reopened.err().unwrap().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn always_holds_for_one_chat_and_those_that_come_from_it_later() {
    let fixture = calling_a_tool();
    let mut first = fixture.chat().await;
    let mut earlier = first.start_another().await.unwrap();

    let asked = say_and_decide(&mut first, Decision::AllowAlways).await.requests();
    assert_eq!(asked[0].tool, "lab__echo");
    assert_eq!(asked[0].arguments, json!({"text": "hi"}));
    assert_eq!(asked[0].reason, ApprovalReason::ServerTool);

    let mut later = first.start_another().await.unwrap();
    assert_eq!(say_and_decide(&mut later, Decision::Refuse).await.requests(), []);
    assert_eq!(fixture.sent("tool"), ["hi"]);
    assert_eq!(say_and_decide(&mut earlier, Decision::Refuse).await.requests().len(), 1);
    assert_eq!(fixture.sent("tool"), ["Error: the user refused this call, so it was not run."]);
}

#[tokio::test]
async fn an_approval_and_its_calls_events_share_an_id() {
    let fixture = calling_a_tool();
    let frontend = say_and_decide(&mut fixture.chat().await, Decision::Allow).await;

    let events = json!(frontend.events());
    let mut of_call = Vec::new();
    for event in events.as_array().unwrap() {
        if event["callId"] == frontend.requests()[0].call_id {
            of_call.push(&event["type"]);
        }
    }
    assert_eq!(of_call, ["callStarted", "callEnded"]);
    assert!(matches!(frontend.events().last(), Some(Event::Finished { .. })));
}

#[tokio::test]
async fn a_turn_that_cancels_itself_leaves_its_callers_token_alone() {
    let fixture = calling_a_tool();
    let mut chat = fixture.chat().await;
    let frontend = Recorder::new();
    frontend.decide(Decision::CancelTurn);

    let shared = CancellationToken::new();
    let outcome = chat.send(UserInput::new("Go"), frontend, &shared).await;
    assert_eq!(outcome.ending, Ending::Cancelled);
    assert!(!shared.is_cancelled());
}

#[tokio::test]
async fn errors_have_kinds_and_refused_words_are_kept() {
    let fixture = EngineFixture::new(Provider::playing([Script::error(400, "No way")]));
    let mut chat = fixture.chat().await;
    let kind_of = |ending| match ending {
        Ending::Failed(error) => error.kind(),
        other => panic!("it did not fail: {other:?}"),
    };
    assert_eq!(kind_of(say(&mut chat, "Hello").await.ending), ErrorKind::Model);
    assert_eq!(chat.set_agent(Some("nobody")).await.unwrap_err().kind(), ErrorKind::Configuration);
    assert_eq!(chat.rename(&"a".repeat(501)).await.unwrap_err().kind(), ErrorKind::Invalid);

    let unknown = Chat::open(chat.engine(), chat.transcripts(), SessionId::random(), options());
    assert_eq!(unknown.await.err().unwrap().kind(), ErrorKind::NotFound);

    let too_long = "a".repeat(MESSAGE_BYTES);
    let outcome = say(&mut chat, &too_long).await;
    assert_eq!(kind_of(outcome.ending), ErrorKind::Invalid);
    let Some(Unstored::InFile(path)) = outcome.unstored else {
        panic!("the words are nowhere: {:?}", outcome.unstored);
    };
    assert!(std::fs::read_to_string(path).unwrap() == too_long);
}
