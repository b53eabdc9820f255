//! The memories, and what was recalled for a reply.

use super::frame::{Page, day, day_of, framed, render, title_or_default};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::{Form, extract::Path, response::Redirect};
use chatbot_engine::{Access, Recall, Recalled};
use serde::Deserialize;
use session_core::{
    SessionId, Source,
    memory::Memory,
    noticing::NoticedFact,
    project::{Project, ProjectId},
    tools::Remember,
};

#[derive(Template)]
#[template(path = "memories.html")]
struct MemoriesPage {
    list: MemoryList,
    project: Project,
    are_used: bool,
    can_write: bool,
    can_erase: bool,
}

#[derive(Template)]
#[template(path = "recalled.html")]
struct RecalledList {
    items: Vec<Recalled>,
    /// The token that the reply was for.
    asker: Option<String>,
}

/// A project's memories and what was noticed in its chats, each newest first.
pub(super) struct MemoryList {
    pub memories: Vec<Memory>,
    pub noticed: Vec<NoticedFact>,
}

/// What the user says of a noticed fact.
#[derive(Deserialize)]
pub(super) struct Review {
    id: String,
    session: SessionId,
    project: ProjectId,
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
    let page = MemoriesPage {
        list: MemoryList::of(&visitor, &project).await?,
        project,
        are_used: visitor.site.recall() == Recall::All,
        can_write: visitor.access >= Access::Write,
        can_erase: visitor.access >= Access::Erase,
    };
    framed(&visitor, "Memories", None, render(&page)?).await
}

impl MemoryList {
    pub async fn of(visitor: &Visitor, project: &Project) -> Result<Self> {
        let site = &visitor.site;
        let mut memories =
            site.engine.memories(visitor.transcripts(), site.options.chat.clone(), project).await?;
        let mut noticed = visitor.transcripts().noticed(project.id).await?;

        memories.sort_by(|one, other| other.created_at.cmp(&one.created_at));
        noticed.reverse();
        Ok(Self { memories, noticed })
    }
}

pub(super) async fn review(visitor: Visitor, Form(review): Form<Review>) -> Result<Redirect> {
    let Review { id, session, project, keep } = review;
    visitor.require(if keep { Access::Write } else { Access::Erase })?;

    if keep {
        visitor.transcripts().keep_noticed(&id, Some(session)).await?;
    } else {
        visitor.transcripts().drop_noticed(&id, Some(session)).await?;
    }
    Ok(Redirect::to(&format!("{}#noticed", address_of_memories(project))))
}

pub(super) async fn remember(visitor: Visitor, Form(new): Form<NewMemory>) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let memory = Remember {
        replaces: new.replaces,
        project: new.project.map(String::from),
        ..Remember::new(new.text)
    };
    visitor.transcripts().remember(memory).await?;
    Ok(Redirect::to(&address_of_memories(new.project.unwrap_or_default())))
}

pub(super) async fn recalled(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<Page> {
    let items = visitor.transcripts().recalled_for(&Source::new(id, index)).await?;
    let asker =
        visitor.transcripts().source(&Source::new(id, index)).await?.and_then(|reply| reply.author);
    render(&RecalledList { items, asker })
}

impl RecalledList {
    fn colleague_of<'a>(&self, item: &'a Recalled) -> Option<&'a str> {
        item.speaker
            .as_deref()
            .filter(|speaker| self.asker.as_deref().is_some_and(|asker| asker != *speaker))
    }
}

pub(super) fn address_of_memories(project: ProjectId) -> String {
    if project == ProjectId::NONE { "/memories".to_owned() } else { format!("/p/{project}") }
}
