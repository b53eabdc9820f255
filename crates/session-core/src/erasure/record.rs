//! The record of one erasure, as it is stored and travels. It names ids, and holds no text.

use super::change::Change;
use crate::{id::SessionId, message::Message};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const SHORTEST_UNIQUE_ID: usize = 20;
/// So that any record fits a request.
pub(super) const MOST_IDS_IN_PART: usize = 5_000;

/// One erasure, or a part of a large one. It never changes, so two stores' records merge by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ErasureRecord {
    /// The deleted sessions, each with its last use. What is said in one later may still come in.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sessions: BTreeMap<SessionId, Timestamp>,
    /// What was done to each message, by its session and its [`key`](crate::Entry::key). A session that was
    /// pruned has none here, so pruning one store takes nothing from another.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<SessionId, BTreeMap<String, Change>>,
    /// The [keys](Self::log_key) of a deleted log's messages, which a fork's log repeats.
    #[serde(rename = "messages", skip_serializing_if = "BTreeSet::is_empty")]
    pub log_messages: BTreeSet<String>,
    /// When each session began that has messages with no id. Those are named by their places, which
    /// mean nothing in another conversation that was imported under the same id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub began: BTreeMap<SessionId, Timestamp>,
    /// The sessions whose titles were erased, and when.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub titles: BTreeMap<SessionId, Timestamp>,
    /// The sessions that take no title from an import, since it may tell what was erased.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub untitled: BTreeSet<SessionId>,
    /// The sessions that take no tag or folder from one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unfiled: BTreeSet<SessionId>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub restored: BTreeMap<SessionId, Restored>,
}

/// What no longer counts for a session. No clock decides, so two machines agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restored {
    /// The names of the records whose deletion of it, or of its labels, is undone.
    pub records: BTreeSet<SessionId>,
    /// The messages whose erasure by those is undone too. The others stay erased.
    pub keys: BTreeSet<String>,
}

/// From `list_erasures`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ErasureList {
    /// Some of the records, by name.
    pub erasures: BTreeMap<SessionId, ErasureRecord>,
    /// How many there are in all. It only grows.
    pub count: u64,
    /// The `after` of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<SessionId>,
}

impl ErasureRecord {
    /// How a message of an agent's log is known in any session. A short id may recur in an
    /// unrelated log, so it counts only with its time.
    pub fn log_key(message: &Message) -> Option<String> {
        let id = message.id.as_ref()?;
        if id.len() >= SHORTEST_UNIQUE_ID {
            return Some(id.clone());
        }
        Some(format!("{id} {}", message.created_at.as_ref()?))
    }

    /// The same as records of a bounded size, each under a new name. There is always one.
    pub fn into_parts(self) -> BTreeMap<SessionId, Self> {
        let mut parts = Parts::default();
        for (id, last_use) in self.sessions {
            parts.with_room().sessions.insert(id, last_use);
        }
        for (id, changes) in self.changes {
            for (key, change) in changes {
                let part = parts.with_room();
                part.changes.entry(id).or_default().insert(key, change);
                part.began.extend(self.began.get(&id).map(|time| (id, *time)));
            }
        }
        for key in self.log_messages {
            parts.with_room().log_messages.insert(key);
        }
        for (id, time) in self.titles {
            parts.with_room().titles.insert(id, time);
        }
        for id in self.untitled {
            parts.with_room().untitled.insert(id);
        }
        for id in self.unfiled {
            parts.with_room().unfiled.insert(id);
        }
        for (id, Restored { records, keys }) in self.restored {
            let with_no_keys = || Restored { records: records.clone(), keys: BTreeSet::new() };
            parts.with_room().restored.insert(id, with_no_keys());
            for key in keys {
                parts.with_room().restored.entry(id).or_insert_with(with_no_keys).keys.insert(key);
            }
        }
        parts.full.push(parts.open);
        parts.full.into_iter().map(|part| (SessionId::random(), part)).collect()
    }

    /// Whether it says anything of the session apart from its messages.
    pub(super) fn marks(&self, id: SessionId) -> bool {
        self.sessions.contains_key(&id)
            || self.titles.contains_key(&id)
            || self.untitled.contains(&id)
            || self.unfiled.contains(&id)
    }

    /// Adds what `other` says, apart from the sessions in `restored` and those of their keys.
    pub(super) fn add(&mut self, other: &Self, restored: &BTreeMap<SessionId, BTreeSet<&String>>) {
        let counts = |id: &SessionId| !restored.contains_key(id);
        for (id, last_use) in other.sessions.iter().filter(|(id, _)| counts(id)) {
            let known = self.sessions.entry(*id).or_insert(*last_use);
            *known = (*last_use).max(*known);
        }
        for (id, changes) in &other.changes {
            let is_restored = |key| restored.get(id).is_some_and(|keys| keys.contains(key));
            for (key, change) in changes.iter().filter(|(key, _)| !is_restored(*key)) {
                let known =
                    self.changes.entry(*id).or_default().entry(key.clone()).or_insert(*change);
                *known = (*change).max(*known);
            }
        }
        if other.sessions.is_empty() || other.sessions.keys().any(counts) {
            self.log_messages.extend(other.log_messages.iter().cloned());
        }
        self.titles.extend(other.titles.iter().filter(|(id, _)| counts(id)));
        self.untitled.extend(other.untitled.iter().filter(|id| counts(id)));
        self.unfiled.extend(other.unfiled.iter().filter(|id| counts(id)));
    }
}

#[derive(Default)]
struct Parts {
    full: Vec<ErasureRecord>,
    open: ErasureRecord,
    ids_in_open: usize,
}

impl Parts {
    fn with_room(&mut self) -> &mut ErasureRecord {
        if self.ids_in_open == MOST_IDS_IN_PART {
            self.full.push(std::mem::take(&mut self.open));
            self.ids_in_open = 0;
        }
        self.ids_in_open += 1;
        &mut self.open
    }
}
