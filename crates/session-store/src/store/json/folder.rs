//! One user's folder: where each of its files lies, and which of them are sessions.

use super::{
    catalog,
    file::{self, LockedFile},
    labels::Labels,
};
use crate::{
    db::{derived::DerivedDatabase, per_user},
    error::{At, Result},
    store::records::ListedSession,
};
use chatbot_env::files;
use session_core::{SessionId, UserId};
use std::{
    fs::{self, DirEntry},
    io,
    path::{Path, PathBuf},
};

/// Holds all that is not a transcript.
pub(super) const HIDDEN: &str = ".chatbot";
/// Holds the folders of all users but the default one, whose folder is the store's own.
pub(super) const USERS: &str = "users";
/// Small pages keep what each append adds to the log small.
const CATALOG_PAGE_SIZE: u32 = 1024;

pub(super) struct Folder {
    pub path: PathBuf,
    pub catalog: DerivedDatabase,
}

impl Folder {
    pub fn new(root: &Path, user: &UserId) -> Self {
        let catalog_path = cache_folder(root, user).join("catalog.db");
        let catalog = DerivedDatabase::new(catalog_path, CATALOG_PAGE_SIZE, catalog::SCHEMA);
        Self { path: user_folder(root, user), catalog }
    }

    /// Where we put a transcript. One that was copied in may have its name in upper case.
    pub fn transcript_path(&self, id: SessionId) -> PathBuf {
        self.path.join(format!("{id}.json"))
    }

    pub fn labels_path(&self, id: SessionId) -> PathBuf {
        self.path.join(HIDDEN).join("labels").join(id.to_string())
    }

    /// Holds a folder for each session, with what was cut from its torn writes.
    pub fn torn_writes(&self) -> PathBuf {
        self.path.join(HIDDEN).join("torn")
    }

    pub fn torn_writes_of(&self, id: SessionId) -> PathBuf {
        self.torn_writes().join(id.to_string())
    }

    pub fn labels(&self, id: SessionId) -> Result<Labels> {
        Labels::load(&self.labels_path(id))
    }

    /// The transcript's lock guards its labels too.
    pub fn change_labels(&self, id: SessionId, change: impl FnOnce(&mut Labels)) -> Result<()> {
        let _lock = LockedFile::open(&self.path, id)?;
        let path = self.labels_path(id);

        let mut labels = Labels::load(&path)?;
        change(&mut labels);
        labels.save(&path)
    }

    pub fn create_if_missing(&self) -> Result<()> {
        if !self.path.exists() {
            files::create_dir(&self.path).at(&self.path)?;
            files::sync_parent(&self.path).at(&self.path)?;
        }
        Ok(())
    }
}

fn user_folder(root: &Path, user: &UserId) -> PathBuf {
    if *user == UserId::default() {
        return root.to_owned();
    }
    root.join(USERS).join(per_user::file_name(user))
}

/// Where those of a user's files lie that can be rebuilt, and so may be deleted.
pub(crate) fn cache_folder(root: &Path, user: &UserId) -> PathBuf {
    user_folder(root, user).join(HIDDEN).join("cache")
}

/// A folder that is not there has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let Some(entries) = files::if_found(fs::read_dir(folder)).at(folder)? else {
        return Ok(Vec::new());
    };
    entries.collect::<io::Result<_>>().at(folder)
}

/// The session that a folder's entry holds, if it is a transcript.
pub(super) fn session_in(entry: &DirEntry) -> Option<ListedSession> {
    let id = session_named(entry.file_name().to_str()?)?;

    let is_link = entry.file_type().ok()?.is_symlink();
    let stat = if is_link { entry.path().metadata().ok()? } else { entry.metadata().ok()? };
    if !stat.is_file() {
        return None;
    }
    Some(ListedSession { id, updated_at: file::modified(&stat), version: file::version(&stat) })
}

/// Only the spellings that [`LockedFile::open`] tries name a session.
fn session_named(file_name: &str) -> Option<SessionId> {
    let (stem, extension) = file_name.split_once('.')?;
    let has_mixed_case = stem.contains(char::is_uppercase) && stem.contains(char::is_lowercase);
    if has_mixed_case || !file::EXTENSIONS.contains(&extension) {
        return None;
    }
    stem.parse().ok()
}
