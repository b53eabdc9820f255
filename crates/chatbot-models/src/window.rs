//! Where a model's window is found: in a table, in its provider's list, or in notes from earlier runs.

use chatbot_env::files;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf};

/// For a model that nothing tells us about.
pub const CAUTIOUS: usize = 8_192;
/// Ollama's own default, beyond which it cuts a prompt without a word.
pub const OLLAMA: usize = 4_096;

/// Each token costs the built-in model 0.4 MB, and reading them is its slow part.
pub const BUILT_IN: usize = 4_096;

/// By the start of the name; the first match counts.
const KNOWN: &[(&str, usize)] = &[
    ("gpt-5", 272_000),
    ("gpt-4.1", 1_047_576),
    ("gpt-4o", 128_000),
    ("chatgpt-4o", 128_000),
    ("gpt-4-turbo", 128_000),
    ("gpt-4", 8_192),
    ("gpt-3.5", 16_385),
    ("gpt-oss", 131_072),
    ("o1-mini", 128_000),
    ("o1", 200_000),
    ("o3", 200_000),
    ("o4", 200_000),
    ("claude", 200_000),
    ("gemini", 1_048_576),
    ("deepseek", 128_000),
    ("mistral-large", 128_000),
    ("mistral-medium", 128_000),
    ("mistral-small", 32_000),
    ("codestral", 32_000),
    ("llama-3.1", 131_072),
    ("llama-3.3", 131_072),
    ("grok", 131_072),
];

pub fn known(model: &str) -> Option<usize> {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    KNOWN.iter().find(|(start, _)| name.starts_with(start)).map(|(_, window)| *window)
}

/// The models in a provider's list.
pub fn listed(list: &Value) -> &[Value] {
    [&list["data"], &list["models"], list]
        .into_iter()
        .find_map(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

pub fn name_of(model: &Value) -> Option<&str> {
    [&model["id"], &model["name"], model]
        .into_iter()
        .find_map(Value::as_str)
        .map(|name| name.trim_start_matches("models/"))
}

/// The window in a provider's list of models. A server with one model serves it under any name.
pub fn reported(list: &Value, model: &str) -> Option<usize> {
    let is_it = |entry: &&Value| {
        name_of(entry)
            .is_some_and(|name| name == model || name.strip_suffix(":latest") == Some(model))
    };
    let entry = match listed(list) {
        [only] if only.get("size_vram").is_none() => only,
        several => several.iter().find(is_it)?,
    };
    let names = [
        "loaded_context_length",
        "context_length",
        "context_window",
        "max_model_len",
        "max_context_length",
        "max_input_tokens",
    ];
    let window = [&entry["meta"]["n_ctx"]]
        .into_iter()
        .chain(names.map(|name| &entry[name]))
        .find_map(Value::as_u64)?;
    Some(window as usize).filter(|window| *window >= 128)
}

/// What earlier runs found out about one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Learned {
    /// From an overflow error.
    pub limit: Option<usize>,
    /// What the provider reported when `limit` was learned. If that changes, the limit is stale.
    pub reported: Option<usize>,
    /// The window that was set then. Setting another overrules the limit.
    pub chosen: Option<usize>,
    /// Real tokens for each estimated one.
    pub ratio: Option<f64>,
}

/// A file that may be deleted at any time, so trouble with it is never an error.
pub struct Notebook(pub PathBuf);

impl Notebook {
    fn all(&self) -> BTreeMap<String, Learned> {
        let text = files::read_text(&self.0, 1 << 20).ok().flatten();
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn read(&self, key: &str) -> Learned {
        self.all().remove(key).unwrap_or_default()
    }

    pub fn write(&self, key: &str, learned: Learned) {
        let mut all = self.all();
        all.insert(key.to_owned(), learned);
        if let Err(error) =
            files::replace(&self.0, format!("{:#}\n", serde_json::json!(all)).as_bytes())
        {
            tracing::debug!("cannot write {}: {error}", self.0.display());
        }
    }
}
