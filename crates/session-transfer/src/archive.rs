//! What import and export need of a place that keeps sessions.

use jiff::Timestamp;
use session_core::{Message, SessionId, filing::Filing, wire::Page};
use std::collections::HashMap;

/// Whatever went wrong in an [`Archive`].
pub type ArchiveError = Box<dyn std::error::Error + Send + Sync>;

/// Where sessions are imported to and exported from.
pub trait Archive {
    /// Makes the session unless it is there, and returns its length.
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError>;

    /// Adds messages exactly as given, skipping known ids, and returns the session's length.
    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError>;

    /// Starts a draft for a session that is not there yet, and returns the id under which
    /// [`add`](Self::add) reaches it. `None` if the session is there, or the archive has no drafts.
    fn start_draft(&self, _header: &Header) -> Result<Option<SessionId>, ArchiveError> {
        Ok(None)
    }

    /// Makes the session from a draft in one step, and returns its length.
    fn publish(&self, _header: &Header, _draft: SessionId) -> Result<u64, ArchiveError> {
        Err("this archive has no drafts".into())
    }

    /// Whether a session may have gained messages other than by import. If so, a repeated import
    /// reads it through [`page`](Self::page), to tell those from its own.
    fn holds_live_chats(&self) -> bool {
        false
    }

    /// When a session that is there was last used, if the archive knows.
    fn last_used(&self, _id: SessionId) -> Result<Option<Timestamp>, ArchiveError> {
        Ok(None)
    }

    /// Adds these tags to a session, and records the fork's origin if one is given.
    fn file(&self, _id: SessionId, _filing: &Filing) -> Result<(), ArchiveError> {
        Ok(())
    }

    /// The tags and origins of the sessions.
    fn filings(&self) -> Result<HashMap<SessionId, Filing>, ArchiveError> {
        Ok(HashMap::new())
    }

    /// Some of the session's messages, in order, starting at index `from`.
    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError>;
}

/// A session apart from its messages.
#[derive(Clone, Debug)]
pub struct Header {
    /// The same whenever the same conversation is imported.
    pub id: SessionId,
    /// Without one, the title follows the first user message.
    pub title: Option<String>,
    /// The agent that the session was held with.
    pub agent: Option<String>,
    /// The session whose agent delegated this one.
    pub parent: Option<SessionId>,
    /// When the conversation began.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
}
