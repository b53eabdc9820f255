//! The places that an erasure changes.

use serde::{Deserialize, Serialize};
use session_core::{SessionId, erasure::Change};
use std::collections::{BTreeMap, BTreeSet};

/// It holds no text, so it can be stored. Carrying it out twice does no harm.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Plan {
    /// By session and index, as a survey marks them. Format 2 stored them so.
    #[serde(default, skip_serializing)]
    pub changes: BTreeMap<SessionId, BTreeMap<u64, Change>>,
    /// The same by key, which names the same message on any machine that the plan travels to.
    #[serde(default)]
    pub keys: BTreeMap<SessionId, BTreeMap<String, Change>>,
    /// The sessions that lose their given titles.
    pub titles: BTreeSet<SessionId>,
    pub deletions: Vec<Deletion>,
    pub drafts: Vec<SessionId>,
    /// Every session goes, even one that is newer than the plan, and every token.
    pub is_whole_user: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Deletion {
    pub id: SessionId,
    /// With more messages than this it is in use again, and stays with those that are new.
    pub at_most: u64,
    /// The sessions that it delegated, and theirs.
    pub descendants: Vec<SessionId>,
    /// The same bound for each of those. Format 2 had none.
    #[serde(default)]
    pub descendants_at_most: Vec<u64>,
}

impl Plan {
    pub fn mark(&mut self, session: SessionId, index: u64, change: Change) {
        let known = self.changes.entry(session).or_default().entry(index).or_insert(change);
        *known = change.max(*known);
    }

    pub fn change_at(&self, session: SessionId, index: u64) -> Option<Change> {
        self.changes.get(&session)?.get(&index).copied()
    }

    pub fn erases(&self, session: SessionId, index: u64) -> bool {
        self.change_at(session, index) == Some(Change::Erase)
    }
}
