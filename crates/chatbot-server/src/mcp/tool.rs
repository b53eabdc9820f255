//! A tool's type, joined to the function that runs it.

use super::{
    arguments,
    schema::{Parameters, output_schema},
};
use crate::error::{Error, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use session_core::{
    SessionId,
    limits::MIB,
    tools::{Effect, Tool},
};
use session_recall::Searcher;
use session_store::{Sessions, TokenRole};
use std::sync::{Arc, LazyLock, OnceLock};

/// What a call may reach.
#[derive(Clone)]
pub(super) struct Caller {
    pub sessions: Sessions,
    pub searcher: Searcher,
}

/// What a tool answers.
pub(super) enum Output {
    Text(String),
    /// Sent as `structuredContent`, and again as text.
    Structured(Value),
}

type Run = dyn Fn(&Caller, JsonObject) -> Result<Output> + Send + Sync;

pub(super) struct ServedTool {
    pub name: &'static str,
    pub effect: Effect,
    needs_reconciling: bool,
    /// A server that lives for one turn derives only those of the tools that are called.
    parameters: LazyLock<Parameters>,
    output_schema: Option<fn() -> JsonObject>,
    entry: OnceLock<rmcp::model::Tool>,
    run: Box<Run>,
}

impl ServedTool {
    /// A tool with no output schema, which chooses the form of its answer.
    pub fn new<T: Tool>(
        run: impl Fn(&Caller, T) -> Result<Output> + Send + Sync + 'static,
    ) -> Self {
        let read_and_run =
            move |caller: &Caller, checked: JsonObject| run(caller, arguments::read(checked)?);
        Self {
            name: T::NAME,
            effect: T::EFFECT,
            needs_reconciling: T::NEEDS_RECONCILING,
            parameters: LazyLock::new(Parameters::of::<T>),
            output_schema: None,
            entry: OnceLock::new(),
            run: Box::new(read_and_run),
        }
    }

    /// One that answers with an exact text.
    pub fn text<T: Tool<Answer = String> + 'static>(run: fn(&Caller, T) -> Result<String>) -> Self {
        Self::new(move |caller, call| run(caller, call).map(Output::Text))
    }

    /// One that answers with JSON as text alone, because it may be large and is not for models.
    pub fn json_text<T: Tool<Answer: Serialize> + 'static>(
        run: fn(&Caller, T) -> Result<T::Answer>,
    ) -> Self {
        Self::new(move |caller, call| Output::json_text(run(caller, call)?))
    }

    /// One that answers with `structuredContent`, and has a schema for it.
    pub fn structured<T: Tool<Answer: Serialize + JsonSchema> + 'static>(
        run: fn(&Caller, T) -> Result<T::Answer>,
    ) -> Self {
        Self::new(move |caller, call| Output::structured(run(caller, call)?))
            .with_output_schema::<T::Answer>()
    }

    pub fn with_output_schema<Answer: JsonSchema>(self) -> Self {
        Self { output_schema: Some(output_schema::<Answer>), ..self }
    }

    /// Every session that the arguments name is held against the caller's walls here, so no tool can
    /// forget to.
    pub fn call(&self, caller: &Caller, given: JsonObject) -> Result<Output> {
        let checked = arguments::check(&self.parameters.all, given)?;
        if self.needs_reconciling {
            caller.sessions.reconcile();
        }
        for id in arguments::sessions_in(&self.parameters.all, &checked) {
            caller.sessions.admit(id)?;
        }
        (self.run)(caller, checked)
    }

    /// Its entry in `tools/list`.
    pub fn entry(&self) -> rmcp::model::Tool {
        self.entry.get_or_init(|| self.describe()).clone()
    }

    fn describe(&self) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new()
            .read_only(self.effect.is_read_only())
            .destructive(self.effect == Effect::Destroys)
            .open_world(false);

        let description = self.parameters.description.clone();
        let mut entry =
            rmcp::model::Tool::new(self.name, description, self.parameters.input_schema());
        entry.output_schema = self.output_schema.map(|schema| Arc::new(schema()));
        entry.annotations = Some(hints);
        entry
    }

    pub fn least_role(&self) -> TokenRole {
        match self.effect {
            Effect::Reads | Effect::Searches => TokenRole::Reader,
            Effect::Adds => TokenRole::Writer,
            Effect::Previews | Effect::Destroys => TokenRole::Owner,
        }
    }

    /// How much of its user's room a call takes while it runs. A page is sent twice, as text and
    /// as `structuredContent`, and an erasure reads by pages.
    pub fn room_bytes(&self) -> usize {
        match self.effect {
            Effect::Adds => 0,
            Effect::Searches => 8 * MIB,
            Effect::Reads | Effect::Previews | Effect::Destroys => 16 * MIB,
        }
    }
}

impl Output {
    pub fn structured(result: impl Serialize) -> Result<Self> {
        serde_json::to_value(result).map(Self::Structured).map_err(unwritable)
    }

    pub fn json_text(result: impl Serialize) -> Result<Self> {
        serde_json::to_string(&result).map(Self::Text).map_err(unwritable)
    }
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
