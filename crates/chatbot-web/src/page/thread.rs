//! A stretch of a transcript, as the items that the page shows.

use super::markdown;
use crate::turn::SHOWN_RESULT_BYTES;
use chatbot_engine::{Excerpt, Spending};
use session_core::{Citation, Entry, Message, Role, SessionId, ToolCall, text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Question,
    Reply,
    Note,
    /// A summary, or a result whose call is not in the stretch.
    Folded,
}

pub(super) struct Item {
    pub index: u64,
    pub kind: Kind,
    pub message: Message,
    /// A reply's.
    pub html: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
    pub is_retracted: bool,
    pub is_shortened: bool,
}

pub(super) struct Call {
    pub tool: String,
    pub arguments: String,
    pub result: Option<String>,
    /// The text of the memory that it saved.
    pub remembered: Option<String>,
    pub delegate: Option<SessionId>,
    id: String,
}

/// What can be done with the last turn.
#[derive(Default)]
pub(super) struct LastTurn {
    pub has_question: bool,
    pub is_unanswered: bool,
    pub is_cut: bool,
    pub has_other_replies: bool,
    pub was_undone: bool,
}

impl Item {
    pub fn is_question(&self) -> bool {
        self.kind == Kind::Question
    }

    pub fn is_reply(&self) -> bool {
        self.kind == Kind::Reply
    }

    pub fn is_note(&self) -> bool {
        self.kind == Kind::Note
    }

    pub fn usage(&self) -> String {
        let spending = Spending::of_message(&self.message);
        if spending.prompt_tokens == 0 { String::new() } else { spending.to_string() }
    }

    /// The citations that are safe as links.
    pub fn sources(&self) -> Vec<&Citation> {
        let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
        self.message.citations.iter().filter(|citation| is_web(&citation.url)).collect()
    }
}

/// What was taken back is left out, unless it is `target`. This blocks.
pub(super) fn items(excerpt: Excerpt, target: Option<u64>) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for entry in excerpt.entries {
        let is_retracted = excerpt.retracted.contains(entry.key().as_ref());
        let Entry { message, index } = entry;
        let is_target = target == Some(index);
        if (is_retracted && !is_target) || !message.retracts.is_empty() {
            continue;
        }
        if message.role == Role::Tool && add_result(&mut items, &message) && !is_target {
            continue;
        }

        let kind = match message.role {
            Role::User => Kind::Question,
            Role::Assistant => Kind::Reply,
            Role::System if message.summary.is_none() => Kind::Note,
            Role::System | Role::Tool => Kind::Folded,
        };
        items.push(Item {
            index,
            kind,
            html: if kind == Kind::Reply {
                markdown::to_html(&message.content)
            } else {
                String::new()
            },
            reasoning: String::new(),
            calls: message.tool_calls.iter().map(call_of).collect(),
            is_retracted,
            is_shortened: excerpt.shortened.contains(&index),
            message,
        });
    }
    items
}

pub(super) fn last_turn(excerpt: &Excerpt) -> LastTurn {
    let is_retracted = |entry: &Entry| excerpt.retracted.contains(entry.key().as_ref());
    let mut turn = LastTurn::default();
    let mut last_role = None;
    let mut is_in_undone_turn = false;
    for entry in &excerpt.entries {
        let message = &entry.message;
        match (message.role, is_retracted(entry)) {
            (Role::User, true) => {
                is_in_undone_turn = true;
                turn.was_undone = true;
            }
            (Role::User, false) => {
                is_in_undone_turn = false;
                turn = LastTurn { has_question: true, ..LastTurn::default() };
                last_role = Some(Role::User);
            }
            (Role::Assistant, true) => turn.has_other_replies |= !is_in_undone_turn,
            (Role::Assistant | Role::Tool, false) => {
                turn.was_undone = false;
                turn.is_cut = message.incomplete;
                last_role = Some(message.role);
            }
            _ => {}
        }
    }
    turn.has_question |= last_role.is_some();
    turn.is_unanswered = matches!(last_role, Some(Role::User | Role::Tool));
    turn
}

fn call_of(call: &ToolCall) -> Call {
    Call {
        tool: call.name.clone(),
        arguments: text::head(&call.arguments, SHOWN_RESULT_BYTES).to_owned(),
        result: None,
        remembered: None,
        delegate: None,
        id: call.id.clone(),
    }
}

/// Says whether its call was found.
fn add_result(items: &mut [Item], result: &Message) -> bool {
    let mut calls = items.iter_mut().rev().flat_map(|item| &mut item.calls);
    let Some(call) = calls.find(|call| Some(&call.id) == result.tool_call_id.as_ref()) else {
        return false;
    };
    if call.tool == "remember" && result.content.starts_with("Saved") {
        let arguments: serde_json::Value =
            serde_json::from_str(&call.arguments).unwrap_or_default();
        call.remembered = arguments["text"].as_str().map(str::to_owned);
    }
    call.result = Some(text::head(&result.content, SHOWN_RESULT_BYTES).to_owned());
    call.delegate = result.delegate_session;
    true
}
