//! Makes a tool's input schema one that every provider accepts.

use serde_json::{Map, Value, json};

/// OpenAI refuses these at the top of a schema.
const REFUSED_AT_TOP: [&str; 5] = ["anyOf", "oneOf", "allOf", "enum", "not"];
const MAPS_OF_SCHEMAS: [&str; 4] = ["properties", "$defs", "definitions", "patternProperties"];
const LISTS_OF_SCHEMAS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SINGLE_SCHEMAS: [&str; 2] = ["items", "additionalProperties"];
/// References can double a schema's size with each level. Past either limit they allow any value.
const INLINED_BYTES: usize = 64 * 1024;
const INLINED_DEPTH: usize = 8;

/// The schema, with what strict providers miss in it filled in.
pub(super) fn acceptable(mut schema: Value) -> Value {
    let original = schema.clone();
    Inliner { root: &original, within: Vec::new(), bytes_left: INLINED_BYTES }
        .simplify(&mut schema);
    if let Value::Object(top) = &mut schema {
        top.remove("$schema");
        top.insert("type".into(), "object".into());
        merge_variants(top);
    }
    fill_gaps(&mut schema);
    schema
}

/// Rewrites the keywords that Ollama, Gemini and others do not know.
struct Inliner<'a> {
    root: &'a Value,
    /// The references that are being inlined, outermost first.
    within: Vec<String>,
    bytes_left: usize,
}

impl Inliner<'_> {
    fn simplify(&mut self, schema: &mut Value) {
        let Value::Object(fields) = schema else {
            return;
        };
        fields.retain(|name, _| name != "$defs" && name != "definitions");
        if let Some(Value::String(reference)) = fields.remove("$ref") {
            for (name, value) in self.target_of(&reference).unwrap_or_default() {
                fields.entry(name).or_insert(value);
            }
            self.within.push(reference);
            self.simplify(schema);
            self.within.pop();
            return;
        }

        if let Some(only) = fields.remove("const") {
            if only.is_string() {
                fields.entry("type").or_insert_with(|| "string".into());
            }
            fields.insert("enum".into(), json!([only]));
        }
        if !fields.contains_key("anyOf")
            && let Some(variants) = fields.remove("oneOf")
        {
            fields.insert("anyOf".into(), variants);
        }
        for (name, value) in fields {
            for inner in schemas_under(name, value) {
                self.simplify(inner);
            }
        }
    }

    /// Of a schema that holds itself, the inner one is given only its type.
    fn target_of(&mut self, reference: &str) -> Option<Map<String, Value>> {
        if self.bytes_left == 0 || self.within.len() >= INLINED_DEPTH {
            return None;
        }
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        if self.within.iter().any(|outer| outer == reference) {
            return Some(Map::from_iter([("type".to_owned(), target.get("type")?.clone())]));
        }
        self.bytes_left = self.bytes_left.saturating_sub(target.to_string().len());
        target.as_object().cloned()
    }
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
    fn references_and_constants_are_written_out() {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
        let schema = json!({"$defs": {"node": node}, "properties": {
            "first": {"$ref": "#/$defs/node", "description": "d"},
            "const": {"oneOf": [{"const": "a"}]},
        }});
        let inner = json!({"next": {"type": "object", "properties": {}}});
        let written_out = json!({"type": "object", "properties": {
            "first": {"type": "object", "description": "d", "properties": inner},
            "const": {"anyOf": [{"type": "string", "enum": ["a"]}]},
        }});
        assert_eq!(acceptable(schema), written_out);
    }

    #[test]
    fn references_that_multiply_stop_at_a_limit() {
        let mut schema = json!({"$ref": "#/$defs/0"});
        for level in 0..30 {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            schema["$defs"][level.to_string()] =
                json!({"properties": {"a": {"anyOf": vec![next; 30]}}});
        }
        let bytes = acceptable(schema).to_string().len();
        assert!((1_000..2 * INLINED_BYTES).contains(&bytes), "{bytes}");
    }

    #[test]
    fn variants_at_the_top_become_one_object() {
        let schema = json!({"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]});
        let merged = json!({"type": "object", "properties": {"a": {}, "b": {}}});
        assert_eq!(acceptable(schema), merged);
    }
}
