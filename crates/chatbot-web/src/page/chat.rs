//! The screen of one chat, and what opens from its messages.

use super::{
    calls,
    frame::{Frame, Page, menu, render},
    markdown,
    passage::{self, Marked},
    sending::{ChatKind, KEPT_FILE},
    settings::{self, Asked},
    thread::{self, Item, Kind},
    words,
};
use crate::{
    failure::{Failure, Result},
    turn::{Block, Turn},
    visitor::Visitor,
};
use askama::Template;
use axum::extract::{Path, Query};
use chatbot_engine::{Chat, Outcome, Thread};
use serde::Deserialize;
use serde_json::json;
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
    items: Vec<Item>,
    /// Whether the message that was asked for stands out.
    shows_target: bool,
    /// The words in it to mark.
    marked: String,
    /// These four are as in a [`Thread`].
    earlier: Option<u64>,
    later: Option<u64>,
    taken_back: Option<u64>,
    undone: Option<u64>,
    origin: Option<Origin>,
    is_live: bool,
    /// The text so far of a reply that another program is writing.
    arriving: Option<String>,
    notices: Vec<String>,
    failure: Option<String>,
    can_write: bool,
    asked: Option<Asked>,
    model: String,
    agent: String,
    agents: Vec<String>,
    searches_web: bool,
    /// The same with no agent, and then with each of `agents`.
    web_of_agents: Vec<bool>,
    sound_goes_to: Option<String>,
}

/// Where a branch began.
struct Origin {
    chat: SessionId,
    /// `None` if that chat is gone.
    title: Option<String>,
    index: u64,
    /// The place among the items of the first that is its own.
    place: usize,
}

#[derive(Template)]
#[template(path = "editor.html")]
struct Editor {
    source: Source,
    text: String,
    /// As JSON for the script.
    files: String,
    is_last: bool,
}

#[derive(Template)]
#[template(path = "message_menu.html")]
struct MessageMenu<'a> {
    id: SessionId,
    item: &'a Item,
    is_in_last_turn: bool,
    can_write: bool,
    can_erase: bool,
}

#[derive(Deserialize)]
pub(super) struct Mode {
    /// The message is only there to choose its version.
    version: Option<String>,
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
    let options = site.options.chat.clone();
    let model = match Chat::first_model(&site.engine, visitor.transcripts(), options, &project) {
        Err(_) if project.model.is_none() => return settings::show(visitor).await,
        model => model?,
    };
    site.engine.leave_chats(visitor.transcripts(), Some(project.id), None);
    if visitor.is_operator() {
        site.engine.suit_meaning_to_language(visitor.transcripts());
    }

    let frame = Frame::read(&visitor, None).await?;
    let page = ChatPage {
        title: if visitor.can_write() { "New chat" } else { "Chats" }.to_owned(),
        is_temporary: new.kind == ChatKind::Temporary,
        model: model.label().to_owned(),
        asked: Asked::of(&visitor).filter(|_| new.kind == ChatKind::Usual),
        ..ChatPage::new(
            &visitor,
            Place { project, private: new.kind == ChatKind::Private },
            site.options.chat.agent.as_deref(),
        )
    };
    frame.around(&page.title, &page)
}

pub(super) async fn latest(visitor: Visitor, Path(id): Path<SessionId>) -> Result<Page> {
    if id.is_file() {
        return passage::show(&visitor, &Source::new(id, 0), 0..0).await;
    }
    let frame = Frame::read(&visitor, Some(id)).await?;
    framed(frame, stored_chat(&visitor, id, None).await?).await
}

pub(super) async fn at_message(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
    Query(mode): Query<Mode>,
    Query(marked): Query<Marked>,
) -> Result<Page> {
    let source = Source::new(id, index);
    let Some(words) = passage::words_in_thread(&visitor, &source, marked.span()).await? else {
        return passage::show(&visitor, &source, marked.span()).await;
    };
    let frame = Frame::read(&visitor, Some(id)).await?;
    let page = stored_chat(&visitor, id, Some(index)).await?;
    framed(frame, ChatPage { shows_target: mode.version.is_none(), marked: words, ..page }).await
}

pub(super) async fn editor(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<Page> {
    let source = Source::new(id, index);
    let message = visitor.transcripts().source(&source).await?;
    let Some(question) = message.filter(|message| message.role == Role::User) else {
        return Err(Failure::invalid("only a message of yours can be edited"));
    };
    let files = question
        .attachments
        .iter()
        .enumerate()
        .map(|(place, file)| json!({"id": format!("{KEPT_FILE}{place}"), "name": file.name}));
    let latest = thread::items(visitor.transcripts().thread(id, None).await?.steps);
    render(&Editor {
        files: json!(Vec::from_iter(files)).to_string(),
        text: question.content,
        is_last: last_question(&latest) == Some(index),
        source,
    })
}

pub(super) async fn message_menu(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<Page> {
    let thread = visitor.transcripts().thread(id, Some(index)).await?;
    let shows_the_end = thread.later.is_none() && thread.taken_back.is_none();
    let items = thread::items(thread.steps);
    let Some(item) = items.iter().find(|item| item.holds(index)) else {
        return Err(Failure::not_found("that message is no longer here"));
    };
    let body = MessageMenu {
        id,
        item,
        is_in_last_turn: shows_the_end && last_question(&items).is_some_and(|last| last <= index),
        can_write: visitor.can_write() && id.is_chat(),
        can_erase: visitor.can_erase(),
    };
    menu(&visitor, "This message", &body).await
}

fn last_question(items: &[Item]) -> Option<u64> {
    Some(items.iter().rfind(|item| item.kind == Kind::Question)?.first().index)
}

/// Typesetting blocks.
async fn framed(frame: Frame, page: ChatPage) -> Result<Page> {
    tokio::task::spawn_blocking(move || frame.around(&page.title, &page)).await?
}

async fn stored_chat(visitor: &Visitor, id: SessionId, target: Option<u64>) -> Result<ChatPage> {
    let transcripts = visitor.transcripts();
    // Asked first: if the turn ends in between, the page hears so at once and reads itself again.
    let running = visitor.account.turns.running(id).and_then(|turn| {
        let progress = turn.progress.borrow();
        Some((progress.start?, progress.is_continuation))
    });
    let (mut thread, place) =
        tokio::try_join!(transcripts.thread(id, target), transcripts.place_of(id))?;
    let shows_the_end = thread.later.is_none() && thread.taken_back.is_none();
    let model = model_of(visitor, &thread, &place.project);

    if let Some((start, is_continuation)) = running.filter(|_| shows_the_end) {
        thread.steps.retain(|step| step.index < start);
        let cut = thread.steps.iter().rposition(|step| step.message.role == Role::Assistant);
        thread.steps.truncate(cut.filter(|_| is_continuation).unwrap_or(usize::MAX));
    }
    let items = thread::items(std::mem::take(&mut thread.steps));
    let is_elsewhere = shows_the_end && visitor.account.turns.running(id).is_none();
    let mut page = ChatPage {
        session: Some(id),
        title: words::title(&thread.session.title).to_owned(),
        earlier: thread.earlier,
        later: thread.later,
        taken_back: thread.taken_back,
        undone: thread.undone,
        origin: origin_of(&thread, &items),
        items,
        is_live: running.is_some() && shows_the_end,
        arriving: transcripts.arriving_reply(id).filter(|_| is_elsewhere),
        model,
        is_temporary: visitor.temporary.is_some(),
        ..ChatPage::new(visitor, place, thread.session.agent.as_deref())
    };
    page.searches_web = visitor.account.turns.web_of(id).unwrap_or(page.searches_web);
    page.can_write &= id.is_chat();

    if let Some(turn) =
        visitor.account.turns.last_turn(id, thread.session.count).filter(|_| shows_the_end)
    {
        // Nothing tells which words another program has erased, and the reasoning may hold them.
        let erasure_count = transcripts.erasure_count().await.ok();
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

/// `None` unless the chat is a branch, and that began within the stretch.
fn origin_of(thread: &Thread, items: &[Item]) -> Option<Origin> {
    let session_of = |id| {
        thread.branches.iter().map(|branch| &branch.session).find(|one| one.info.session_id == id)
    };
    let filing = &session_of(thread.session.session_id)?.filing;
    let (chat, index) = filing.forked_from.zip(filing.forked_at)?;
    let is_shown = thread.earlier < Some(index) && thread.later.is_none_or(|later| index < later);
    is_shown.then(|| Origin {
        chat,
        title: session_of(chat).map(|original| words::title(&original.info.title).to_owned()),
        index,
        place: items.iter().take_while(|item| item.first().index < index).count(),
    })
}

fn model_of(visitor: &Visitor, thread: &Thread, project: &Project) -> String {
    if let Some(label) = visitor.account.turns.model_of(thread.session.session_id) {
        return label;
    }
    let site = &visitor.site;
    let last_used = thread.steps.iter().rev().find_map(|step| step.message.model.as_deref());
    let options = site.options_for_stored();
    match Chat::resumed_model(
        &site.engine,
        visitor.transcripts(),
        options,
        &thread.session,
        project,
        last_used,
    ) {
        Ok(model) => model.label().to_owned(),
        Err(_) => "No model".to_owned(),
    }
}

impl ChatPage {
    fn new(visitor: &Visitor, place: Place, agent: Option<&str>) -> Self {
        let site = &visitor.site;
        let agents = site.agent_names();
        let web_of = |agent| site.engine.searches_web(&site.options.chat, agent, [&place.project]);
        let choices = [None].into_iter().chain(agents.iter().map(|name| Some(name.as_str())));
        Self {
            can_write: visitor.can_write(),
            agent: agent.unwrap_or_default().to_owned(),
            searches_web: web_of(agent),
            web_of_agents: choices.map(web_of).collect(),
            sound_goes_to: site.receiver_of_sound(&place.project),
            agents,
            place,
            ..Self::default()
        }
    }

    /// Whether the conversation's end is on the screen, and nothing is being added to it.
    fn is_at_rest(&self) -> bool {
        self.later.is_none()
            && self.taken_back.is_none()
            && !self.is_live
            && self.arriving.is_none()
    }

    fn last_said(&self) -> Option<&Item> {
        self.items.iter().rfind(|item| item.is_said())
    }

    fn is_last(&self, item: &Item) -> bool {
        self.is_at_rest() && self.last_said().is_some_and(|last| std::ptr::eq(last, item))
    }

    fn origin_before(&self, place: &usize) -> Option<&Origin> {
        self.origin.as_ref().filter(|origin| origin.place == *place)
    }

    /// What was begun for one project, or for a private chat, must not turn up in another.
    fn place_of_draft(&self) -> String {
        let new = || format!("new {} {}", self.place.project.id, self.kind());
        self.session.map_or_else(new, |id| id.to_string())
    }

    fn kind(&self) -> &'static str {
        match (self.is_temporary, self.place.private) {
            (true, _) => "temporary",
            (false, true) => "private",
            (false, false) => "usual",
        }
    }

    /// Adds what the last turn showed and the transcript does not hold.
    fn add_unstored(&mut self, visitor: &Visitor, turn: &Turn) {
        let progress = turn.progress.borrow();
        let failure = progress.failure.clone().map(|failure| visitor.site.shown(failure));
        self.failure = failure.map(|failure| words::sentence(&failure.message));

        let mut thoughts = Vec::new();
        for block in &progress.blocks {
            match block {
                Block::Reasoning(text) => thoughts.push(text.trim()),
                Block::Notice(text) => self.notices.push(words::sentence(text)),
                _ => {}
            }
        }
        let is_its_reply = |item: &&mut Item| {
            item.kind == Kind::Reply && Some(item.first().index) >= progress.start
        };
        if let Some(reply) = self.items.iter_mut().find(is_its_reply) {
            reply.reasoning = thoughts.join("\n\n");
        }
    }
}
