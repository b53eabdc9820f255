//! What an erasure leaves of a message.

use crate::message::{Message, Role, ToolCall};
use serde::{Deserialize, Serialize};

/// What is done to one message. The second does all that the first does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// A reply keeps its text, and loses its calls' arguments, its searches and the model's reasoning.
    Strip,
    /// An empty marker is left, so that no index shifts.
    Erase,
}

impl Change {
    /// The message as it then is. Doing it twice changes nothing more.
    pub fn apply(self, old: &Message) -> Message {
        let mut message = match self {
            Self::Strip => old.clone(),
            Self::Erase => marker_for(old),
        };
        message.tool_calls = old.tool_calls.iter().map(without_arguments).collect();
        message.provider_fields = None;
        // A page that a search found tells what was searched for.
        let found = Vec::from_iter(old.searches.iter().flat_map(|search| &search.sources));
        message.citations.retain(|cited| found.iter().all(|page| page.url != cited.url));
        message.searches.clear();
        message
    }

    /// Whether the message has anything that this takes.
    pub fn affects(self, message: &Message) -> bool {
        let has_arguments = |call: &ToolCall| *call != without_arguments(call);
        (self == Self::Erase && !message.forgotten)
            || message.provider_fields.is_some()
            || !message.searches.is_empty()
            || message.tool_calls.iter().any(has_arguments)
    }

    /// The change that makes `new` of `old`, if they are two versions of one message.
    pub fn between(old: &Message, new: &Message) -> Option<Self> {
        if new.forgotten {
            return Some(Self::Erase);
        }
        (Self::Strip.apply(old) == *new).then_some(Self::Strip)
    }
}

/// Keeps only what holds the transcript together: the id, the time, and how calls pair with
/// results.
fn marker_for(old: &Message) -> Message {
    let content = if old.role == Role::Tool { "(erased)" } else { "" };
    let mut message = Message::bare(old.role, content);
    message.forgotten = true;
    message.id.clone_from(&old.id);
    message.created_at.clone_from(&old.created_at);
    message.tool_call_id.clone_from(&old.tool_call_id);
    message.retracts.clone_from(&old.retracts);
    message
}

fn without_arguments(call: &ToolCall) -> ToolCall {
    ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        arguments: "{}".into(),
        ..ToolCall::default()
    }
}
