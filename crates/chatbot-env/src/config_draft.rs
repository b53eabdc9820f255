//! Changing a configuration file that people also edit by hand.

use crate::{
    config_text::{FILE_BYTES, parse},
    files,
};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Map, Value};
use std::path::Path;

/// A file that is being changed. All else in it stays as it was written, comments too.
pub struct Draft(CstRootNode);

impl Draft {
    /// It is empty if there is no such file.
    pub fn open(path: &Path) -> Result<Self, String> {
        let old = files::read_text(path, FILE_BYTES).map_err(|error| error.to_string())?;
        let old = old.unwrap_or_default();
        parse(&old)?;
        let root = CstRootNode::parse(&old, &Default::default());
        root.map(Self).map_err(|error| error.to_string())
    }

    pub fn content(&self) -> Result<Map<String, Value>, String> {
        parse(&self.0.to_string())
    }

    /// Sets what `keys` lead to, and makes the objects on the way.
    pub fn set(&self, keys: &[&str], value: &Value) {
        let Some((last, sections)) = keys.split_last() else { return };
        let mut object = self.0.object_value_or_set();
        for section in sections {
            object = object.object_value_or_set(section);
        }
        match object.get(last) {
            Some(property) => property.set_value(as_input(value)),
            None => drop(object.append(last, as_input(value))),
        }
    }

    /// Says whether it was there.
    pub fn remove(&self, keys: &[&str]) -> bool {
        let Some((last, sections)) = keys.split_last() else { return false };
        let mut object = self.0.object_value();
        for section in sections {
            object = object.and_then(|object| object.object_value(section));
        }
        object.and_then(|object| object.get(last)).map(|property| property.remove()).is_some()
    }

    /// A link, as into a folder of dotfiles, stays one.
    pub fn save(&self, path: &Path) -> Result<(), String> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        files::replace(&path, self.0.to_string().as_bytes()).map_err(|error| error.to_string())
    }
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), as_input(value))).collect(),
        ),
    }
}
