//! What the model is shown.

use serde_json::{Value, json};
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

/// A tool as the model sees it.
#[derive(Clone, Debug)]
pub struct Offer {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl Offer {
    pub fn to_json(&self) -> Value {
        json!({"type": "function", "function": {"name": self.name, "description": self.description, "parameters": self.parameters}})
    }
}

const NAME_BYTES: usize = 64;

/// `name` within `[A-Za-z0-9_-]{1,64}`.
pub fn legal_name(name: &str) -> String {
    let legal = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(NAME_BYTES);
    Some(legal.collect::<String>()).filter(|name| !name.is_empty()).unwrap_or_else(|| "_".into())
}
