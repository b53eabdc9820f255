//! A tool's parameters. One description gives both the flat schema and the lenient reader's rules.

use super::schemas;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    /// The id of a session that should exist.
    Session,
    /// The id that a new session is to have.
    NewSession,
    Choice(&'static [&'static str]),
    /// A whole number.
    Number {
        minimum: u64,
    },
    Flag,
    Messages,
    Conversations,
    /// An object with this schema.
    Object(fn() -> Value),
}

#[derive(Clone, Copy)]
pub(super) struct Param {
    pub name: &'static str,
    pub shape: Shape,
    pub is_required: bool,
    pub description: &'static str,
}

pub(super) const fn required(name: &'static str, shape: Shape, description: &'static str) -> Param {
    Param { name, shape, is_required: true, description }
}

pub(super) const fn optional(name: &'static str, shape: Shape, description: &'static str) -> Param {
    Param { name, shape, is_required: false, description }
}

pub(super) const SESSION: Param = required(
    "sessionId",
    Shape::Session,
    "The session's id, from start_session or browse_sessions.",
);
pub(super) const TITLE: Param =
    optional("title", Shape::Text, "A title. Without one, the first user message gives it.");
pub(super) const AGENT: Param =
    optional("agent", Shape::Text, "The name of the agent that holds the conversation.");
pub(super) const PARENT: Param = optional(
    "parent",
    Shape::Session,
    "The session that delegated this one, and with which it is deleted.",
);

pub(super) const SOURCE: Param = optional(
    "source",
    Shape::Text,
    "Only chats from this program, such as claude-code, codex or gemini.",
);
pub(super) const PROJECT: Param =
    optional("project", Shape::Text, "Only chats held in this folder, by its path or its name.");

pub(super) const NOW: Param = optional(
    "now",
    Shape::Text,
    "The user's time and zone, in which dates are meant, such as 2026-03-01T09:30:00+01:00.",
);

pub(super) fn input_schema(params: &[Param]) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for param in params {
        properties.insert(param.name.to_owned(), param.schema());
        if param.is_required {
            required.push(param.name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}

impl Param {
    fn schema(&self) -> Value {
        let mut schema = match self.shape {
            Shape::Text | Shape::Session | Shape::NewSession => {
                if self.is_required {
                    json!({"type": "string", "minLength": 1})
                } else {
                    json!({"type": "string"})
                }
            }
            Shape::Choice(choices) => json!({"type": "string", "enum": choices}),
            Shape::Number { minimum } => json!({"type": "integer", "minimum": minimum}),
            Shape::Object(schema) => schema(),
            Shape::Flag => json!({"type": "boolean"}),
            Shape::Messages => json!({"type": "array", "items": schemas::message()}),
            Shape::Conversations => json!({"type": "array", "items": schemas::conversation()}),
        };
        schema["description"] = self.description.into();
        schema
    }
}

impl Shape {
    /// Completes the sentence "It must be …".
    pub fn in_words(self) -> String {
        match self {
            Self::Text | Self::Session | Self::NewSession => "text that is not empty".to_owned(),
            Self::Choice(choices) => choices.join(" or "),
            Self::Number { minimum } => format!("a whole number, {minimum} or more"),
            Self::Object(_) => "an object".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Messages => "an array of messages".to_owned(),
            Self::Conversations => "an array of sessions".to_owned(),
        }
    }
}
