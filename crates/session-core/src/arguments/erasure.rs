//! The tools that erase by text, and that say what an erasure would take.

use super::tool::ToolArguments;
use crate::{erasure::Target, id::SessionId, message::Source};
use serde::{Deserialize, Serialize};

/// Erases every message that holds a text. The answer has an
/// [`Erasure`](crate::erasure::Erasure) under `erasure`, as that of every tool that erases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForgetText {
    /// The text, in any letter case.
    pub text: String,
}

impl ForgetText {
    /// The arguments, all of which are required.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }
}

impl ToolArguments for ForgetText {
    const TOOL: &'static str = "forget_text";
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
            Target::Text(text) => preview.text = Some(text),
        }
        preview
    }

    /// `None` unless they name exactly one thing.
    pub fn into_target(self) -> Option<Target> {
        match (self.session_id, self.index, self.memory_id, self.text) {
            (Some(id), Some(index), None, None) => Some(Target::Message(Source::new(id, index))),
            (Some(id), None, None, None) => Some(Target::Session(id)),
            (None, None, Some(id), None) => Some(Target::Memory(id)),
            (None, None, None, Some(text)) => Some(Target::Text(text)),
            _ => None,
        }
    }
}

impl ToolArguments for PreviewErasure {
    const TOOL: &'static str = "preview_erasure";
}
