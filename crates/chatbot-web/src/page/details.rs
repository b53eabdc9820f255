//! A chat's menu, and its dialogs: to rename, move and export it, and all its details.

use super::{
    frame::{DONE, Page, dialog, menu},
    words,
};
use crate::{
    failure::{Failure, Result},
    running,
    visitor::Visitor,
};
use askama::Template;
use axum::{Form, extract::Path, http::StatusCode};
use chatbot_engine::{Access, Branch, Spending};
use serde::Deserialize;
use session_core::{
    Entry, SessionId,
    filing::{Filing, PINNED},
    project::{ListedProject, Place, ProjectId},
    wire::SessionInfo,
};

pub(super) const MOST_PROJECTS: u64 = 500;

/// What all of them show.
struct About {
    session: SessionInfo,
    filing: Filing,
    place: Place,
    branches: Vec<Branch>,
    is_temporary: bool,
    can_write: bool,
    can_erase: bool,
}

#[derive(Template)]
#[template(path = "chat_menu.html")]
struct Menu {
    chat: About,
}

#[derive(Template)]
#[template(path = "chat_rename.html")]
struct Rename {
    chat: About,
}

#[derive(Template)]
#[template(path = "chat_move.html")]
struct Move {
    chat: About,
    projects: Vec<ListedProject>,
}

#[derive(Template)]
#[template(path = "chat_export.html")]
struct Export {
    id: SessionId,
}

#[derive(Template)]
#[template(path = "details.html")]
struct Details {
    chat: About,
    notes: Vec<Entry>,
    usage: Spending,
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

impl About {
    async fn read(visitor: &Visitor, id: SessionId) -> Result<Self> {
        let transcripts = visitor.transcripts();
        let (branches, place) =
            tokio::try_join!(transcripts.branches(id), transcripts.place_of(id))?;
        // A damaged chat is listed and cannot be read, and must still have its menu.
        let own = branches.iter().find(|branch| branch.session.info.session_id == id);
        let (session, filing) = match own {
            Some(Branch { session, .. }) => (session.info.clone(), session.filing.clone()),
            None => (transcripts.session(id).await?, Filing::default()),
        };
        Ok(Self {
            session,
            filing,
            place,
            branches,
            is_temporary: visitor.temporary.is_some(),
            can_write: visitor.can_write(),
            can_erase: visitor.can_erase(),
        })
    }

    fn title(&self) -> &str {
        words::title(&self.session.title)
    }
}

pub(super) async fn show_menu(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let body = Menu { chat: About::read(&visitor, id).await? };
    menu(&visitor, body.chat.title(), &body).await
}

pub(super) async fn rename(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    dialog(&visitor, "Rename this chat", &Rename { chat: About::read(&visitor, id).await? }).await
}

pub(super) async fn choose_project(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let projects = visitor.transcripts().latest_projects(MOST_PROJECTS).await?;
    let body = Move { chat: About::read(&visitor, id).await?, projects };
    dialog(&visitor, &format!("Move “{}”", body.chat.title()), &body).await
}

pub(super) async fn choose_format(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let chat = About::read(&visitor, id).await?;
    dialog(&visitor, &format!("Export “{}”", chat.title()), &Export { id }).await
}

pub(super) async fn show(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let transcripts = visitor.transcripts();
    let (notes, (usage, _)) = tokio::try_join!(transcripts.notes(id), transcripts.spending_of(id))?;
    let body = Details { chat: About::read(&visitor, id).await?, notes, usage };
    dialog(&visitor, "Details", &body).await
}

pub(super) async fn change(
    visitor: Visitor,
    Path(id): Path<SessionId>,
    Form(change): Form<Change>,
) -> Result<StatusCode> {
    visitor.require(Access::Write)?;
    let transcripts = visitor.transcripts();
    if let Some(title) = &change.title {
        if title.trim().is_empty() {
            return Err(Failure::invalid("write a title first"));
        }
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
    Ok(DONE)
}
