//! Adding to a session what another copy of it holds. Transcripts only grow, so that is the messages
//! whose ids are new, and the erasures of those that are not.

use super::{erase::Due, handle::Sessions};
use crate::error::Result;
use jiff::Timestamp;
use session_core::{Entry, Message, SessionId, erasure::Change, limits::BATCH_MESSAGES};
use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

pub(crate) struct Merge<'a> {
    sessions: &'a Sessions,
    id: SessionId,
    /// By key, the index and the hash of each message that is stored.
    stored: HashMap<String, (u64, u64)>,
    /// How many stored messages with no id have each hash, and were not offered yet.
    unnamed: HashMap<u64, usize>,
    offered_ids: HashSet<String>,
    due: Due,
    /// How many were offered that the session holds, in some version.
    pub known: u64,
    /// How many say something else than the stored message with their id, or repeat an id.
    pub differing: u64,
}

impl<'a> Merge<'a> {
    pub fn into(sessions: &'a Sessions, id: SessionId) -> Result<Self> {
        let mut stored = HashMap::new();
        let mut unnamed = HashMap::new();
        sessions.walk(id, u64::MAX, |entries| {
            for entry in entries {
                let hash = hash_of(&entry.message);
                if entry.message.id.is_none() {
                    *unnamed.entry(hash).or_default() += 1;
                }
                stored.insert(entry.key().into_owned(), (entry.index, hash));
            }
            Ok(())
        })?;
        let offered_ids = HashSet::new();
        Ok(Self {
            sessions,
            id,
            stored,
            unnamed,
            offered_ids,
            due: Due::default(),
            known: 0,
            differing: 0,
        })
    }

    /// Those of `entries` that the session lacks.
    pub fn take_new(&mut self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let mut new = Vec::new();
        for entry in entries {
            if entry.message.id.clone().is_some_and(|id| !self.offered_ids.insert(id)) {
                self.differing += 1;
            } else if self.holds(&entry)? {
                self.known += 1;
            } else if entry.message.id.is_some() && self.stored.contains_key(entry.key().as_ref()) {
                self.differing += 1;
            } else {
                new.push(entry);
            }
        }
        Ok(new)
    }

    fn holds(&mut self, entry: &Entry) -> Result<bool> {
        let hash = hash_of(&entry.message);
        if entry.message.id.is_none()
            && let Some(count @ 1..) = self.unnamed.get_mut(&hash)
        {
            *count -= 1;
            return Ok(true);
        }
        let Some(&(index, stored_hash)) = self.stored.get(entry.key().as_ref()) else {
            return Ok(false);
        };
        if stored_hash == hash {
            return Ok(entry.message.id.is_some());
        }

        let stored = self.sessions.store().entry(self.sessions.user(), self.id, index)?;
        let Some(Entry { message: stored, .. }) = stored else { return Ok(false) };
        if Change::between(&entry.message, &stored).is_some() {
            return Ok(true);
        }
        let change = Change::between(&stored, &entry.message);
        self.due.changes.extend(change.map(|change| (self.id, index, change)));
        Ok(change.is_some())
    }

    /// Returns the session's length, if there was anything to add.
    pub fn add(&self, messages: &[Message], used_at: Timestamp) -> Result<Option<u64>> {
        let mut count = None;
        for batch in messages.chunks(BATCH_MESSAGES) {
            count = Some(self.sessions.store_messages(self.id, batch, used_at)?.count);
        }
        Ok(count)
    }

    /// What the other copy has erased, and the session still holds.
    pub fn into_due(self) -> Due {
        self.due
    }
}

fn hash_of(message: &Message) -> u64 {
    let mut hasher = DefaultHasher::new();
    message.to_json().hash(&mut hasher);
    hasher.finish()
}
