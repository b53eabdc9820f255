//! A model's JSON files.
//!
//! They stay plain values, because publishers give one setting in several shapes, and one that we
//! do not understand must count as absent.

use crate::error::{Result, file_error, unsupported};
use chatbot_env::files;
use serde_json::Value;
use std::{io, path::Path};

const MAX_FILE_BYTES: usize = 64 << 20;

pub fn read(path: &Path) -> Result<Value> {
    let Some(text) = files::read_text(path, MAX_FILE_BYTES).map_err(file_error(path))? else {
        return Err(file_error(path)(io::ErrorKind::NotFound.into()));
    };

    serde_json::from_str(&text)
        .map_err(|error| unsupported(format!("{} is not valid JSON: {error}", path.display())))
}

/// Anything but an array has no items.
pub fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}
