//! The memories, and what was recalled for a reply.

use super::frame::{Page, day, day_of, framed, render, title_or_default};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::{Form, extract::Path, response::Redirect};
use chatbot_engine::{Access, Recall, Recalled};
use serde::Deserialize;
use session_core::{SessionId, Source, memory::Memory, tools::Remember};

#[derive(Template)]
#[template(path = "memories.html")]
struct MemoriesPage {
    memories: Vec<Memory>,
    are_used: bool,
    can_write: bool,
    can_erase: bool,
}

#[derive(Template)]
#[template(path = "recalled.html")]
struct RecalledList {
    items: Vec<Recalled>,
}

#[derive(Deserialize)]
pub(super) struct NewMemory {
    text: String,
    replaces: Option<String>,
}

pub(super) async fn list(visitor: Visitor) -> Result<Page> {
    let mut memories = visitor.transcripts().memories().await?;
    memories.sort_by(|one, other| other.created_at.cmp(&one.created_at));
    let page = MemoriesPage {
        memories,
        are_used: visitor.site.recall() == Recall::All,
        can_write: visitor.access >= Access::Write,
        can_erase: visitor.access >= Access::Erase,
    };
    framed(&visitor, "Memories", None, render(&page)?).await
}

pub(super) async fn remember(visitor: Visitor, Form(new): Form<NewMemory>) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let memory = Remember { replaces: new.replaces, ..Remember::new(new.text) };
    visitor.transcripts().remember(memory).await?;
    Ok(Redirect::to("/memories"))
}

pub(super) async fn recalled(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<Page> {
    let items = visitor.transcripts().recalled_for(&Source::new(id, index)).await?;
    render(&RecalledList { items })
}
