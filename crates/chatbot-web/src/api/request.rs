//! A request's fields, as Chat Completions has them. Each is honoured, or left out and named. One is refused
//! only if the answer would mean something else without it.

use super::{files::SentFile, messages::read_messages, tools::read_tools};
use crate::failure::{Failure, Result};
use chatbot_engine::{Exchange, Sampling};
use chatbot_models::{Demands, Feature};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use session_core::{Role, text};

const MOST_STOPS: usize = 64;
const STOP_BYTES: usize = 256;

type TypeCheck = fn(&Value) -> bool;

/// These go to the provider, each if it has the right type. A field that we do not know never does, since it
/// might choose another model or provider there.
const WISHES: [(TypeCheck, &[&str]); 4] = [
    (
        Value::is_number,
        &[
            "temperature",
            "top_p",
            "top_k",
            "top_a",
            "min_p",
            "typical_p",
            "seed",
            "presence_penalty",
            "frequency_penalty",
            "repetition_penalty",
            "repeat_penalty",
            "repeat_last_n",
            "mirostat",
            "mirostat_eta",
            "mirostat_tau",
        ],
    ),
    (
        Value::is_string,
        &[
            "verbosity",
            "service_tier",
            "user",
            "safety_identifier",
            "prompt_cache_key",
            "prompt_cache_retention",
        ],
    ),
    (Value::is_object, &["logit_bias", "chat_template_kwargs"]),
    (Value::is_boolean, &["parallel_tool_calls"]),
];
/// Each asks for another kind of answer, or holds a part of the prompt.
const REFUSED: [&str; 19] = [
    "n",
    "logprobs",
    "top_logprobs",
    "audio",
    "modalities",
    "functions",
    "function_call",
    "moderation",
    "background",
    "conversation",
    "prompt",
    "documents",
    "grammar",
    "json_schema",
    "structured_outputs",
    "guided_json",
    "guided_regex",
    "guided_choice",
    "guided_grammar",
];

#[derive(Default)]
pub(super) struct ApiRequest {
    /// A model's label, an agent's name, or empty.
    pub model: String,
    pub is_streamed: bool,
    pub wants_usage: bool,
    pub forbids_search: bool,
    pub sampling: Sampling,
    pub exchange: Exchange,
    /// They are not yet among their messages' attachments.
    pub files: Vec<SentFile>,
    /// The fields that go to no model.
    pub left_out: Vec<String>,
}

/// Those that are not null.
pub(super) fn fields_in(body: &[u8]) -> Result<Map<String, Value>> {
    let mut fields: Map<String, Value> = text::parse_json(body)
        .map_err(|cause| Failure::invalid(format!("the body must be a JSON object: {cause}")))?;
    fields.retain(|_, value| !value.is_null());
    Ok(fields)
}

impl ApiRequest {
    pub fn read(mut fields: Map<String, Value>) -> Result<Self> {
        let mut request = Self::default();
        let messages = read_messages(fields.remove("messages").unwrap_or_default())?;
        (request.exchange.messages, request.files) = (messages.messages, messages.files);
        match Vec::from_iter(messages.image_details).as_slice() {
            [] => {}
            [only] if only == "auto" => {}
            [only] => request.wish("detail", only.as_str().into()),
            _ => request.left_out.push("detail".to_owned()),
        }
        for (name, value) in fields {
            request.take(&name, value)?;
        }
        request.settle_demands()?;
        Ok(request)
    }

    pub fn wants_search(&self) -> bool {
        self.exchange.program.demands.features.contains(&Feature::WebSearch)
    }

    fn take(&mut self, name: &str, value: Value) -> Result<()> {
        match name {
            "model" => self.model = typed(name, value)?,
            "stream" => self.is_streamed = typed(name, value)?,
            "stream_options" => self.wants_usage = value["include_usage"] == true,
            "store" => self.exchange.is_unstored = !typed::<bool>(name, value)?,
            // So llama.cpp's clients ask for no limit.
            "max_tokens" if value == -1 => {}
            "max_tokens" | "max_completion_tokens" | "max_output_tokens" => {
                self.sampling.max_tokens = Some(typed(name, value)?)
            }
            Demands::EFFORT => {
                self.sampling.reasoning_effort = Some(typed(name, value.clone())?);
                self.wish(name, value);
            }
            "reasoning" => self.take_reasoning(typed(name, value)?)?,
            Demands::STOP => self.take_stops(value)?,
            "tools" => self.exchange.program.tools = read_tools(typed(name, value)?)?,
            "web_search_options" => self.take_search(typed(name, value)?)?,
            "tool_choice" | "response_format"
                if value.is_object() || (name == "tool_choice" && value.is_string()) =>
            {
                self.exchange.program.demands.parameters.insert(name.to_owned(), value);
            }
            "tool_choice" | "response_format" => return Err(wrong_type(name)),
            "metadata" => {
                let metadata: Map<String, Value> = typed(name, value)?;
                let mut newest_first = self.exchange.messages.iter_mut().rev();
                if let Some(last) = newest_first.find(|message| message.role != Role::System) {
                    last.extra.insert(name.to_owned(), metadata.into());
                }
            }
            "n" if value == 1 => {}
            "modalities" if value == json!(["text"]) => {}
            _ if REFUSED.contains(&name)
                && [json!(false), json!(0), json!(""), json!([])].contains(&value) => {}
            _ if REFUSED.contains(&name) => return Err(unsupported(name)),
            _ => match WISHES.iter().find(|(_, names)| names.contains(&name)) {
                Some((fits, _)) if fits(&value) => self.wish(name, value),
                Some(_) => return Err(wrong_type(name)),
                None => self.left_out.push(name.to_owned()),
            },
        }
        Ok(())
    }

    fn wish(&mut self, name: &str, value: Value) {
        self.exchange.program.demands.wishes.insert(name.to_owned(), value);
    }

    /// As the Responses format and OpenRouter have it.
    fn take_reasoning(&mut self, reasoning: Map<String, Value>) -> Result<()> {
        for (name, value) in reasoning.into_iter().filter(|(_, value)| !value.is_null()) {
            match name.as_str() {
                "effort" => self.take(Demands::EFFORT, value)?,
                "summary" => self.sampling.show_reasoning = Some(true),
                _ => self.left_out.push(format!("reasoning.{name}")),
            }
        }
        Ok(())
    }

    fn take_stops(&mut self, value: Value) -> Result<()> {
        let mut stops: Vec<String> =
            typed(Demands::STOP, if value.is_string() { json!([value]) } else { value })?;
        stops.retain(|stop| !stop.is_empty());
        if stops.len() > MOST_STOPS || stops.iter().any(|stop| stop.len() > STOP_BYTES) {
            let message =
                format!("the limit is {MOST_STOPS} stop texts, of {STOP_BYTES} bytes each");
            return Err(Failure::in_field(Demands::STOP, message));
        }
        if !stops.is_empty() {
            self.wish(Demands::STOP, stops.into());
        }
        Ok(())
    }

    fn take_search(&mut self, options: Map<String, Value>) -> Result<()> {
        self.exchange.program.demands.features.push(Feature::WebSearch);
        for (name, value) in options.into_iter().filter(|(_, value)| !value.is_null()) {
            match name.as_str() {
                "external_web_access" if value == true => {}
                "filters" | "external_web_access" => return Err(unsupported(&name)),
                _ => self.left_out.push(name),
            }
        }
        Ok(())
    }

    fn settle_demands(&mut self) -> Result<()> {
        let wants_search = self.wants_search();
        let program = &mut self.exchange.program;
        if !program.tools.is_empty() {
            program.demands.features.push(Feature::Tools);
            return Ok(());
        }
        program.demands.wishes.remove("parallel_tool_calls");
        match program.demands.parameters.remove("tool_choice") {
            Some(choice) if choice == "none" => {
                program.demands.features.retain(|feature| *feature != Feature::WebSearch);
                self.forbids_search = true;
            }
            // The search is the only tool that could be meant.
            Some(choice) if choice != "auto" && wants_search => {
                program.demands.parameters.insert("tool_choice".to_owned(), "required".into());
            }
            Some(choice) if choice != "auto" => {
                return Err(Failure::in_field("tool_choice", "\"tool_choice\" needs \"tools\""));
            }
            _ => {}
        }
        Ok(())
    }
}

pub(super) fn typed<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    serde_json::from_value(value)
        .map_err(|cause| Failure::in_field(name, format!("\"{name}\" is wrong: {cause}")))
}

fn wrong_type(name: &str) -> Failure {
    Failure::in_field(name, format!("\"{name}\" has the wrong type"))
}

pub(super) fn unsupported(name: &str) -> Failure {
    Failure::in_field(
        name,
        format!("this server cannot honour \"{name}\" as it was given; leave it out"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: &str = r#"{"model": "m", "top_p": 0.5, "stop": "END", "reasoning": {"effort": "low"},
        "tool_choice": "auto", "messages": [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "x"}],
        "tools": [{"type": "function", "function": {"name": "f"}}]}"#;

    #[test]
    fn fuzz_no_request_panics() {
        let read = |body: &[u8]| ApiRequest::read(fields_in(body)?);
        assert_eq!(read(REQUEST.as_bytes()).unwrap().exchange.messages.len(), 4);
        testkit::fuzz(&[REQUEST], |bytes| {
            if let Err(failure) = read(bytes) {
                assert_eq!(failure.status, 400);
            }
        });
    }
}
