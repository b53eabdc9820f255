//! The optional fields of Chat Completions, where this format has them.

use crate::formats::wishes::change_parts;
use serde_json::{Value, json};

pub(super) fn add(name: &str, value: &Value, body: &mut Value) -> bool {
    match (name, value["type"].as_str()) {
        ("temperature" | "top_p" | "parallel_tool_calls" | "service_tier", _)
        | ("user" | "safety_identifier" | "prompt_cache_key" | "prompt_cache_retention", _)
        | ("tool_choice", None) => body[name] = value.clone(),
        ("tool_choice", Some("function")) => {
            body[name] = json!({"type": "function", "name": value["function"]["name"]});
        }
        ("detail", _) => {
            change_parts(&mut body["input"], "input_image", |part| part[name] = value.clone())
        }
        ("verbosity", _) => body["text"]["verbosity"] = value.clone(),
        ("response_format", Some("json_object")) => body["text"]["format"] = value.clone(),
        ("response_format", Some("json_schema")) if value["json_schema"].is_object() => {
            body["text"]["format"] = value["json_schema"].clone();
            body["text"]["format"]["type"] = "json_schema".into();
        }
        _ => return false,
    }
    true
}
