//! The buttons of a chat.

use super::sending::{choose_model, choose_web};
use crate::{
    failure::{Failure, Result},
    running::{self, Job},
    visitor::Visitor,
};
use axum::{Form, extract::Path, response::Redirect};
use chatbot_engine::{Access, Chat, Decision};
use serde::Deserialize;
use session_core::{Role, SessionId};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Action {
    Retry,
    Continue,
    Stop,
    Undo,
    /// Goes on from a version that was taken back.
    Restore,
    Fork,
    Allow,
    AllowAlways,
    AllowAndSave,
    Refuse,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Details {
    /// The call that is decided on.
    call: String,
    question: Option<u64>,
    /// The last message that a fork keeps, or that comes back.
    index: Option<u64>,
    model: String,
    web: Option<bool>,
}

pub(super) async fn act(
    visitor: Visitor,
    Path((mut id, action)): Path<(SessionId, Action)>,
    Form(details): Form<Details>,
) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let decide = |decision| {
        if let Some(turn) = visitor.account.turns.running(id) {
            turn.decide(&details.call, details.question, decision);
        }
    };
    match action {
        Action::Allow => decide(Decision::Allow),
        Action::AllowAlways => decide(Decision::AllowAlways),
        Action::AllowAndSave => {
            visitor.require_operator()?;
            decide(Decision::AllowAndSave);
        }
        Action::Refuse => decide(Decision::Refuse),
        Action::Stop => running::stop(&visitor, id).await,
        Action::Retry => ask_model(&visitor, id, Job::Retry, &details).await?,
        Action::Continue => {
            let steps = visitor.transcripts().thread(id, None).await?.steps;
            let cut = steps.into_iter().rfind(|step| step.message.role == Role::Assistant);
            let job = Job::Continue(cut.map(|step| step.message.content).unwrap_or_default());
            ask_model(&visitor, id, job, &details).await?;
        }
        Action::Undo => {
            running::change(&visitor, id, async |chat| Ok(chat.undo().await?)).await?;
        }
        Action::Restore => {
            let last = details.index.ok_or_else(|| Failure::invalid("say which version"))?;
            let going_on = async move |chat: &mut Chat| Ok(chat.go_on_from(last).await?);
            if let Some(branch) = running::change(&visitor, id, going_on).await? {
                id = branch.id();
                visitor.account.turns.keep(branch, None);
            }
        }
        Action::Fork => {
            let before = details.index.map(|last| last.saturating_add(1));
            let fork =
                running::change(&visitor, id, async move |chat| Ok(chat.fork(before).await?))
                    .await?;
            id = fork.id();
            visitor.account.turns.keep(fork, None);
        }
    }
    Ok(Redirect::to(&format!("/s/{id}")))
}

async fn ask_model(visitor: &Visitor, id: SessionId, job: Job, details: &Details) -> Result<()> {
    let mut claim = visitor.claim(visitor.audience())?;
    let mut chat = running::open_chat(visitor, &mut claim, id).await?;
    choose_model(visitor, &mut chat, &details.model)?;
    choose_web(&mut chat, details.web);
    running::wait_for_start(&running::start(visitor, claim, chat, job)).await
}
