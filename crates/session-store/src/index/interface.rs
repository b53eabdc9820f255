//! What search needs of an engine: to say which passages hold a term. Scoring is not its job, so
//! all stores rank alike.

use super::{
    document::{Document, Voice},
    key::Key,
    scope::Scope,
};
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
pub trait Index: Send + Sync {
    /// Whether it can hold anything yet. Asking it more would make its file.
    fn exists(&self) -> bool {
        true
    }

    /// How far some sessions, or all, are indexed.
    fn sessions(&self, only: Option<&[SessionId]>) -> Result<Vec<IndexedSession>>;

    /// The same for the sessions with these numbers.
    fn numbered(&self, numbers: &[i64]) -> Result<Vec<IndexedSession>>;

    /// The same for those of one [family](IndexedSession::family).
    fn of_family(&self, family: i64) -> Result<Vec<IndexedSession>>;

    /// Gives sessions their numbers in this order, whichever is then indexed first.
    fn reserve(&self, ids: &[SessionId]) -> Result<()>;

    /// What a searcher has noted of this index. Removing any session removes all notes.
    fn note(&self, name: &str) -> Result<Option<String>>;

    /// Saves a note, if it still is `old`.
    fn swap_note(&self, name: &str, old: Option<&str>, new: &str) -> Result<()>;

    /// Adds each batch, unless its session is no longer indexed up to exactly its start.
    fn extend(&self, batches: &[Batch]) -> Result<()>;

    /// Removes sessions. After [`Self::scrub`], none of their words is left.
    fn remove(&self, ids: &[SessionId]) -> Result<()>;

    /// Removes every session.
    fn clear(&self) -> Result<()>;

    /// Removes from disk what is left of removed sessions, or says what still holds it.
    fn scrub(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Called after much was added.
    fn tidy(&self) -> Result<()>;

    /// The passages with the highest keys that hold the terms, highest first.
    fn holding(&self, terms: &Terms, scope: &Scope, limit: usize) -> Result<Vec<Posting>>;

    /// Some of the terms that begin with `start`, in any of the user's passages.
    fn completions(&self, start: &str, limit: usize) -> Result<Vec<String>>;

    /// The first passage of each of the newest messages, newest first.
    fn newest(&self, scope: &Scope, limit: usize) -> Result<Vec<Posting>>;

    /// The documents of those of `keys` that have one, in any order.
    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>>;

    /// The first passages of one tier among `keys`, in order.
    fn passages(
        &self,
        keys: RangeInclusive<i64>,
        tier: Tier,
        limit: usize,
    ) -> Result<Vec<(Key, Document)>>;

    /// For each of these sessions, by its number, the first key of a tier that `model` has not embedded.
    fn embedded(
        &self,
        model: &str,
        tier: Tier,
        sessions: &[IndexedSession],
    ) -> Result<HashMap<i64, Key>>;

    /// Records that one tier of a session is embedded up to before `next`. Vectors of passages that
    /// have left the index are dropped.
    fn add_vectors(
        &self,
        model: &str,
        tier: Tier,
        next: Key,
        vectors: &[(Key, Vec<f32>)],
    ) -> Result<()>;

    /// The passages that are closest to `vector`, closest first.
    fn nearest(
        &self,
        model: &str,
        vector: &[f32],
        scope: &Scope,
        limit: usize,
    ) -> Result<Vec<Similar>>;
}

/// What a passage must hold: all of some terms and, if any are named, one of some others.
#[derive(Default)]
pub struct Terms<'a> {
    pub all: Vec<&'a str>,
    pub any: Vec<&'a str>,
}

impl<'a> Terms<'a> {
    pub fn one(term: &'a str) -> Self {
        Self { all: vec![term], any: Vec::new() }
    }

    /// `terms` are a document's, with spaces between them.
    pub(super) fn are_in(&self, terms: &str) -> bool {
        let is_there = |term: &&str| terms.split(' ').any(|own| own == *term);
        self.all.iter().all(is_there) && (self.any.is_empty() || self.any.iter().any(is_there))
    }
}

/// People's words are embedded first, and are the first to be looked at closely. The numbers are
/// stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    People = 0,
    Others = 1,
}

impl Tier {
    pub fn of(voice: Voice) -> Self {
        if voice == Voice::Person { Self::People } else { Self::Others }
    }
}

/// A passage that an index has found.
#[derive(Clone, Copy, Debug)]
pub struct Posting {
    pub key: Key,
    pub tier: Tier,
}

/// How far a session is indexed.
#[derive(Clone, Debug)]
pub struct IndexedSession {
    /// What stands for the session in a [`Key`].
    pub number: i64,
    pub id: SessionId,
    /// The store's version when all was indexed.
    pub version: i64,
    pub revision: String,
    pub count: u64,
    pub passages: u64,
    /// The same for a session and its forks. 0 if that cannot be told.
    pub family: i64,
}

/// The messages `from..to` of a session.
pub struct Batch {
    pub id: SessionId,
    pub revision: String,
    /// The store's version if this batch reaches the end, or else 0.
    pub version: i64,
    pub from: u64,
    pub to: u64,
    /// As [`IndexedSession::family`]. It counts only in a session's first batch.
    pub family: i64,
    /// Each with its key as if the session's number were 0.
    pub documents: Vec<(Key, Document)>,
    /// The indexes of the messages that these take back.
    pub retracted: Vec<u64>,
}

impl Batch {
    /// The documents, with the keys that they have in the session with that number.
    pub fn documents_in(&self, session: i64) -> impl Iterator<Item = (Key, &Document)> {
        let first = Key::new(session, 0);
        self.documents.iter().map(move |(key, document)| (Key(first.0 + key.0), document))
    }
}

/// A passage that is close in meaning to a query.
#[derive(Clone, Copy)]
pub struct Similar {
    pub key: Key,
    pub cosine: f64,
}
