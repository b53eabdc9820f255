//! A SQLite file that holds only what can be rebuilt. Trouble with it never fails a call: a damaged
//! file is made anew, and one that cannot be written is replaced by memory.

use crate::error::{At, Error, Result};
use chatbot_env::files;
use rusqlite::{Connection, ErrorCode, OpenFlags, config::DbConfig};
use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Derived {
    path: PathBuf,
    page_size: u32,
    schema: &'static str,
    connection: Mutex<Option<Connection>>,
}

impl Derived {
    /// Nothing is opened until it is needed.
    pub fn new(path: PathBuf, page_size: u32, schema: &'static str) -> Self {
        Self { path, page_size, schema, connection: Mutex::default() }
    }

    /// Whether it can hold anything yet.
    pub fn exists(&self) -> bool {
        self.path.exists() || self.connection.lock().is_ok_and(|open| open.is_some())
    }

    /// Runs `work`, and runs it again on an empty database if this one fails.
    pub fn with<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rebuilt = false;
        loop {
            let failure = match slot.take().map_or_else(|| self.open(), Ok) {
                Ok(connection) => match work(slot.insert(connection)) {
                    Err(failure @ Error::Sqlite(_)) => failure,
                    outcome => return outcome,
                },
                Err(failure) => failure,
            };
            *slot = None;
            if rebuilt || !is_damage(&failure) {
                tracing::warn!(target: crate::log::TARGET, "keeping {} in memory: {failure}", self.path.display());
                let connection = Connection::open_in_memory()?;
                connection.execute_batch(self.schema)?;
                return work(slot.insert(connection));
            }
            tracing::warn!(target: crate::log::TARGET, "rebuilding {}, which is damaged", self.path.display());
            self.remove_files();
            rebuilt = true;
        }
    }

    /// Empties the write-ahead log, which still holds rows that were deleted.
    pub fn scrub(&self, connection: &Connection) -> Result<()> {
        if connection.path().is_none_or(str::is_empty) {
            self.remove_files();
        }
        empty_log(connection)
    }

    fn open(&self) -> Result<Connection> {
        let connection = connect(&self.path, self.page_size)?;
        // A short log that is left in place spares each short-lived process two syncs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200")?;
        if connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))? == 0 {
            let schema = self.schema;
            connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {schema}; PRAGMA user_version = 1; COMMIT"
            ))?;
        }
        Ok(connection)
    }

    fn remove_files(&self) {
        for suffix in ["", "-wal", "-shm"] {
            let mut name = self.path.clone().into_os_string();
            name.push(suffix);
            let _ = std::fs::remove_file(name);
        }
    }
}

fn is_damage(error: &Error) -> bool {
    let Error::Sqlite(error) = error else { return false };
    matches!(
        error.0.sqlite_error_code(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}

/// Opens a private database in WAL mode, making it if need be. Deleted rows are overwritten.
pub(crate) fn connect(path: &Path, page_size: u32) -> Result<Connection> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        files::create_dir(folder).at(folder)?;
        // Closing a file drops the whole process's locks on it, so never open one that is there.
        let _ = files::options().create_new(true).open(path);
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    let set_up = format!(
        "PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000"
    );
    // Two processes that turn WAL on at once get "busy" without SQLite waiting for them.
    let started = Instant::now();
    while let Err(error) = connection.execute_batch(&set_up) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > BUSY_TIMEOUT
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(connection)
}

/// Begins a transaction that holds the write lock from the start, so that it never has to give up.
pub(crate) fn writing(connection: &Connection) -> Result<rusqlite::Transaction<'_>> {
    Ok(rusqlite::Transaction::new_unchecked(connection, rusqlite::TransactionBehavior::Immediate)?)
}

pub(crate) fn empty_log(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
