//! What a model is shown, in no provider's format.

use serde::Serialize;
use serde_json::Value;
use session_core::{Attachment, ProviderFields, Role, ToolCall};

/// One system text, the messages, and the tools on offer.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// The instructions that precede the conversation.
    pub system: String,
    /// Oldest first. A message with calls is followed by one result for each, in the same order.
    /// A system message here stays in its place if the model allows, and otherwise joins `system`.
    pub messages: Vec<PromptMessage>,
    pub tools: Vec<ToolSpec>,
    /// The system message and so many of the first messages are the same in every run. They hold nobody's
    /// words, so what a model makes of them may be kept.
    pub fixed_messages: Option<usize>,
}

impl Prompt {
    pub fn new(system: impl Into<String>) -> Self {
        Self { system: system.into(), ..Self::default() }
    }
}

/// The parts of a message that may reach a model.
#[derive(Clone, Debug, Default)]
pub struct PromptMessage {
    pub role: Role,
    /// Its text, with any attached text in it.
    pub content: String,
    pub tool_calls: Vec<ToolCall>,
    /// The images that go with a user's message or a tool's result.
    pub images: Vec<Attachment>,
    /// Sent only to the provider that they came from.
    pub provider_fields: Option<Box<ProviderFields>>,
    /// So many bytes at the start of `content` were recalled for this turn. Later requests will not
    /// repeat them, so what is worth caching ends before them.
    pub recalled_bytes: usize,
}

impl PromptMessage {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }

    /// Its text without what was recalled for it.
    pub fn said(&self) -> &str {
        self.content.get(self.recalled_bytes..).unwrap_or_default()
    }
}

/// A tool as the model sees it.
#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON schema of its arguments.
    pub parameters: Value,
    /// The provider must keep calls to that schema.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// Messages that ask for it. The built-in model learns from them when to call it.
    #[serde(skip)]
    pub examples: &'static [&'static str],
    /// It acts on the chats themselves, and takes at most one text, from what was just said.
    #[serde(skip)]
    pub is_own: bool,
}

impl ToolSpec {
    pub const NAME_BYTES: usize = 64;

    pub fn new(name: &str, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: Self::legal_name(name),
            description: description.into(),
            parameters,
            strict: false,
            examples: &[],
            is_own: false,
        }
    }

    /// `name` within `[A-Za-z0-9_-]{1,64}`, which every provider accepts.
    pub fn legal_name(name: &str) -> String {
        if name.is_empty() {
            return "_".to_owned();
        }
        name.chars().take(Self::NAME_BYTES).map(legal_character).collect()
    }
}

fn legal_character(character: char) -> char {
    if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' }
}

/// Follows the text of a message whose image or scan is left out, so that the model does not make it up.
pub fn not_shown(file: &Attachment) -> String {
    format!("\n[The {} {} cannot be shown to you.]", file.kind_of_data(), file.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_a_legal_one() {
        assert_eq!(ToolSpec::legal_name("files.read me-2"), "files_read_me-2");
        assert_eq!(ToolSpec::legal_name(""), "_");
        assert_eq!(ToolSpec::legal_name(&"é".repeat(100)), "_".repeat(64));
    }
}
