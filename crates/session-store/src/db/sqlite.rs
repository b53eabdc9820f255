//! How every SQLite file of ours is opened and written.

use crate::error::{At, Result};
use chatbot_env::files;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const BUSY_PAUSE: Duration = Duration::from_millis(5);
const LOG_TIMEOUT: Duration = Duration::from_millis(1);
const CACHED_STATEMENTS: usize = 32;
const IN_MEMORY: &str = "?vfs=memdb";

/// A name for [`connect`]. Its connections share a database in memory, which ends with the last.
pub(crate) fn new_in_memory() -> PathBuf {
    format!("file:/{}{IN_MEMORY}", uuid::Uuid::new_v4()).into()
}

/// Opens a private database in WAL mode, making it if need be. Deleted rows are overwritten.
pub(crate) fn connect(path: &Path, page_size: u32) -> Result<Connection> {
    let is_in_memory = is_in_memory(path);
    make_folder_for(path)?;
    // Closing a file drops the whole process's locks on it, so never open one that is there.
    if !is_in_memory && !path.exists() {
        let _ = files::options().create_new(true).open(path);
    }

    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_URI, is_in_memory);
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    set_pragmas(&connection, page_size)?;
    Ok(connection)
}

fn is_in_memory(path: &Path) -> bool {
    path.starts_with("file:") && path.to_string_lossy().ends_with(IN_MEMORY)
}

pub(crate) fn make_folder_for(path: &Path) -> Result<()> {
    match path.parent().filter(|_| !is_in_memory(path) && !path.exists()) {
        Some(folder) => files::create_dir(folder).at(folder),
        None => Ok(()),
    }
}

fn set_pragmas(connection: &Connection, page_size: u32) -> Result<()> {
    let pragmas = format!(
        "PRAGMA page_size = {page_size}; PRAGMA journal_mode = WAL;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000"
    );

    // Two processes that turn WAL on at once get "busy" without SQLite waiting for them.
    let started = Instant::now();
    while let Err(error) = connection.execute_batch(&pragmas) {
        let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if !is_busy || started.elapsed() > BUSY_TIMEOUT {
            return Err(error.into());
        }
        std::thread::sleep(BUSY_PAUSE);
    }
    Ok(())
}

/// The version of the schema, which is 0 in a new database.
pub(crate) fn schema_version(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

/// Begins a transaction that holds the write lock from the start, so that it never has to give up.
pub(crate) fn begin_writing(connection: &Connection) -> Result<Transaction<'_>> {
    Ok(Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?)
}

/// Empties the write-ahead log, which still holds rows that were deleted, and says whether it could.
/// It does not wait for a reader, since all writers would wait with it.
pub(crate) fn empty_log(connection: &Connection) -> Result<bool> {
    connection.busy_timeout(LOG_TIMEOUT)?;
    let was_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_timeout(BUSY_TIMEOUT)?;

    let was_busy: bool = was_busy?;
    Ok(!was_busy)
}

/// What to tell the user when [`empty_log`] could not.
pub(crate) fn log_in_use(path: &Path) -> String {
    let path = path.display();
    format!("{path} or its WAL still holds the text, because another program is reading it")
}
