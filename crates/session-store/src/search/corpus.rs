//! What is searched: one user's messages, and their index.

use crate::{
    backend::Backend,
    error::{Result, unless_gone},
    index::{Index, IndexedSession, Key},
    store::Store,
};
use session_core::{Entry, SessionId, UserId};
use std::sync::Arc;

/// One user's messages in a store, with their index.
#[derive(Clone)]
pub(crate) struct Corpus<'a> {
    pub store: &'a dyn Store,
    pub index: Arc<dyn Index>,
    pub user: &'a UserId,
}

impl<'a> Corpus<'a> {
    pub fn new(backend: &'a Backend, user: &'a UserId) -> Self {
        Self { store: &*backend.store, index: backend.indexes.of(user), user }
    }

    /// Text always comes from the store, so what was erased a moment ago is never shown.
    pub fn entry(&self, session: SessionId, index: u64) -> Result<Option<Entry>> {
        let entry = unless_gone(self.store.entry(self.user, session, index))?.flatten();
        Ok(entry.filter(|entry| !entry.message.forgotten))
    }
}

/// The sessions that an index covers, in the order of their numbers.
pub(crate) struct Covered(Vec<IndexedSession>);

impl Covered {
    pub fn new(mut sessions: Vec<IndexedSession>) -> Self {
        sessions.sort_unstable_by_key(|session| session.number);
        Self(sessions)
    }

    pub fn all(&self) -> &[IndexedSession] {
        &self.0
    }

    pub fn with_id(&self, id: SessionId) -> Option<&IndexedSession> {
        self.0.iter().find(|session| session.id == id)
    }

    pub fn holding(&self, key: Key) -> Option<&IndexedSession> {
        let place = self.0.binary_search_by_key(&key.session(), |session| session.number).ok()?;
        Some(&self.0[place])
    }
}
