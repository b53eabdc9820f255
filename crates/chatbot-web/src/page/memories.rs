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
    project::{Project, ProjectId},
    tools::Remember,
};

#[derive(Template)]
#[template(path = "memories.html")]
struct MemoriesPage {
    memories: Vec<Memory>,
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
        memories: newest_first(&visitor, project.id).await?,
        project,
        are_used: visitor.site.recall() == Recall::All,
        can_write: visitor.access >= Access::Write,
        can_erase: visitor.access >= Access::Erase,
    };
    framed(&visitor, "Memories", None, render(&page)?).await
}

pub(super) async fn newest_first(visitor: &Visitor, project: ProjectId) -> Result<Vec<Memory>> {
    let mut memories = visitor.transcripts().memories(project).await?;
    memories.sort_by(|one, other| other.created_at.cmp(&one.created_at));
    Ok(memories)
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
