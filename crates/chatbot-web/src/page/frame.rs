//! What surrounds every screen and every dialog, and how a tab learns that its screen is out of date.

use super::{assets, words};
use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use askama::Template;
use axum::{extract::Query, http::StatusCode, response::Html};
use chatbot_engine::{Access, time};
use jiff::Timestamp;
use serde::Deserialize;
use session_core::{
    SessionId,
    filing::{FiledSession, PINNED, SessionFilter},
    project::{ListedProject, ProjectId},
    tools::{FindSessions, Identity},
};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::atomic::Ordering,
};

const RECENT_CHATS: usize = 50;
const PINNED_CHATS: usize = 50;
const LATEST_PROJECTS: u64 = 8;

pub(super) type Page = Html<String>;

/// The answer to a change, after which the script reads its screen again.
pub(super) const DONE: StatusCode = StatusCode::NO_CONTENT;

/// All that a screen has beside its own part. It is read first, so that no later change is missed.
pub(super) struct Frame {
    account: String,
    /// The chat, or the memories, that the screen shows.
    watched: Option<SessionId>,
    sidebar: String,
    version: u64,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Screen<'a> {
    frame: Frame,
    title: &'a str,
    main: String,
}

#[derive(Template)]
#[template(path = "sidebar.html")]
struct Sidebar<'a> {
    current: Option<SessionId>,
    projects: Vec<ListedProject>,
    /// The pinned chats, and then the others by when they were last used.
    groups: Vec<(String, Vec<FiledSession>)>,
    identity: Option<&'a Identity>,
    access: Access,
}

#[derive(Template)]
#[template(path = "dialog.html")]
struct Dialog<'a> {
    title: &'a str,
    is_menu: bool,
    body: String,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage {
    message: String,
}

#[derive(Deserialize)]
pub(super) struct Watch {
    watch: Option<SessionId>,
}

impl Frame {
    pub async fn read(visitor: &Visitor, watched: Option<SessionId>) -> Result<Self> {
        let account = &visitor.account;
        let mut version = DefaultHasher::new();
        account.changes.load(Ordering::Relaxed).hash(&mut version);
        visitor.site.engine.is_setting_up_meaning().ok().hash(&mut version);

        let stored = &account.transcripts;
        let pinned = FindSessions::within(SessionFilter::tagged(Some(PINNED)));
        let (recent, pinned, projects, erasures, state) = tokio::try_join!(
            stored.find_chats(FindSessions::default(), RECENT_CHATS),
            stored.find_chats(pinned, PINNED_CHATS),
            stored.latest_projects(LATEST_PROJECTS),
            stored.erasure_count(),
            async { Ok(state_of(visitor, watched).await) },
        )?;
        let sidebar = Sidebar {
            current: watched,
            projects,
            groups: grouped(pinned, recent),
            identity: account.identity.as_ref(),
            access: visitor.access,
        };
        let sidebar = render(&sidebar)?.0;
        (&sidebar, erasures, state).hash(&mut version);
        Ok(Self { account: account.label.clone(), watched, sidebar, version: version.finish() })
    }

    pub fn around(self, title: &str, main: &impl Template) -> Result<Page> {
        render(&Screen { frame: self, title, main: render(main)?.0 })
    }
}

/// A tab asks for this now and then, and reads its screen again when it differs.
pub(super) async fn version(
    visitor: Visitor,
    Query(Watch { watch }): Query<Watch>,
) -> Result<String> {
    let visitor = visitor.about_chat(watch).await;
    Ok(Frame::read(&visitor, watch).await?.version.to_string())
}

/// It changes with all that a screen shows of the session.
async fn state_of(visitor: &Visitor, session: Option<SessionId>) -> Option<impl Hash + use<>> {
    let (id, transcripts) = (session?, visitor.transcripts());
    let running = visitor.account.turns.running(id).map(|turn| turn.progress.borrow().start);
    let elsewhere = running.is_none().then(|| transcripts.arriving_reply(id));
    let (version, info) = tokio::join!(transcripts.version(id), transcripts.session(id));
    Some((running, elsewhere, version.ok(), info.ok().map(|info| info.title)))
}

fn grouped(
    pinned: Vec<FiledSession>,
    recent: Vec<FiledSession>,
) -> Vec<(String, Vec<FiledSession>)> {
    let today = time::local(Timestamp::now()).date();
    let mut groups = Vec::from_iter((!pinned.is_empty()).then(|| ("Pinned".to_owned(), pinned)));
    for session in recent.into_iter().filter(|session| !session.filing.is_pinned()) {
        let period = words::period_of(time::local(session.info.updated_at).date(), today);
        match groups.last_mut() {
            Some((name, members)) if *name == period => members.push(session),
            _ => groups.push((period, vec![session])),
        }
    }
    groups
}

impl Sidebar<'_> {
    fn role(&self) -> &'static str {
        match self.access {
            Access::Erase => "Owner",
            Access::Write => "Writer",
            Access::Read | Access::None => "Reader",
        }
    }

    fn is_current(&self, project: &ProjectId) -> bool {
        self.current == Some(project.memories())
    }
}

pub(super) fn render(template: &impl Template) -> Result<Page> {
    Ok(Html(template.render().map_err(Failure::internal)?))
}

pub(super) async fn dialog(visitor: &Visitor, title: &str, body: &impl Template) -> Result<Page> {
    show(visitor, Dialog { title, is_menu: false, body: render(body)?.0 }).await
}

/// A dialog that opens beside its button.
pub(super) async fn menu(visitor: &Visitor, title: &str, body: &impl Template) -> Result<Page> {
    show(visitor, Dialog { title, is_menu: true, body: render(body)?.0 }).await
}

/// Opened by its address, it is a screen.
async fn show(visitor: &Visitor, dialog: Dialog<'_>) -> Result<Page> {
    if visitor.is_script {
        return render(&dialog);
    }
    Frame::read(visitor, None).await?.around(dialog.title, &dialog)
}

pub(super) fn failure_page(failure: &Failure) -> Result<Page> {
    render(&FailurePage { message: words::sentence(&failure.message) })
}
