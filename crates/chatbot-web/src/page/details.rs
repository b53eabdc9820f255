//! A chat's title, tags, notes, branches and usage.

use super::frame::{Page, day, framed, render, title_or_default};
use crate::{failure::Result, running, visitor::Visitor};
use askama::Template;
use axum::{Form, extract::Path, response::Redirect};
use chatbot_engine::{Access, Branch, Spending};
use serde::Deserialize;
use session_core::{
    Entry, SessionId,
    project::{ListedProject, Place, ProjectId},
    wire::SessionInfo,
};

const MOST_PROJECTS: u64 = 500;

#[derive(Template)]
#[template(path = "details.html")]
struct DetailsPage {
    session: SessionInfo,
    place: Place,
    /// Those that it can be moved to.
    projects: Vec<ListedProject>,
    is_temporary: bool,
    tags: Vec<String>,
    notes: Vec<Entry>,
    branches: Vec<Branch>,
    usage: Spending,
    can_write: bool,
    can_erase: bool,
}

/// Each form sends one of these.
#[derive(Deserialize)]
pub(super) struct Change {
    title: Option<String>,
    tag: Option<String>,
    untag: Option<String>,
    note: Option<String>,
    drop_note: Option<u64>,
    project: Option<ProjectId>,
    private: Option<bool>,
}

pub(super) async fn show(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let transcripts = visitor.transcripts();
    let excerpt = transcripts.excerpt(id, None).await?;
    let branches = transcripts.branches(id).await?;
    let own = branches.iter().filter(|branch| branch.session.info.session_id == id);
    let place = transcripts.place_of(id).await?;
    let mut projects = transcripts.latest_projects(MOST_PROJECTS).await?;
    projects.retain(|other| other.id != place.project.id);
    let page = DetailsPage {
        session: excerpt.session,
        place,
        projects,
        is_temporary: visitor.temporary.is_some(),
        tags: own.flat_map(|branch| branch.session.filing.tags.clone()).collect(),
        notes: excerpt.notes,
        branches,
        usage: transcripts.spending_of(id).await?.0,
        can_write: visitor.access >= Access::Write,
        can_erase: visitor.access >= Access::Erase,
    };
    framed(&visitor, "Details", Some(id), render(&page)?).await
}

pub(super) async fn change(
    visitor: Visitor,
    Path(id): Path<SessionId>,
    Form(change): Form<Change>,
) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let transcripts = visitor.transcripts();
    if let Some(title) = &change.title {
        transcripts.rename(id, title).await?;
    }
    if change.tag.is_some() || change.untag.is_some() {
        transcripts.file(id, change.tag.as_deref(), change.untag.as_deref()).await?;
    }
    if let Some(project) = change.project {
        running::change(&visitor, id, async move |chat| {
            Ok(chat.move_to(&project.to_string()).await?)
        })
        .await?;
    }
    if let Some(private) = change.private {
        running::change(&visitor, id, async move |chat| Ok(chat.set_private(private).await?))
            .await?;
        // It is opened again with the recall that goes with that.
        visitor.account.turns.take_chat(id);
    }
    if let Some(note) = change.note {
        running::change(&visitor, id, async move |chat| Ok(chat.add_note(&note).await?)).await?;
    }
    if let Some(index) = change.drop_note {
        running::change(&visitor, id, async move |chat| Ok(chat.drop_note(index).await?)).await?;
    }
    Ok(Redirect::to(&format!("/s/{id}/details")))
}
