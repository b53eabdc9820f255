//! What can go wrong, worded for the person or the model that asked.

use session_core::{SessionId, wire};
use std::{
    io,
    path::{Path, PathBuf},
};

const MAKING_ROOM: &str = "Check the free space: even deleting needs a few megabytes. To make room, \
    remove the folder beside the database whose name ends in .index, which is only a cache, or any \
    other file on that disk.";
const DRAFT_GONE: &str =
    "the unfinished copy is gone, because something was erased meanwhile; start again.";

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text is meant for whoever asked, and holds no password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", wire::not_found(.0))]
    NotFound(String),

    #[error("there is no project named \"{0}\"")]
    UnknownProject(String),
    /// The request is at fault; the text says how to put it right.
    #[error("{0}")]
    Invalid(String),

    /// Something that is stored cannot be read.
    #[error(
        "{} is damaged: {cause}. It was left untouched; mend it there or restore it from a backup.",
        path.display()
    )]
    Damaged {
        /// The file or, in a database, which message of which session.
        path: PathBuf,
        cause: String,
    },

    /// A later release wrote the store.
    #[error(
        "the store has format {found}, and this release reads up to {known}. \
         It was left untouched; upgrade chatbot-server."
    )]
    NewerFormat {
        /// The store's format.
        found: i64,
        /// The newest format that this release reads.
        known: i64,
    },

    /// A file cannot be read or written.
    #[error(
        "cannot use {}: {cause}. Nothing was changed; \
         check the free space and the permissions there.",
        path.display()
    )]
    File { path: PathBuf, cause: io::Error },

    #[error("SQLite failed: {cause}. {advice}", cause = .0, advice = .0.advice())]
    Sqlite(SqliteError),

    /// The database is out of reach for now, and the call is worth repeating.
    #[error(
        "the database is unavailable: {0}. Check that it is running; we connect again by ourselves."
    )]
    Unavailable(String),

    /// PostgreSQL refused, and would refuse again.
    #[error("{0}")]
    Database(String),

    /// The embedding model cannot be opened or did not answer.
    #[error("the embedding model failed: {0}")]
    Embedding(String),

    /// A reply is refused, because it may repeat what was erased while it was arriving.
    #[error("{}", wire::ERASED_MEANWHILE)]
    ErasedMeanwhile,
    /// An erasure was begun and stopped, because of this error. It is tried again until it is done.
    #[error("the erasure is not finished, and will be tried again: {0}")]
    ErasureStopped(Box<Error>),

    /// A copy stopped part of the way through its sessions, because of this error.
    #[error("the copy stopped; run it again to go on")]
    CopyStopped(#[source] Box<Error>),
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SqliteError(pub(crate) rusqlite::Error);

impl SqliteError {
    pub(crate) fn advice(&self) -> &'static str {
        use rusqlite::ErrorCode::{DiskFull, SystemIoFailure};
        match self.0.sqlite_error_code() {
            Some(DiskFull | SystemIoFailure) => MAKING_ROOM,
            _ => "Check the free space and the permissions of the store.",
        }
    }
}

impl Error {
    pub fn missing(id: SessionId) -> Self {
        Self::NotFound(id.to_string())
    }

    /// Whether other sessions may well be readable.
    pub fn concerns_one_file(&self) -> bool {
        matches!(self, Self::Damaged { .. } | Self::File { .. })
    }
}

// Hidden, because which driver we use is no part of the interface.
#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(SqliteError(error))
    }
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.to_owned(), cause })
    }
}

/// Turns an unknown session into `None`, for walks during which another process may delete one.
pub fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Error::NotFound(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Every erasure removes the drafts, which may hold the erased text.
pub(crate) fn explain_lost_draft<T>(outcome: Result<T>, id: SessionId) -> Result<T> {
    match outcome {
        Err(Error::NotFound(missing)) if id.is_draft() && missing == id.to_string() => {
            Err(Error::Invalid(DRAFT_GONE.into()))
        }
        outcome => outcome,
    }
}
