//! The names of Codex's threads, which it keeps in a file of their own.

use super::lines::{Lines, Place};
use serde::Deserialize;
use std::{
    collections::HashMap,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

const INDEX: &str = "session_index.jsonl";
const UUID_BYTES: usize = 36;

/// By Codex's home, and then by the thread's id.
#[derive(Default)]
pub(crate) struct ThreadNames(HashMap<PathBuf, HashMap<String, String>>);

#[derive(Deserialize)]
struct Naming {
    id: String,
    thread_name: String,
}

impl ThreadNames {
    pub fn of(&mut self, thread: &str, log: &Path) -> Option<&str> {
        let is_root =
            |folder: &&Path| folder.ends_with("sessions") || folder.ends_with("archived_sessions");
        let home = log.ancestors().find(is_root)?.parent()?;
        if !self.0.contains_key(home) {
            self.0.insert(home.to_owned(), read(&home.join(INDEX)).unwrap_or_default());
        }
        self.0.get(home)?.get(thread).map(String::as_str)
    }
}

/// A log is called `rollout-TIME-THREAD.jsonl`, with `_ID` after the thread if a revert began it.
pub(crate) fn thread_of(log: &Path) -> Option<&str> {
    let start = log.file_name()?.to_str()?.split(['.', '_']).next()?;
    start.get(start.len().checked_sub(UUID_BYTES)?..)
}

/// A thread's last name counts.
fn read(path: &Path) -> Option<HashMap<String, String>> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut lines = Lines::new(BufReader::new(file), Place::default());
    let mut names = HashMap::new();
    while let Ok(Some(line)) = lines.next() {
        let naming: Option<Naming> = line.text.and_then(|text| serde_json::from_str(text).ok());
        names.extend(naming.map(|naming| (naming.id, naming.thread_name)));
    }
    Some(names)
}
