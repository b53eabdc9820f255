//! Imports chats from other products, and exports ours. The server runs this on its store, and the
//! client over MCP.

mod elements;
mod export;
mod formats;
mod import;
mod loader;
mod report;

pub use export::{Format, export};
pub use import::import;
pub use report::Report;

use jiff::Timestamp;
use session_core::{Message, SessionId, wire::Page};
use std::path::PathBuf;

/// Whatever went wrong in an [`Archive`].
pub type ArchiveError = Box<dyn std::error::Error + Send + Sync>;

/// Where sessions are imported to and exported from.
pub trait Archive {
    /// Makes the session unless it is there, and returns its length.
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError>;
    /// Adds messages exactly as given, skipping known ids, and returns the session's length.
    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError>;
    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError>;
}

/// A session apart from its messages.
#[derive(Clone, Debug)]
pub struct Header {
    pub id: SessionId,
    pub title: Option<String>,
    pub agent: Option<String>,
    pub parent: Option<SessionId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot import {}: {cause}", path.display())]
    Input { path: PathBuf, cause: String },
    #[error("{0}")]
    Archive(ArchiveError),
    #[error("cannot write the export")]
    Output(#[from] std::io::Error),
    #[error("the export is complete but for these sessions:\n{0}")]
    LeftOut(String),
}
