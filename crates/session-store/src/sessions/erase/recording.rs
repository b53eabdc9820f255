//! From the places that a survey has marked to the ids that are recorded.

use super::survey::Survey;
use crate::error::Result;
use jiff::Timestamp;
use session_core::{
    Entry, SessionId,
    agents::Program,
    erasure::{Change, ErasureRecord},
};
use std::collections::{BTreeMap, BTreeSet};

impl Survey<'_> {
    /// Gives the plan its keys, and returns what the user's record does not say yet.
    pub fn record(&mut self) -> Result<ErasureRecord> {
        let mut record =
            ErasureRecord { unfiled: self.unfiled.clone(), ..ErasureRecord::default() };
        for id in self.touched() {
            let is_deleted = self.deleted.contains(&id);
            // A memory has its source's date, so a new one may be older than the deletion.
            if let Some(info) = self.infos.get(&id).filter(|_| is_deleted && !id.is_memories()) {
                record.sessions.insert(id, info.updated_at);
            }
            if is_deleted || self.plan.titles.contains(&id) || self.program_of(id).is_some() {
                record.untitled.insert(id);
            }
            if self.plan.titles.contains(&id) || (is_deleted && !self.is_pruning) {
                record.titles.insert(id, Timestamp::now());
            }
            self.add_keys(id, &mut record)?;
        }

        self.plan.changes.clear();
        if !self.plan.is_whole_user {
            self.plan.keys.clone_from(&record.changes);
        }
        self.leave_out_what_is_recorded(&mut record)?;
        Ok(record)
    }

    fn add_keys(&self, id: SessionId, record: &mut ErasureRecord) -> Result<()> {
        let is_deleted = self.deleted.contains(&id);
        let is_deleted_log = is_deleted && self.program_of(id).is_some();
        let is_erased_whole = is_deleted && !self.is_pruning;
        if !is_deleted_log && !is_erased_whole && !self.plan.changes.contains_key(&id) {
            return Ok(());
        }

        let length = self.infos.get(&id).map_or(0, |info| info.count).min(self.shown_length(id));
        let mut keys = BTreeMap::new();
        self.sessions.walk_if_readable(id, |entry| {
            let whole = (is_erased_whole && entry.index < length).then_some(Change::Erase);
            if let Some(change) = whole.or(self.plan.change_at(id, entry.index)) {
                keys.insert(entry.key().into_owned(), change);
            }
            if is_deleted_log {
                record.log_messages.extend(ErasureRecord::log_key(&entry.message));
            }
        })?;
        if keys.keys().any(|key| Entry::index_in(key).is_some()) {
            record.began.extend(self.infos.get(&id).map(|info| (id, info.created_at)));
        }
        if !keys.is_empty() {
            record.changes.insert(id, keys);
        }
        Ok(())
    }

    /// Otherwise a store that carries out another's record would say it again under a new name, which
    /// a restoring there would not undo.
    fn leave_out_what_is_recorded(&self, record: &mut ErasureRecord) -> Result<()> {
        let erasures = self.sessions.erasures()?;
        let known = erasures.in_force();
        for (id, changes) in &mut record.changes {
            let recorded = |key: &String| known.changes.get(id)?.get(key).copied();
            changes.retain(|key, change| recorded(key) < Some(*change));
        }
        record.changes.retain(|_, changes| !changes.is_empty());
        record.began.retain(|id, _| record.changes.contains_key(id));

        let is_news = |id: &SessionId| self.is_pruning || record.changes.contains_key(id);
        record.sessions.retain(|id, _| is_news(id) || !known.sessions.contains_key(id));
        record.titles.retain(|id, _| !self.is_enforcing || !known.titles.contains_key(id));
        record.untitled.retain(|id| !known.untitled.contains(id));
        record.log_messages.retain(|key| !known.log_messages.contains(key));
        Ok(())
    }

    /// A line for each program whose own log may still hold the text.
    pub fn logs_out_of_reach(&self) -> Vec<String> {
        let programs: BTreeSet<_> =
            self.touched().into_iter().filter_map(|id| self.program_of(id)).collect();
        let titles = programs.into_iter().map(|program| program.title());
        titles
            .map(|title| format!("{title}'s own log may still hold it; we never change that"))
            .collect()
    }

    fn program_of(&self, id: SessionId) -> Option<Program> {
        self.filings.get(&id)?.program()
    }
}
