//! What can go wrong, worded for the person or the model that asked.

use session_core::{SessionId, wire};
use std::{
    io,
    path::{Path, PathBuf},
};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", wire::not_found(.0))]
    NotFound(String),
    /// The request is at fault; the text says how to put it right.
    #[error("{0}")]
    Invalid(String),
    #[error("{} is damaged: {cause}. It was left untouched; mend it there or restore it from a backup.", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "the store has format {found}, and this release reads up to {known}. It was left untouched; upgrade chatbot-server."
    )]
    NewerFormat { found: i64, known: i64 },
    #[error("cannot use {}: {cause}. Nothing was changed; check the free space and the permissions there.", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("SQLite failed: {0}. Check the free space and the permissions of the store.")]
    Sqlite(rusqlite::Error),
    #[error("{unavailable}: {0}. Check that it is running; we connect again by ourselves.", unavailable = wire::UNAVAILABLE)]
    Unavailable(String),
    #[error("{0}")]
    Database(String),
    #[error("the embedding model failed: {0}")]
    Embedding(String),
}

impl Error {
    pub fn missing(id: SessionId) -> Self {
        Self::NotFound(id.to_string())
    }

    pub fn crashed() -> Self {
        Self::Invalid("the server failed; its log says where.".into())
    }

    /// Whether other sessions may well be readable.
    pub fn concerns_one_file(&self) -> bool {
        matches!(self, Self::Damaged { .. } | Self::File { .. })
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

/// Names the file in an I/O error.
pub trait At<T> {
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
        Err(Error::NotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// Runs store work off the async threads. A panic becomes an error, so that the call is answered.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(Error::crashed()))
}
