//! `/remember` and `/memory`.

use super::{action::Action, forget};
use crate::{erasing::Consent, repl::state::Repl, screen::remembered};
use anyhow::{Result, bail, ensure};
use chatbot_engine::Recall;
use session_core::erasure::Target;

const NOT_IN_VIEW: &str = "This chat does not see memories. /recall all changes that.";

pub async fn remember(repl: &mut Repl, text: &str) -> Result<Action> {
    ensure!(!text.is_empty(), "give the fact or wish: /remember TEXT");
    let id = repl.chat.remember(text).await?;
    repl.screen.notice(&remembered(&id, text));
    if repl.chat.recall() != Recall::All {
        repl.screen.notice(NOT_IN_VIEW);
    }
    Ok(Action::Nothing)
}

pub async fn memory(repl: &mut Repl, words: &str) -> Result<Action> {
    match words.split_once(' ') {
        None if ["", "list"].contains(&words) => list(repl).await?,
        Some(("drop" | "rm" | "remove" | "delete", id)) => drop_memory(repl, id.trim()).await?,
        Some(("add", text)) => return remember(repl, text.trim()).await,
        _ => bail!("use /memory, or /memory drop ID"),
    }
    Ok(Action::Nothing)
}

async fn list(repl: &Repl) -> Result<()> {
    repl.screen.list_memories(repl.chat.transcripts(), repl.chat.project()).await?;
    repl.screen
        .notice("/memory drop ID erases one. /context also shows what else is known of you.");
    Ok(())
}

async fn drop_memory(repl: &mut Repl, id: &str) -> Result<()> {
    forget::erase(repl, &Target::Memory(id.to_owned()), Consent::Implied).await
}
