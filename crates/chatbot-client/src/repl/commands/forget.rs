//! `/forget`.

use super::action::{Action, parse_number};
use crate::{
    erasing::{Consent, Eraser},
    repl::state::Repl,
};
use anyhow::{Result, ensure};
use session_core::{Source, erasure::Target};

const USAGE: &str = "/forget N, as /history shows it, or /forget TEXT";
const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

pub async fn forget(repl: &mut Repl, words: &str) -> Result<Action> {
    let digits = words.strip_prefix('#').unwrap_or(words);
    // A card's number is no index.
    if digits.is_empty() || digits.parse::<u32>().is_ok() {
        forget_message(repl, parse_number(words, USAGE)?).await?;
    } else {
        erase(repl, &Target::Text(without_quotes(words).to_owned()), Consent::Needed).await?;
    }
    Ok(Action::Nothing)
}

fn without_quotes(words: &str) -> &str {
    let inner =
        QUOTES.iter().find_map(|&(open, close)| words.strip_prefix(open)?.strip_suffix(close));
    inner.unwrap_or(words)
}

async fn forget_message(repl: &mut Repl, index: u64) -> Result<()> {
    let id = repl.chat.id();
    ensure!(
        index < repl.chat.transcripts().session(id).await?.count,
        "there is no message with that number; /history shows their numbers. \
         To erase a number as text, put it in quotes"
    );
    erase(repl, &Target::Message(Source::new(id, index)), Consent::Wanted).await
}

/// The line editor holds its own copy of the input history.
pub(super) async fn erase(repl: &mut Repl, target: &Target, consent: Consent) -> Result<()> {
    let consent = if repl.options.skips_confirmations { Consent::Given } else { consent };
    let erased = Eraser::Chat(&mut repl.chat).run(&repl.screen, target, consent).await;
    if let Some(editor) = &mut repl.editor {
        editor.reload_history()?;
    }
    erased.map(drop)
}
