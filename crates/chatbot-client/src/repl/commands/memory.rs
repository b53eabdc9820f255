//! `/remember` and `/memory`.

use super::{action::Action, forget};
use crate::{
    erasing::Consent,
    repl::state::Repl,
    screen::{DROPPED_FACT, kept, remembered},
};
use anyhow::{Result, bail, ensure};
use chatbot_engine::Recall;
use session_core::{erasure::Target, noticing::NoticedFact};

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
        None if words == "noticed" => repl.screen.list_noticed(&noticed(repl).await?, "/memory"),
        Some(("keep", id)) => {
            repl.screen.notice(&kept(&repl.chat.transcripts().keep_noticed(id, None).await?))
        }
        Some(("add", text)) => return remember(repl, text.trim()).await,
        _ => bail!("use /memory, /memory noticed, /memory keep ID or /memory drop ID"),
    }
    Ok(Action::Nothing)
}

async fn list(repl: &Repl) -> Result<()> {
    repl.screen.list_memories(repl.chat.transcripts(), &repl.chat.memories().await?).await?;
    repl.screen.notice("/memory drop ID erases one. /context shows all that the model is sent.");
    repl.screen.count_noticed(noticed(repl).await?.len(), "/memory");
    Ok(())
}

async fn noticed(repl: &Repl) -> Result<Vec<NoticedFact>> {
    Ok(repl.chat.transcripts().noticed(repl.chat.project().id).await?)
}

async fn drop_memory(repl: &mut Repl, id: &str) -> Result<()> {
    if NoticedFact::is_id(id) {
        repl.chat.transcripts().drop_noticed(id, None).await?;
        repl.screen.notice(DROPPED_FACT);
        return Ok(());
    }
    forget::erase(repl, &Target::Memory(id.to_owned()), Consent::Implied).await
}
