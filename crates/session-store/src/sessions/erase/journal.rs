//! Carrying a plan out so that it survives a crash: it is recorded first, and struck out only when
//! no file of ours holds the text.

use super::plan::{Deletion, Plan};
use crate::{
    audit::{self, AuditRecord},
    error::{Error, Result, unless_gone},
    sessions::handle::{Sessions, Shared},
    store::{Book, Label, Store},
};
use serde::{Deserialize, Serialize};
use session_core::{Entry, SessionId, erasure::ErasureRecord};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    iter,
    sync::{Arc, Weak, atomic::Ordering},
    thread,
    time::{Duration, Instant},
};

/// How long the one who asked waits for readers to leave. Ours take milliseconds.
const PATIENCE: Duration = Duration::from_secs(1);
const SCRUB_PAUSE: Duration = Duration::from_millis(50);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    record: AuditRecord,
    /// `None` once only scrubbing is left. A session may be imported again under a deleted id, so a
    /// plan must not stay in force.
    plan: Option<Plan>,
    /// What the plan adds to the user's record.
    #[serde(default)]
    erasures: BTreeMap<SessionId, ErasureRecord>,
}

/// How carrying a plan out went.
#[derive(Default)]
pub(super) struct Outcome {
    /// The sessions that had grown since the plan was made.
    pub kept: Vec<SessionId>,
    /// What still holds the text.
    pub unfinished: Vec<String>,
}

impl Sessions {
    pub(super) fn carry_out(
        &self,
        plan: Plan,
        erasures: BTreeMap<SessionId, ErasureRecord>,
        record: AuditRecord,
    ) -> Result<Outcome> {
        let name = record.new_name();
        let entry = JournalEntry { record, plan: Some(plan), erasures };
        let is_recorded = match self.store().put_record(Book::Erasures, &name, &to_json(&entry)) {
            Ok(()) => true,
            // Deleting is how one makes room on a full disk.
            Err(Error::File { .. } | Error::Sqlite(_)) => false,
            Err(error) => return Err(error),
        };

        let outcome = self.finish(&name, entry, PATIENCE);
        if !outcome.as_ref().is_ok_and(|outcome| outcome.unfinished.is_empty()) && is_recorded {
            keep_trying(&self.shared);
            return outcome.map_err(|cause| Error::ErasureStopped(Box::new(cause)));
        }
        outcome
    }

    fn finish(&self, name: &str, mut entry: JournalEntry, patience: Duration) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let plan = entry.plan.take();
        if let Some(plan) = &plan {
            // The record comes first, so that nothing returns meanwhile. On a full disk, only the
            // deletions make room for it.
            let erasures = std::mem::take(&mut entry.erasures);
            let saved = self.save_erasures(&erasures);
            outcome.kept = self.apply(plan)?;
            saved.or_else(|_| self.save_erasures(&erasures))?;
            self.shared.accounts.forget_usage(&self.user);
            if let Err(error) = audit::put(self.store(), name, &entry.record) {
                tracing::warn!("an erasure is missing from the audit record: {error}");
            }
        }

        let started = Instant::now();
        outcome.unfinished = self.scrub()?;
        while !outcome.unfinished.is_empty() && started.elapsed() < patience {
            thread::sleep(SCRUB_PAUSE);
            outcome.unfinished = self.scrub()?;
        }

        if outcome.unfinished.is_empty() {
            self.store().remove_record(Book::Erasures, name)?;
        } else if plan.is_some() {
            self.store().put_record(Book::Erasures, name, &to_json(&entry))?;
        }
        Ok(outcome)
    }

    /// Returns the sessions that were kept.
    fn apply(&self, plan: &Plan) -> Result<Vec<SessionId>> {
        if plan.is_whole_user {
            self.remove_user()?;
        }
        let kept = self.apply_deletions(&plan.deletions)?;
        for id in &plan.drafts {
            self.remove_whole(*id)?;
        }

        let changed = BTreeSet::from_iter(plan.keys.keys().chain(plan.changes.keys()).copied());
        for id in &changed {
            unless_gone(self.apply_changes(*id, plan))?;
        }
        // A reading may have ended since the plan was made.
        let deleted = Vec::from_iter(
            plan.deletions.iter().map(|deletion| deletion.id).filter(|id| !kept.contains(id)),
        );
        for chat in changed.iter().chain(&deleted).collect::<BTreeSet<_>>() {
            self.sweep_facts(*chat)?;
        }
        self.forget_readings(&deleted)?;
        self.index().remove(&Vec::from_iter(changed))?;
        // Of a chat that has grown, only the new messages stay.
        let emptied = kept.iter().filter(|id| plan.keys.contains_key(id));
        for id in plan.titles.iter().chain(emptied) {
            unless_gone(self.relabel(*id, Label::Title(None)))?;
        }
        self.remove_gone_from_index()?;
        Ok(kept)
    }

    fn remove_user(&self) -> Result<()> {
        for token in self.store().tokens()? {
            if token.user == self.user {
                self.shared.revoke_token(&token.name)?;
            }
        }
        for book in [Book::readings_of(&self.user), Book::queued_of(&self.user)] {
            self.store()
                .record_names(book)?
                .iter()
                .try_for_each(|name| self.store().remove_record(book, name))?;
        }

        let all = self.store().list(&self.user)?.into_iter().map(|session| (session.id, u64::MAX));
        self.store().delete_all(&self.user, &Vec::from_iter(all))?;
        for draft in self.store().drafts(&self.user)? {
            self.remove_whole(draft.id)?;
        }
        self.index().clear()
    }

    /// Returns the sessions that were kept.
    fn apply_deletions(&self, deletions: &[Deletion]) -> Result<Vec<SessionId>> {
        let chats: Vec<_> =
            deletions.iter().map(|deletion| (deletion.id, deletion.at_most)).collect();
        let mut kept = self.store().delete_all(&self.user, &chats)?;

        let mut descendants = Vec::new();
        for deletion in deletions.iter().filter(|deletion| !kept.contains(&deletion.id)) {
            let bounds = deletion.descendants_at_most.iter().copied().chain(iter::repeat(u64::MAX));
            descendants.extend(deletion.descendants.iter().copied().zip(bounds));
        }
        kept.extend(self.store().delete_all(&self.user, &descendants)?);
        Ok(kept)
    }

    pub(crate) fn remove_whole(&self, id: SessionId) -> Result<()> {
        unless_gone(self.store().delete(&self.user, id, u64::MAX))?;
        Ok(())
    }

    fn apply_changes(&self, id: SessionId, plan: &Plan) -> Result<()> {
        let mut changed = Vec::new();
        self.walk(id, u64::MAX, |entries| {
            for entry in entries {
                let by_key = plan.keys.get(&id).and_then(|keys| keys.get(entry.key().as_ref()));
                let change = by_key.copied().or(plan.change_at(id, entry.index));
                let new = change.map(|change| change.apply(&entry.message));
                let new = new.filter(|new| *new != entry.message);
                changed.extend(new.map(|message| Entry { index: entry.index, message }));
            }
            Ok(())
        })?;
        if changed.is_empty() {
            return Ok(());
        }
        self.store().overwrite(&self.user, id, &changed)
    }

    /// This also takes the sessions whose files were removed or edited by hand.
    pub(crate) fn remove_gone_from_index(&self) -> Result<()> {
        let index = self.index();
        if !index.exists() {
            return Ok(());
        }
        let indexed = index.sessions(None)?;
        let listed = self.store().list(&self.user)?;
        let versions: HashMap<_, _> =
            listed.iter().map(|listed| (listed.id, listed.version)).collect();
        let mut stale = Vec::new();
        for session in indexed {
            let has_only_grown =
                || self.head(session.id).is_ok_and(|head| head.revision == session.revision);
            match versions.get(&session.id) {
                Some(version) if *version == session.version || has_only_grown() => {}
                _ => stale.push(session.id),
            }
        }
        index.remove(&stale)
    }

    pub(crate) fn scrub(&self) -> Result<Vec<String>> {
        self.remove_other_machines_caches()?;
        let left = [self.store().scrub(&self.user)?, self.index().scrub()?];
        Ok(left.into_iter().flatten().collect())
    }
}

fn to_json(entry: &JournalEntry) -> String {
    serde_json::json!(entry).to_string()
}

fn entries(store: &dyn Store) -> Result<Vec<(String, JournalEntry)>> {
    let mut entries = Vec::new();
    for (name, json) in store.records(Book::Erasures)? {
        match serde_json::from_str(&json) {
            Ok(entry) => entries.push((name, entry)),
            Err(error) => tracing::warn!("the record of the erasure {name} is damaged: {error}"),
        }
    }
    Ok(entries)
}

/// The erasures that were begun and are not finished.
pub(crate) fn unfinished_erasures(store: &dyn Store) -> Result<Vec<AuditRecord>> {
    Ok(entries(store)?.into_iter().map(|(_, entry)| entry.record).collect())
}

/// What cannot be finished now does not stop the start, and is tried again.
pub(crate) fn finish_at_start(shared: &Arc<Shared>) {
    match finish_all(shared) {
        Ok(left) if left.is_empty() => return,
        Ok(left) => tracing::warn!("an erasure is not finished: {}", left.join("; ")),
        Err(Error::Unavailable(_)) => {}
        Err(error) => tracing::warn!("cannot look for unfinished erasures: {error}"),
    }
    keep_trying(shared);
}

/// Returns what is left.
fn finish_all(shared: &Arc<Shared>) -> Result<Vec<String>> {
    let mut left = Vec::new();
    for (name, entry) in entries(&*shared.backend.store)? {
        let sessions = Sessions::new(shared.clone(), entry.record.user.clone());
        match sessions.finish(&name, entry, Duration::ZERO) {
            Ok(outcome) => left.extend(outcome.unfinished),
            Err(error) => left.push(error.to_string()),
        }
    }
    Ok(left)
}

/// One thread does this, for as long as the store is open.
fn keep_trying(shared: &Arc<Shared>) {
    shared.has_unfinished_erasure.store(true, Ordering::SeqCst);
    let store = Arc::downgrade(shared);
    shared.finisher.call_once(|| {
        // Without the thread, the next start does it.
        let _ = thread::Builder::new().spawn(move || retry_while_open(&store));
    });
}

fn retry_while_open(store: &Weak<Shared>) {
    loop {
        thread::sleep(RETRY_PAUSE);
        let Some(shared) = store.upgrade() else { return };
        let has_work = shared.has_unfinished_erasure.swap(false, Ordering::SeqCst);
        if has_work && !finish_all(&shared).is_ok_and(|left| left.is_empty()) {
            shared.has_unfinished_erasure.store(true, Ordering::SeqCst);
        }
    }
}
