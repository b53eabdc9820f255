//! `/note` and `/notes`.

use super::action::{Action, parse_number};
use crate::repl::state::Repl;
use anyhow::{Result, bail, ensure};

pub async fn note(repl: &mut Repl, text: &str) -> Result<Action> {
    ensure!(!text.is_empty(), "give the note: /note TEXT");
    repl.chat.add_note(text).await?;
    repl.screen.notice("Noted.");
    Ok(Action::Nothing)
}

pub async fn notes(repl: &mut Repl, words: &str) -> Result<Action> {
    if words.is_empty() {
        return list(repl).await;
    }
    let Some(("drop" | "rm" | "remove" | "delete", number)) = words.split_once(' ') else {
        bail!("use /notes, or /notes drop N");
    };
    let wanted = parse_number(number.trim(), "/notes drop N")?;

    for (number, note) in (1..).zip(repl.chat.notes().await?) {
        if number == wanted {
            repl.chat.drop_note(note.index).await?;
            repl.screen.notice("Dropped.");
            return Ok(Action::Nothing);
        }
    }
    bail!("there is no note {wanted}; /notes lists them")
}

async fn list(repl: &mut Repl) -> Result<Action> {
    let notes = repl.chat.notes().await?;
    for (number, note) in (1..).zip(&notes) {
        repl.screen.say(&format!("{number}. {}", note.message.content));
    }
    if notes.is_empty() {
        repl.screen.notice("There are no notes. Add one with /note TEXT.");
    } else {
        repl.screen.notice("Drop one with /notes drop N.");
    }
    Ok(Action::Nothing)
}
