//! What import and export need of a place that keeps sessions.

use crate::error::{ArchiveError, Error};
use jiff::Timestamp;
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Erasure, ErasureList, ErasureRecord},
    filing::{FiledSession, Filing},
    wire::Page,
};
use std::collections::BTreeMap;

/// Where sessions are imported to and exported from.
pub trait Archive {
    /// Makes the session unless it is there, and returns its length.
    fn begin(&self, header: &Header) -> Result<u64, ArchiveError>;

    /// Adds messages exactly as given, skipping known ids, and returns the session's length.
    fn add(&self, header: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError>;

    /// Does for many conversations at once what the other calls do for one, and says what came of
    /// each. `None` if the archive cannot.
    fn add_all(
        &self,
        _conversations: &[Conversation],
        _erased: Erased,
    ) -> Result<Option<Vec<Imported>>, ArchiveError> {
        Ok(None)
    }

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

    /// Every session, with its tags and origin. An archive that lists none is never read by an
    /// import of logs, which then cannot tell a fork's copies.
    fn sessions(&self) -> Result<Vec<FiledSession>, ArchiveError> {
        Ok(Vec::new())
    }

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

impl Header {
    pub(crate) fn of(conversation: &Conversation) -> Self {
        let Conversation { id, parent, created_at, updated_at, .. } = *conversation;
        let title = conversation.title.clone();
        Self { id, title, agent: conversation.agent.clone(), parent, created_at, updated_at }
    }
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
