//! What a user has erased of agents' logs, so that a sync does not bring it back. A tombstone holds
//! ids and times, and no text.
//!
//! A message that was emptied needs none, since its marker keeps its id.

use crate::{
    error::{Error, Result},
    store::{Book, Store},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::{Message, SessionId, UserId, agents::COPYING_TIME, conversation::Conversation};
use std::collections::{HashMap, HashSet};

const SHORTEST_UNIQUE_ID: usize = 20;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tombstones {
    /// The deleted sessions, each with its last use. What is said in them later is archived.
    pub sessions: HashMap<SessionId, Timestamp>,
    /// The keys of their messages, which a fork's log repeats.
    pub messages: HashSet<String>,
    /// The sessions that take no title from their log, since it may tell what was erased.
    pub untitled: HashSet<SessionId>,
}

impl Tombstones {
    pub fn load(store: &dyn Store, user: &UserId) -> Result<Self> {
        let mut all = Self::default();
        for (name, json) in store.records(Book::tombstones_of(user))? {
            let Self { sessions, messages, untitled } =
                serde_json::from_str(&json).map_err(|cause| {
                    let book = Book::tombstones_of(user).name();
                    Error::Invalid(format!(
                        "the record {book}/{name} of what was erased is damaged ({cause}); restore \
                         it, or remove it to let the next sync bring that back."
                    ))
                })?;
            for (id, last_use) in sessions {
                let known = all.sessions.entry(id).or_insert(last_use);
                *known = last_use.max(*known);
            }
            all.messages.extend(messages);
            all.untitled.extend(untitled);
        }
        Ok(all)
    }

    pub fn save(&self, store: &dyn Store, user: &UserId) -> Result<()> {
        let name = SessionId::random().to_string();
        store.put_record(Book::tombstones_of(user), &name, &serde_json::json!(self).to_string())
    }

    pub fn remove_all(store: &dyn Store, user: &UserId) -> Result<()> {
        for (name, _) in store.records(Book::tombstones_of(user))? {
            store.remove_record(Book::tombstones_of(user), &name)?;
        }
        Ok(())
    }

    pub fn copy(source: &dyn Store, target: &dyn Store, user: &UserId) -> Result<()> {
        for (name, json) in source.records(Book::tombstones_of(user))? {
            target.put_record(Book::tombstones_of(user), &name, &json)?;
        }
        Ok(())
    }

    /// A short id may recur in an unrelated log, so it counts only with its time.
    pub fn key_of(message: &Message) -> Option<String> {
        let id = message.id.as_ref()?;
        if id.len() >= SHORTEST_UNIQUE_ID {
            return Some(id.clone());
        }
        Some(format!("{id} {}", message.created_at.as_ref()?))
    }

    /// Takes out of a conversation all that was erased, and returns how many messages that is.
    pub fn apply(&self, conversation: &mut Conversation) -> u64 {
        let last_use_of = |id: Option<SessionId>| self.sessions.get(&id?).copied();
        let mut cutoff = last_use_of(Some(conversation.id)).max(last_use_of(conversation.parent));
        if last_use_of(conversation.filing.forked_from).is_some() {
            cutoff = cutoff.max(conversation.created_at.checked_add(COPYING_TIME).ok());
        }

        let offered = conversation.messages.len();
        conversation.messages.retain(|message| !self.covers(message, cutoff));
        let erased = offered - conversation.messages.len();

        // A fork takes its original's title along.
        let mut titled = [conversation.id].into_iter().chain(conversation.filing.forked_from);
        if erased > 0 || titled.any(|id| self.untitled.contains(&id)) {
            conversation.title = None;
        }
        erased as u64
    }

    fn covers(&self, message: &Message, cutoff: Option<Timestamp>) -> bool {
        let is_named = Self::key_of(message).is_some_and(|key| self.messages.contains(&key));
        is_named || cutoff.is_some_and(|cutoff| message.time().is_some_and(|time| time < cutoff))
    }
}
