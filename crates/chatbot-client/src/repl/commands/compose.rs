//! Writing a message, and taking one back. Taking back only adds a retraction.

use super::{Flow, Repl};
use crate::attach;
use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use session_core::{Message, Role, limits::MESSAGE_BYTES, text};
use std::{io::Write, process::Stdio};
use tokio::{io::AsyncWriteExt, process::Command};

pub async fn retry(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    if !repl.chat.unsent.is_empty() {
        return Ok(Flow::Turn(Vec::new()));
    }
    let (_, replies) = repl.chat.last_turn().await?;
    Ok(Flow::Turn(Vec::from_iter((!replies.is_empty()).then(|| Message::retraction(replies)))))
}

pub async fn undo(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    let (asked, mut keys) = repl.chat.last_turn().await?;
    keys.push(asked.key().into_owned());
    repl.chat.store([Message::retraction(keys)]).await?;
    repl.screen.notice(&format!(
        "Undone: \"{}\". /history all still shows it.",
        text::one_line(&asked.message.content, 50)
    ));
    Ok(Flow::Stay)
}

pub async fn edit(repl: &mut Repl<'_>, replacement: &str) -> Result<Flow> {
    let (asked, mut keys) = repl.chat.last_turn().await?;
    keys.push(asked.key().into_owned());
    repl.attachments.extend(asked.message.attachments);
    if !replacement.is_empty() {
        return Ok(Flow::Turn(vec![Message::retraction(keys), repl.message(replacement)]));
    }
    repl.draft = Some((asked.message.content, keys));
    repl.screen.notice("Change it and press Enter, or Ctrl-C to leave it as it was.");
    Ok(Flow::Stay)
}

pub async fn editor(repl: &mut Repl<'_>, start: &str) -> Result<Flow> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let named = named.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let words = if std::path::Path::new(&named).is_file() {
        vec![named.clone()]
    } else {
        shell_words::split(&named)?
    };
    let (program, arguments) = words.split_first().context("$EDITOR names no program")?;
    let mut file = tempfile::Builder::new().suffix(".md").tempfile()?;
    file.write_all(start.as_bytes())?;
    let status =
        Command::new(program).args(arguments).arg(file.path()).kill_on_drop(true).status().await;
    let status = status.with_context(|| format!("cannot start `{named}`; set $EDITOR"))?;
    ensure!(status.success(), "`{named}` ended with {status}, so nothing was sent");
    match chatbot_env::files::read_text(file.path(), MESSAGE_BYTES) {
        Ok(Some(written)) if !written.trim().is_empty() => {
            repl.screen.say(written.trim_end());
            Ok(Flow::Say(written.trim_end().to_owned()))
        }
        Ok(_) => bail!("the file was left empty, so nothing was sent"),
        Err(error) => {
            bail!("nothing was sent: {error}. Your text is in {}", file.keep()?.1.display())
        }
    }
}

pub async fn attach(repl: &mut Repl<'_>, paths: &str) -> Result<Flow> {
    ensure!(!paths.is_empty(), "give a file: /attach PATH");
    // A path may be typed with its spaces as they are, or quoted by Tab or by dragging the file in.
    let is_one = chatbot_env::expand_tilde(paths).exists();
    for path in
        shell_words::split(paths).ok().filter(|_| !is_one).unwrap_or_else(|| vec![paths.to_owned()])
    {
        repl.attachments.push(attach::file(&chatbot_env::expand_tilde(&path))?);
        repl.screen.notice(&format!("{path} goes with your next message."));
    }
    Ok(Flow::Stay)
}

pub async fn copy(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    repl.chat.sync().await?;
    let replies = repl.chat.view.messages.iter().map(|entry| &entry.message);
    let reply = replies
        .into_iter()
        .rfind(|message| message.role == Role::Assistant && !message.content.is_empty())
        .context("there is no reply to copy yet")?;
    let reply = text::printable(&reply.content);
    for tool in [
        &["pbcopy"][..],
        &["wl-copy"],
        &["xclip", "-selection", "clipboard"],
        &["xsel", "-ib"],
        &["clip.exe"],
    ] {
        if pipe_to(tool, &reply).await == Some(true) {
            repl.screen.notice("Copied.");
            return Ok(Flow::Stay);
        }
    }
    ensure!(
        crate::screen::terminal::is_screen(&std::io::stderr()),
        "there is no clipboard here; install wl-copy or xclip"
    );
    // OSC 52 reaches the clipboard of the machine that the terminal is on, also over SSH.
    write!(std::io::stderr(), "\x1b]52;c;{}\x07", BASE64_STANDARD.encode(reply.as_bytes()))?;
    repl.screen.notice("Copied, if your terminal lets programs set the clipboard.");
    Ok(Flow::Stay)
}

async fn pipe_to(tool: &[&str], text: &str) -> Option<bool> {
    let mut child = Command::new(tool[0])
        .args(&tool[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    child.stdin.take()?.write_all(text.as_bytes()).await.ok()?;
    Some(child.wait().await.ok()?.success())
}
