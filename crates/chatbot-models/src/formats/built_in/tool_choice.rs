//! The question of which tool a message asks for, if any. It shows the model only the user's latest
//! messages, so no quotation and no tool's result has a say in it.

use crate::prompt::{Prompt, PromptMessage, ToolSpec};
use askama::Template;
use local_model::Purpose;
use serde_json::Value;
use session_core::{Role, ToolCall, text};

pub(super) const NONE: &str = "none";
const ASKED_AGAIN: &str = "That is done. Which tool does the same message still ask for?";
const DESCRIPTION_CHARS: usize = 300;
/// What is asked stands at the start of a long message, or at its end.
const MESSAGE_BYTES: usize = 600;
const EARLIER_MESSAGE_BYTES: usize = 160;
/// Most of these sound as if they asked for a tool. They take turns with the tools' own examples.
const WANTING_NONE: [&str; 8] = [
    "What is the tallest mountain?",
    "How do I close an SSH session?",
    "I have two cats.",
    "Translate into Italian: see you later",
    "What car do I have?",
    "What is meant by a search index?",
    "Thank you, that helps.",
    "List some ways to take better notes.",
];

/// What a program asks for as `tool_choice`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Demand {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

impl Demand {
    pub fn read(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some("auto") => Some(Self::Auto),
            Some("none") => Some(Self::None),
            Some("required") => Some(Self::Required),
            _ => value["function"]["name"].as_str().map(|name| Self::Named(name.to_owned())),
        }
    }
}

#[derive(Template)]
#[template(path = "choose_tool.txt")]
struct Instructions<'a> {
    tools: Vec<(&'a str, String)>,
}

/// A user's message, and the calls that have been made for it.
#[derive(Default)]
pub(super) struct Turn<'a> {
    pub text: &'a str,
    pub calls: Vec<&'a ToolCall>,
}

/// The latest comes last.
pub(super) fn turns(messages: &[PromptMessage]) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn> = Vec::new();
    for message in messages {
        if message.role == Role::User {
            turns.push(Turn { text: message.said(), calls: Vec::new() });
        } else if let Some(turn) = turns.last_mut() {
            turn.calls.extend(&message.tool_calls);
        }
    }
    turns
}

/// `may_be_kept` says whether the tools' descriptions may reach the disk.
pub(super) fn question(prompt: &Prompt, may_be_kept: bool) -> local_model::Prompt {
    let describe = |tool: &ToolSpec| text::one_line(&tool.description, DESCRIPTION_CHARS);
    let tools = prompt.tools.iter().map(|tool| (tool.name.as_str(), describe(tool))).collect();
    let mut script = Script(vec![("system".to_owned(), Instructions { tools }.to_string())]);
    script.add_examples(&prompt.tools);
    let fixed_messages = if may_be_kept { script.0.len() } else { 0 };

    let turns = turns(&prompt.messages);
    // It tells what "And of CO2?" asks for.
    if let [.., earlier, _] = &turns[..] {
        let choice = earlier.calls.first().map_or(NONE, |call| &call.name);
        script.add(&text::both_ends(earlier.text, EARLIER_MESSAGE_BYTES), &[choice]);
    }
    if let Some(latest) = turns.last() {
        let choices =
            Vec::from_iter(latest.calls.iter().map(|call| call.name.as_str()).chain([NONE]));
        script.add(&text::both_ends(latest.text, MESSAGE_BYTES), &choices);
        // The last choice is the model's to make.
        script.0.pop();
    }
    local_model::Prompt {
        purpose: Purpose::Aside { fixed_messages },
        ..local_model::Prompt::new(script.0)
    }
}

/// Roles and texts.
struct Script(Vec<(String, String)>);

impl Script {
    fn add_examples(&mut self, tools: &[ToolSpec]) {
        let mut wanting = Vec::new();
        for tool in tools {
            wanting.extend(tool.examples.iter().map(|example| (*example, tool.name.as_str())));
        }

        for (place, message) in WANTING_NONE.iter().enumerate() {
            self.add(message, &[NONE]);
            match wanting.get(place..) {
                // The last also shows that one message may ask for two.
                Some([(message, tool)]) if place > 0 => {
                    let (other_message, other_tool) = wanting[place / 2];
                    self.add(&format!("{message} {other_message}"), &[tool, other_tool]);
                }
                Some([(message, tool), ..]) => self.add(message, &[tool, NONE]),
                _ => {}
            }
        }
    }

    fn add(&mut self, message: &str, choices: &[&str]) {
        let mut question = format!("Message: \"{}\"", message.trim());
        for choice in choices {
            self.0.push((
                "user".to_owned(),
                std::mem::replace(&mut question, ASKED_AGAIN.to_owned()),
            ));
            self.0.push(("assistant".to_owned(), (*choice).to_owned()));
        }
    }
}
