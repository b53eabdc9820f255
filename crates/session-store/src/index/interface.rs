//! What search needs of an engine: to say which messages hold a term. Scoring is not its job, so
//! all stores rank alike.

use crate::error::Result;
use session_core::{SessionId, UserId};
use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

/// The indexes of all of a store's users.
pub(crate) trait Indexes: Send + Sync {
    fn of(&self, user: &UserId) -> Arc<dyn Index>;

    /// Makes room for vectors, before any index is asked about them.
    fn enable_vectors(&self) -> Result<()> {
        Ok(())
    }
}

/// One user's index. All of it is derived from the transcripts.
pub(crate) trait Index: Send + Sync {
    /// How far one session, or each, is indexed.
    fn sessions(&self, only: Option<SessionId>) -> Result<Vec<IndexedSession>>;

    /// Adds a batch, unless the session is no longer indexed up to exactly its start.
    fn extend(&self, batch: &Batch) -> Result<()>;

    /// Removes a session, leaving none of its words behind.
    fn remove(&self, id: SessionId) -> Result<()>;

    /// Removes every session.
    fn clear(&self) -> Result<()>;

    /// Called after much was added.
    fn tidy(&self) -> Result<()>;

    /// The highest keys of messages that hold all of `terms`, highest first.
    fn holding(&self, terms: &[&str], scope: &Scope, limit: usize) -> Result<Vec<Key>>;

    /// The documents of those of `keys` that have one, in any order.
    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>>;

    /// How many messages of each session, by its number, have been embedded with `model`.
    fn embedded(&self, model: &str) -> Result<HashMap<i64, u64>>;

    /// Records that a session is embedded up to `up_to`. Vectors of messages that have left the
    /// index are dropped.
    fn add_vectors(&self, model: &str, up_to: Key, vectors: &[(Key, Vec<f32>)]) -> Result<()>;

    /// The messages that are closest to `vector`, closest first.
    fn nearest(
        &self,
        model: &str,
        vector: &[f32],
        scope: &Scope,
        limit: usize,
    ) -> Result<Vec<Similar>>;
}

/// A message in an index: its session's number above its own index, so neighbours are adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key(pub i64);

impl Key {
    pub fn new(session: i64, index: u64) -> Self {
        let index = index.min(u32::MAX.into()) as i64;
        Self((session << 32) | index)
    }

    pub fn session(self) -> i64 {
        self.0 >> 32
    }

    pub fn index(self) -> u64 {
        self.0 as u64 & u64::from(u32::MAX)
    }

    /// Every key of one session.
    pub fn all_of(session: i64) -> RangeInclusive<i64> {
        Self::new(session, 0).0..=Self::new(session, u64::MAX).0
    }
}

/// What is indexed of one message.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    /// Separated by spaces.
    pub terms: String,
    /// The terms of the speaker's name.
    pub speaker: String,
    /// Unix time in milliseconds.
    pub time: i64,
    pub form: Form,
}

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Statement = 0,
    Question = 1,
    ToolResult = 2,
}

impl From<i64> for Form {
    fn from(number: i64) -> Self {
        match number {
            1 => Self::Question,
            2 => Self::ToolResult,
            _ => Self::Statement,
        }
    }
}

/// How far a session is indexed.
#[derive(Clone, Debug)]
pub(crate) struct IndexedSession {
    /// What stands for the session in a [`Key`].
    pub number: i64,
    pub id: SessionId,
    /// The store's version when all was indexed.
    pub version: i64,
    pub revision: String,
    pub count: u64,
}

/// The messages `from..to` of a session.
pub(crate) struct Batch {
    pub id: SessionId,
    pub revision: String,
    /// The store's version if this batch reaches the end, or else 0.
    pub version: i64,
    pub from: u64,
    pub to: u64,
    /// Each with the index of its message.
    pub documents: Vec<(u64, Document)>,
    /// The indexes of the messages that these take back.
    pub retracted: Vec<u64>,
}

/// The part of an index that is asked about.
#[derive(Clone)]
pub(crate) struct Scope {
    pub keys: RangeInclusive<i64>,
    /// Unix time in milliseconds.
    pub times: Option<RangeInclusive<i64>>,
}

impl Scope {
    pub fn times_or_all(&self) -> RangeInclusive<i64> {
        self.times.clone().unwrap_or(i64::MIN..=i64::MAX)
    }
}

/// A message that is close in meaning to a query.
#[derive(Clone, Copy)]
pub(crate) struct Similar {
    pub key: Key,
    pub cosine: f64,
}
