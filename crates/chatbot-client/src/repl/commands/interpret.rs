//! Tells a command from a message.

use super::{
    action::Action,
    servers,
    table::{COMMANDS, Command},
};
use crate::repl::state::Repl;
use anyhow::{Result, bail};
use std::path::Path;

const QUIT_WORDS: [&str; 5] = ["quit", "exit", "stop", "/exit", "/q"];

pub async fn interpret(repl: &mut Repl, line: &str) -> Result<Action> {
    let trimmed = line.trim();
    if trimmed.is_empty() {
        return Ok(Action::Nothing);
    }
    let (word, rest) = trimmed.split_once(char::is_whitespace).unwrap_or((trimmed, ""));
    let name = word.to_lowercase();
    if rest.is_empty() && QUIT_WORDS.contains(&name.as_str()) {
        return Ok(Action::Quit);
    }
    if let Some(command) = Command::named(&name) {
        return (command.run)(repl, rest.trim()).await;
    }

    let Some(after_slash) = word.strip_prefix('/') else {
        return Ok(Action::Say(line.to_owned()));
    };
    if let Some(escaped) = after_slash.strip_prefix('/')
        && escaped.starts_with(char::is_alphabetic)
    {
        return Ok(Action::Say(trimmed[1..].to_owned()));
    }
    if let Some((server, prompt)) = after_slash.split_once(':')
        && repl.chat.server_names().iter().any(|name| name == server)
    {
        return servers::run_prompt(repl, server, prompt, rest).await;
    }
    if !could_name_a_command(after_slash) || Path::new(word).exists() {
        return Ok(Action::Say(line.to_owned()));
    }

    let nearest = nearest_command(&name[1..]);
    bail!(
        "there is no command {word}; did you mean {nearest}? Nothing was sent. \
         To send it as text, begin with //"
    )
}

fn could_name_a_command(word: &str) -> bool {
    let is_allowed = |character: char| character.is_alphanumeric() || "-_:".contains(character);
    word.starts_with(char::is_alphabetic) && word.chars().all(is_allowed)
}

/// `typed` has no slash, which all commands share and which would make them all look alike.
fn nearest_command(typed: &str) -> &'static str {
    let mut nearest = "/help";
    let mut best_likeness = 0.0;
    for command in COMMANDS {
        let likeness = strsim::jaro_winkler(&command.name()[1..], typed);
        if likeness >= best_likeness {
            nearest = command.name();
            best_likeness = likeness;
        }
    }
    nearest
}
