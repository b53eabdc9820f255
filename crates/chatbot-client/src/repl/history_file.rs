//! The file that keeps the line editor's input history.

use rustyline::history::{FileHistory, History};
use std::path::Path;

pub const MOST_ENTRIES: usize = 2_000;
/// A shorter word in a search does not give a message away.
const TELLING_WORD_BYTES: usize = 6;

/// Drops the entries that hold `text`, and the searches for a part of it.
pub fn forget(path: &Path, text: &str) -> rustyline::Result<()> {
    let text = text.trim();
    if text.is_empty() || !path.exists() {
        return Ok(());
    }
    let config = rustyline::Config::builder().max_history_size(MOST_ENTRIES)?.build();
    let mut old = FileHistory::with_config(&config);
    old.load(path)?;

    let mut kept = FileHistory::with_config(&config);
    for entry in old.iter() {
        if !entry.contains(text) && !is_search_for(entry, text) {
            kept.add(entry)?;
        }
    }
    // An empty history is not written, so the old file must go first.
    std::fs::remove_file(path)?;
    kept.save(path)
}

fn is_search_for(entry: &str, text: &str) -> bool {
    let Some(query) = entry.strip_prefix("/search ") else {
        return false;
    };
    query.split_whitespace().any(|word| word.len() >= TELLING_WORD_BYTES && text.contains(word))
}
