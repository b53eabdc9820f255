//! The screen of one chat.

use super::{
    frame::{Page, day, framed, render, sentence, title_or_default},
    memories::address_of_memories,
    sending::ChatKind,
    setup,
    setup::Asked,
    thread::{self, Item, LastTurn},
};
use crate::{
    failure::{Failure, Result},
    turn::{Block, Turn},
    visitor::Visitor,
};
use askama::Template;
use axum::{
    Json,
    extract::{Path, Query},
};
use chatbot_engine::{Access, Chat, Excerpt, Outcome};
use serde::Deserialize;
use session_core::{
    Attachment, Role, SessionId, Source,
    project::{Place, Project, ProjectId},
};

#[derive(Template, Default)]
#[template(path = "chat.html")]
struct ChatPage {
    session: Option<SessionId>,
    title: String,
    place: Place,
    is_temporary: bool,
    version: String,
    items: Vec<Item>,
    target: Option<u64>,
    /// Indexes to open, for the stretches before and after this one.
    earlier: Option<u64>,
    later: Option<u64>,
    is_live: bool,
    last_turn: LastTurn,
    notices: Vec<String>,
    failure: Option<String>,
    can_write: bool,
    can_erase: bool,
    asked: Option<Asked>,
    model: String,
    agent: String,
    agents: Vec<String>,
    /// The index and text of the message that is being edited.
    edit: Option<(u64, String)>,
}

#[derive(Deserialize)]
pub(super) struct Mode {
    edit: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct NewChat {
    project: Option<ProjectId>,
    #[serde(default)]
    kind: ChatKind,
}

pub(super) async fn new_chat(visitor: Visitor, Query(new): Query<NewChat>) -> Result<Page> {
    let site = &visitor.site;
    let name = new.project.map(String::from).or(site.options.chat.project.clone());
    let project = visitor.transcripts().project(name.as_deref()).await?;
    let model = match Chat::first_model(
        &site.engine,
        visitor.transcripts(),
        site.options.chat.clone(),
        &project,
    ) {
        Err(_) if project.model.is_none() => return setup::show(visitor).await,
        model => model?,
    };
    site.engine.leave_chats(visitor.transcripts(), Some(project.id), None);
    if visitor.is_operator() {
        site.engine.suit_meaning_to_language(visitor.transcripts());
    }

    let page = ChatPage {
        title: "New chat".to_owned(),
        place: Place { project, private: new.kind == ChatKind::Private },
        is_temporary: new.kind == ChatKind::Temporary,
        model: model.label().to_owned(),
        agent: site.options.chat.agent.clone().unwrap_or_default(),
        asked: Asked::of(&visitor).filter(|_| new.kind == ChatKind::Usual),
        ..ChatPage::for_visitor(&visitor)
    };
    framed(&visitor, &page.title, None, render(&page)?).await
}

pub(super) async fn latest(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    let page = stored_chat(&visitor, id, None).await?;
    framed(&visitor, &page.title, Some(id), render(&page)?).await
}

pub(super) async fn at_message(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
    Query(mode): Query<Mode>,
) -> Result<Page> {
    let mut page = stored_chat(&visitor, id, Some(index)).await?;
    if mode.edit.is_some() {
        let message = visitor.transcripts().source(&Source::new(id, index)).await?;
        let Some(question) = message.filter(|message| message.role == Role::User) else {
            return Err(Failure::invalid("only a message of yours can be edited"));
        };
        page.edit = Some((index, question.content));
    }
    framed(&visitor, &page.title, Some(id), render(&page)?).await
}

/// A page asks for this now and then, and reads itself again when it differs.
pub(super) async fn version(visitor: Visitor, Path(id): Path<SessionId>) -> Result<String> {
    let (count, revision) = visitor.transcripts().version(id).await?;
    Ok(version_text(count, &revision, running_since(&visitor, id)))
}

pub(super) async fn models(visitor: Visitor) -> Json<Vec<String>> {
    Json(visitor.site.model_labels(visitor.transcripts()).await)
}

fn version_text(count: u64, revision: &str, running_since: Option<u64>) -> String {
    format!("{count}:{revision}:{}", running_since.is_some())
}

fn running_since(visitor: &Visitor, id: SessionId) -> Option<u64> {
    visitor.account.turns.running(id)?.progress.borrow().start
}

async fn stored_chat(visitor: &Visitor, id: SessionId, target: Option<u64>) -> Result<ChatPage> {
    // Asked first: if the turn ends in between, the page hears so at once and reads itself again.
    let running_since = running_since(visitor, id);
    let mut excerpt = visitor.transcripts().excerpt(id, target).await?;
    let place = visitor.transcripts().place_of(id).await?;
    let count = excerpt.session.count;
    let first = excerpt.entries.first().map_or(0, |entry| entry.index);
    let end = excerpt.entries.last().map_or(count, |entry| entry.index + 1);

    let mut page = ChatPage {
        session: Some(id),
        title: title_or_default(&excerpt.session.title).to_owned(),
        version: version_text(count, &excerpt.revision, running_since),
        target,
        earlier: first.checked_sub(1),
        later: (end < count).then_some(end),
        is_live: running_since.is_some() && end >= count,
        last_turn: thread::last_turn(&excerpt),
        model: model_of(visitor, &excerpt, &place.project),
        place,
        is_temporary: visitor.temporary.is_some(),
        agent: excerpt.session.agent.clone().unwrap_or_default(),
        ..ChatPage::for_visitor(visitor)
    };
    page.can_write &= id.is_chat();
    if let Some(start) = running_since {
        excerpt.entries.retain(|entry| entry.index < start);
    }
    page.items = tokio::task::spawn_blocking(move || thread::items(excerpt, target)).await?;
    if let Some(turn) = visitor.account.turns.last_turn(id, count) {
        // Nothing tells which words another program has erased, and the reasoning may hold them.
        let erasure_count = visitor.transcripts().erasure_count().await.ok();
        turn.progress.send_if_modified(|progress| {
            if progress.erasure_count != erasure_count {
                progress.blocks.clear();
                progress.outcome = Outcome::default();
            }
            false
        });
        page.add_unstored(visitor, &turn);
    }
    Ok(page)
}

fn model_of(visitor: &Visitor, excerpt: &Excerpt, project: &Project) -> String {
    if let Some(label) = visitor.account.turns.model_of(excerpt.session.session_id) {
        return label;
    }
    let site = &visitor.site;
    let last_used = excerpt.entries.iter().rev().find_map(|entry| entry.message.model.as_deref());
    let options = site.options_for_stored();
    match Chat::resumed_model(
        &site.engine,
        visitor.transcripts(),
        options,
        &excerpt.session,
        project,
        last_used,
    ) {
        Ok(model) => model.label().to_owned(),
        Err(_) => "No model".to_owned(),
    }
}

impl ChatPage {
    fn for_visitor(visitor: &Visitor) -> Self {
        Self {
            can_write: visitor.access >= Access::Write,
            can_erase: visitor.access >= Access::Erase,
            agents: visitor.site.agent_names(),
            ..Self::default()
        }
    }

    /// Adds what the last turn showed and the transcript does not hold.
    fn add_unstored(&mut self, visitor: &Visitor, turn: &Turn) {
        let progress = turn.progress.borrow();
        let failure = progress.failure.clone().map(|failure| visitor.site.shown(failure));
        self.failure = failure.map(|failure| sentence(&failure.message));

        let mut thoughts = Vec::new();
        for block in &progress.blocks {
            match block {
                Block::Reasoning(text) => thoughts.push(text.trim()),
                Block::Notice(text) => self.notices.push(sentence(text)),
                _ => {}
            }
        }
        let is_its_reply = |item: &&mut Item| item.is_reply() && Some(item.index) >= progress.start;
        if let Some(reply) = self.items.iter_mut().find(is_its_reply) {
            reply.reasoning = thoughts.join("\n\n");
        }
    }
}
