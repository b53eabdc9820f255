//! Reads the fields of a chunk. Any may be absent, null, or of a neighbouring type, and one such
//! field must not cost the rest of the chunk, as it would with a typed reader.

use serde_json::Value;

pub(crate) fn number(value: &Value) -> Option<u64> {
    let number = match value {
        Value::String(digits) => digits.parse().ok()?,
        other => other.as_f64()?,
    };
    Some(number as u64)
}

/// A list, or a single item in place of one.
pub(crate) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// Text as it is, and anything else as JSON.
pub(crate) fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Text, or nothing.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
