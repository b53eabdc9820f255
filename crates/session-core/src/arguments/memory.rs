//! The tools that save, list and erase memories, and that recall.

use super::tool::ToolArguments;
use crate::{erasure::Shown, id::SessionId};
use serde::{Deserialize, Serialize};

/// Saves a memory. The answer is a [`MemoryRef`](crate::memory::MemoryRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Remember {
    /// The fact or wish.
    pub text: String,
    /// The id of a memory that this one supersedes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// With `index`, the message that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// That message's place in its session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
}

impl Remember {
    /// The arguments, with no option set.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), replaces: None, session_id: None, index: None }
    }
}

impl ToolArguments for Remember {
    const TOOL: &'static str = "remember";
}

/// Lists the memories in force. The answer is a [`MemoryList`](crate::memory::MemoryList).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListMemories {}

impl ToolArguments for ListMemories {
    const TOOL: &'static str = "list_memories";
}

/// Erases a memory for good. The answer is a [`MemoryRef`](crate::memory::MemoryRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForgetMemory {
    /// The memory.
    pub id: String,
    /// From a [`Preview`](crate::erasure::Preview). With it, what was written since then stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
}

impl ForgetMemory {
    /// The arguments, all of which are required.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), shown: None }
    }
}

impl ToolArguments for ForgetMemory {
    const TOOL: &'static str = "forget_memory";
}

/// Recalls what bears on a message. The answer is prose, ready to go before a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recall {
    /// The user's message.
    pub query: String,
    /// The most bytes of prose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
    /// The user's time and zone, such as `2026-03-01T09:30:00+01:00[Europe/Paris]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
}

impl Recall {
    /// The arguments, with no option set.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), max_bytes: None, now: None }
    }
}

impl ToolArguments for Recall {
    const TOOL: &'static str = "recall";
}

/// As [`Recall`], for a chat that is stored here. The answer is a
/// [`Recollection`](crate::recall::Recollection).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RecallDetails {
    /// The user's message. Without one, only what is in view in every turn is recalled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The most bytes that it may take as prose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
    /// As [`Recall::now`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// The session that asks. Its last turns explain a follow-up, and its forks are not quoted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// The model sees that session's messages from this index on. Default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_view_from: Option<u64>,
    /// The index of a message that is in view but cut short, and is to be quoted from first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_message: Option<u64>,
    /// Recall from that session alone, and no memory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_session: bool,
    /// The folder in which the user is working. Sessions of the same project are preferred.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl ToolArguments for RecallDetails {
    const TOOL: &'static str = "recall_details";
}

/// Embeds new messages for about a second. The answer is an
/// [`EmbeddingState`](crate::wire::EmbeddingState).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EmbedMessages {}

impl ToolArguments for EmbedMessages {
    const TOOL: &'static str = "embed_messages";
}

/// Indexes new messages for about a second. The answer has how many sessions are `remaining`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IndexMessages {}

impl ToolArguments for IndexMessages {
    const TOOL: &'static str = "index_messages";
}
