//! Putting right what a file-sync tool leaves in a JSON folder: conflict copies, files that bring
//! erased text back, and another machine's caches.

use super::{handle::Sessions, merge::Merge};
use crate::{
    error::{Result, unless_gone},
    quota::LastLook,
    store::{ConflictCopy, NewSession, Stamp, SyncedFolder},
};
use session_core::{
    SessionId,
    erasure::{Change, Erasures},
    filing::Filing,
};
use std::{
    collections::{BTreeSet, HashSet},
    time::Instant,
};

/// A folder that keeps changing is left alone for this many times as long as the last look took.
const PAUSE_FACTOR: u32 = 20;

impl Sessions {
    /// Merges the conflict copies that a file-sync tool has left, and erases again what it has
    /// brought back. Call it before reading; it costs next to nothing unless the folder
    /// has changed, and nothing on a database. What it cannot do is logged, and `check` reports it.
    pub fn reconcile(&self) {
        let account = self.shared.accounts.of(&self.user);
        let whole = self.unwalled();
        let is_paused =
            account.last_look.lock().as_ref().is_some_and(|last| Instant::now() < last.next_at);
        if !is_paused && let Err(error) = whole.reconcile_now() {
            tracing::warn!("cannot merge what came from another machine: {error}");
        }
        self.place_logs();
    }

    pub(crate) fn reconcile_now(&self) -> Result<()> {
        let Some(folder) =
            self.shared.backend.synced_folder(&self.user).filter(|_| self.shared.may_repair)
        else {
            return Ok(());
        };
        let account = self.shared.accounts.of(&self.user);
        let mut last_look = account.last_look.lock();
        let version = folder.version();
        if last_look.as_ref().is_some_and(|last| last.version == version) {
            return Ok(());
        }

        let started = Instant::now();
        let contents = folder.contents()?;
        // The other machine may not be upgraded yet.
        *account.has_placed_logs.lock() = false;
        *last_look =
            Some(LastLook { version, next_at: Instant::now() + started.elapsed() * PAUSE_FACTOR });

        let erasures = self.erasures()?;
        for copy in &contents.conflict_copies {
            match self.merge_copy(&folder, copy, &erasures) {
                // It may still be on its way. `check` reports one that stays so.
                Err(error) if error.concerns_one_file() => tracing::debug!("not merged: {error}"),
                outcome => outcome?,
            }
        }
        folder.merge_labels(erasures.in_force())?;
        if !erasures.records().is_empty() {
            self.hold_erasures(&folder, &contents.sessions)?;
        }
        Ok(())
    }

    fn merge_copy(
        &self,
        folder: &SyncedFolder,
        copy: &ConflictCopy,
        erasures: &Erasures,
    ) -> Result<()> {
        let Some(mut file) = folder.open_copy(copy)? else { return Ok(()) };
        let id = copy.id;
        let entries = std::mem::take(&mut file.entries);
        let is_gone = |entry: &_| {
            erasures.is_deleted(id) && erasures.change_of(id, entry) == Some(Change::Erase)
        };

        if erasures.is_deleted(id) && unless_gone(self.head(id))?.is_none() {
            if entries.iter().all(|entry| is_gone(entry) || entry.message.forgotten) {
                return file.remove();
            }
            // Its project went with its labels, so no model gets it until the user says where it belongs.
            let filing = Filing { private: Some(true), ..Filing::default() };
            self.unwalled().import(NewSession {
                id,
                filing,
                updated_at: Some(file.last_use),
                ..NewSession::new()
            })?;
        }
        // The session's own file may be about to arrive, and would replace what we made.
        let Some(head) = unless_gone(self.head(id))? else { return Ok(()) };

        let mut merge = Merge::into(self, id)?;
        let mut new = Vec::new();
        for entry in merge.take_new(entries)?.into_iter().filter(|entry| !is_gone(entry)) {
            let change = erasures.change_of(id, &entry);
            new.push(change.map(|change| change.apply(&entry.message)).unwrap_or(entry.message));
        }
        merge.add(&new, head.info.updated_at.max(file.last_use))?;

        let is_all_merged = merge.differing == 0;
        // Its markers may be all that says what was erased, so it goes only after they hold.
        self.enforce(merge.into_due())?;
        if is_all_merged {
            file.remove()?;
        }
        Ok(())
    }

    /// Nothing is read while the record and the sessions that it names are as the last time.
    fn hold_erasures(&self, folder: &SyncedFolder, present: &HashSet<SessionId>) -> Result<()> {
        let before = folder.stamp();
        let named = |erasures: &Erasures| {
            let memories = BTreeSet::from_iter(present.iter().filter(|id| id.is_memories()));
            let ids = erasures.in_force().changes.keys().chain(memories).copied();
            Vec::from_iter(ids.filter(|id| present.contains(id)))
        };
        let stamp_now = || -> Result<Stamp> {
            let erasures = self.erasures()?;
            let heads = self.store().heads(&self.user, &named(&erasures));
            let revisions = heads.into_iter().flatten().map(|head| head.revision);
            Ok(Stamp::new(&erasures, revisions))
        };

        let mut stamp = stamp_now()?;
        if before.as_ref() != Some(&stamp) {
            let erased = self.enforce(self.find_due(named(&*self.erasures()?))?)?;
            if erased.sessions + erased.messages + erased.memories > 0 {
                tracing::warn!(
                    "files in the store held what was erased, and it was erased again; \
                     `import --restore` brings it back for good"
                );
            }
            stamp = stamp_now()?;
            if before.is_none_or(|before| before.records != stamp.records) {
                self.remove_gone_from_index()?;
                self.scrub()?;
            }
            folder.set_stamp(&stamp);
        }
        self.remove_other_machines_caches()
    }

    /// Those that have not seen every erasure may hold its text.
    pub(super) fn remove_other_machines_caches(&self) -> Result<()> {
        match self.shared.backend.synced_folder(&self.user) {
            Some(folder) => folder.remove_other_caches(&Stamp::new(&*self.erasures()?, [])),
            None => Ok(()),
        }
    }
}
