//! The classic tools, each of which answers with one exact text.

use super::tool::{Effect, Tool};
use crate::{id::SessionId, message::Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Start a new, empty chat session. Returns its id, which the other tools take as sessionId.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartSession {
    /// A title. Without one, the first user message gives it.
    pub title: Option<String>,
    /// The name of the agent that holds the conversation.
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    pub parent: Option<SessionId>,
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
}

impl Tool for StartSession {
    const NAME: &'static str = "start_session";
    const EFFECT: Effect = Effect::Adds;
    const NEEDS_RECONCILING: bool = false;
    type Answer = String;
}

/// Add one user or assistant message to the end of a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddMessage {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// Who said it.
    #[schemars(with = "String", extend("enum" = ["user", "assistant"]))]
    pub role: Role,
    /// What was said.
    pub content: String,
}

impl Tool for AddMessage {
    const NAME: &'static str = "add_message";
    const EFFECT: Effect = Effect::Adds;
    type Answer = String;
}

/// Add a lasting instruction or fact to a session. It steers every later reply in that session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddSystemNote {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The instruction or fact.
    pub note: String,
}

impl Tool for AddSystemNote {
    const NAME: &'static str = "add_system_note";
    const EFFECT: Effect = Effect::Adds;
    type Answer = String;
}

/// Get a session's whole conversation as a JSON array of {role, content}, without tool traffic. For
/// a long session, prefer read_messages or search_messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetTranscript {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
}

impl Tool for GetTranscript {
    const NAME: &'static str = "get_transcript";
    const EFFECT: Effect = Effect::Reads;
    type Answer = String;
}

/// List the ids of all sessions as a JSON array, last used first. For titles and dates, use
/// browse_sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {}

impl Tool for ListSessions {
    const NAME: &'static str = "list_sessions";
    const EFFECT: Effect = Effect::Reads;
    type Answer = Vec<SessionId>;
}

/// Say that the user is done with a session for now. Nothing is deleted: it can still be read,
/// added to and resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
}

impl Tool for EndSession {
    const NAME: &'static str = "end_session";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    type Answer = String;
}
