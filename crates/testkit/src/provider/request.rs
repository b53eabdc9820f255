//! Looking into the body of a request.

use serde_json::Value;

/// The items of an array, which may be left out.
pub(super) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// The contents of a request's messages of one role. One that has parts is given as JSON.
pub fn contents(body: &Value, role: &str) -> Vec<String> {
    let of_role = items(&body["messages"]).iter().filter(|message| message["role"] == role);
    of_role.map(|message| text_or_json(&message["content"])).collect()
}

/// The names of the functions that a request offers, in order.
pub fn tool_names(body: &Value) -> Vec<&str> {
    let functions =
        items(&body["tools"]).iter().filter(|tool| tool["type"] != "openrouter:web_search");
    functions.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
}

/// A string as it is, and anything else as JSON.
pub(super) fn text_or_json(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
