//! `/copy`.

use super::action::Action;
use crate::{repl::state::Repl, screen::terminal};
use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use session_core::text;
use std::{
    io::{self, Write, stderr},
    process::Stdio,
};
use tokio::{io::AsyncWriteExt, process::Command};

/// Each with its arguments. The first that works is used.
const CLIPBOARD_PROGRAMS: [(&str, &[&str]); 5] = [
    ("pbcopy", &[]),
    ("wl-copy", &[]),
    ("xclip", &["-selection", "clipboard"]),
    ("xsel", &["-ib"]),
    ("clip.exe", &[]),
];

pub async fn copy(repl: &mut Repl, _: &str) -> Result<Action> {
    let reply = repl.chat.last_reply().await?.context("there is no reply to copy yet")?;
    let reply = text::printable(&reply);
    for (program, arguments) in CLIPBOARD_PROGRAMS {
        if pipe_to(program, arguments, &reply).await.is_ok() {
            repl.screen.notice("Copied.");
            return Ok(Action::Nothing);
        }
    }

    if !terminal::is_screen(&stderr()) {
        bail!("there is no clipboard here; install wl-copy or xclip");
    }
    // OSC 52 reaches the clipboard of the machine that the terminal is on, also over SSH.
    write!(stderr(), "\x1b]52;c;{}\x07", BASE64_STANDARD.encode(reply.as_bytes()))?;
    repl.screen.notice("Copied, if your terminal lets programs set the clipboard.");
    Ok(Action::Nothing)
}

async fn pipe_to(program: &str, arguments: &[&str], text: &str) -> io::Result<()> {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(text.as_bytes()).await?;
    }
    let status = child.wait().await?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    Ok(())
}
