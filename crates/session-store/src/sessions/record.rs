//! Keeping a user's record of erasures, and holding an arriving reply against it.

use super::handle::Sessions;
use crate::{
    error::{Error, Result, unless_gone},
    store::Book,
};
use session_core::{
    SessionId, Source,
    erasure::{Change, ErasureList, ErasureRecord, Erasures, Given},
    limits::MIB,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

/// A page of records ends when it has passed this.
const PAGE_BYTES: usize = MIB / 2;

impl Sessions {
    /// The record of all that the user has erased, apart from any part of it that cannot be read.
    pub fn erasures(&self) -> Result<Arc<Erasures>> {
        Ok(self.read_erasures()?.0)
    }

    /// For an import or a copy, which would bring back whatever a damaged part names.
    pub(crate) fn whole_erasures(&self) -> Result<Arc<Erasures>> {
        let (erasures, damage) = self.read_erasures()?;
        damage.map_or(Ok(erasures), Err)
    }

    /// A record never changes, so only the new ones are read.
    fn read_erasures(&self) -> Result<(Arc<Erasures>, Option<Error>)> {
        let book = Book::tombstones_of(&self.user);
        // A file-sync tool's half-written files have other names.
        let names = self.store().record_names(book)?.into_iter();
        let names: BTreeSet<SessionId> = names.filter_map(|name| name.parse().ok()).collect();
        let account = self.shared.accounts.of(&self.user);
        let known = account.erasures.lock().clone();
        if known.records().keys().eq(&names) {
            return Ok((known, None));
        }

        let mut records = known.records().clone();
        records.retain(|name, _| names.contains(name));
        let new = Vec::from_iter(
            names.iter().filter(|name| !records.contains_key(name)).map(SessionId::to_string),
        );
        let mut damage = None;
        for (name, json) in self.store().records_named(book, &new)? {
            match (name.parse(), serde_json::from_str(&json)) {
                (Ok(name), Ok(record)) => drop(records.insert(name, record)),
                _ => {
                    let path =
                        format!("the record {}/{name} of what was erased", book.name()).into();
                    let cause =
                        "it cannot be read, and removing it lets an import bring that back".into();
                    damage = Some(Error::Damaged { path, cause });
                }
            }
        }
        let erasures = Arc::new(Erasures::new(records));
        *account.erasures.lock() = erasures.clone();
        Ok((erasures, damage))
    }

    /// The records whose names come `after` that one, for another store.
    pub fn list_erasures(&self, after: Option<SessionId>) -> Result<ErasureList> {
        let erasures = self.whole_erasures()?;
        let mut list =
            ErasureList { count: erasures.records().len() as u64, ..ErasureList::default() };
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let mut bytes = 0;
        for (name, record) in erasures.records().range((start, Bound::Unbounded)) {
            if bytes > PAGE_BYTES {
                list.next = list.erasures.keys().next_back().copied();
                break;
            }
            let record = self.for_another_store(record);
            bytes += serde_json::json!(record).to_string().len();
            list.erasures.insert(*name, record);
        }
        Ok(list)
    }

    /// A title that was given since the erasure must not be erased there.
    pub(crate) fn for_another_store(&self, record: &ErasureRecord) -> ErasureRecord {
        let mut record = record.clone();
        record.titles.retain(|id, _| !self.head(*id).is_ok_and(|head| head.is_titled));
        record
    }

    pub(crate) fn save_erasures(&self, records: &BTreeMap<SessionId, ErasureRecord>) -> Result<()> {
        for (name, record) in records {
            let json = serde_json::json!(record).to_string();
            self.store().put_record(Book::tombstones_of(&self.user), &name.to_string(), &json)?;
        }
        Ok(())
    }

    /// Fails with [`Error::ErasedMeanwhile`] if any of what a model was given for a reply in the
    /// session `id` has been erased.
    pub fn check_given(&self, id: SessionId, given: &Given) -> Result<()> {
        let erasures = self.erasures()?;
        let has_lost = |session, keys: &[String], least: Change| -> Result<bool> {
            let Some(changes) = erasures.in_force().changes.get(&session) else { return Ok(false) };
            for key in keys.iter().filter(|key| changes.get(*key) >= Some(&least)) {
                let index = unless_gone(self.store().index_of_key(&self.user, session, key))?;
                if index.flatten().map_or(Ok(true), |index| {
                    self.is_gone(&erasures, &Source::new(session, index), least)
                })? {
                    return Ok(true);
                }
            }
            Ok(false)
        };

        let mut is_erased = has_lost(id, &given.messages, Change::Erase)?
            || has_lost(id, &given.with_calls, Change::Strip)?;
        if !given.memories.is_empty() && !erasures.in_force().changes.is_empty() {
            let project = unless_gone(self.project_of(id))?.unwrap_or_default();
            // A memory that has moved keeps its id, and has left a marker where it was.
            let own = project.memories();
            let mut lent = Vec::new();
            let personal = erasures.in_force().changes.get(&SessionId::MEMORIES);
            for memory in given
                .memories
                .iter()
                .filter(|id| personal.is_some_and(|erased| erased.contains_key(*id)))
            {
                let place = unless_gone(self.store().position(&self.user, own, memory))?.flatten();
                lent.extend(place.is_none().then(|| memory.clone()));
            }
            is_erased = is_erased
                || has_lost(own, &given.memories, Change::Erase)?
                || has_lost(SessionId::MEMORIES, &lent, Change::Erase)?;
        }
        for source in &given.quotations {
            if !is_erased && erasures.in_force().changes.contains_key(&source.session_id) {
                is_erased = self.is_gone(&erasures, source, Change::Erase)?;
            }
        }
        if is_erased {
            // A deleted session has an error of its own.
            self.head(id)?;
            return Err(Error::ErasedMeanwhile);
        }
        Ok(())
    }

    fn is_gone(&self, erasures: &Erasures, source: &Source, least: Change) -> Result<bool> {
        let entry = unless_gone(self.store().entry(&self.user, source.session_id, source.index))?;
        Ok(entry
            .flatten()
            .is_none_or(|entry| erasures.change_of(source.session_id, &entry) >= Some(least)))
    }
}
