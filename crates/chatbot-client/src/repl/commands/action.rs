//! What all commands share: what they return, and how they read a number.

use anyhow::{Result, anyhow};
use chatbot_engine::{ServerPrompt, UserInput};
use std::collections::BTreeMap;

/// What is left to do after a line is read.
pub enum Action {
    Nothing,
    Quit,
    /// Send this text, with what waits to be attached, and in place of a message being edited.
    Say(String),
    Send(UserInput),
    Retry,
    Continue,
    RunPrompt {
        prompt: ServerPrompt,
        arguments: BTreeMap<String, String>,
    },
}

/// A number, such as a message's as `/history` shows it.
pub(super) fn parse_number(text: &str, usage: &str) -> Result<u64> {
    text.trim_start_matches('#').parse().map_err(|_| anyhow!("give a number: {usage}"))
}
