//! What an index covers.

use session_core::SessionId;
use session_store::index::{IndexedSession, Key};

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
