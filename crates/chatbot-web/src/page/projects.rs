//! The list of projects, and the screen of one.

use super::{
    form::as_typed,
    frame::{DONE, Frame, Page, dialog, menu},
    memories::MemoryList,
    words,
};
use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, extract::Path, http::StatusCode, response::Redirect};
use chatbot_engine::{Access, Branch, as_tree};
use serde::Deserialize;
use session_core::{
    filing::SessionFilter,
    project::{ListedProject, Project, ProjectId, ProjectName},
    tools::{FindSessions, SaveProject},
};

const CHATS_SHOWN: usize = 8;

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
    searches_web: bool,
    can_write: bool,
    can_erase: bool,
}

#[derive(Template)]
#[template(path = "project_new.html")]
struct NewProject;

#[derive(Template)]
#[template(path = "project_edit.html")]
struct EditProject {
    project: Project,
}

#[derive(Template)]
#[template(path = "project_menu.html")]
struct ProjectMenu {
    project: Project,
    can_write: bool,
    can_erase: bool,
}

/// What is absent stays as it is.
#[derive(Deserialize)]
pub(super) struct Settings {
    name: Option<String>,
    instructions: Option<String>,
    model: Option<String>,
    personal: Option<bool>,
    me: Option<bool>,
    web: Option<bool>,
}

pub(super) async fn list(visitor: Visitor) -> Result<Page> {
    let frame = Frame::read(&visitor, None).await?;
    let projects = visitor.transcripts().projects().await?;
    frame.around("Projects", &ProjectsPage { projects, can_write: visitor.can_write() })
}

pub(super) async fn ask_for_new(visitor: Visitor) -> Result<Page> {
    dialog(&visitor, "New project", &NewProject).await
}

pub(super) async fn add(visitor: Visitor, Form(new): Form<Settings>) -> Result<Redirect> {
    visitor.require(Access::Write)?;
    let name = ProjectName::checked(&new.name.unwrap_or_default());
    let name = name.map_err(|cause| Failure::invalid(cause.to_string()))?;
    let change = SaveProject { create: true, ..SaveProject::new(name) };
    let project = visitor.site.engine.save_project(visitor.transcripts(), change).await?;
    Ok(Redirect::to(&format!("/p/{}", project.id)))
}

pub(super) async fn show(visitor: Visitor, Path(id): Path<ProjectId>) -> Result<Page> {
    let frame = Frame::read(&visitor, Some(id.memories())).await?;
    let transcripts = visitor.transcripts();
    let project = read(&visitor, id).await?;
    let own = FindSessions::within(SessionFilter::of_project(id));
    let chats = transcripts.find_chats(own, CHATS_SHOWN).await?;
    let is_there = !chats.is_empty()
        || transcripts.version(id.session().ok_or_else(no_project)?).await.is_ok();
    if project.is_none() || !is_there {
        return Err(no_project());
    }
    let page = ProjectPage {
        list: MemoryList::of(&visitor, &project).await?,
        searches_web: visitor.site.engine.searches_web(
            &visitor.site.options.chat,
            None,
            [&project],
        ),
        project,
        has_more_chats: chats.len() == CHATS_SHOWN,
        branches: as_tree(chats),
        can_write: visitor.can_write(),
        can_erase: visitor.can_erase(),
    };
    frame.around(&page.project.name, &page)
}

pub(super) async fn show_menu(visitor: Visitor, Path(id): Path<ProjectId>) -> Result<Page> {
    let project = read(&visitor, id).await?;
    let body =
        ProjectMenu { project, can_write: visitor.can_write(), can_erase: visitor.can_erase() };
    menu(&visitor, &body.project.name, &body).await
}

pub(super) async fn edit(visitor: Visitor, Path(id): Path<ProjectId>) -> Result<Page> {
    dialog(&visitor, "Name and instructions", &EditProject { project: read(&visitor, id).await? })
        .await
}

/// Only what differs is saved, so an unchanged model keeps the address that it was chosen at.
pub(super) async fn change(
    visitor: Visitor,
    Path(id): Path<ProjectId>,
    Form(new): Form<Settings>,
) -> Result<StatusCode> {
    visitor.require(Access::Write)?;
    let old = read(&visitor, id).await?;
    let changed = |new: Option<String>, old: Option<&str>| {
        Some(as_typed(new?.trim())).filter(|new| new != old.unwrap_or_default())
    };
    let change = SaveProject {
        name: changed(new.name, Some(&old.name)),
        instructions: changed(new.instructions, old.instructions.as_deref()),
        model: changed(new.model, old.model.as_deref()),
        personal: new.personal,
        me: new.me,
        web: new.web.map(|is_on| is_on.to_string()),
        ..SaveProject::new(id)
    };
    if let Some(label) = change.model.as_deref().filter(|label| !label.is_empty()) {
        visitor.site.model(label, visitor.transcripts())?;
        // They would go on with the model that they have, and ask.
        visitor.account.turns.drop_idle();
    }
    visitor.site.engine.save_project(visitor.transcripts(), change).await?;
    Ok(DONE)
}

async fn read(visitor: &Visitor, id: ProjectId) -> Result<Project> {
    Ok(visitor.transcripts().project(Some(&id.to_string())).await?)
}

fn no_project() -> Failure {
    Failure::not_found("there is no such project; it may have been deleted")
}
