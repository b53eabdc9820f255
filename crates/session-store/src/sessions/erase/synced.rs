//! What an erasure owes to the sessions that came from other agents' logs.

use super::survey::Survey;
use crate::{error::Result, sessions::tombstones::Tombstones};
use session_core::SessionId;
use std::collections::BTreeSet;

impl Survey<'_> {
    /// It comes before the erasure itself, and does no harm if that never follows.
    pub fn leave_tombstones(&self) -> Result<()> {
        let mut tombstones = Tombstones::default();
        for id in self.touched_from_logs() {
            tombstones.untitled.insert(id);
            let Some(info) = self.infos.get(&id).filter(|_| self.deleted.contains(&id)) else {
                continue;
            };
            tombstones.sessions.insert(id, info.updated_at);
            let keys = &mut tombstones.messages;
            self.sessions
                .walk_if_readable(id, |entry| keys.extend(Tombstones::key_of(&entry.message)))?;
        }
        if self.plan.is_whole_user || tombstones == Tombstones::default() {
            return Ok(());
        }
        tombstones.save(self.sessions.store(), self.sessions.user())
    }

    /// A line for each program whose own log may still hold the text.
    pub fn logs_out_of_reach(&self) -> Vec<String> {
        let programs: BTreeSet<_> = self.touched_from_logs().map(|id| self.programs[&id]).collect();
        let titles = programs.into_iter().map(|program| program.title());
        titles
            .map(|title| format!("{title}'s own log may still hold it; we never change that"))
            .collect()
    }

    fn touched_from_logs(&self) -> impl Iterator<Item = SessionId> {
        let touched = self.plan.changes.keys().chain(&self.plan.titles).chain(&self.deleted);
        touched.copied().filter(|id| self.programs.contains_key(id))
    }
}
