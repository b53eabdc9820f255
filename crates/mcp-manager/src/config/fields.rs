//! The values of a JSON object, however a host spells their keys.
//!
//! A serde struct would not do: keys match in any letter case and with any separators, a number
//! may stand for text and one value for a list, and each error names its key and what to write.

use super::variables::{Lookup, expand};
use chatbot_env::expand_tilde;
use serde_json::{Map, Value};
use std::{collections::BTreeMap, time::Duration};

const LONGEST_TIMEOUT_SECONDS: f64 = 30.0 * 24.0 * 3600.0;

/// A name without its letter case and separators.
pub(super) fn normalise(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_lowercase()
}

/// The value under the first of `names` that has one. Null counts as none.
pub(super) fn find<'a>(object: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    for name in names {
        let name = normalise(name);
        for (key, value) in object {
            if !value.is_null() && normalise(key) == name {
                return Some(value);
            }
        }
    }
    None
}

/// Reads values of each kind. Of several names, an error gives the first.
pub(super) struct Fields<'a> {
    pub object: &'a Map<String, Value>,
    pub lookup: Lookup<'a>,
}

impl Fields<'_> {
    pub fn get(&self, names: &[&str]) -> Option<&Value> {
        find(self.object, names)
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, String> {
        let Some(value) = self.get(&[name]) else { return Ok(None) };

        let flag = match value {
            Value::Bool(flag) => Some(*flag),
            Value::String(text) => text.to_lowercase().parse().ok(),
            _ => None,
        };
        if flag.is_none() {
            return Err(format!("\"{name}\" must be true or false"));
        }
        Ok(flag)
    }

    pub fn text(&self, names: &[&str]) -> Result<Option<String>, String> {
        let Some(value) = self.get(names) else { return Ok(None) };
        Ok(Some(self.scalar(names[0], value)?))
    }

    pub fn list(&self, names: &[&str]) -> Result<Vec<String>, String> {
        let items = match self.get(names) {
            Some(Value::Array(items)) => items.as_slice(),
            Some(item) => std::slice::from_ref(item),
            None => &[],
        };
        items.iter().map(|item| self.scalar(names[0], item)).collect()
    }

    pub fn map(&self, names: &[&str]) -> Result<BTreeMap<String, String>, String> {
        let mut map = BTreeMap::new();
        let Some(value) = self.get(names) else { return Ok(map) };
        let Some(pairs) = value.as_object() else {
            return Err(format!("\"{}\" must be an object of names and values", names[0]));
        };

        for (name, value) in pairs {
            if !value.is_null() {
                map.insert(name.clone(), self.scalar(name, value)?);
            }
        }
        Ok(map)
    }

    pub fn seconds(&self, name: &str) -> Result<Option<Duration>, String> {
        let Some(text) = self.text(&[name])? else { return Ok(None) };

        let number = text.trim().parse::<f64>().unwrap_or_default();
        // Only a host that counts in milliseconds has so large a number.
        let seconds = if number > LONGEST_TIMEOUT_SECONDS { number / 1_000.0 } else { number };
        if seconds > 0.0 && seconds <= LONGEST_TIMEOUT_SECONDS {
            return Ok(Some(Duration::from_secs_f64(seconds)));
        }
        Err(format!("\"{name}\" must be a number of seconds, above 0 and at most 30 days"))
    }

    /// Fills in variables and a leading `~`.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let text = expand(text, self.lookup)?;
        if text.starts_with('~') {
            return Ok(expand_tilde(&text).display().to_string());
        }
        Ok(text)
    }

    fn scalar(&self, name: &str, value: &Value) -> Result<String, String> {
        match value {
            Value::String(text) => self.expand(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("\"{name}\" must hold text")),
        }
    }
}
