//! The tools that erase a text or a title, that preview an erasure, and that carry its record.

use super::tool::ToolArguments;
use crate::{
    erasure::{ErasureRecord, Shown, Target},
    id::SessionId,
    message::Source,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Erases every message that holds a text. The answer has an
/// [`Erasure`](crate::erasure::Erasure) under `erasure`, as that of every tool that erases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForgetText {
    /// The text, in any letter case.
    pub text: String,
    /// From a [`Preview`](crate::erasure::Preview). With it, what was written since then stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
}

impl ForgetText {
    /// The arguments, all of which are required.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), shown: None }
    }
}

impl ToolArguments for ForgetText {
    const TOOL: &'static str = "forget_text";
}

/// Erases the title that a session was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ForgetTitle {
    /// The session.
    pub session_id: SessionId,
}

impl ToolArguments for ForgetTitle {
    const TOOL: &'static str = "forget_title";
}

/// Reads the record of erasures, an [`ErasureList`](crate::erasure::ErasureList) at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ListErasures {
    /// The `next` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<SessionId>,
    /// Return only how many there are.
    pub count_only: bool,
}

impl ToolArguments for ListErasures {
    const TOOL: &'static str = "list_erasures";
}

/// Adds another store's records of erasures, and carries them out here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddErasures {
    /// By name.
    pub erasures: BTreeMap<SessionId, ErasureRecord>,
}

impl ToolArguments for AddErasures {
    const TOOL: &'static str = "add_erasures";
}

/// Says what an erasure would take, and changes nothing. The answer is a
/// [`Preview`](crate::erasure::Preview).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PreviewErasure {
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title_of: Option<SessionId>,
    /// From an earlier preview. With it, this says what the yes to that one would take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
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

impl ToolArguments for PreviewErasure {
    const TOOL: &'static str = "preview_erasure";
}
