//! One user's folder: where each of its files lies, and which of them are sessions.

use super::{
    caches::CacheFolder,
    catalog,
    file::{self, LockedFile},
    labels::Labels,
    placement_cache::{self, KnownPlacement},
    watch::Watch,
};
use crate::{
    db::{derived::DerivedDatabase, per_user},
    error::{At, Result},
    store::{Placement, records::ListedSession},
};
use chatbot_env::files;
use session_core::{SessionId, UserId};
use std::{
    collections::HashSet,
    fs::{self, DirEntry},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

/// Holds all that is not a transcript.
pub(super) const HIDDEN: &str = ".chatbot";
/// Holds the folders of all users but the default one, whose folder is the store's own.
pub(super) const USERS: &str = "users";
/// Small pages keep what each append adds to the log small.
const CATALOG_PAGE_SIZE: u32 = 1024;

pub(super) struct Folder {
    pub path: PathBuf,
    pub caches: Arc<CacheFolder>,
    pub catalog: DerivedDatabase,
    pub watch: Watch,
    /// The folder's version when the catalog was last held against it.
    purged_at: AtomicI64,
}

impl Folder {
    pub fn new(root: &Path, user: &UserId) -> Self {
        let caches = Arc::new(cache_folder(root, user));
        let holding = caches.clone();
        let path = Box::new(move || holding.database("catalog"));
        let catalog = DerivedDatabase::new(path, CATALOG_PAGE_SIZE, catalog::SCHEMA);
        Self {
            path: user_folder(root, user),
            caches,
            catalog,
            watch: Watch::default(),
            purged_at: AtomicI64::new(0),
        }
    }

    /// Where we put a transcript. One that was copied in may have its name in upper case.
    pub fn transcript_path(&self, id: SessionId) -> PathBuf {
        self.holding(id).join(format!("{id}.json"))
    }

    pub fn lock(&self, id: SessionId) -> Result<LockedFile> {
        LockedFile::open(&self.holding(id), id)
    }

    pub fn holding(&self, id: SessionId) -> PathBuf {
        if id.is_draft() { self.drafts() } else { self.path.clone() }
    }

    pub fn drafts(&self) -> PathBuf {
        self.path.join(HIDDEN).join("drafts")
    }

    pub fn staging(&self) -> PathBuf {
        self.path.join(HIDDEN).join("staging")
    }

    pub fn all_labels(&self) -> PathBuf {
        self.path.join(HIDDEN).join("labels")
    }

    pub fn labels_path(&self, id: SessionId) -> PathBuf {
        self.all_labels().join(id.to_string())
    }

    /// The sessions, in any order. A file that was removed by hand also leaves the catalog here,
    /// which holds the start of its first message.
    pub fn list(&self) -> Result<Vec<ListedSession>> {
        let version = file::version_at(&self.path);
        let sessions = sessions_in(&self.path)?;

        let has_changed = self.purged_at.swap(version, Ordering::Relaxed) != version;
        if has_changed && self.catalog.exists() {
            let listed: HashSet<SessionId> = sessions.iter().map(|session| session.id).collect();
            let is_gone = |id| !listed.contains(&id) && !self.transcript_path(id).exists();
            if self.catalog.with(|db| catalog::purge(db, &|id, _| is_gone(id)))? {
                self.catalog.scrub()?;
            }
        }
        Ok(sessions)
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
        let _lock = self.lock(id)?;
        let mut labels = self.labels(id)?;
        change(&mut labels);
        self.save_labels(id, &labels)
    }

    pub fn save_labels(&self, id: SessionId, labels: &Labels) -> Result<()> {
        self.touch_labels(id, labels.placement(id), |path| labels.save(path))
    }

    pub fn remove_labels(&self, id: SessionId) -> Result<()> {
        self.touch_labels(id, Placement::UNKNOWN, |path| {
            files::if_found(fs::remove_file(path)).map(drop).at(path)
        })
    }

    /// The catalog hears of it, so that a project's next listing need not look at all labels.
    fn touch_labels(
        &self,
        id: SessionId,
        placement: Placement,
        change: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let before = file::version_at(&self.all_labels());
        let path = self.labels_path(id);
        change(&path)?;
        let known = KnownPlacement { version: file::version_at(&path), placement };
        let after = file::version_at(&self.all_labels());
        if before != after || known.version != 0 {
            let _ =
                self.catalog.with(|db| placement_cache::note_change(db, id, known, before..after));
        }
        Ok(())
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
pub(crate) fn cache_folder(root: &Path, user: &UserId) -> CacheFolder {
    CacheFolder::new(root, user_folder(root, user).join(HIDDEN).join("cache"))
}

/// A folder that is not there has none.
pub(super) fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let Some(entries) = files::if_found(fs::read_dir(folder)).at(folder)? else {
        return Ok(Vec::new());
    };
    entries.collect::<io::Result<_>>().at(folder)
}

pub(super) fn sessions_in(folder: &Path) -> Result<Vec<ListedSession>> {
    Ok(entries(folder)?.iter().filter_map(session_in).collect())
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
pub(super) fn session_named(file_name: &str) -> Option<SessionId> {
    let (stem, extension) = file_name.split_once('.')?;
    let has_mixed_case = stem.contains(char::is_uppercase) && stem.contains(char::is_lowercase);
    if has_mixed_case || !file::EXTENSIONS.contains(&extension) {
        return None;
    }
    stem.parse().ok()
}
