//! The list of memories, and what was noticed.

use super::{
    frame::{DONE, Frame, Page},
    words,
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::{Form, http::StatusCode};
use chatbot_engine::{Access, Chat, Recall};
use serde::Deserialize;
use session_core::{
    SessionId, memory::Memory, noticing::NoticedFact, project::Project, project::ProjectId,
    tools::Remember,
};

#[derive(Template)]
#[template(path = "memories.html")]
struct MemoriesPage {
    list: MemoryList,
    project: Project,
    can_write: bool,
    can_erase: bool,
}

/// A project's memories and what was noticed in its chats, each newest first.
pub(super) struct MemoryList {
    pub memories: Vec<Memory>,
    pub noticed: Vec<NoticedFact>,
    pub are_used: bool,
    /// The model that a new chat would send them to, and where that is.
    pub recipient: Option<String>,
}

/// What the user says of a noticed fact.
#[derive(Deserialize)]
pub(super) struct Review {
    id: String,
    session: SessionId,
    keep: bool,
}

#[derive(Deserialize)]
pub(super) struct NewMemory {
    text: String,
    replaces: Option<String>,
    project: Option<ProjectId>,
}

pub(super) async fn list(visitor: Visitor) -> Result<Page> {
    let project =
        visitor.transcripts().project(visitor.site.options.chat.project.as_deref()).await?;
    let frame = Frame::read(&visitor, Some(project.id.memories())).await?;
    let page = MemoriesPage {
        list: MemoryList::of(&visitor, &project).await?,
        project,
        can_write: visitor.can_write(),
        can_erase: visitor.can_erase(),
    };
    frame.around("Memories", &page)
}

impl MemoryList {
    pub async fn of(visitor: &Visitor, project: &Project) -> Result<Self> {
        let site = &visitor.site;
        let mut memories =
            site.engine.memories(visitor.transcripts(), site.options.chat.clone(), project).await?;
        let mut noticed = visitor.transcripts().noticed(project.id).await?;

        memories.sort_by(|one, other| other.created_at.cmp(&one.created_at));
        noticed.reverse();
        let options = site.options.chat.clone();
        let model = Chat::first_model(&site.engine, visitor.transcripts(), options, project).ok();
        let recipient = model.map(|model| match model.label() {
            _ if model.is_built_in() => "the built-in model, on this computer".to_owned(),
            label if visitor.is_operator() => format!("{label} at {}", model.address()),
            label => label.to_owned(),
        });
        Ok(Self { memories, noticed, are_used: site.recall() == Recall::All, recipient })
    }
}

pub(super) async fn review(visitor: Visitor, Form(review): Form<Review>) -> Result<StatusCode> {
    let Review { id, session, keep } = review;
    visitor.require(if keep { Access::Write } else { Access::Erase })?;

    if keep {
        visitor.transcripts().keep_noticed(&id, Some(session)).await?;
    } else {
        visitor.transcripts().drop_noticed(&id, Some(session)).await?;
    }
    Ok(DONE)
}

pub(super) async fn remember(visitor: Visitor, Form(new): Form<NewMemory>) -> Result<StatusCode> {
    visitor.require(Access::Write)?;
    let memory = Remember {
        replaces: new.replaces,
        project: new.project.map(String::from),
        ..Remember::new(new.text)
    };
    visitor.transcripts().remember(memory).await?;
    Ok(DONE)
}
