//! Reads a line that may be a key, and shows stars for it.

use super::terminal::SavedModes;
use anyhow::Result;
use rustyline::{
    Behavior, ColorMode, Editor,
    highlight::{CmdKind, Highlighter},
    history::DefaultHistory,
};
use std::borrow::Cow;

const PUBLIC_STARTS: [&str; 3] = ["http://", "https://", "local"];

/// `None` after Ctrl-C or Ctrl-D.
pub async fn read(prompt: &'static str) -> Result<Option<String>> {
    let line = tokio::task::spawn_blocking(|| read_blocking(prompt)).await?;
    Ok(line.ok())
}

fn read_blocking(prompt: &str) -> rustyline::Result<String> {
    // A terminal that rustyline cannot drive echoes by itself.
    let _modes = SavedModes::without_echo();
    let config = rustyline::Config::builder()
        .color_mode(ColorMode::Forced)
        .behavior(Behavior::PreferTerm)
        .build();
    let mut editor = Editor::<Mask, DefaultHistory>::with_config(config)?;
    editor.set_helper(Some(Mask));
    editor.readline(prompt)
}

/// Whether it is a menu's number, or is or may become a URL or the word for the built-in model.
fn is_public(text: &str) -> bool {
    if text.len() <= 1 {
        return true;
    }
    PUBLIC_STARTS.iter().any(|start| start.starts_with(text) || text.starts_with(start))
}

struct Mask;

impl Highlighter for Mask {
    fn highlight<'l>(&self, line: &'l str, _cursor: usize) -> Cow<'l, str> {
        if is_public(line) { line.into() } else { "*".repeat(line.chars().count()).into() }
    }

    fn highlight_char(&self, _line: &str, _cursor: usize, _kind: CmdKind) -> bool {
        true
    }
}

impl rustyline::completion::Completer for Mask {
    type Candidate = String;
}

impl rustyline::hint::Hinter for Mask {
    type Hint = String;
}

impl rustyline::validate::Validator for Mask {}

impl rustyline::Helper for Mask {}
