//! The classic tools, each of which answers with one exact text.

use super::tool::ToolArguments;
use crate::{id::SessionId, message::Role};
use serde::{Deserialize, Serialize};

/// Starts an empty session. The answer is its id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StartSession {
    /// Without one, the first user message gives the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The name of the agent that holds the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
}

impl StartSession {
    /// The arguments, with no option set.
    pub fn new() -> Self {
        Self::default()
    }
}

impl ToolArguments for StartSession {
    const TOOL: &'static str = "start_session";
}

/// Adds one message to the end of a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AddMessage {
    /// The session.
    pub session_id: SessionId,
    /// Who said it: the user or the assistant.
    pub role: Role,
    /// What was said.
    pub content: String,
}

impl AddMessage {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId, role: Role, content: impl Into<String>) -> Self {
        Self { session_id, role, content: content.into() }
    }
}

impl ToolArguments for AddMessage {
    const TOOL: &'static str = "add_message";
}

/// Adds a note, which steers every later reply in its session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AddSystemNote {
    /// The session.
    pub session_id: SessionId,
    /// The instruction or fact.
    pub note: String,
}

impl AddSystemNote {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId, note: impl Into<String>) -> Self {
        Self { session_id, note: note.into() }
    }
}

impl ToolArguments for AddSystemNote {
    const TOOL: &'static str = "add_system_note";
}

/// Gets a whole conversation, as a JSON array of [`PlainMessage`](crate::view::PlainMessage).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GetTranscript {
    /// The session.
    pub session_id: SessionId,
}

impl GetTranscript {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id }
    }
}

impl ToolArguments for GetTranscript {
    const TOOL: &'static str = "get_transcript";
}

/// Lists the ids of all sessions as a JSON array, last used first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListSessions {}

impl ListSessions {
    /// The tool takes no arguments.
    pub fn new() -> Self {
        Self::default()
    }
}

impl ToolArguments for ListSessions {
    const TOOL: &'static str = "list_sessions";
}

/// Says that the user is done with a session for now. Nothing is deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EndSession {
    /// The session.
    pub session_id: SessionId,
}

impl EndSession {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id }
    }
}

impl ToolArguments for EndSession {
    const TOOL: &'static str = "end_session";
}
