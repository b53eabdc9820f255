//! The list of projects, and the screen of one.

use super::{
    frame::{Page, day, day_of, framed, render, title_or_default},
    memories::MemoryList,
};
use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, extract::Path, response::Redirect};
use chatbot_engine::{Access, Branch, SessionKinds, as_tree};
use serde::Deserialize;
use session_core::{
    filing::SessionFilter,
    project::{ListedProject, Project, ProjectId, ProjectName},
    tools::SaveProject,
};

const CHATS_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "projects.html")]
struct ProjectsPage {
    projects: Vec<ListedProject>,
    can_write: bool,
}

#[derive(Template)]
#[template(path = "project.html")]
struct ProjectPage {
    project: Project,
    branches: Vec<Branch>,
    has_more_chats: bool,
    list: MemoryList,
    can_write: bool,
    can_erase: bool,
}

#[derive(Deserialize)]
pub(super) struct Settings {
    name: String,
    #[serde(default)]
    instructions: String,
    #[serde(default)]
    model: String,
    #[serde(default)]
    personal: bool,
    #[serde(default)]
    me: bool,
}

pub(super) async fn list(visitor: Visitor) -> Result<Page> {
    let projects = visitor.transcripts().projects().await?;
    let page = ProjectsPage { projects, can_write: visitor.access >= Access::Write };
    framed(&visitor, "Projects", None, render(&page)?).await
}

pub(super) async fn add(visitor: Visitor, Form(new): Form<Settings>) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let name =
        ProjectName::checked(&new.name).map_err(|cause| Failure::invalid(cause.to_string()))?;
    save(&visitor, SaveProject { create: true, ..SaveProject::new(name) }).await
}

pub(super) async fn show(visitor: Visitor, Path(id): Path<ProjectId>) -> Result<Page> {
    let transcripts = visitor.transcripts();
    let project = transcripts.project(Some(&id.to_string())).await?;
    let chats =
        transcripts.filed(SessionKinds::Chats, &SessionFilter::of_project(id), CHATS_SHOWN).await?;
    let is_there = !chats.is_empty()
        || transcripts.version(id.session().ok_or_else(no_project)?).await.is_ok();
    if project.is_none() || !is_there {
        return Err(no_project());
    }
    let page = ProjectPage {
        list: MemoryList::of(&visitor, &project).await?,
        project,
        has_more_chats: chats.len() == CHATS_SHOWN,
        branches: as_tree(chats),

        can_write: visitor.access >= Access::Write,
        can_erase: visitor.access >= Access::Erase,
    };
    framed(&visitor, &page.project.name, None, render(&page)?).await
}

/// Only what differs is saved, so an unchanged model keeps the address that it was chosen at.
pub(super) async fn change(
    visitor: Visitor,
    Path(id): Path<ProjectId>,
    Form(new): Form<Settings>,
) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let old = visitor.transcripts().project(Some(&id.to_string())).await?;
    let changed = |new: &str, old: Option<&str>| {
        Some(new.trim().to_owned()).filter(|new| new != old.unwrap_or_default())
    };
    let change = SaveProject {
        name: changed(&new.name, Some(&old.name)),
        // A form sends each line break as two characters.
        instructions: changed(&new.instructions.replace("\r\n", "\n"), old.instructions.as_deref()),
        model: changed(&new.model, old.model.as_deref()),
        personal: (new.personal != old.personal).then_some(new.personal),
        me: (new.me != old.me).then_some(new.me),
        ..SaveProject::new(id)
    };
    if let Some(label) = change.model.as_deref().filter(|label| !label.is_empty()) {
        visitor.site.model(label, visitor.transcripts())?;
        // They would go on with the model that they have, and ask.
        visitor.account.turns.drop_idle();
    }
    save(&visitor, change).await
}

async fn save(visitor: &Visitor, change: SaveProject) -> Result<Redirect> {
    let project = visitor.site.engine.save_project(visitor.transcripts(), change).await?;
    Ok(Redirect::to(&format!("/p/{}", project.id)))
}

fn no_project() -> Failure {
    Failure::not_found("there is no such project; it may have been deleted")
}
