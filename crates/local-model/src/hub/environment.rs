//! The variables that all of the hub's clients honour.

use chatbot_env::{expand_tilde, files};
use std::path::PathBuf;

const MAX_TOKEN_BYTES: usize = 4_096;

pub fn home() -> PathBuf {
    if let Some(home) = variable("HF_HOME") {
        return expand_tilde(&home);
    }
    let caches = variable("XDG_CACHE_HOME").unwrap_or("~/.cache".into());
    expand_tilde(&format!("{caches}/huggingface"))
}

pub fn cache_folder() -> PathBuf {
    match variable("HF_HUB_CACHE") {
        Some(folder) => expand_tilde(&folder),
        None => home().join("hub"),
    }
}

pub fn endpoint() -> String {
    let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    endpoint.trim_end_matches('/').to_owned()
}

pub fn is_offline() -> bool {
    let Some(value) = variable("HF_HUB_OFFLINE") else { return false };
    !matches!(value.to_lowercase().as_str(), "0" | "false")
}

pub fn token() -> Option<String> {
    if let Some(token) = variable("HF_TOKEN") {
        return Some(token);
    }
    files::read_text(&home().join("token"), MAX_TOKEN_BYTES).ok()?
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    if value.is_empty() { None } else { Some(value) }
}
