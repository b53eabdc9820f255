//! A SQLite file that holds only what can be rebuilt. Trouble with it never fails a call: a damaged
//! file is made anew, and one that cannot be written is replaced by memory.

use super::sqlite;
use crate::error::{Error, Result};
use rusqlite::{Connection, ErrorCode, config::DbConfig};
use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

/// The tables of a derived database.
pub(crate) struct Schema {
    pub version: i64,
    /// Makes them, in an empty database or in one of any earlier version. It may run twice.
    pub sql: &'static str,
}

pub(crate) struct DerivedDatabase {
    path: PathBuf,
    page_size: u32,
    schema: Schema,
    connection: Mutex<Option<Connection>>,
}

impl DerivedDatabase {
    /// Nothing is opened until it is needed.
    pub fn new(path: PathBuf, page_size: u32, schema: Schema) -> Self {
        Self { path, page_size, schema, connection: Mutex::default() }
    }

    /// Whether it can hold anything yet.
    pub fn exists(&self) -> bool {
        self.path.exists() || self.connection.lock().is_ok_and(|open| open.is_some())
    }

    /// Runs `work`, and runs it again on an empty database if this one fails.
    pub fn with<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let path = self.path.display();

        let mut failure = match self.attempt(&mut slot, &mut work) {
            Ok(outcome) => return outcome,
            Err(failure) => failure,
        };

        if is_damage(&failure) {
            tracing::warn!("rebuilding {path}, which is damaged");
            self.remove_files();
            failure = match self.attempt(&mut slot, &mut work) {
                Ok(outcome) => return outcome,
                Err(failure) => failure,
            };
        }

        tracing::warn!("keeping {path} in memory: {failure}");
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(self.schema.sql)?;
        work(slot.insert(connection))
    }

    /// Leaves nothing on disk of the rows that were deleted.
    pub fn scrub(&self, connection: &Connection) -> Result<()> {
        // The file that memory stands in for still holds them.
        let is_in_memory = connection.path().is_none_or(str::is_empty);
        if is_in_memory {
            self.remove_files();
        }
        sqlite::empty_log(connection)
    }

    /// The outer error is this database's own failure, after which it is closed. The inner result
    /// is the outcome of `work`.
    fn attempt<T>(
        &self,
        slot: &mut Option<Connection>,
        work: &mut impl FnMut(&Connection) -> Result<T>,
    ) -> Result<Result<T>> {
        let connection = match slot {
            Some(connection) => connection,
            None => slot.insert(self.open()?),
        };
        match work(connection) {
            Err(failure @ Error::Sqlite(_)) => {
                *slot = None;
                Err(failure)
            }
            outcome => Ok(outcome),
        }
    }

    fn open(&self) -> Result<Connection> {
        let connection = sqlite::connect(&self.path, self.page_size)?;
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
            let mut name = self.path.clone().into_os_string();
            name.push(suffix);
            let _ = std::fs::remove_file(name);
        }
    }
}

fn is_damage(error: &Error) -> bool {
    let Error::Sqlite(error) = error else {
        return false;
    };
    let code = error.0.sqlite_error_code();
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
