//! Views derived from a transcript, which itself only grows.

use crate::{Entry, Message, Role, text};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// A user message answered with nothing but calls to these is a command, not conversation.
const COMMAND_TOOLS: [&str; 3] = ["add_system_note", "list_sessions", "end_session"];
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

/// Whether this is what the model found by searching or listing, and so only repeats other messages.
pub fn is_lookup(message: &Message) -> bool {
    message.role == Role::Tool
        && matches!(message.name.as_deref(), Some("search_messages" | "list_sessions"))
}

/// The conversation alone: without tool traffic, summaries, retracted messages and commands.
pub fn plain(mut entries: Vec<Entry>) -> Vec<Entry> {
    let retracted = retracted(&entries);
    entries.retain(|entry| !retracted.contains(entry.key().as_ref()));
    let mut commands = HashSet::new();
    let mut unanswered = None;
    for Entry { index, message } in &entries {
        match message.role {
            Role::User => unanswered = Some(*index),
            Role::Assistant => {
                commands.extend(unanswered.take().filter(|_| only_commands(message)))
            }
            Role::System | Role::Tool => {}
        }
    }
    entries.retain(|entry| is_spoken(&entry.message) && !commands.contains(&entry.index));
    entries
}

fn only_commands(reply: &Message) -> bool {
    reply.content.trim().is_empty()
        && !reply.tool_calls.is_empty()
        && reply.tool_calls.iter().all(|call| COMMAND_TOOLS.contains(&call.name.as_str()))
}

/// The title that this message gives a session that has none.
pub fn title_from(message: &Message) -> Option<String> {
    let title = (message.role == Role::User).then(|| text::one_line(&message.content, TITLE_CHARS));
    title.filter(|title| !title.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_plain_view_holds_conversation_only() {
        let call = |name| json!([{"id": "c", "name": name, "arguments": "{}"}]);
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
