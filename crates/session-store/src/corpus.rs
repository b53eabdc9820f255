//! What search may read of one user's sessions.

use crate::{
    error::{Result, unless_gone},
    index::Index,
    sessions::Sessions,
    store::{Head, ListedSession, Span, Store},
};
use session_core::{Entry, SessionId, UserId, wire::Page};
use std::sync::Arc;

/// The messages that a handle reaches, with their user's index. No transcript is changed through it.
#[derive(Clone)]
pub struct Corpus<'a> {
    store: &'a dyn Store,
    sessions: &'a Sessions,
    /// It may be behind the messages, or name some that are gone or out of reach.
    pub index: Arc<dyn Index>,
    pub user: &'a UserId,
}

impl Sessions {
    pub fn corpus(&self) -> Corpus<'_> {
        Corpus { store: self.store(), sessions: self, index: self.index(), user: self.user() }
    }
}

impl Corpus<'_> {
    /// Every session within reach, in any order, without reading any transcript.
    pub fn list(&self) -> Result<Vec<ListedSession>> {
        self.sessions.members()
    }

    /// Those of them that are standing files.
    pub fn files(&self) -> Result<Vec<ListedSession>> {
        self.sessions.files_in_scope()
    }

    /// Whether those are all that the user has.
    pub fn is_whole(&self) -> bool {
        self.sessions.reaches_all()
    }

    /// The name of the token that asks.
    pub fn asker(&self) -> Option<&str> {
        self.sessions.asker()
    }

    /// Whether a model at some provider may be sent a session's words unasked: it is not private, and
    /// its project names no model.
    pub fn may_send_out(&self, id: SessionId) -> Result<bool> {
        self.sessions.may_send_out(id)
    }

    /// The same for what is asked.
    pub fn may_send_query_out(&self) -> Result<bool> {
        self.sessions.may_send_query_out()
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
