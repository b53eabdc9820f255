//! Picks values out of other products' JSON.
//!
//! Exports change without notice, so a field of an unexpected type must count as absent, and of two
//! with one name the last must count. A derived `Deserialize` would fail the whole conversation on
//! either, which is why messages are read as plain values.

use super::time;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use std::collections::HashMap;

/// An object's fields. Each is parsed only when it is asked for.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn raw(&self, name: &str) -> Option<&'a str> {
        let raw: &RawValue = self.0.get(name)?;
        Some(raw.get())
    }

    pub fn list(&self, name: &str) -> Option<Vec<&'a RawValue>> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    /// The first of the named fields that is there and not null, or else null.
    pub fn value(&self, names: &[&str]) -> Value {
        for name in names {
            if let Some(raw) = self.raw(name)
                && let Ok(value) = serde_json::from_str::<Value>(raw)
                && !value.is_null()
            {
                return value;
            }
        }
        Value::Null
    }

    pub fn text(&self, names: &[&str]) -> Option<String> {
        match self.value(names) {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn time(&self, names: &[&str]) -> Option<Timestamp> {
        time::from_value(&self.value(names))
    }
}

/// Fails if any item does.
pub(crate) fn parse_each<'a, T: Deserialize<'a>>(
    items: &[&'a RawValue],
) -> serde_json::Result<Vec<T>> {
    items.iter().map(|item| serde_json::from_str(item.get())).collect()
}

/// Anything but an array has no items.
pub(crate) fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// A part of a message is a text, or an object that may have one.
pub(crate) fn part_text(part: &Value) -> Option<&str> {
    part.as_str().or_else(|| part["text"].as_str())
}
