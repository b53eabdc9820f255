//! Erasing, in two steps: what would go, and then what went. The text is only ever in a request's
//! body, so that no browser's history or proxy's log keeps it.

use super::{
    frame::{Page, dialog},
    words,
};
use crate::{
    failure::{Failure, Result},
    running,
    visitor::Visitor,
};
use askama::Template;
use axum::Form;
use chatbot_engine::Access;
use serde::Deserialize;
use session_core::{
    Role, SessionId, Source,
    erasure::{Erasure, Found, FoundKind, Preview, Shown, Target},
    text,
    wire::SessionInfo,
};

const NAMED_CHARS: usize = 60;

#[derive(Template, Default)]
#[template(path = "erase.html")]
struct Erasing {
    request: Request,
    preview: Option<Preview>,
    erasure: Option<Erasure>,
    branches: Vec<SessionInfo>,
}

#[derive(Default, Deserialize)]
pub(super) struct Request {
    text: Option<String>,
    memory: Option<String>,
    session: Option<SessionId>,
    index: Option<u64>,
    /// The session whose title is meant.
    title: Option<SessionId>,
    shown: Option<Shown>,
    confirmed: Option<String>,
}

pub(super) async fn ask(visitor: Visitor) -> Result<Page> {
    visitor.require(Access::Erase)?;
    dialog(&visitor, "Forget a text", &Erasing::default()).await
}

pub(super) async fn erase(visitor: Visitor, Form(request): Form<Request>) -> Result<Page> {
    visitor.require(Access::Erase)?;
    let visitor = visitor.about_chat(request.session.or(request.title)).await;
    let target = request.target()?;
    let stored = visitor.transcripts().preview_erasure(&target, request.shown.clone()).await?;
    let temporary = Some(&visitor.account.temporary_chats).filter(|_| visitor.temporary.is_none());
    let mut preview = stored.clone();
    if let Some(chats) = temporary
        && let Some(unsaved) = chats.preview(&target).await?
    {
        // A project and its files are only copies there.
        preview
            .found
            .extend(unsaved.found.into_iter().filter(|one| one.source.session_id.is_chat()));
        preview.more += unsaved.more;
    }
    let branches = other_branches(&visitor, &target).await;

    let mut erasure = None;
    // With nothing to lose there is nothing to ask, and what is only in memory goes too.
    if request.confirmed.is_some() || preview.found.is_empty() {
        let erased = visitor.transcripts().erase(&target, &stored).await;
        // Not before: what had come of the reply would be stored, and stay as new.
        if let Some(id) = request.session {
            running::stop(&visitor, id).await;
        }
        if let Some(chats) = temporary {
            chats.erase(&target).await?;
        }
        visitor.account.turns.drop_idle();
        erasure = Some(erased?);
    }
    preview
        .repeats
        .retain(|one| branches.iter().all(|chat| chat.session_id != one.source.session_id));
    let title = match &erasure {
        None => question_about(&target, &preview),
        Some(erasure) if !erasure.unfinished.is_empty() => "It is not gone yet".to_owned(),
        Some(_) if preview.found.is_empty() => "Nothing holds that".to_owned(),
        Some(_) => "It is erased".to_owned(),
    };
    dialog(&visitor, &title, &Erasing { request, preview: Some(preview), erasure, branches }).await
}

/// The arrows show them as versions of one chat, so whoever deletes that must be told that they stay.
async fn other_branches(visitor: &Visitor, target: &Target) -> Vec<SessionInfo> {
    let Target::Session(id) = target else { return Vec::new() };
    // A project or a file has none.
    let branches = visitor.transcripts().branches(*id).await.unwrap_or_default();
    let all = branches.into_iter().map(|branch| branch.session.info);
    all.filter(|chat| chat.session_id != *id).collect()
}

fn question_about(target: &Target, preview: &Preview) -> String {
    match target {
        Target::Text(text) => format!("Forget “{}”?", text::one_line(text, NAMED_CHARS)),
        Target::Memory(_) => "Drop this memory?".to_owned(),
        Target::Message(_) => "Erase this message?".to_owned(),
        Target::Title(_) => "Erase this title?".to_owned(),
        Target::Session(id) => {
            let own = preview.found.iter().find(|found| found.source.session_id == *id);
            let title = words::title(own.map_or("", |found| &found.title));
            format!("Delete “{}”?", text::one_line(title, NAMED_CHARS))
        }
    }
}

impl Erasing {
    /// It is done, and there is nothing more to say of it.
    fn is_plainly_done(&self) -> bool {
        let (Some(preview), Some(erasure)) = (&self.preview, &self.erasure) else { return false };
        let has_remarks = erasure.newer > 0 || !erasure.out_of_reach.is_empty();
        let leaves_nothing = preview.repeats.is_empty() && self.branches.is_empty();
        !has_remarks && erasure.unfinished.is_empty() && leaves_nothing
    }
}

impl Request {
    fn target(&self) -> Result<Target> {
        Ok(match (&self.text, &self.memory, self.session, self.index, self.title) {
            (Some(text), None, None, None, None) => Target::Text(text.clone()),
            (None, Some(id), None, None, None) => Target::Memory(id.clone()),
            (None, None, Some(id), None, None) => Target::Session(id),
            (None, None, Some(id), Some(index), None) => Target::Message(Source::new(id, index)),
            (None, None, None, None, Some(id)) => Target::Title(id),
            _ => return Err(Failure::invalid("name one text, memory, chat or message to erase")),
        })
    }
}

/// The form's fields that name a target.
fn fields_of(target: &Target) -> Vec<(&'static str, String)> {
    match target {
        Target::Text(text) => vec![("text", text.clone())],
        Target::Memory(id) => vec![("memory", id.clone())],
        Target::Session(id) => vec![("session", id.to_string())],
        Target::Title(id) => vec![("title", id.to_string())],
        Target::Message(at) => {
            vec![("session", at.session_id.to_string()), ("index", at.index.to_string())]
        }
    }
}

/// What it is and where, without the ids that a terminal needs.
fn label_of(found: &Found) -> String {
    let title = format!("“{}”", words::title(&found.title));
    match &found.kind {
        FoundKind::Chat(1) => format!("The chat {title}, with 1 message"),
        FoundKind::Chat(count) => format!("The chat {title}, with {count} messages"),
        FoundKind::Project => format!("The project {title}, with its instructions"),
        FoundKind::File => format!("The project's file {title}"),
        FoundKind::Delegate => format!("An agent's work on {title}"),
        FoundKind::Memory(_) => "A memory".to_owned(),
        FoundKind::Fact => "Something that was noticed".to_owned(),
        FoundKind::Title => "A chat's title".to_owned(),
        FoundKind::Tag => format!("A tag of {title}"),
        FoundKind::Folder => format!("The folder of {title}"),
        FoundKind::Message(Role::User) => format!("A message in {title}"),
        FoundKind::Message(Role::Assistant) => format!("A reply in {title}"),
        FoundKind::Message(Role::System) => format!("A note or a summary in {title}"),
        FoundKind::Message(Role::Tool) => format!("A tool's result in {title}"),
        FoundKind::Calls => format!("A reply's calls and reasoning in {title}"),
        FoundKind::Input => {
            "A line that was typed in the terminal, or is not stored yet".to_owned()
        }
    }
}
