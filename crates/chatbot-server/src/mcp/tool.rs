//! What a tool is made of, and how hosts are told of it.

use super::{
    arguments::Arguments,
    params::{self, Param},
};
use crate::error::{Error, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use serde::Serialize;
use serde_json::Value;
use session_core::{
    SessionId,
    arguments::{AppendMessages, FileSession, StartSession, ToolArguments},
    limits::MIB,
};
use session_store::{Sessions, TokenRole};
use std::sync::Arc;

/// A new chat needs only these, and so does not wait for a look through a large folder.
const READS_NOTHING: [&str; 3] = [StartSession::TOOL, AppendMessages::TOOL, FileSession::TOOL];

pub(super) struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub params: &'static [Param],
    pub effect: Effect,
    /// The classic tools have none: they answer with one exact text.
    pub output_schema: Option<fn() -> Value>,
    pub run: fn(&Sessions, Arguments) -> Result<Output>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Reads,
    /// Reads, and may take long enough that later calls should not wait for it.
    Searches,
    Adds,
    /// Reads, as the first step of destroying.
    Previews,
    Destroys,
}

impl Effect {
    pub fn least_role(self) -> TokenRole {
        match self {
            Self::Reads | Self::Searches => TokenRole::Reader,
            Self::Adds => TokenRole::Writer,
            Self::Previews | Self::Destroys => TokenRole::Owner,
        }
    }

    /// How much of its user's room a call takes while it runs. A page is sent twice, as text and
    /// as `structuredContent`, and an erasure reads by pages.
    pub fn room_bytes(self) -> usize {
        match self {
            Self::Adds => 0,
            Self::Searches => 8 * MIB,
            Self::Reads | Self::Previews | Self::Destroys => 16 * MIB,
        }
    }
}

/// What a tool answers.
pub(super) enum Output {
    Text(String),
    /// Sent as `structuredContent`, and again as text.
    Structured(Value),
    /// The same, with something in `_meta` that is for programs and not for models.
    WithMeta {
        result: Value,
        key: &'static str,
        meta: Value,
    },
}

impl Tool {
    pub fn call(&self, sessions: &Sessions, given: JsonObject) -> Result<Output> {
        let arguments = Arguments::check(self.params, given)?;
        if !READS_NOTHING.contains(&self.name) {
            sessions.reconcile();
        }
        (self.run)(sessions, arguments)
    }

    /// Its entry in `tools/list`.
    pub fn describe(&self) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new()
            .read_only(matches!(self.effect, Effect::Reads | Effect::Searches | Effect::Previews))
            .destructive(self.effect == Effect::Destroys)
            .open_world(false);

        let input_schema = into_object(params::input_schema(self.params));
        let mut entry = rmcp::model::Tool::new(self.name, self.description, input_schema);
        entry.output_schema = self.output_schema.map(|schema| into_object(schema()));
        entry.annotations = Some(hints);
        entry
    }
}

fn into_object(schema: Value) -> Arc<JsonObject> {
    match schema {
        Value::Object(fields) => Arc::new(fields),
        _ => Arc::default(),
    }
}

impl Output {
    pub fn structured(result: impl Serialize) -> Result<Self> {
        serde_json::to_value(result).map(Self::Structured).map_err(unwritable)
    }

    pub fn json_text(result: impl Serialize) -> Result<Self> {
        to_json(result).map(Self::Text)
    }
}

fn to_json(result: impl Serialize) -> Result<String> {
    serde_json::to_string(&result).map_err(unwritable)
}

/// A session's plain view as a JSON array. It is written as it is read, so it is held only once.
pub(super) fn transcript_json(sessions: &Sessions, id: SessionId) -> Result<String> {
    let mut json = "[".to_owned();
    sessions.walk_transcript(id, &mut |message| {
        if json.len() > 1 {
            json.push(',');
        }
        json += &serde_json::to_string(&message).expect("a role and a string serialise");
    })?;
    json.push(']');
    Ok(json)
}

fn unwritable(error: serde_json::Error) -> Error {
    Error::Invalid(error.to_string())
}
