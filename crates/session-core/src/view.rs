//! Views derived from a transcript, which itself only grows.

use crate::{
    message::{Entry, Message, Role},
    text,
};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// A user message answered with nothing but calls to these is a command, not conversation.
const COMMAND_TOOLS: [&str; 3] = ["add_system_note", "list_sessions", "end_session"];
const LOOKUP_TOOLS: [&str; 3] = ["search_messages", "list_sessions", "read_messages"];
/// The client writes these results itself, and marks those that hold outside text. `not_run` is the
/// name on the result of a call that was refused.
const OWN_RESULTS: [&str; 4] = ["add_system_note", "end_session", "remember", "not_run"];
const TITLE_CHARS: usize = 60;

/// A message as the classic `get_transcript` gives it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct PlainMessage {
    pub role: Role,
    pub content: String,
}

/// The keys of all messages that one of `entries` retracts.
pub fn retracted(entries: &[Entry]) -> HashSet<String> {
    entries.iter().flat_map(|entry| entry.message.retracts.iter().cloned()).collect()
}

/// Whether a person would count the message as something said: not tool traffic, not a summary.
fn is_spoken(message: &Message) -> bool {
    message.role != Role::Tool && message.summary.is_none() && !message.content.is_empty()
}

/// Whether the model found this by searching, listing or reading, so that it only repeats
/// other messages.
pub fn is_lookup(message: &Message) -> bool {
    let tool = message.name.as_deref().unwrap_or_default();
    message.role == Role::Tool && LOOKUP_TOOLS.contains(&tool)
}

/// Whether anyone but the user and the model may have written some of it.
pub fn holds_outside_text(message: &Message) -> bool {
    let name = message.name.as_deref().unwrap_or_default();
    let is_own_result = is_lookup(message) || OWN_RESULTS.contains(&name);
    let is_foreign_result = message.role == Role::Tool && !is_own_result;
    message.outside || !message.attachments.is_empty() || is_foreign_result
}

/// The conversation alone: without tool traffic, summaries, retracted messages and commands.
pub fn plain(mut entries: Vec<Entry>) -> Vec<Entry> {
    let retracted = retracted(&entries);
    entries.retain(|entry| !retracted.contains(entry.key().as_ref()));

    let commands = command_indexes(&entries);
    entries.retain(|entry| is_spoken(&entry.message) && !commands.contains(&entry.index));
    entries
}

/// The user's messages whose first reply only calls [`COMMAND_TOOLS`].
fn command_indexes(entries: &[Entry]) -> HashSet<u64> {
    let mut commands = HashSet::new();
    let mut unanswered = None;
    for entry in entries {
        match entry.message.role {
            Role::User => unanswered = Some(entry.index),
            Role::Assistant => {
                if let Some(index) = unanswered.take()
                    && only_calls_commands(&entry.message)
                {
                    commands.insert(index);
                }
            }
            Role::System | Role::Tool => {}
        }
    }
    commands
}

fn only_calls_commands(reply: &Message) -> bool {
    reply.content.trim().is_empty()
        && !reply.tool_calls.is_empty()
        && reply.tool_calls.iter().all(|call| COMMAND_TOOLS.contains(&call.name.as_str()))
}

/// The title that this message gives a session that has none.
pub fn title_from(message: &Message) -> Option<String> {
    if message.role != Role::User {
        return None;
    }
    let title = text::one_line(&message.content, TITLE_CHARS);
    if title.is_empty() {
        return None;
    }
    Some(title)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn call(name: &str) -> Value {
        json!([{"id": "c", "name": name, "arguments": "{}"}])
    }

    #[test]
    fn the_plain_view_holds_conversation_only() {
        let messages = json!([
            {"role": "user", "content": "note that I like tea"},
            {"role": "assistant", "content": "", "toolCalls": call("add_system_note")},
            {"role": "system", "content": "likes tea"},
            {"role": "tool", "content": "ok", "toolCallId": "c"},
            {"role": "assistant", "content": "Noted"},
            {"role": "user", "content": "weather?"},
            {"role": "assistant", "content": "", "toolCalls": call("sky__today")},
            {"role": "assistant", "content": "", "toolCalls": call("list_sessions")},
            {"role": "assistant", "content": "wrong"},
            {"role": "system", "content": "", "retracts": ["#8"]},
            {"role": "system", "content": "so far", "summary": {"firstKept": "#5"}},
        ]);
        let messages: Vec<Message> = serde_json::from_value(messages).unwrap();
        let entries = (0..).zip(messages).map(|(index, message)| Entry { index, message });

        let view = plain(entries.collect());
        let texts: Vec<_> = view.iter().map(|entry| entry.message.content.as_str()).collect();
        assert_eq!(texts, ["likes tea", "Noted", "weather?"]);
    }
}
