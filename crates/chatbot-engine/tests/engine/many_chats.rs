//! Fifty chats of five users, at once, on one engine.

use crate::fixture::{EngineFixture, Recorder, options};
use chatbot_engine::{
    ApprovalPolicy, CancellationToken, Chat, Decision, Ending, Outcome, Recall, SessionKinds,
    Transcripts, UserInput,
};
use serde_json::{Value, json};
use session_core::SessionId;
use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};
use testkit::provider::{Provider, Script, contents, words};
use tokio::{task::JoinHandle, time::timeout};

const USERS: [&str; 5] = ["ada", "bob", "cyd", "dee", "eli"];
/// Each user speaks of each of these in one chat.
const LOCKERS: [&str; 10] =
    ["amber", "blue", "cyan", "green", "grey", "olive", "pink", "red", "teal", "white"];
const CHATS_PER_USER: usize = LOCKERS.len();
const CHATS: usize = USERS.len() * CHATS_PER_USER;
/// Only a chat that is held up for good takes this long.
const PATIENCE: Duration = Duration::from_secs(100);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Ordinary,
    WaitsForApproval,
    ProviderStalls,
    IsCancelled,
}

struct RunningChat {
    user: &'static str,
    number: usize,
    id: SessionId,
    fate: Fate,
    frontend: Arc<Recorder>,
    cancel: CancellationToken,
    turn: JoinHandle<(Chat, Outcome)>,
}

fn secret_of(user: &str) -> String {
    format!("secretof{user}")
}

/// It answers no chat until all have asked, so the test passes only if all run at once. Then it has
/// each call a tool, and says back all that it was sent.
fn provider() -> Provider {
    let asked = AtomicUsize::new(0);
    Provider::answering(move |body: &Value| {
        let question = contents(body, "user").pop().unwrap();
        let is_opening = contents(body, "assistant").is_empty();
        if !is_opening {
            let results = contents(body, "tool").join(" ");
            return Script::text(&format!("{question} / pid {results}"));
        }

        asked.fetch_add(1, Ordering::SeqCst);
        testkit::wait_until("all chats have asked", || asked.load(Ordering::SeqCst) >= CHATS);
        if question.ends_with("ProviderStalls") {
            Script::Stall(Vec::new())
        } else if question.ends_with("IsCancelled") {
            Script::Stall(words("The first half"))
        } else {
            Script::call("lab__pid", json!({}))
        }
    })
}

async fn begin(
    fixture: &EngineFixture,
    transcripts: &Transcripts,
    user: &'static str,
    number: usize,
) -> RunningChat {
    // Each of the three shares its user, and so its transcript server, with nine ordinary chats.
    let fate = match (user, number) {
        ("ada", 0) => Fate::WaitsForApproval,
        ("bob", 0) => Fate::ProviderStalls,
        ("cyd", 0) => Fate::IsCancelled,
        _ => Fate::Ordinary,
    };
    let mut options = options();
    options.recall = Some(Recall::Session);
    if fate != Fate::WaitsForApproval {
        options.approval = ApprovalPolicy::AllowAll;
    }
    let mut chat = Chat::start(&fixture.engine, transcripts, options).await.unwrap();

    let id = chat.id();
    let frontend = Recorder::new();
    let cancel = CancellationToken::new();
    let locker = LOCKERS[number];
    let input = UserInput::new(format!("The {locker} locker has {}. {fate:?}", secret_of(user)));
    let turn = tokio::spawn({
        let frontend = frontend.clone();
        let cancel = cancel.clone();
        async move {
            let outcome = chat.send(input, frontend, &cancel).await;
            (chat, outcome)
        }
    });
    RunningChat { user, number, id, fate, frontend, cancel, turn }
}

async fn finish(chat: &mut RunningChat) -> (Chat, Outcome) {
    timeout(PATIENCE, &mut chat.turn).await.expect("the chat is held up").unwrap()
}

async fn until(holds: impl Fn() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, polling).await.unwrap();
}

#[track_caller]
fn assert_holds_only_secret_of(user: &str, text: &str) {
    for other in USERS {
        assert_eq!(text.contains(&secret_of(other)), other == user, "{user}, {other}: {text}");
    }
}

fn with_fate(chats: &mut [RunningChat], fate: Fate) -> &mut RunningChat {
    chats.iter_mut().find(|chat| chat.fate == fate).unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn fifty_chats_of_five_users_run_at_once_and_apart() {
    let fixture = EngineFixture::with_tools(provider());
    let transcripts = USERS.map(|user| fixture.transcripts_of(user));
    let mut chats = Vec::new();
    for (user, transcripts) in USERS.into_iter().zip(&transcripts) {
        for number in 0..CHATS_PER_USER {
            chats.push(begin(&fixture, transcripts, user, number).await);
        }
    }

    cancel_in_mid_reply(with_fate(&mut chats, Fate::IsCancelled)).await;
    let waiting = with_fate(&mut chats, Fate::WaitsForApproval);
    until(|| !waiting.frontend.requests().is_empty()).await;

    let mut server_pids = HashSet::new();
    let mut finished = 0;
    for chat in chats.iter_mut().filter(|chat| chat.fate == Fate::Ordinary) {
        server_pids.insert(finish_and_recall(chat).await);
        finished += 1;
    }
    assert_eq!(finished, CHATS - 3);
    assert_eq!(server_pids.len(), 1, "all chats share one connection to the tool server");

    let waiting = with_fate(&mut chats, Fate::WaitsForApproval);
    assert!(!waiting.turn.is_finished());
    waiting.frontend.decide(Decision::Allow);
    assert_eq!(finish(waiting).await.1.ending, Ending::Answered);

    let stalled = with_fate(&mut chats, Fate::ProviderStalls);
    assert!(!stalled.turn.is_finished());
    stalled.cancel.cancel();
    assert_eq!(finish(stalled).await.1.ending, Ending::Cancelled);

    let approvals: usize = chats.iter().map(|chat| chat.frontend.requests().len()).sum();
    assert_eq!(approvals, 1);
    for (user, transcripts) in USERS.into_iter().zip(&transcripts) {
        check_store_of(user, transcripts, &chats).await;
        transcripts.close().await;
    }
    fixture.engine.close().await;
}

async fn cancel_in_mid_reply(running: &mut RunningChat) {
    until(|| running.frontend.has_text()).await;
    running.cancel.cancel();
    let (chat, outcome) = finish(running).await;
    assert_eq!(outcome.ending, Ending::Cancelled);

    let reply = chat.transcripts().read_from(chat.id(), 1).await.unwrap().remove(0).message;
    assert!(reply.content.starts_with("The "), "{reply:?}");
    assert!(reply.incomplete);
}

/// Then asks about words that every user has said, with recall on. Returns the tool server's pid.
async fn finish_and_recall(running: &mut RunningChat) -> u32 {
    let (mut chat, outcome) = finish(running).await;
    assert_eq!(outcome.ending, Ending::Answered);
    assert_holds_only_secret_of(running.user, &outcome.reply);
    let (_, pid) = outcome.reply.rsplit_once(" / pid ").unwrap();

    chat.set_recall(Recall::All);
    let another_chats_locker = LOCKERS[(running.number + 1) % CHATS_PER_USER];
    let input = UserInput::new(format!("And the {another_chats_locker} one?"));
    let recalled = chat.send(input, running.frontend.clone(), &running.cancel).await;
    assert!(recalled.reply.contains("in another chat"), "{}", recalled.reply);
    assert_holds_only_secret_of(running.user, &recalled.reply);
    assert_holds_only_secret_of(running.user, &json!(running.frontend.events()).to_string());
    pid.parse().unwrap()
}

async fn check_store_of(user: &str, transcripts: &Transcripts, chats: &[RunningChat]) {
    let listed = transcripts.sessions(SessionKinds::All, usize::MAX).await.unwrap();
    assert_eq!(listed.len(), CHATS_PER_USER);

    for chat in chats {
        let stored = transcripts.read_from(chat.id, 0).await;
        if chat.user == user {
            assert_holds_only_secret_of(user, &json!(stored.unwrap()).to_string());
        } else {
            assert_eq!(stored.unwrap_err().kind(), chatbot_engine::ErrorKind::NotFound);
        }
    }
}
