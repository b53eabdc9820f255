//! Carrying out here what was erased elsewhere. It goes by the ids in the record, so whatever was
//! written here meanwhile stays, unless it was made from them.

use super::survey::Survey;
use crate::{
    error::Result,
    sessions::handle::Sessions,
    store::{Among, Head, Label},
};
use session_core::{
    SessionId,
    erasure::{Change, Erasure, ErasureRecord},
};
use std::collections::{BTreeMap, BTreeSet};

/// What a store still holds of what is erased.
#[derive(Default)]
pub(crate) struct Due {
    pub changes: Vec<(SessionId, u64, Change)>,
    /// Deleted sessions in which nothing else has been said, each with its length.
    deletions: Vec<(SessionId, u64)>,
    titles: BTreeSet<SessionId>,
}

impl Sessions {
    /// Adds another store's records to the user's own, and erases here what they name. A repeat is
    /// safe.
    pub fn add_erasures(&self, mut records: BTreeMap<SessionId, ErasureRecord>) -> Result<Erasure> {
        self.check_has_all_projects()?;
        let known = self.erasures()?;
        let named =
            BTreeSet::from_iter(records.values().flat_map(|record| record.changes.keys()).copied());
        records.retain(|name, _| !known.records().contains_key(name));
        records.values_mut().for_each(|record| self.drop_places_in_namesakes(record));
        self.save_erasures(&records)?;

        let memories = self.store().placed(self.user(), Among::All, SessionId::is_memories)?;
        let mut due = self
            .find_due(named.into_iter().chain(memories.iter().map(|session| session.listed.id)))?;
        // A title has no id, so only a record that is new here can mean the present one.
        let erasures = self.erasures()?;
        let relabellings = self.relabellings()?;
        for (id, erased_at) in records.values().flat_map(|record| &record.titles) {
            let is_later = relabellings.time_of(*id, &Label::Title(None)) > Some(*erased_at);
            if erasures.in_force().titles.contains_key(id)
                && !is_later
                && self.is_titled(*id).unwrap_or(false)
            {
                due.titles.insert(*id);
            }
        }
        self.enforce(due)
    }

    /// An import's id may come from its file's name, so two stores may have it for two conversations.
    fn drop_places_in_namesakes(&self, record: &mut ErasureRecord) {
        for (id, began) in &record.began {
            let is_namesake =
                |head: Head| head.info.created_at.as_millisecond() != began.as_millisecond();
            if self.head(*id).is_ok_and(is_namesake) {
                record.changes.remove(id);
                record.titles.remove(id);
            }
        }
    }

    pub(crate) fn find_due(&self, ids: impl IntoIterator<Item = SessionId>) -> Result<Due> {
        let erasures = self.erasures()?;
        let mut due = Due::default();
        let changes = &erasures.in_force().changes;
        let may_be_named =
            |id: &SessionId| changes.contains_key(id) || (id.is_memories() && !changes.is_empty());
        for id in BTreeSet::from_iter(ids.into_iter().filter(may_be_named)) {
            let mut changes = Vec::new();
            let mut count = 0;
            let mut has_other_words = false;
            let damage = self.walk_if_readable(id, |entry| {
                count += 1;
                let change = erasures.change_of(id, entry);
                has_other_words |= change != Some(Change::Erase) && !entry.message.forgotten;
                let due = change.filter(|change| change.affects(&entry.message));
                changes.extend(due.map(|change| (id, entry.index, change)));
            })?;

            if erasures.is_deleted(id) && count > 0 && !has_other_words && damage.is_none() {
                due.deletions.push((id, count));
            } else {
                due.changes.append(&mut changes);
            }
        }
        Ok(due)
    }

    pub(crate) fn enforce(&self, mut due: Due) -> Result<Erasure> {
        due.changes.retain(|(id, index, change)| {
            let entry = self.store().entry(self.user(), *id, *index);
            entry.is_ok_and(|entry| entry.is_some_and(|entry| change.affects(&entry.message)))
        });
        if due.changes.is_empty() && due.deletions.is_empty() && due.titles.is_empty() {
            return Ok(Erasure::default());
        }

        let mut survey = Survey::new(self)?;
        survey.is_enforcing = true;
        survey.spared = self.erasures()?.in_force().sessions.keys().copied().collect();
        for (id, _) in &due.deletions {
            survey.spared.remove(id);
        }
        for (id, index, change) in due.changes {
            survey.plan.mark(id, index, change);
        }
        survey.plan.titles = due.titles;
        for (id, count) in due.deletions {
            if survey.infos.get(&id).is_some_and(|info| info.count == count) {
                survey.mark_session(id)?;
            }
        }
        survey.follow_marked()?;
        survey.find_derived()?;
        Ok(self.execute(survey, "apply erasures", "as recorded elsewhere")?.0)
    }
}
