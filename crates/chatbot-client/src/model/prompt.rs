//! What the model is shown.

use crate::tools::Offer;
use session_core::{Attachment, ProviderFields, Role, ToolCall};

/// One system text, then turns in which each call is followed by its result.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub system: String,
    pub messages: Vec<Shown>,
    pub tools: Vec<Offer>,
}

/// The parts of a message that may reach a model.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    pub role: Role,
    pub content: String,
    pub tool_calls: Vec<ToolCall>,
    /// Only images: attached text is in `content`.
    pub attachments: Vec<Attachment>,
    pub provider_fields: Option<Box<ProviderFields>>,
}

impl Shown {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }
}
