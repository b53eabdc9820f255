//! `/forget`.

use super::action::{Action, parse_number};
use crate::{repl::state::Repl, screen::Confirmation};
use anyhow::{Result, bail};
use session_core::{
    Source,
    erasure::{Erasure, Target},
    text,
    wire::Hit,
};

const USAGE: &str = "/forget N, as /history shows it, or /forget TEXT";
const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

pub async fn forget(repl: &mut Repl, words: &str) -> Result<Action> {
    let digits = words.strip_prefix('#').unwrap_or(words);
    // A card's number is no index.
    if digits.is_empty() || digits.parse::<u32>().is_ok() {
        forget_message(repl, parse_number(words, USAGE)?).await?;
    } else {
        forget_text(repl, without_quotes(words)).await?;
    }
    Ok(Action::Nothing)
}

fn without_quotes(words: &str) -> &str {
    let inner =
        QUOTES.iter().find_map(|&(open, close)| words.strip_prefix(open)?.strip_suffix(close));
    inner.unwrap_or(words)
}

async fn forget_message(repl: &mut Repl, index: u64) -> Result<()> {
    let Some(entry) = repl.chat.message(index).await? else {
        bail!(
            "there is no message with that number; /history shows their numbers. \
             To erase a number as text, put it in quotes"
        );
    };
    let words = entry.message.content;
    if !repl.options.skips_confirmations {
        let question = format!("Erase \"{}\" for good?", text::one_line(&words, 50));
        if repl.screen.confirm(&question).await == Confirmation::No {
            return Ok(());
        }
    }

    let erasure = erase(repl, &Target::Message(Source::new(repl.chat.id(), index))).await?;
    let done = format!("Message #{index} is erased, with all that was made from it.");
    repl.screen.show_erasure(&erasure, &done)?;

    for Hit { index, title, session_id, .. } in repl.chat.find_repeats(&words).await? {
        if !erasure.copies.contains(&Source::new(session_id, index)) {
            let session = session_id.short();
            repl.screen.warn(&format!(
                "message #{index} of \"{title}\" has the same words; \
                 to erase it too, /resume {session} and /forget {index}, or use /forget TEXT"
            ));
        }
    }
    Ok(())
}

async fn forget_text(repl: &mut Repl, text: &str) -> Result<()> {
    let target = Target::Text(text.to_owned());
    let preview = repl.chat.transcripts().preview_erasure(&target).await?;
    repl.screen.show_preview(&preview);

    if !repl.options.skips_confirmations {
        match repl.screen.confirm("Erase this for good?").await {
            Confirmation::Yes => {}
            Confirmation::No => return Ok(()),
            Confirmation::NobodyToAsk => {
                bail!("there is nobody to ask, so all is kept; pass --yes")
            }
        }
    }
    let erasure = erase(repl, &target).await?;
    repl.screen.show_erasure(&erasure, "The text is erased, with all that was made from it.")
}

/// The line editor holds its own copy of the input history.
pub(super) async fn erase(repl: &mut Repl, target: &Target) -> Result<Erasure> {
    let erasure = repl.chat.erase(target).await;
    if let Some(editor) = &mut repl.editor {
        editor.reload_history()?;
    }
    Ok(erasure?)
}
