//! The files that a file-sync tool adds to a user's folder.

use super::{
    caches::{STAMP, names_with},
    file::{self, LockedFile},
    folder::{Folder, entries, session_named},
    labels::Labels,
};
use crate::error::{At, Error, Result, unless_gone};
use chatbot_env::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::{
    Entry, SessionId,
    erasure::{ErasureRecord, Erasures},
};
use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

const ID_BYTES: usize = 36;
const STAMP_BYTES: usize = 1_024;

pub(crate) struct SyncedFolder {
    pub(super) folder: Arc<Folder>,
    /// Holds the user's record of erasures.
    pub(super) records: PathBuf,
}

pub(crate) struct Contents {
    pub sessions: HashSet<SessionId>,
    pub conflict_copies: Vec<ConflictCopy>,
}

/// Another machine's version of a session, such as `ID.sync-conflict-….json` or `ID (1).json`.
pub(crate) struct ConflictCopy {
    pub id: SessionId,
    path: PathBuf,
}

/// It is locked, so that only one process merges it.
pub(crate) struct OpenCopy {
    pub entries: Vec<Entry>,
    pub last_use: Timestamp,
    file: LockedFile,
}

/// Says which erasures one machine's caches have seen, and for which versions of the sessions.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub records: SessionId,
    revisions: SessionId,
}

impl Stamp {
    pub fn new(erasures: &Erasures, revisions: impl IntoIterator<Item = String>) -> Self {
        let names = String::from_iter(erasures.records().keys().map(SessionId::to_string));
        Self {
            records: SessionId::derived_from(&names),
            revisions: SessionId::derived_from(&String::from_iter(revisions)),
        }
    }

    fn read(path: &Path) -> Option<Self> {
        serde_json::from_str(&files::read_text(path, STAMP_BYTES).ok()??).ok()
    }
}

/// The session that a file with this name is a conflict copy of. Each tool has its own way to name
/// one, and all keep the start.
pub(super) fn conflict_copy_named(name: &str) -> Option<SessionId> {
    let (id, rest) = name.split_at_checked(ID_BYTES)?;
    let rest = rest.to_lowercase();
    let is_copy = rest != ".json" && (rest.ends_with(".json") || rest.contains("conflict"));
    id.parse().ok().filter(|_| is_copy && !rest.ends_with(".tmp"))
}

impl SyncedFolder {
    /// Changes whenever a file is added, replaced or removed.
    pub fn version(&self) -> i64 {
        let folder = &self.folder;
        let paths = [&folder.path, &folder.all_labels(), &self.records, &folder.caches.path];
        let versions = paths.map(|path| file::version_at(path));
        versions.into_iter().fold(0, i64::wrapping_add)
    }

    pub fn contents(&self) -> Result<Contents> {
        let mut contents = Contents { sessions: HashSet::new(), conflict_copies: Vec::new() };
        for entry in entries(&self.folder.path)? {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if let Some(id) = session_named(&name) {
                contents.sessions.insert(id);
            } else if let Some(id) = conflict_copy_named(&name) {
                contents.conflict_copies.push(ConflictCopy { id, path: entry.path() });
            }
        }
        // Two machines that merge the same copies then write the same file.
        contents.conflict_copies.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(contents)
    }

    /// `None` if another process has merged it.
    pub fn open_copy(&self, copy: &ConflictCopy) -> Result<Option<OpenCopy>> {
        let Some(file) = files::if_found(LockedFile::lock(&copy.path)).at(&copy.path)? else {
            return Ok(None);
        };
        let mut entries = Vec::new();
        let scan =
            file.scan(|_, message| entries.push(Entry { index: entries.len() as u64, message }))?;
        if scan.is_torn {
            return Err(Error::Damaged {
                path: copy.path.clone(),
                cause: "it is cut short".into(),
            });
        }
        Ok(Some(OpenCopy { entries, last_use: file::modified(&file.stat), file }))
    }

    pub fn merge_labels(&self, erased: &ErasureRecord) -> Result<()> {
        for entry in entries(&self.folder.all_labels())? {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((id, rest)) = name.split_at_checked(ID_BYTES) else { continue };
            let path = entry.path();
            if !rest.is_empty()
                && let Ok(id) = id.parse()
                && let Ok(other) = Labels::load(&path)
            {
                let merging = self.folder.change_labels(id, |own| own.merge(other, id, erased));
                if unless_gone(merging)?.is_some() || erased.sessions.contains_key(&id) {
                    files::if_found(fs::remove_file(&path)).at(&path)?;
                }
            }
        }
        Ok(())
    }

    fn stamp_path(&self) -> PathBuf {
        let caches = &self.folder.caches;
        caches.path.join(format!("{STAMP}{}", caches.mark()))
    }

    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::read(&self.stamp_path())
    }

    /// Without it, the work is only done again.
    pub fn set_stamp(&self, stamp: &Stamp) {
        let _ = files::replace(&self.stamp_path(), serde_json::json!(stamp).to_string().as_bytes());
    }

    /// Removes those that have not seen the same erasures.
    pub fn remove_other_caches(&self, stamp: &Stamp) -> Result<()> {
        let mut kept = HashSet::<String>::from_iter(names_with(self.folder.caches.mark()));
        let all = entries(&self.folder.caches.path)?;
        for entry in &all {
            if let Some(mark) = entry.file_name().to_string_lossy().strip_prefix(STAMP)
                && Stamp::read(&entry.path()).is_some_and(|seen| seen.records == stamp.records)
            {
                kept.extend(names_with(mark));
            }
        }

        for entry in
            all.iter().filter(|entry| !kept.contains(&*entry.file_name().to_string_lossy()))
        {
            let path = entry.path();
            if path.is_file() && !files::is_draft(&path) {
                files::if_found(fs::remove_file(&path)).at(&path)?;
            }
        }
        Ok(())
    }
}

impl OpenCopy {
    pub fn remove(self) -> Result<()> {
        let path = &self.file.path;
        fs::remove_file(path).at(path)?;
        files::sync_parent(path).at(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_conflict_copies_are_known_by_their_names() {
        let id = SessionId::random();
        for rest in [
            ".sync-conflict-20270102-120000-ABCDEFG.json",
            " (Ada's conflicted copy 2027-01-02).json",
            " 2.json",
            "-LAPTOP.json",
            " (1).json",
            ".json.conflict1",
        ] {
            assert_eq!(conflict_copy_named(&format!("{id}{rest}")), Some(id), "{rest}");
        }
        for rest in [".json", ".JSON", ".json.bak", ".sync-conflict-1.json.tmp", ".md"] {
            assert_eq!(conflict_copy_named(&format!("{id}{rest}")), None, "{rest}");
        }
    }
}
