//! A server's question reaches the caller whose call caused it, and no other.

use crate::support::fake_server;
use mcp_manager::{
    Answer, CallOptions, Error, ErrorKind, Options, Questioner, SessionManager, ToolResult,
};
use serde_json::{Map, Value, json};
use std::{sync::Arc, time::Duration};
use tokio::{
    sync::{Barrier, Notify},
    task::JoinHandle,
};

const OLD_REVISION: &[&str] = &[];
const NEW_REVISION: &[&str] = &["modern"];

/// A manager whose own questioner lives in Managua.
fn start(flags: &[&str]) -> SessionManager {
    let mut options = Options::default();
    options.questioner = Some(user_in("Managua"));
    SessionManager::initialize_with([fake_server("s", flags)], options)
}

fn accept_with(city: &str) -> Answer {
    Answer::Accept(Map::from_iter([("city".to_owned(), json!(city))]))
}

fn accepted(city: &str) -> Value {
    json!({"action": "accept", "content": {"city": city}})
}

/// A user who is known by the city that they answer with.
fn user_in(city: &'static str) -> Questioner {
    Arc::new(move |_| Box::pin(async move { accept_with(city) }))
}

/// A user who meets the barrier once when asked, and once more before answering.
fn slow_user_in(city: &'static str, barrier: &Arc<Barrier>) -> Questioner {
    let barrier = barrier.clone();
    Arc::new(move |_| {
        let barrier = barrier.clone();
        Box::pin(async move {
            barrier.wait().await;
            barrier.wait().await;
            accept_with(city)
        })
    })
}

fn options_of(user: &Questioner) -> CallOptions {
    let mut options = CallOptions::default();
    options.questioner = Some(user.clone());
    options
}

/// Makes the server ask, and returns the answer that it got.
async fn ask(manager: &SessionManager, options: CallOptions) -> Value {
    let tool = manager.tool("s", "ask").await.unwrap();
    let result = tool.call_with(json!({}), &options).await.unwrap();
    serde_json::from_str(&result.text()).unwrap()
}

/// Returns once the server is at work on a call that outlasts the test.
async fn start_long_call(
    manager: &SessionManager,
    mut options: CallOptions,
) -> JoinHandle<Result<ToolResult, Error>> {
    let started = Arc::new(Notify::new());
    let reporter = started.clone();
    options.on_progress = Some(Arc::new(move |_| reporter.notify_one()));

    let tool = manager.tool("s", "sleep").await.unwrap();
    let arguments = json!({"steps": 6_000, "progress": true});
    let call = tokio::spawn(async move { tool.call_with(arguments, &options).await });
    started.notified().await;
    call
}

#[tokio::test]
async fn an_answer_is_filled_up_with_the_schemas_defaults() {
    let user: Questioner = Arc::new(|question| {
        let fields = Map::from_iter([("age".to_owned(), json!(question.message.len()))]);
        Box::pin(async { Answer::Accept(fields) })
    });
    let expected = json!({"action": "accept", "content": {"age": 4, "city": "Oslo"}});

    for revision in [OLD_REVISION, NEW_REVISION] {
        let mut options = Options::default();
        options.questioner = Some(user.clone());
        let manager = SessionManager::initialize_with([fake_server("s", revision)], options);

        assert_eq!(ask(&manager, CallOptions::default()).await, expected);
        manager.close().await;
    }
}

#[tokio::test]
async fn each_call_in_turn_uses_its_own_questioner_or_else_the_managers() {
    for revision in [OLD_REVISION, NEW_REVISION] {
        let manager = start(revision);

        assert_eq!(ask(&manager, options_of(&user_in("Lima"))).await, accepted("Lima"));
        assert_eq!(ask(&manager, options_of(&user_in("Pune"))).await, accepted("Pune"));
        assert_eq!(ask(&manager, CallOptions::default()).await, accepted("Managua"));
        manager.close().await;
    }
}

#[tokio::test]
async fn a_new_server_asks_two_users_at_once() {
    let manager = start(NEW_REVISION);
    let both_are_asked = Arc::new(Barrier::new(2));

    let (first, second) = tokio::join!(
        ask(&manager, options_of(&slow_user_in("Lima", &both_are_asked))),
        ask(&manager, options_of(&slow_user_in("Pune", &both_are_asked))),
    );

    assert_eq!(first, accepted("Lima"));
    assert_eq!(second, accepted("Pune"));
    manager.close().await;
}

#[tokio::test]
async fn an_old_server_asks_the_user_whose_calls_are_the_only_ones() {
    let manager = start(OLD_REVISION);
    let user = user_in("Lima");
    start_long_call(&manager, options_of(&user)).await;

    assert_eq!(ask(&manager, options_of(&user)).await, accepted("Lima"));
    manager.close().await;
}

#[tokio::test]
async fn an_old_server_is_declined_while_another_caller_may_be_meant() {
    let manager = start(OLD_REVISION);
    let user = user_in("Lima");
    let declined = json!({"action": "decline"});

    for other_caller in [options_of(&user_in("Pune")), CallOptions::default()] {
        let other_call = start_long_call(&manager, other_caller).await;
        assert_eq!(ask(&manager, options_of(&user)).await, declined);

        other_call.abort();
        assert!(other_call.await.unwrap_err().is_cancelled());
        assert_eq!(ask(&manager, options_of(&user)).await, accepted("Lima"));
    }

    start_long_call(&manager, options_of(&user)).await;
    assert_eq!(ask(&manager, CallOptions::default()).await, declined);
    manager.close().await;
}

#[tokio::test]
async fn an_open_question_holds_off_only_its_own_users_timeout() {
    let manager = start(OLD_REVISION);
    let barrier = Arc::new(Barrier::new(2));
    let mut asked_user = options_of(&slow_user_in("Lima", &barrier));
    asked_user.timeout = Some(Duration::from_secs(2));
    let mut other_user = options_of(&user_in("Pune"));
    other_user.timeout = Some(Duration::from_millis(2_500));

    let call_during_the_question = async {
        barrier.wait().await;
        let sleep = manager.tool("s", "sleep").await.unwrap();
        let outcome = sleep.call_with(json!({"steps": 100}), &other_user).await;
        barrier.wait().await;
        outcome
    };
    let (answer, other_outcome) = tokio::join!(ask(&manager, asked_user), call_during_the_question);

    assert_eq!(answer, accepted("Lima"));
    assert!(matches!(other_outcome.unwrap_err().trouble, ErrorKind::Timeout(_)));
    manager.close().await;
}
