//! Sending a message from the page.

use super::form::as_typed;
use crate::{
    failure::{Failure, Result},
    running::{self, Job},
    turns::Claim,
    visitor::Visitor,
};
use axum::{Form, response::Redirect};
use chatbot_engine::{Access, Chat, UserInput};
use serde::Deserialize;
use session_core::{Attachment, SessionId, project::ProjectId};

/// With a number after it, the id of a file that the message which is being edited has.
pub(super) const KEPT_FILE: &str = "kept:";

#[derive(Deserialize)]
pub(super) struct Composed {
    /// None for a new chat.
    session: Option<SessionId>,
    text: String,
    /// The ids of uploads, with spaces between them.
    #[serde(default)]
    files: String,
    /// Empty for the one that the chat has.
    #[serde(default)]
    model: String,
    /// Whether search is shown as on.
    web: Option<bool>,
    /// Empty for none.
    agent: Option<String>,
    /// The index of the message that this one replaces.
    edit: Option<u64>,
    /// The index of the last message of the version on the screen, if that was taken back.
    after: Option<u64>,
    /// For a new chat.
    project: Option<ProjectId>,
    #[serde(default)]
    kind: ChatKind,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ChatKind {
    #[default]
    Usual,
    Private,
    Temporary,
}

pub(super) async fn send(visitor: Visitor, Form(composed): Form<Composed>) -> Result<Redirect> {
    let mut visitor = visitor.about_chat(composed.session).await;
    if composed.session.is_none() && composed.kind == ChatKind::Temporary {
        visitor.require(Access::Write)?;
        visitor.temporary = Some(
            visitor.account.temporary_chats.with_room(&visitor.site.options.unsaved_server).await?,
        );
    }
    let (kept_ids, file_ids): (Vec<_>, Vec<_>) =
        composed.files.split_whitespace().partition(|id| id.starts_with(KEPT_FILE));
    let mut files = visitor.account.uploads.get(&file_ids)?;
    if composed.text.trim().is_empty() && files.is_empty() && kept_ids.is_empty() {
        return Err(Failure::invalid("write a message first, or attach a file"));
    }

    let mut claim = visitor.claim(visitor.audience())?;
    let mut chat = match composed.session {
        Some(id) => running::open_chat(&visitor, &mut claim, id).await?,
        None => new_chat(&visitor, &mut claim, &composed).await?,
    };
    let mut input = match prepare(&visitor, &mut claim, &mut chat, &composed, &mut files).await {
        Ok(input) => input,
        Err(failure) => {
            chat.leave().await;
            return Err(failure);
        }
    };
    input.text = as_typed(&composed.text);
    let mut ids = (0..).map(|place| format!("{KEPT_FILE}{place}"));
    input.attachments.retain(|_| ids.next().is_some_and(|id| kept_ids.contains(&id.as_str())));
    input.attachments.extend(files);

    let id = chat.id();
    let turn = running::start(&visitor, claim, chat, Job::Send(input));
    running::wait_for_start(&turn).await?;
    visitor.account.uploads.remove(&file_ids);
    Ok(Redirect::to(&format!("/s/{id}")))
}

/// An empty label changes nothing.
pub(super) fn choose_model(visitor: &Visitor, chat: &mut Chat, label: &str) -> Result<()> {
    if !label.is_empty() && label != chat.model().label() {
        chat.set_model(visitor.site.model(label, visitor.transcripts())?);
    }
    Ok(())
}

/// What the user sees holds. If that is what the chat would do anyway, its project and agent go on deciding.
pub(super) fn choose_web(chat: &mut Chat, shown: Option<bool>) {
    if let Some(is_on) = shown.filter(|is_on| *is_on != chat.searches_web()) {
        chat.set_web(is_on);
    }
}

async fn new_chat(visitor: &Visitor, claim: &mut Claim, composed: &Composed) -> Result<Chat> {
    let mut options = visitor.site.options.chat.clone();
    if let Some(agent) = composed.agent.clone().filter(|name| !name.is_empty()) {
        options.agent = Some(agent);
    }
    options.project = composed.project.map(String::from).or(options.project);
    if let Some(temporary) = &visitor.temporary {
        let stored = &visitor.account.transcripts;
        let project = stored.project(options.project.as_deref()).await?;
        temporary.copy_project_from(stored, &project).await?;
        options.project = Some(project.id.into());
    }
    let mut chat = Chat::start(&visitor.site.engine, visitor.transcripts(), options).await?;
    claim.take(chat.id())?;
    if composed.kind == ChatKind::Private {
        chat.set_private(true).await?;
    }
    running::keep_to_itself(visitor, &mut chat);
    Ok(chat)
}

async fn prepare(
    visitor: &Visitor,
    claim: &mut Claim,
    chat: &mut Chat,
    composed: &Composed,
    files: &mut [Attachment],
) -> Result<UserInput> {
    if let Some(agent) = &composed.agent
        && chat.agent().map_or("", |own| own.name.as_str()) != agent
    {
        chat.set_agent(Some(agent.as_str()).filter(|name| !name.is_empty())).await?;
    }
    choose_model(visitor, chat, &composed.model)?;
    choose_web(chat, composed.web);
    chat.prepare_attachments(files, &|_| {}, &visitor.site.shutdown).await?;

    // These come last, since each may make a branch.
    let mut input = UserInput::default();
    if let Some(index) = composed.edit {
        input = chat.begin_edit_at(index).await?;
    } else if let Some(last) = composed.after
        && let Some(branch) = chat.go_on_from(last).await?
    {
        *chat = branch;
    }
    claim.take(chat.id())?;
    Ok(input)
}
