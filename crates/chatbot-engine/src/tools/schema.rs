//! Makes a tool's input schema one that every provider accepts.

use serde_json::{Map, Value, json};

/// OpenAI refuses these at the top of a schema.
const REFUSED_AT_TOP: [&str; 5] = ["anyOf", "oneOf", "allOf", "enum", "not"];
const MAPS_OF_SCHEMAS: [&str; 4] = ["properties", "$defs", "definitions", "patternProperties"];
const LISTS_OF_SCHEMAS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SINGLE_SCHEMAS: [&str; 2] = ["items", "additionalProperties"];

/// The schema, with what strict providers miss in it filled in.
pub(super) fn acceptable(mut schema: Value) -> Value {
    if let Value::Object(top) = &mut schema {
        top.remove("$schema");
        top.insert("type".into(), "object".into());
        merge_variants(top);
    }
    fill_gaps(&mut schema);
    schema
}

/// Offers the fields of all variants side by side.
fn merge_variants(top: &mut Map<String, Value>) {
    let mut variants = Vec::new();
    for name in REFUSED_AT_TOP {
        if let Some(Value::Array(more)) = top.remove(name) {
            variants.extend(more);
        }
    }
    for variant in variants {
        if let Value::Object(fields) = &variant["properties"]
            && let Value::Object(all) = top.entry("properties").or_insert_with(|| json!({}))
        {
            all.extend(fields.clone());
        }
    }
}

fn fill_gaps(schema: &mut Value) {
    if schema.is_boolean() {
        *schema = json!({});
    }
    let Value::Object(fields) = schema else {
        return;
    };
    if has_type(fields, "object") {
        ensure_object(fields, "properties");
    }
    if has_type(fields, "array") {
        ensure_object(fields, "items");
    }
    fields.retain(|name, value| name != "required" || value.is_array());

    for (name, value) in fields {
        for inner in schemas_under(name, value) {
            fill_gaps(inner);
        }
    }
}

fn schemas_under<'a>(name: &str, value: &'a mut Value) -> Vec<&'a mut Value> {
    if value.is_object() && SINGLE_SCHEMAS.contains(&name) {
        return vec![value];
    }
    match value {
        Value::Object(members) if MAPS_OF_SCHEMAS.contains(&name) => members.values_mut().collect(),
        Value::Array(members) if LISTS_OF_SCHEMAS.contains(&name) => members.iter_mut().collect(),
        _ => Vec::new(),
    }
}

fn has_type(fields: &Map<String, Value>, wanted: &str) -> bool {
    match fields.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == wanted),
        Some(name) => name == wanted,
        None => false,
    }
}

fn ensure_object(fields: &mut Map<String, Value>, name: &str) {
    if !fields.get(name).is_some_and(Value::is_object) {
        fields.insert(name.to_owned(), json!({}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_filled_at_every_depth() {
        let schema = json!({"properties": {
            "type": true,
            "a": {"anyOf": [{"type": ["array", "null"]}]},
            "o": {"type": "object"},
        }});
        let filled = json!({"type": "object", "properties": {
            "type": {},
            "a": {"anyOf": [{"type": ["array", "null"], "items": {}}]},
            "o": {"type": "object", "properties": {}},
        }});
        assert_eq!(acceptable(schema), filled);
    }

    #[test]
    fn variants_at_the_top_become_one_object() {
        let schema = json!({"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]});
        let merged = json!({"type": "object", "properties": {"a": {}, "b": {}}});
        assert_eq!(acceptable(schema), merged);
    }
}
