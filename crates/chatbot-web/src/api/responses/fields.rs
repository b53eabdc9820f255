//! Rewrites a request's fields as those of Chat Completions.

use super::input::{self, Input};
use crate::{
    api::{
        error::PREVIOUS_RESPONSE,
        request::{ApiRequest, typed, unsupported},
    },
    failure::{Failure, Result},
};
use serde_json::{Map, Value, json};

/// A response repeats these.
const ECHOED: [&str; 12] = [
    "instructions",
    "max_output_tokens",
    "metadata",
    "parallel_tool_calls",
    PREVIOUS_RESPONSE,
    "reasoning",
    "store",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_p",
];
const NOT_STORED: &str = "there is no such response here; one that was asked for with \"store\": false \
    cannot be named, so send its history";

/// Also returns the fields that its response repeats.
pub(in crate::api) fn read(
    mut fields: Map<String, Value>,
) -> Result<(ApiRequest, Map<String, Value>)> {
    let echoed = ECHOED
        .iter()
        .filter_map(|&name| Some((name.to_owned(), fields.get(name)?.clone())))
        .collect();
    let mut take = |name: &str| fields.remove(name).unwrap_or_default();
    let instructions = typed("instructions", take("instructions"))?;
    let previous: Option<String> = typed(PREVIOUS_RESPONSE, take(PREVIOUS_RESPONSE))?;
    let Input { messages, references } = input::read(take("input"))?;
    let included: Option<Vec<String>> = typed("include", take("include"))?;
    if included.iter().flatten().any(|what| what.ends_with("logprobs")) {
        return Err(unsupported("include"));
    }
    // What does not fit the window is always left out.
    fields.remove("truncation");

    fields.insert("messages".to_owned(), messages.into());
    rewrite_text(&mut fields)?;
    rewrite_tools(&mut fields)?;
    let mut request = ApiRequest::read(fields).map_err(about_input)?;

    let exchange = &mut request.exchange;
    (exchange.program.instructions, exchange.references) = (instructions, references);
    exchange.may_be_continued = true;
    if let Some(id) = previous {
        let not_found = || Failure::not_found(NOT_STORED).about(PREVIOUS_RESPONSE);
        exchange.previous =
            Some(id.strip_prefix("resp_").and_then(|id| id.parse().ok()).ok_or_else(not_found)?);
    }
    Ok((request, echoed))
}

fn rewrite_text(fields: &mut Map<String, Value>) -> Result<()> {
    let text: Option<Map<String, Value>> =
        typed("text", fields.remove("text").unwrap_or_default())?;
    for (name, mut value) in text.into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        if name != "format" {
            fields.insert(name, value);
            continue;
        }
        if let Some(format) = value
            .as_object_mut()
            .filter(|format| format.get("type").is_some_and(|kind| kind == "json_schema"))
        {
            format.shift_remove("type");
            value = json!({"type": "json_schema", "json_schema": value});
        }
        fields.insert("response_format".to_owned(), value);
    }
    Ok(())
}

fn rewrite_tools(fields: &mut Map<String, Value>) -> Result<()> {
    let tools: Option<Vec<Map<String, Value>>> =
        typed("tools", fields.remove("tools").unwrap_or_default())?;
    let mut functions = Vec::new();
    for mut tool in tools.into_iter().flatten() {
        match tool.remove("type").unwrap_or_default().as_str().unwrap_or_default() {
            "function" => functions.push(json!({"type": "function", "function": tool})),
            kind if kind.starts_with("web_search") => {
                fields.insert("web_search_options".to_owned(), tool.into());
            }
            _ => {
                return Err(Failure::in_field(
                    "tools",
                    "a tool's type must be function or web_search",
                ));
            }
        }
    }
    let has_functions = !functions.is_empty();
    fields.insert("tools".to_owned(), functions.into());

    match fields.get_mut("tool_choice") {
        Some(choice) if choice["type"] == "function" => {
            *choice = json!({"type": "function", "function": {"name": choice["name"]}});
        }
        Some(choice) if choice.is_object() && has_functions => {
            return Err(unsupported("tool_choice"));
        }
        _ => {}
    }
    Ok(())
}

/// The places that such an error names are among the messages that the input was made into.
fn about_input(failure: Failure) -> Failure {
    if failure.field.as_deref() != Some("messages") {
        return failure;
    }
    Failure::in_field(
        "input",
        format!("\"input\" is wrong, as a list of messages: {}", failure.message),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::request::fields_in;

    const REQUEST: &str = r#"{"instructions": "Be brief", "tool_choice": {"type": "function", "name": "f"},
        "text": {"format": {"type": "json_schema", "name": "n", "schema": {}}, "verbosity": "low"},
        "previous_response_id": "resp_5b0e7c1e-8a53-4a0c-9d55-0c7a3f1e2b44_1", "include": ["x"],
        "tools": [{"type": "function", "name": "f"}, {"type": "web_search"}], "input": [
        {"role": "user", "content": [{"type": "input_file", "filename": "a", "file_data": "AAAA"},
            {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "low"}]},
        {"type": "item_reference", "id": "msg_5b0e7c1e-8a53-4a0c-9d55-0c7a3f1e2b44_3"},
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": "x"}]}]}"#;

    #[test]
    fn fuzz_no_request_for_a_response_panics() {
        let (request, _) = read(fields_in(REQUEST.as_bytes()).unwrap()).unwrap();
        assert_eq!(request.exchange.messages.len(), 3);
        testkit::fuzz(&[REQUEST], |bytes| {
            if let Err(failure) = fields_in(bytes).and_then(read) {
                assert!(failure.status == 400 || failure.status == 404);
            }
        });
    }
}
