//! `/forget`.

use super::action::{Action, parse_number};
use crate::{
    repl::{history_file, state::Repl},
    screen::Confirmation,
};
use anyhow::{Context, Result, bail};
use session_core::{text, wire::Hit};

pub async fn forget(repl: &mut Repl, number: &str) -> Result<Action> {
    let index = parse_number(number, "/forget N, as /history shows it")?;
    let Some(entry) = repl.chat.message(index).await? else {
        bail!("there is no message #{index}; /history shows their numbers");
    };
    let words = entry.message.content;
    if !repl.options.skips_confirmations {
        let question = format!("Erase \"{}\" for good?", text::one_line(&words, 50));
        if repl.screen.confirm(&question).await == Confirmation::No {
            return Ok(Action::Nothing);
        }
    }

    repl.chat.forget(index).await?;
    forget_in_history(repl, &words)
        .context("the message is erased, but the input history could not be rewritten")?;
    repl.screen.notice(&format!(
        "Message #{index} is erased, with the summaries and memories made from it."
    ));

    for Hit { index, title, session_id, .. } in repl.chat.find_repeats(&words).await? {
        let session = session_id.short();
        repl.screen.warn(&format!(
            "message #{index} of \"{title}\" has the same words; \
             to erase it too, /resume {session} and /forget {index}"
        ));
    }
    Ok(Action::Nothing)
}

fn forget_in_history(repl: &mut Repl, words: &str) -> rustyline::Result<()> {
    history_file::forget(&repl.options.history_path, words)?;
    if let Some(editor) = &mut repl.editor {
        editor.reload_history()?;
    }
    Ok(())
}
