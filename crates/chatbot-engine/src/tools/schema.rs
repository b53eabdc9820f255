//! Names and schemas that every provider accepts.

use chatbot_models::ToolSpec;
use serde_json::{Value, json};

const NAME_BYTES: usize = 64;

/// A legal name for `origin` that differs from every other's, and is the same on every run.
pub fn distinct_name(name: &str, origin: &str) -> String {
    let (name, hash) =
        (ToolSpec::legal_name(name), session_core::SessionId::derived_from(origin).to_string());
    format!("{}_{}", &name[..name.len().min(NAME_BYTES - 9)], &hash[..8])
}

/// A tool's input schema, with what strict providers miss in it filled in.
pub fn acceptable(mut schema: Value) -> Value {
    if let Some(top) = schema.as_object_mut() {
        top.remove("$schema");
        top.insert("type".into(), "object".into());
        // OpenAI refuses these at the top. Their fields are offered side by side instead.
        let variants = ["anyOf", "oneOf", "allOf", "enum", "not"]
            .map(|name| top.remove(name).unwrap_or_default());
        for fields in variants
            .iter()
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(|variant| variant["properties"].as_object())
        {
            if let Value::Object(all) = top.entry("properties").or_insert_with(|| json!({})) {
                all.extend(fields.clone());
            }
        }
    }
    complete(&mut schema);
    schema
}

fn complete(schema: &mut Value) {
    if schema.is_boolean() {
        *schema = json!({});
    }
    let Some(fields) = schema.as_object_mut() else { return };
    let kind = fields.get("type").cloned().unwrap_or_default();
    let is = |name: &str| {
        kind == name || kind.as_array().is_some_and(|kinds| kinds.contains(&name.into()))
    };
    if is("object") && !fields.get("properties").is_some_and(Value::is_object) {
        fields.insert("properties".into(), json!({}));
    }
    if is("array") && !fields.get("items").is_some_and(Value::is_object) {
        fields.insert("items".into(), json!({}));
    }
    fields.retain(|name, value| name != "required" || value.is_array());
    for (name, value) in fields {
        match (name.as_str(), value) {
            (
                "properties" | "$defs" | "definitions" | "patternProperties",
                Value::Object(members),
            ) => members.values_mut().for_each(complete),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(members)) => {
                members.iter_mut().for_each(complete)
            }
            ("items" | "additionalProperties", member @ Value::Object(_)) => complete(member),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_filled_at_every_depth() {
        let schema = json!({"properties": {"type": true, "a": {"anyOf": [{"type": ["array", "null"]}]}, "o": {"type": "object"}}});
        let filled = json!({"type": "object", "properties": {"type": {}, "a": {"anyOf": [{"type": ["array", "null"], "items": {}}]}, "o": {"type": "object", "properties": {}}}});
        assert_eq!(acceptable(schema), filled);
    }

    #[test]
    fn long_and_odd_names_become_legal_and_distinct() {
        let long = "é.".repeat(50);
        assert_eq!(distinct_name(&long, "a").len(), 64);
        assert_ne!(distinct_name(&long, "a"), distinct_name(&long, "b"));
        assert_eq!(ToolSpec::legal_name("files.read me"), "files_read_me");
    }
}
