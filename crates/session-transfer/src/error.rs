//! Why an import or an export failed.

use std::{
    io,
    path::{Path, PathBuf},
};

pub type ArchiveError = Box<dyn std::error::Error + Send + Sync>;

/// Why an import or an export failed. What was imported or written until then stays.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input cannot be read, or holds no chats.
    #[error("cannot import {}: {cause}", path.display())]
    Input {
        path: PathBuf,
        /// What is wrong with it, and what to try.
        cause: String,
    },
    #[error("{0}")]
    Archive(ArchiveError),
    #[error("cannot write the export")]
    Output(#[from] io::Error),
    /// All was exported but some damaged sessions. The text has a line for each.
    #[error("the export is complete but for these sessions:\n{0}")]
    LeftOut(String),
}

impl Error {
    pub(crate) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// For `map_err`.
pub(crate) fn unreadable<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| Error::input(path, cause)
}
