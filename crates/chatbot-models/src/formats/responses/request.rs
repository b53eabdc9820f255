//! The body of a request. What changes from turn to turn comes last.

use crate::{
    dialect::Dialect,
    dialogue::{self, Part, Utterance},
    formats::{
        call_ids::CallIds,
        layout::{self, Piece},
        wire_format::{SCHEMA_NAME, data_url, is_strict, output_limit, whole_arguments},
    },
    prompt::ToolSpec,
    quirk::Quirk,
    request::{Request, Sampling},
};
use serde_json::{Map, Value, json};
use session_core::{Attachment, Role};

/// OpenAI refuses a lower limit.
const LEAST_OUTPUT_TOKENS: usize = 16;

pub(super) fn build(request: &Request<'_>, dialect: &Dialect) -> Value {
    let prompt = request.prompt;
    // Without this, OpenAI keeps the conversation.
    let mut body = json!({"model": dialect.model, "store": false});
    if !dialect.has(Quirk::NoStreaming) {
        body["stream"] = true.into();
    }
    let mut included = Vec::new();
    if !dialect.has(Quirk::NoEncryptedReasoning) {
        included.push("reasoning.encrypted_content");
    }
    if request.web_search && !dialect.has(Quirk::NoSearchSources) {
        included.push("web_search_call.action.sources");
    }
    if !included.is_empty() {
        body["include"] = included.into();
    }
    if let Some(reasoning) = reasoning(request.sampling, dialect) {
        body["reasoning"] = reasoning;
    }
    if let Some(temperature) = request.sampling.temperature
        && !dialect.has(Quirk::NoTemperature)
    {
        body["temperature"] = temperature.into();
    }
    if let Some(limit) = output_limit(request, dialect) {
        body["max_output_tokens"] = limit.max(LEAST_OUTPUT_TOKENS).into();
    }
    if let Some(schema) = request.schema {
        let strict = is_strict(schema);
        let format =
            json!({"type": "json_schema", "name": SCHEMA_NAME, "schema": schema, "strict": strict});
        body["text"] = json!({"format": format});
    }
    if !prompt.tools.is_empty() || request.web_search {
        let search = request.web_search.then(|| json!({"type": "web_search"}));
        body["tools"] = prompt.tools.iter().map(tool).chain(search).collect();
    }

    let mut input = Vec::new();
    let mut call_ids = CallIds::default();
    for utterance in dialogue::arrange(prompt, dialect.abilities(prompt)) {
        match utterance.role {
            Role::System if input.is_empty() => body["instructions"] = utterance.into_text().into(),
            Role::System => input.push(
                json!({"type": "message", "role": "system", "content": utterance.into_text()}),
            ),
            Role::User => add_user_message(utterance, dialect, &mut input),
            Role::Assistant => add_reply(&utterance, dialect, &mut call_ids, &mut input),
            Role::Tool => {
                let id = call_ids.answer();
                input.push(json!({
                    "type": "function_call_output",
                    "call_id": id,
                    "output": content(utterance),
                }));
            }
        }
    }
    body["input"] = input.into();
    body
}

fn reasoning(sampling: &Sampling, dialect: &Dialect) -> Option<Value> {
    let mut reasoning = Map::new();
    if let Some(effort) = &sampling.reasoning_effort {
        reasoning.insert("effort".into(), effort.as_str().into());
    }
    if sampling.wants_reasoning_shown() && !dialect.has(Quirk::NoReasoningSummary) {
        reasoning.insert("summary".into(), "auto".into());
    }
    let is_sent = !reasoning.is_empty() && !dialect.has(Quirk::NoReasoningEffort);
    is_sent.then(|| reasoning.into())
}

/// Few MCP schemas meet the rules of strict mode, which is the default.
fn tool(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": tool.strict,
    })
}

fn add_user_message(utterance: Utterance<'_>, dialect: &Dialect, input: &mut Vec<Value>) {
    if dialect.has(Quirk::NoCacheControl) {
        input.push(json!({"type": "message", "role": "user", "content": content(utterance)}));
        return;
    }
    if utterance.is_transient {
        mark_for_cache(input);
    }
    let parts: Value = utterance.into_parts().into_iter().map(part).collect();
    input.push(json!({"type": "message", "role": "user", "content": parts}));
}

/// The provider's own mark is at the end of this request, which the next one will not repeat. Of ours,
/// the newer is written, and the older, which the turn before wrote, is read.
fn mark_for_cache(input: &mut [Value]) {
    for message in input.iter_mut().rev().filter(|item| item["role"] == "user").take(2) {
        if let Some(part) = message["content"].as_array_mut().and_then(|parts| parts.last_mut()) {
            part["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
        }
    }
}

fn content(utterance: Utterance<'_>) -> Value {
    if utterance.later_parts.is_empty() {
        return utterance.text.into();
    }
    utterance.into_parts().into_iter().map(part).collect()
}

fn part(part: Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { media_type, base64 } => {
            json!({
                "type": "input_image",
                "image_url": data_url(media_type, base64),
                "detail": "auto",
            })
        }
        Part::Pdf { name, base64 } => {
            json!({"type": "input_file", "filename": name, "file_data": data_url(Attachment::PDF, base64)})
        }
    }
}

fn add_reply(
    utterance: &Utterance<'_>,
    dialect: &Dialect,
    call_ids: &mut CallIds,
    input: &mut Vec<Value>,
) {
    for piece in layout::pieces_of(utterance, dialect) {
        match piece {
            Piece::Opaque(item) => input.push(item),
            Piece::Text { text, .. } if text.trim().is_empty() => {}
            Piece::Text { text, fields } => {
                input.push(message(text.trim_start_matches('\n'), fields))
            }
            Piece::Call { call, mut fields } => {
                fields.insert("type".into(), "function_call".into());
                fields.insert("call_id".into(), call_ids.assign(&call.id, dialect).into());
                fields.insert("name".into(), ToolSpec::legal_name(&call.name).into());
                fields.insert("arguments".into(), whole_arguments(call).into());
                input.push(fields.into());
            }
        }
    }
}

/// `fields` are its `id` and `phase`, if it has them. Only a message with an id may have parts.
fn message(text: &str, fields: Map<String, Value>) -> Value {
    let mut message = json!({"type": "message", "role": "assistant", "content": text});
    if fields.contains_key("id") {
        message["content"] = json!([{"type": "output_text", "text": text, "annotations": []}]);
        message["status"] = "completed".into();
    }
    for (name, value) in fields {
        message[name] = value;
    }
    message
}
