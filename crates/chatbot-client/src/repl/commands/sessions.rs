//! Moving between sessions, and reading them.

use super::{Flow, Repl, number};
use crate::{engine::Chat, repl::picker};
use anyhow::{Result, ensure};
use serde_json::json;

pub async fn new(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    let mut chat =
        Chat::start(repl.engine, repl.chat.agent.clone(), repl.chat.model.clone(), None).await?;
    (chat.recall, chat.sampling) = (repl.chat.recall, repl.chat.sampling.clone());
    repl.switch_to(chat, true).await.map(|()| Flow::Stay)
}

pub async fn list(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    repl.screen.list_sessions(&repl.engine.history.sessions(20, false).await?);
    Ok(Flow::Stay)
}

pub async fn resume(repl: &mut Repl<'_>, name: &str) -> Result<Flow> {
    let history = &repl.engine.history;
    let chosen = if name.is_empty() {
        picker::pick(history).await?
    } else {
        Some(history.find(name).await?)
    };
    if let Some(id) = chosen {
        repl.switch_to(Chat::open(repl.engine, id, None).await?, false).await?;
    }
    Ok(Flow::Stay)
}

pub async fn rename(repl: &mut Repl<'_>, title: &str) -> Result<Flow> {
    ensure!(!title.is_empty(), "give a title: /rename TITLE");
    repl.engine
        .history
        .call("rename_session", json!({"sessionId": repl.chat.id(), "title": title}))
        .await?;
    repl.screen.notice("Renamed.");
    Ok(Flow::Stay)
}

pub async fn fork(repl: &mut Repl<'_>, count: &str) -> Result<Flow> {
    let count = (!count.is_empty())
        .then(|| number(count, "/fork N keeps the messages before #N"))
        .transpose()?;
    let original = repl.chat.id();
    let mut chat =
        Chat::open(repl.engine, repl.engine.history.fork(original, count).await?, None).await?;
    (chat.model, chat.recall, chat.sampling) =
        (repl.chat.model.clone(), repl.chat.recall, repl.chat.sampling.clone());
    repl.switch_to(chat, false).await?;
    repl.screen
        .notice(&format!("This is the fork, {}. The original is {original}.", repl.chat.id()));
    Ok(Flow::Stay)
}

pub async fn history(repl: &mut Repl<'_>, which: &str) -> Result<Flow> {
    let turns = match which {
        "" => 20,
        "all" => u64::MAX,
        turns => number(turns, "/history TURNS, or /history all")?,
    };
    repl.chat.sync().await?;
    // Enough for turns with many tool rounds, without reading a long session whole.
    let from = repl.chat.view.session.count.saturating_sub(turns.saturating_mul(50));
    let entries = repl.engine.history.read_rest(repl.chat.id(), from).await?;
    repl.screen.list_messages(
        entries,
        usize::try_from(turns).unwrap_or(usize::MAX),
        which == "all",
    );
    Ok(Flow::Stay)
}
