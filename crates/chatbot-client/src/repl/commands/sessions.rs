//! Moving between sessions, reading them and searching them.

use super::action::{Action, parse_number};
use crate::{
    repl::{picker, state::Repl},
    screen::listing::{Detail, Place},
};
use anyhow::{Result, ensure};
use chatbot_engine::SessionKinds;
use session_core::filing::SessionFilter;
use session_core::tools::SearchMessages;

const SESSIONS_LISTED: usize = 20;
const TURNS_SHOWN: u64 = 20;

pub async fn new(repl: &mut Repl, _: &str) -> Result<Action> {
    let chat = repl.chat.start_another().await?;
    repl.switch_to(chat).await?;
    Ok(Action::Nothing)
}

pub async fn list(repl: &mut Repl, tag: &str) -> Result<Action> {
    let filter = SessionFilter::tagged(Some(tag).filter(|tag| !tag.is_empty()));
    let sessions =
        repl.chat.transcripts().filed(SessionKinds::Chats, &filter, SESSIONS_LISTED).await?;
    repl.screen.list_sessions(sessions);
    Ok(Action::Nothing)
}

pub async fn tag(repl: &mut Repl, typed: &str) -> Result<Action> {
    let untag = typed.strip_prefix("drop ");
    let tag = Some(typed).filter(|typed| !typed.is_empty() && untag.is_none());
    let tags = repl.chat.transcripts().file(repl.chat.id(), tag, untag).await?.tags;
    if tags.is_empty() {
        repl.screen.say("This session has no tags.");
    } else {
        repl.screen.say(&format!("Tags: {}", Vec::from_iter(tags).join(", ")));
    }
    Ok(Action::Nothing)
}

pub async fn resume(repl: &mut Repl, name: &str) -> Result<Action> {
    let transcripts = repl.chat.transcripts();
    let chosen = match name {
        "" => picker::pick(transcripts).await?,
        name => Some(transcripts.find(name).await?),
    };
    if let Some(id) = chosen {
        let chat = repl.chat.open_another(id).await?;
        repl.switch_to(chat).await?;
    }
    Ok(Action::Nothing)
}

pub async fn rename(repl: &mut Repl, title: &str) -> Result<Action> {
    ensure!(!title.is_empty(), "give a title: /rename TITLE");
    repl.chat.rename(title).await?;
    repl.screen.notice("Renamed.");
    Ok(Action::Nothing)
}

pub async fn fork(repl: &mut Repl, number: &str) -> Result<Action> {
    let before = match number {
        "" => None,
        number => Some(parse_number(number, "/fork N keeps the messages before #N")?),
    };
    let original = repl.chat.id();
    let chat = repl.chat.fork(before).await?;
    repl.switch_to(chat).await?;

    let fork = repl.chat.id();
    repl.screen.notice(&format!("This is the fork, {fork}. The original is {original}."));
    Ok(Action::Nothing)
}

pub async fn history(repl: &mut Repl, which: &str) -> Result<Action> {
    let turns = match which {
        "" => TURNS_SHOWN,
        "all" => u64::MAX,
        number => parse_number(number, "/history TURNS, or /history all")?,
    };
    let detail = if which == "all" { Detail::Everything } else { Detail::Conversation };
    let entries = repl.chat.recent_messages(turns).await?;
    repl.screen.list_messages(entries, usize::try_from(turns).unwrap_or(usize::MAX), detail);
    Ok(Action::Nothing)
}

pub async fn search(repl: &mut Repl, query: &str) -> Result<Action> {
    ensure!(!query.is_empty(), "give some words: /search WORDS");
    let hits = repl.chat.transcripts().search(SearchMessages::new(query)).await?;
    repl.screen.list_hits(&hits, Place::Chat);
    Ok(Action::Nothing)
}
