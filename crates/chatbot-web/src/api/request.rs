//! A request's fields. Each is honoured or refused, and none is passed over.

use super::messages::read_messages;
use crate::failure::{Failure, Result};
use chatbot_engine::{Exchange, Sampling};
use chatbot_models::{Feature, ToolSpec};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use session_core::text;

const MOST_TOOLS: usize = 128;
const DESCRIPTION_BYTES: usize = 16 * 1024;
const SHOWN_NAME_CHARS: usize = 64;

type TypeCheck = fn(&Value) -> bool;

/// These go to the provider, each if it has the right type.
const PASSED_ON: [(&str, TypeCheck); 14] = [
    ("top_p", Value::is_number),
    ("presence_penalty", Value::is_number),
    ("frequency_penalty", Value::is_number),
    ("seed", Value::is_number),
    ("stop", |value| value.is_string() || value.is_array()),
    ("logit_bias", Value::is_object),
    ("response_format", Value::is_object),
    ("tool_choice", |value| value.is_string() || value.is_object()),
    ("parallel_tool_calls", Value::is_boolean),
    ("verbosity", Value::is_string),
    ("service_tier", Value::is_string),
    ("user", Value::is_string),
    ("safety_identifier", Value::is_string),
    ("prompt_cache_key", Value::is_string),
];

#[derive(Default)]
pub(super) struct CompletionRequest {
    /// A model's label, an agent's name, or empty.
    pub model: String,
    pub is_streamed: bool,
    pub wants_usage: bool,
    pub sampling: Sampling,
    pub exchange: Exchange,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreamOptions {
    include_usage: Option<bool>,
    include_obfuscation: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Tool {
    Function { function: Function },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Map<String, Value>>,
    strict: Option<bool>,
}

impl CompletionRequest {
    pub fn read(body: &[u8]) -> Result<Self> {
        let mut fields: Map<String, Value> = text::parse_json(body).map_err(|cause| {
            Failure::invalid(format!("the body must be a JSON object: {cause}"))
        })?;
        fields.retain(|_, value| !value.is_null());

        let mut request = Self::default();
        read_messages(fields.remove("messages").unwrap_or_default(), &mut request.exchange)?;
        for (name, value) in fields {
            request.take(&name, value)?;
        }
        request.settle_demands()?;
        Ok(request)
    }

    fn take(&mut self, name: &str, value: Value) -> Result<()> {
        let program = &mut self.exchange.program;
        match name {
            "model" => self.model = typed(name, value)?,
            "stream" => self.is_streamed = typed(name, value)?,
            "stream_options" => {
                let options: StreamOptions = typed(name, value)?;
                if options.include_obfuscation == Some(true) {
                    return Err(unsupported("stream_options.include_obfuscation"));
                }
                self.wants_usage = options.include_usage == Some(true);
            }
            "store" => self.exchange.is_unstored = !typed::<bool>(name, value)?,
            "temperature" => self.sampling.temperature = Some(typed(name, value)?),
            "max_tokens" | "max_completion_tokens" => {
                self.sampling.max_tokens = Some(typed(name, value)?)
            }
            "reasoning_effort" => self.sampling.reasoning_effort = Some(typed(name, value)?),
            "tools" => program.tools = read_tools(typed(name, value)?)?,
            "metadata" => {
                let metadata: Map<String, Value> = typed(name, value)?;
                if let Some(last) = self.exchange.messages.last_mut() {
                    last.extra.insert(name.to_owned(), metadata.into());
                }
            }
            "n" if value == 1 => {}
            "logprobs" if value == false => {}
            "modalities" if value == json!(["text"]) => {}
            _ => {
                let (_, fits) = PASSED_ON
                    .iter()
                    .find(|(known, _)| *known == name)
                    .ok_or_else(|| unsupported(name))?;
                if !fits(&value) {
                    return Err(Failure::in_field(name, format!("\"{name}\" has the wrong type")));
                }
                program.demands.parameters.insert(name.to_owned(), value);
            }
        }
        Ok(())
    }

    fn settle_demands(&mut self) -> Result<()> {
        let Exchange { program, messages, .. } = &mut self.exchange;
        if program.tools.is_empty() {
            program.demands.parameters.remove("parallel_tool_calls");
            let choice = program.demands.parameters.remove("tool_choice");
            if choice.is_some_and(|choice| choice != "auto" && choice != "none") {
                return Err(Failure::in_field("tool_choice", "\"tool_choice\" needs \"tools\""));
            }
        }
        let mut attachments = messages.iter().flat_map(|message| &message.attachments);
        for (is_used, feature) in [
            (self.sampling.temperature.is_some(), Feature::Temperature),
            (self.sampling.reasoning_effort.is_some(), Feature::ReasoningEffort),
            (!program.tools.is_empty(), Feature::Tools),
            (attachments.next().is_some(), Feature::Images),
        ] {
            if is_used {
                program.demands.features.push(feature);
            }
        }
        Ok(())
    }
}

fn typed<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    serde_json::from_value(value)
        .map_err(|cause| Failure::in_field(name, format!("\"{name}\" is wrong: {cause}")))
}

fn unsupported(name: &str) -> Failure {
    let name = text::one_line(name, SHOWN_NAME_CHARS);
    Failure::in_field(
        &name,
        format!("this server cannot honour \"{name}\" as it was given; leave it out"),
    )
}

fn read_tools(tools: Vec<Tool>) -> Result<Vec<ToolSpec>> {
    if tools.len() > MOST_TOOLS {
        return Err(Failure::in_field("tools", format!("the limit is {MOST_TOOLS} tools")));
    }
    let mut specs: Vec<ToolSpec> = Vec::new();
    for Tool::Function { function } in tools {
        let parameters =
            function.parameters.map_or(json!({"type": "object", "properties": {}}), Value::Object);
        let mut spec =
            ToolSpec::new(&function.name, function.description.unwrap_or_default(), parameters);
        spec.strict = function.strict == Some(true);

        let is_repeated = specs.iter().any(|other| other.name == spec.name);
        if spec.name != function.name || is_repeated || spec.description.len() > DESCRIPTION_BYTES {
            let message = format!(
                "the tool {} needs a name of its own, of up to 64 letters, digits, _ and -, \
                 and a description of at most {DESCRIPTION_BYTES} bytes",
                spec.name
            );
            return Err(Failure::in_field("tools", message));
        }
        specs.push(spec);
    }
    Ok(specs)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: &str = r#"{"model": "m", "top_p": 0.5, "tool_choice": "auto", "messages": [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "x"}],
        "tools": [{"type": "function", "function": {"name": "f"}}]}"#;

    #[test]
    fn fuzz_no_request_panics() {
        let request = CompletionRequest::read(REQUEST.as_bytes()).unwrap();
        assert_eq!(request.exchange.messages.len(), 3);
        testkit::fuzz(&[REQUEST], |bytes| {
            if let Err(failure) = CompletionRequest::read(bytes) {
                assert_eq!(failure.status, 400);
            }
        });
    }
}
