//! Reads the fields of a chunk. Any may be absent, null, or of a neighbouring type, and one such
//! field must not cost the rest of the chunk, as it would with a typed reader.

use serde_json::{Map, Value};

/// Fields of a message or a call that their provider wants back.
const PROVIDER_FIELDS: [&str; 4] =
    ["extra_content", "thought_signature", "reasoning_details", "provider_specific_fields"];

pub(super) fn number(value: &Value) -> Option<u64> {
    let number = match value {
        Value::String(digits) => digits.parse().ok()?,
        other => other.as_f64()?,
    };
    Some(number as u64)
}

/// A list, or a single item in place of one.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// Text as it is, and anything else as JSON.
pub(super) fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Adds the provider's own fields of `piece` to `kept`. Lists grow, and other values are replaced.
pub(super) fn keep_provider_fields(piece: &Value, kept: &mut Map<String, Value>) {
    for name in PROVIDER_FIELDS {
        match (kept.get_mut(name), &piece[name]) {
            (_, Value::Null) => {}
            (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend_from_slice(more),
            (_, value) => {
                kept.insert(name.to_owned(), value.clone());
            }
        }
    }
}
