//! Writing a message, and taking one back.

use super::action::Action;
use crate::{attaching, repl::state::Repl};
use anyhow::{Context, Result, bail, ensure};
use chatbot_env::{expand_tilde, files};
use session_core::{limits::MESSAGE_BYTES, text};
use std::{io::Write, mem::take, path::Path};
use tokio::process::Command;

pub async fn retry(_: &mut Repl, _: &str) -> Result<Action> {
    Ok(Action::Retry)
}

pub async fn undo(repl: &mut Repl, _: &str) -> Result<Action> {
    let undone = repl.chat.undo().await?;
    let start = text::one_line(&undone.message.content, 50);
    repl.screen.notice(&format!("Undone: \"{start}\" (/redo brings it back)"));
    Ok(Action::Nothing)
}

pub async fn redo(repl: &mut Repl, _: &str) -> Result<Action> {
    let question = repl.chat.redo().await?;
    repl.screen
        .notice(&format!("Back in view: \"{}\"", text::one_line(&question.message.content, 50)));
    Ok(Action::Nothing)
}

pub async fn continue_reply(_: &mut Repl, _: &str) -> Result<Action> {
    Ok(Action::Continue)
}

pub async fn edit(repl: &mut Repl, replacement: &str) -> Result<Action> {
    let mut input = repl.chat.begin_edit().await?;
    repl.attachments.append(&mut input.attachments);
    if replacement.is_empty() {
        repl.draft = Some(input);
        repl.screen.notice("Change it and press Enter, or Ctrl-C to leave it as it was.");
        return Ok(Action::Nothing);
    }
    input.text = replacement.to_owned();
    input.attachments = take(&mut repl.attachments);
    Ok(Action::Send(input))
}

pub async fn editor(repl: &mut Repl, start: &str) -> Result<Action> {
    let mut file = tempfile::Builder::new().suffix(".md").tempfile()?;
    file.write_all(start.as_bytes())?;
    run_editor(file.path()).await?;

    let written = match files::read_text(file.path(), MESSAGE_BYTES) {
        Ok(written) => written.unwrap_or_default(),
        Err(error) => {
            let (_, path) = file.keep()?;
            bail!("nothing was sent: {error}. Your text is in {}", path.display());
        }
    };
    let written = written.trim_end();
    ensure!(!written.is_empty(), "the file was left empty, so nothing was sent");
    repl.screen.say(written);
    Ok(Action::Say(written.to_owned()))
}

async fn run_editor(path: &Path) -> Result<()> {
    let named = editor_name();
    let words = chatbot_env::command_words(&named)?;
    let (program, arguments) = words.split_first().context("$EDITOR names no program")?;

    let ended = Command::new(program).args(arguments).arg(path).kill_on_drop(true).status().await;
    let status = ended.with_context(|| format!("cannot start `{named}`; set $EDITOR"))?;
    ensure!(status.success(), "`{named}` ended with {status}, so nothing was sent");
    Ok(())
}

fn editor_name() -> String {
    for variable in ["VISUAL", "EDITOR"] {
        if let Ok(name) = std::env::var(variable)
            && !name.trim().is_empty()
        {
            return name;
        }
    }
    let usual = if cfg!(windows) { "notepad" } else { "vi" };
    usual.to_owned()
}

pub async fn attach(repl: &mut Repl, typed: &str) -> Result<Action> {
    ensure!(!typed.is_empty(), "give a file or a web address: /attach PATH");
    for path in split_paths(typed) {
        let stop = repl.signals.next_action();
        let reading =
            stop.run_until_cancelled(attaching::attach(&repl.screen, expand_tilde(&path)));
        let mut files = reading.await.context("interrupted")??;
        repl.chat.prepare_attachments(&mut files, &*repl.screen, &stop).await?;
        repl.attachments.extend(files);
        repl.screen.notice(&format!("{path} goes with your next message."));
    }
    Ok(Action::Nothing)
}

/// A path may be typed with its spaces as they are, or quoted by Tab or by dragging the file in.
fn split_paths(typed: &str) -> Vec<String> {
    if !expand_tilde(typed).exists()
        && let Ok(paths) = shell_words::split(typed)
    {
        return paths;
    }
    vec![typed.to_owned()]
}
