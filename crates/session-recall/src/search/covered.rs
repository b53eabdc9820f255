//! What an index covers.

use session_core::SessionId;
use session_store::index::{IndexedSession, Key};
use std::ops::RangeInclusive;

/// The sessions of a corpus that its index covers, in the order of their numbers.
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

    pub fn numbered(&self, numbers: RangeInclusive<i64>) -> &[IndexedSession] {
        let first = self.0.partition_point(|session| session.number < *numbers.start());
        &self.0[first..self.0.partition_point(|session| session.number <= *numbers.end())]
    }

    pub fn holding(&self, key: Key) -> Option<&IndexedSession> {
        let place = self.0.binary_search_by_key(&key.session(), |session| session.number).ok()?;
        Some(&self.0[place])
    }
}
