//! The tools that erase, that preview an erasure, and that carry its record.

use super::tool::{Effect, Tool};
use crate::{
    erasure::{Erasure, ErasureList, ErasureRecord, Preview, Shown, Target},
    id::{AnySessionId, SessionId},
    message::Source,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// From a tool that erases in any session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErasedAnywhere {
    /// What went.
    pub erasure: Erasure,
}

/// From a tool that erases in one session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasedInSession {
    /// That session.
    pub session_id: SessionId,
    /// What went.
    pub erasure: Erasure,
}

/// From [`ForgetMemory`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErasedMemory {
    /// The memory.
    pub id: String,
    /// What went.
    pub erasure: Erasure,
}

/// Erase one message for good, such as a pasted password, with all that was made from it. Other
/// messages keep their indexes. It is not gone while erasure.unfinished names a file. Use only when
/// the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForgetMessage {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The message's index, from read_messages or search_messages.
    pub index: u64,
    /// As preview_erasure gave it. With it, whatever was written after that preview stays.
    pub shown: Option<Shown>,
}

impl Tool for ForgetMessage {
    const NAME: &'static str = "forget_message";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = ErasedInSession;
}

/// Erase every message, in all sessions, that holds a text in any field, with all that was made
/// from them. preview_erasure shows them first. Use only when the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForgetText {
    /// The text, in any letter case. At least 3 bytes.
    pub text: String,
    /// As preview_erasure gave it. With it, whatever was written after that preview stays.
    pub shown: Option<Shown>,
}

impl Tool for ForgetText {
    const NAME: &'static str = "forget_text";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = ErasedAnywhere;
}

/// Delete a session for good, with the sessions that it delegated and all that was made from it.
/// With a project's id it deletes the project and all in it, and with a standing file's id that file.
/// Use only when the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeleteSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// Refuse if the session has any message.
    #[serde(default)]
    pub only_if_empty: bool,
    /// As preview_erasure gave it. With it, whatever was written after that preview stays.
    pub shown: Option<Shown>,
}

impl Tool for DeleteSession {
    const NAME: &'static str = "delete_session";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = ErasedInSession;
}

/// Erase one memory for good, with those that it replaced. The messages that it came from stay. Use
/// only when the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForgetMemory {
    /// The memory's id, from list_memories or recall.
    pub id: String,
    /// As preview_erasure gave it. With it, whatever was written after that preview stays.
    pub shown: Option<Shown>,
}

impl Tool for ForgetMemory {
    const NAME: &'static str = "forget_memory";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = ErasedMemory;
}

/// Erase the title that a session was given, so that its first message gives it one. Use only when
/// the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForgetTitle {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
}

impl Tool for ForgetTitle {
    const NAME: &'static str = "forget_title";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = ErasedInSession;
}

/// Say what erasing a text, a message, a session or a memory would take, and what repeats its words
/// and would stay. Nothing is changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreviewErasure {
    /// As for delete_session, or with index.
    pub session_id: Option<SessionId>,
    /// As for forget_message.
    pub index: Option<u64>,
    /// As id for forget_memory.
    pub memory_id: Option<String>,
    /// As for forget_text.
    pub text: Option<String>,
    /// As sessionId for forget_title.
    pub title_of: Option<SessionId>,
    /// As preview_erasure gave it. With it, whatever was written after that preview stays.
    pub shown: Option<Shown>,
}

impl Tool for PreviewErasure {
    const NAME: &'static str = "preview_erasure";
    const EFFECT: Effect = Effect::Previews;
    type Answer = Preview;
}

impl PreviewErasure {
    /// The arguments that name `target`.
    pub fn new(target: Target) -> Self {
        let mut preview = Self::default();
        match target {
            Target::Message(source) => {
                preview.session_id = Some(source.session_id);
                preview.index = Some(source.index);
            }
            Target::Session(id) => preview.session_id = Some(id),
            Target::Memory(id) => preview.memory_id = Some(id),
            Target::Title(id) => preview.title_of = Some(id),
            Target::Text(text) => preview.text = Some(text),
        }
        preview
    }

    /// `None` unless they name exactly one thing.
    pub fn into_target(self) -> Option<Target> {
        match (self.session_id, self.index, self.memory_id, self.text, self.title_of) {
            (Some(id), Some(index), None, None, None) => {
                Some(Target::Message(Source::new(id, index)))
            }
            (Some(id), None, None, None, None) => Some(Target::Session(id)),
            (None, None, Some(id), None, None) => Some(Target::Memory(id)),
            (None, None, None, Some(text), None) => Some(Target::Text(text)),
            (None, None, None, None, Some(id)) => Some(Target::Title(id)),
            _ => None,
        }
    }
}

/// For an export: read a page of the record of what the user has erased. It names ids, and holds no
/// text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListErasures {
    /// The next of the page before.
    #[schemars(with = "Option<AnySessionId>")]
    pub after: Option<SessionId>,
    /// Return only how many records there are.
    #[serde(default)]
    pub count_only: bool,
}

impl Tool for ListErasures {
    const NAME: &'static str = "list_erasures";
    const EFFECT: Effect = Effect::Reads;
    type Answer = ErasureList;
}

/// For an import: add another store's records of erasures, and erase here the messages that they
/// name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddErasures {
    /// The records by name, from list_erasures.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub erasures: BTreeMap<SessionId, ErasureRecord>,
}

impl Tool for AddErasures {
    const NAME: &'static str = "add_erasures";
    const EFFECT: Effect = Effect::Destroys;
    const IS_IDEMPOTENT: bool = true;
    type Answer = ErasedAnywhere;
}
