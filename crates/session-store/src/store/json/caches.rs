//! Where a user's caches lie. Their names end in a mark of this copy of the store, so those that a
//! file-sync tool brings from another machine are never read.

use super::file;
use session_core::SessionId;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

const DATABASES: [&str; 2] = ["catalog", "search"];
const DATABASE_ENDINGS: [&str; 3] = [".db-wal", ".db-shm", ".db"];
/// The start of the name of the file that says which erasures a copy's caches have seen.
pub(super) const STAMP: &str = "erasures-seen-";

pub(crate) struct CacheFolder {
    root: PathBuf,
    pub(super) path: PathBuf,
    mark: OnceLock<String>,
}

impl CacheFolder {
    pub(super) fn new(root: &Path, path: PathBuf) -> Self {
        Self { root: root.to_owned(), path, mark: OnceLock::new() }
    }

    pub fn database(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}-{}.db", self.mark()))
    }

    /// It is empty until the store's folder is made.
    pub(super) fn mark(&self) -> &str {
        if self.mark.get().is_none()
            && let Ok(stat) = self.root.metadata()
        {
            let mark = SessionId::derived_from(&file::identity(&stat)).short();
            self.take_over_unmarked(&mark);
            let _ = self.mark.set(mark);
        }
        self.mark.get().map_or("", String::as_str)
    }

    /// Format 2 had no marks, and its index is worth keeping for the embeddings.
    fn take_over_unmarked(&self, mark: &str) {
        for name in DATABASES {
            let path = |mark: &str, ending: &str| self.path.join(format!("{name}{mark}{ending}"));
            let own = format!("-{mark}");
            if path("", ".db").exists() && !path(&own, ".db").exists() {
                for ending in DATABASE_ENDINGS {
                    let _ = fs::rename(path("", ending), path(&own, ending));
                }
            }
        }
    }
}

/// The names of all the caches with that mark.
pub(super) fn names_with(mark: &str) -> impl Iterator<Item = String> {
    let databases =
        DATABASES.map(|name| DATABASE_ENDINGS.map(|ending| format!("{name}-{mark}{ending}")));
    databases.into_iter().flatten().chain([format!("{STAMP}{mark}")])
}
