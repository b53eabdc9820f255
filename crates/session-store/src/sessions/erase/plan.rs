//! The places that an erasure changes, and what it leaves in each.

use serde::{Deserialize, Serialize};
use session_core::{Entry, Message, Role, SessionId, ToolCall};
use std::collections::{BTreeMap, BTreeSet};

/// It holds no text, so it can be stored. Carrying it out twice does no harm.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Plan {
    /// By session and index.
    pub changes: BTreeMap<SessionId, BTreeMap<u64, Change>>,
    /// The sessions that lose their given titles.
    pub titles: BTreeSet<SessionId>,
    pub deletions: Vec<Deletion>,
    pub drafts: Vec<SessionId>,
    /// Every session goes, even one that is newer than the plan, and every token.
    pub is_whole_user: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Deletion {
    pub id: SessionId,
    /// With more messages than this it is in use again, and stays.
    pub at_most: u64,
    /// The sessions that it delegated, and theirs.
    pub descendants: Vec<SessionId>,
}

/// The second does all that the first does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Change {
    /// A reply keeps its text, and loses its calls' arguments and the model's reasoning.
    Strip,
    /// An empty marker is left, so that no index shifts.
    Erase,
}

impl Plan {
    pub fn mark(&mut self, session: SessionId, index: u64, change: Change) {
        let known = self.changes.entry(session).or_default().entry(index).or_insert(change);
        *known = change.max(*known);
    }

    pub fn change_at(&self, session: SessionId, index: u64) -> Option<Change> {
        self.changes.get(&session)?.get(&index).copied()
    }

    pub fn erases(&self, session: SessionId, index: u64) -> bool {
        self.change_at(session, index) == Some(Change::Erase)
    }
}

impl Change {
    pub fn apply(self, entry: &Entry) -> Entry {
        let old = &entry.message;
        let mut message = match self {
            Self::Strip => old.clone(),
            Self::Erase => marker_for(old),
        };
        message.tool_calls = old.tool_calls.iter().map(without_arguments).collect();
        message.provider_fields = None;
        Entry { index: entry.index, message }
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
