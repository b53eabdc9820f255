//! Runs a turn as a task of the server, so that it ends and is stored whoever is watching.

use crate::{
    failure::{Failure, Result},
    turn::{Audience, Turn},
    turns::Claim,
    visitor::Visitor,
};
use axum::http::StatusCode;
use chatbot_engine::{Chat, Recall, Unstored, UserInput};
use session_core::SessionId;
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const BUSY_ELSEWHERE: &str = "another program is writing a reply in this chat; wait for it to end";
/// A title is not worth a longer wait, or a connection that stays open.
const TITLE_TIME: Duration = Duration::from_secs(30);

pub(crate) enum Job {
    Send(UserInput),
    Retry,
    /// With the text of the reply that was cut.
    Continue(String),
    /// Of a program's exchange.
    Answer,
}

/// Takes the session for `claim`, and gives its chat.
pub(crate) async fn open_chat(visitor: &Visitor, claim: &mut Claim, id: SessionId) -> Result<Chat> {
    claim.take(id)?;
    if visitor.transcripts().arriving_reply(id).is_some() {
        return Err(Failure::new(StatusCode::CONFLICT, BUSY_ELSEWHERE));
    }
    let Some(chat) = visitor.account.turns.take_chat(id) else {
        let options = visitor.site.options_for_stored();
        let mut chat = Chat::open(&visitor.site.engine, visitor.transcripts(), id, options).await?;
        keep_to_itself(visitor, &mut chat);
        return Ok(chat);
    };
    // It may have been deleted from elsewhere.
    visitor.transcripts().version(id).await?;
    Ok(chat)
}

/// A private or a temporary chat on the page recalls no other either.
pub(crate) fn keep_to_itself(visitor: &Visitor, chat: &mut Chat) {
    if chat.is_private() || visitor.temporary.is_some() {
        chat.set_recall(chat.recall().min(Recall::Session));
    }
}

/// Changes a session in a way that needs no model.
pub(crate) async fn change<T>(
    visitor: &Visitor,
    id: SessionId,
    work: impl AsyncFnOnce(&mut Chat) -> Result<T>,
) -> Result<T> {
    let mut claim = visitor.claim(visitor.audience())?;
    let mut chat = open_chat(visitor, &mut claim, id).await?;
    let result = work(&mut chat).await;
    visitor.account.turns.keep(chat, None);
    result
}

/// Returns once what came of the session's turn is stored.
pub(crate) async fn stop(visitor: &Visitor, id: SessionId) {
    if let Some(turn) = visitor.account.turns.running(id) {
        turn.cancel.cancel();
        turn.wait_until(|progress| progress.is_over).await;
    }
}

pub(crate) fn start(visitor: &Visitor, claim: Claim, mut chat: Chat, job: Job) -> Arc<Turn> {
    let turn = claim.turn.clone();
    turn.progress.send_modify(|progress| {
        progress.model = chat.model().label().to_owned();
        progress.searches_web = chat.searches_web();
        if let Job::Continue(cut) = &job {
            progress.continue_from(cut.clone());
        }
    });

    // A program may hold many chats at once, so one is left only when its project begins another.
    if turn.audience != Audience::Program || chat.is_new() {
        chat.engine().leave_chats(chat.transcripts(), Some(chat.project().id), Some(chat.id()));
    }

    let (account, shutdown) = (visitor.account.clone(), visitor.site.shutdown.clone());
    visitor.site.tasks.spawn(async move {
        let turn = &claim.turn;
        if turn.audience != Audience::Program {
            let count = chat.transcripts().erasure_count().await.ok();
            turn.progress.send_modify(|progress| progress.erasure_count = count);
        }
        let is_message = matches!(job, Job::Send(_));
        if let Err(error) = run(&mut chat, job, turn).await {
            turn.fail(error.into());
        }
        if let Some(Unstored::InFile(path)) = chat.leave().await.unstored {
            let path = path.display();
            turn.fail(Failure::internal(format!(
                "the store did not take all of this turn; its text is in {path}"
            )));
        }
        let titling =
            (is_message && may_be_titled(turn)).then(|| timeout(TITLE_TIME, chat.write_title()));
        account.turns.keep(chat, Some(turn.clone()));
        drop(claim);

        if let Some(titling) = titling
            && let Some(Ok(Err(error))) = shutdown.run_until_cancelled(titling).await
        {
            tracing::debug!("the chat keeps its first line as its title: {error}");
        }
    });
    turn
}

/// A program names its chats itself.
fn may_be_titled(turn: &Turn) -> bool {
    let progress = turn.progress.borrow();
    let is_answered = progress.failure.is_none() && !progress.outcome.reply.is_empty();
    turn.audience != Audience::Program && is_answered
}

async fn run(chat: &mut Chat, job: Job, turn: &Arc<Turn>) -> Result<(), chatbot_engine::Error> {
    let frontend = turn.clone();
    match job {
        Job::Send(input) => chat.send(input, frontend, &turn.cancel).await,
        Job::Retry => chat.retry(frontend, &turn.cancel).await?,
        Job::Continue(_) => chat.continue_reply(frontend, &turn.cancel).await?,
        Job::Answer => chat.answer(frontend, &turn.cancel).await,
    };
    Ok(())
}

/// Waits until the turn's input is stored, and fails if it could not be.
pub(crate) async fn wait_for_start(turn: &Turn) -> Result<()> {
    turn.wait_until(|progress| progress.start.is_some() || progress.is_over).await;
    let progress = turn.progress.borrow();
    if progress.start.is_some() {
        return Ok(());
    }
    Err(progress
        .failure
        .clone()
        .unwrap_or_else(|| Failure::invalid("it was stopped before it was stored")))
}
