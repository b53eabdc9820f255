//! What import and export need of a place that keeps sessions.

use crate::error::{ArchiveError, Error};
use jiff::Timestamp;
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::FiledSession,
    wire::Page,
};
use std::collections::BTreeMap;

/// Where sessions are imported to and exported from.
pub trait Archive {
    /// Makes a session with the title, the place and the dates of `head` unless it is there, and returns its
    /// length. It is empty, or has the messages of `draft`.
    fn create(&self, head: &Conversation, draft: Option<SessionId>) -> Result<u64, ArchiveError>;

    /// Adds messages exactly as given, skipping known ids, and returns the session's length.
    fn add(
        &self,
        id: SessionId,
        messages: Vec<Message>,
        used_at: Timestamp,
    ) -> Result<u64, ArchiveError>;

    /// Does for many conversations at once what the other calls do for one, and says what came of
    /// each.
    fn add_all(
        &self,
        conversations: &[Conversation],
        erased: Erased,
    ) -> Result<Vec<Imported>, ArchiveError>;

    /// Starts a draft for a session, and returns the id under which [`add`](Self::add) reaches it.
    /// `None` if the session is there.
    fn start_draft(&self, id: SessionId) -> Result<Option<SessionId>, ArchiveError>;

    /// When a session that is there was last used.
    fn last_used(&self, id: SessionId) -> Result<Timestamp, ArchiveError>;

    /// Every session of any kind, with its tags, its origin and its project.
    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError>;

    /// The records of what the user has erased whose names come `after` that one.
    fn erasures(&self, after: Option<SessionId>) -> Result<ErasureList, ArchiveError>;

    /// Adds records of erasures, and erases what they name. `None` if the caller may not erase.
    fn add_erasures(
        &self,
        records: BTreeMap<SessionId, ErasureRecord>,
    ) -> Result<Option<Erasure>, ArchiveError>;

    /// Some of the session's messages, in order, starting at index `from`.
    fn page(&self, id: SessionId, from: u64) -> Result<Page, ArchiveError>;
}

pub(crate) fn all_erasures(
    archive: &dyn Archive,
) -> Result<BTreeMap<SessionId, ErasureRecord>, Error> {
    let mut records = BTreeMap::new();
    let mut after = None;
    loop {
        let page = archive.erasures(after).map_err(Error::Archive)?;
        records.extend(page.erasures);
        after = page.next;
        if after.is_none() {
            return Ok(records);
        }
    }
}

/// Hands `visit` each message of a session that is there.
pub(crate) fn walk(
    archive: &dyn Archive,
    id: SessionId,
    mut visit: impl FnMut(Message),
) -> Result<(), Error> {
    let mut from = 0;
    loop {
        let page = archive.page(id, from).map_err(Error::Archive)?;
        let Some(last) = page.messages.last() else { return Ok(()) };
        from = last.index + 1;
        for entry in page.messages {
            visit(entry.message);
        }
        if from >= page.count {
            return Ok(());
        }
    }
}
