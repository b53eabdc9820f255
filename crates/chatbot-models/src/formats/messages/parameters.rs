//! The optional fields of Chat Completions, where this format has them.

use serde_json::{Value, json};

pub(super) fn add(name: &str, value: &Value, body: &mut Value) -> bool {
    match name {
        "temperature" | "top_p" | "top_k" => body[name] = value.clone(),
        "stop" => body["stop_sequences"] = value.clone(),
        "user" => body["metadata"]["user_id"] = value.clone(),
        "response_format" if value["type"] == "json_schema" => {
            let schema = &value["json_schema"]["schema"];
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        "parallel_tool_calls" if body["tool_choice"]["type"] == "none" => {}
        "parallel_tool_calls" => {
            let choice = &mut body["tool_choice"];
            choice["type"] = choice["type"].as_str().unwrap_or("auto").into();
            choice["disable_parallel_tool_use"] = (value == false).into();
        }
        "tool_choice" => return add_tool_choice(value, &mut body[name]),
        _ => return false,
    }
    true
}

fn add_tool_choice(value: &Value, choice: &mut Value) -> bool {
    match value.as_str().or(value["type"].as_str()) {
        Some("none") => *choice = json!({"type": "none"}),
        Some("auto") => choice["type"] = "auto".into(),
        Some("required") => choice["type"] = "any".into(),
        Some("function") => {
            choice["type"] = "tool".into();
            choice["name"] = value["function"]["name"].clone();
        }
        _ => return false,
    }
    true
}
