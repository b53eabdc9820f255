//! What search may read of one user's sessions.

use crate::{
    error::{Result, unless_gone},
    index::Index,
    store::{Head, ListedSession, Span, Store},
};
use session_core::{Entry, SessionId, UserId, wire::Page};
use std::sync::Arc;

/// One user's messages, with their index. Nothing is repaired or changed through it.
#[derive(Clone)]
pub struct Corpus<'a> {
    pub(crate) store: &'a dyn Store,
    /// It may be behind the messages, or name some that are gone.
    pub index: Arc<dyn Index>,
    pub user: &'a UserId,
}

impl Corpus<'_> {
    /// Every session, in any order, without reading any transcript.
    pub fn list(&self) -> Result<Vec<ListedSession>> {
        self.store.list(self.user)
    }

    pub fn head(&self, id: SessionId) -> Result<Head> {
        self.store.head(self.user, id)
    }

    /// The sessions that this one delegated. Some may have been deleted since.
    pub fn children(&self, id: SessionId) -> Result<Vec<SessionId>> {
        self.store.children(self.user, id)
    }

    pub fn read(&self, id: SessionId, span: &Span) -> Result<Page> {
        self.store.read(self.user, id, span)
    }

    /// One message, unless it is erased. Text always comes from here, so what was erased a moment
    /// ago is never shown.
    pub fn entry(&self, id: SessionId, index: u64) -> Result<Option<Entry>> {
        let entry = unless_gone(self.store.entry(self.user, id, index))?.flatten();
        Ok(entry.filter(|entry| !entry.message.forgotten))
    }

    pub fn index_of_key(&self, id: SessionId, key: &str) -> Result<Option<u64>> {
        self.store.index_of_key(self.user, id, key)
    }

    /// The JSON of a session's last `bytes` or so, unparsed and by the quickest way.
    pub fn skim(&self, id: SessionId, bytes: usize) -> Result<Vec<u8>> {
        self.store.skim(self.user, id, bytes)
    }
}
