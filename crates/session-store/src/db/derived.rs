//! A SQLite file that holds only what can be rebuilt. Trouble with it never fails a call: a damaged
//! file is made anew, and one that cannot be written is replaced by memory.

use super::sqlite;
use crate::error::{Error, Result};
use rusqlite::{Connection, ErrorCode, config::DbConfig, ffi::SQLITE_IOERR_SHORT_READ};
use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

/// The tables of a derived database.
pub(crate) struct Schema {
    pub version: i64,
    /// Makes them, in an empty database or in one of any earlier version. It may run twice.
    pub sql: &'static str,
}

/// Says where a database lies. That may be known only once its folder is made.
pub(crate) type Locate = Box<dyn Fn() -> PathBuf + Send + Sync>;

pub(crate) fn at_path(path: PathBuf) -> Locate {
    Box::new(move || path.clone())
}

pub(crate) struct DerivedDatabase {
    locate: Locate,
    page_size: u32,
    schema: Schema,
    connection: Mutex<Option<Opened>>,
}

struct Opened {
    connection: Connection,
    /// As they were at the last use. `None` if memory stands in for them.
    files: Option<[FileState; 2]>,
}

/// A file's identity and length, which are 0 if it is gone.
#[derive(Clone, Copy, Default)]
struct FileState {
    identity: u64,
    length: u64,
}

impl FileState {
    fn of(path: &Path) -> Self {
        let Ok(stat) = path.metadata() else { return Self::default() };
        #[cfg(unix)]
        let identity = std::os::unix::fs::MetadataExt::ino(&stat);
        #[cfg(not(unix))]
        let identity = 1;
        Self { identity, length: stat.len() }
    }
}

impl DerivedDatabase {
    /// Nothing is opened until it is needed.
    pub fn new(locate: Locate, page_size: u32, schema: Schema) -> Self {
        Self { locate, page_size, schema, connection: Mutex::default() }
    }

    fn path(&self) -> PathBuf {
        (self.locate)()
    }

    /// Whether it can hold anything yet.
    pub fn exists(&self) -> bool {
        self.path().exists() || self.connection.lock().is_ok_and(|open| open.is_some())
    }

    /// Runs `work`, and runs it again on an empty database if this one fails.
    pub fn with<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);

        let mut failure = match self.attempt(&mut slot, &mut work) {
            Ok(outcome) => return outcome,
            Err(failure) => failure,
        };

        if is_damage(&failure) {
            tracing::warn!("rebuilding {}, which is damaged", self.path().display());
            self.remove_files();
            failure = match self.attempt(&mut slot, &mut work) {
                Ok(outcome) => return outcome,
                Err(failure) => failure,
            };
        }

        // The advice that comes with SQLite's error is about a store.
        let cause: &dyn Display =
            if let Error::Sqlite(cause) = &failure { cause } else { &failure };
        tracing::warn!("keeping {} in memory: {cause}", self.path().display());
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(self.schema.sql)?;
        work(&slot.insert(Opened { connection, files: None }).connection)
    }

    /// Leaves nothing on disk of the rows that were deleted, or says what still holds them.
    pub fn scrub(&self) -> Result<Option<String>> {
        if !self.path().exists() {
            // A log can outlive its database.
            self.remove_files();
            return Ok(None);
        }
        let is_emptied = self.with(sqlite::empty_log)?;

        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let is_in_memory = slot.as_ref().is_some_and(|opened| opened.files.is_none());
        if !is_in_memory {
            return Ok((!is_emptied).then(|| sqlite::log_in_use(&self.path())));
        }

        // The file that memory stands in for still holds them.
        self.remove_files();
        if self.path().exists() {
            let path = self.path().display().to_string();
            return Ok(Some(format!(
                "{path} cannot be written or removed; it is a cache, so delete it"
            )));
        }
        *slot = None;
        Ok(None)
    }

    /// The outer error is this database's own failure, after which it is closed. The inner result
    /// is the outcome of `work`.
    fn attempt<T>(
        &self,
        slot: &mut Option<Opened>,
        work: &mut impl FnMut(&Connection) -> Result<T>,
    ) -> Result<Result<T>> {
        self.close_if_tampered_with(slot);
        let opened = match slot {
            Some(opened) => opened,
            None => slot.insert(Opened { connection: self.open()?, files: Some(self.files()) }),
        };
        match work(&opened.connection) {
            Err(failure @ Error::Sqlite(_)) => {
                *slot = None;
                Err(failure)
            }
            outcome => Ok(outcome),
        }
    }

    /// Anyone may delete or truncate a cache. After the first we would erase from a file that nobody
    /// else sees, and after the second SQLite's map of `-shm` would end the process.
    fn close_if_tampered_with(&self, slot: &mut Option<Opened>) {
        let Some(Opened { files: Some(before), .. }) = slot else { return };
        let now = self.files();
        let is_replaced = now[0].identity != before[0].identity;
        let is_cut = now[1].identity != before[1].identity
            || now.iter().zip(&*before).any(|(now, before)| now.length < before.length);
        *before = now;

        if is_cut && !is_replaced {
            tracing::warn!("rebuilding {}, which was cut short", self.path().display());
            self.remove_files();
        }
        if is_cut || is_replaced {
            *slot = None;
        }
    }

    fn files(&self) -> [FileState; 2] {
        [FileState::of(&self.path()), FileState::of(&self.with_suffix("-shm"))]
    }

    fn with_suffix(&self, suffix: &str) -> PathBuf {
        let mut name = self.path().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn open(&self) -> Result<Connection> {
        sqlite::make_folder_for(&self.path())?;
        let connection = sqlite::connect(&self.path(), self.page_size)?;
        // A short log that is left in place spares each short-lived process two syncs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200")?;

        let Schema { version, sql } = self.schema;
        let found = sqlite::schema_version(&connection)?;
        if found < version {
            let set_up = format!("BEGIN IMMEDIATE; {sql}; PRAGMA user_version = {version}; COMMIT");
            connection.execute_batch(&set_up)?;
            if found > 0 {
                // The words in the tables that were dropped must not outlast an erasure.
                sqlite::empty_log(&connection)?;
            }
        }
        Ok(connection)
    }

    fn remove_files(&self) {
        for suffix in ["", "-wal", "-shm"] {
            let _ = std::fs::remove_file(self.with_suffix(suffix));
        }
    }
}

fn is_damage(error: &Error) -> bool {
    let Error::Sqlite(error) = error else {
        return false;
    };
    let code = error.0.sqlite_error_code();
    let is_cut_short = error.0.sqlite_extended_error_code() == Some(SQLITE_IOERR_SHORT_READ);
    is_cut_short || matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
