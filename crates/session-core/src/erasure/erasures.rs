//! What all of a user's records come to. Every way into a store consults this.

use super::{change::Change, record::ErasureRecord};
use crate::{
    agents::COPYING_TIME,
    conversation::Conversation,
    id::SessionId,
    message::{Entry, Message},
};
use jiff::{SignedDuration, Timestamp};
use std::collections::{BTreeMap, BTreeSet};

/// The stores keep times with different precision.
const TIME_PRECISION: SignedDuration = SignedDuration::from_millis(1);

/// All of a user's records, and what they come to.
#[derive(Clone, Debug, Default)]
pub struct Erasures {
    records: BTreeMap<SessionId, ErasureRecord>,
    in_force: ErasureRecord,
}

impl Erasures {
    pub fn new(records: BTreeMap<SessionId, ErasureRecord>) -> Self {
        let mut undone: BTreeMap<SessionId, BTreeMap<_, BTreeSet<_>>> = BTreeMap::new();
        for (id, restored) in records.values().flat_map(|record| &record.restored) {
            for name in &restored.records {
                undone.entry(*name).or_default().entry(*id).or_default().extend(&restored.keys);
            }
        }
        let mut in_force = ErasureRecord::default();
        for (name, record) in &records {
            in_force.add(record, &undone.remove(name).unwrap_or_default());
        }
        Self { records, in_force }
    }

    pub fn records(&self) -> &BTreeMap<SessionId, ErasureRecord> {
        &self.records
    }

    /// All of them as one, without what was restored.
    pub fn in_force(&self) -> &ErasureRecord {
        &self.in_force
    }

    /// Adds to `restoring` what lets this conversation back in, or this part of one, whose first message
    /// has the place `first_index`. What it does not hold stays erased.
    pub fn restore(&self, part: &Conversation, first_index: u64, restoring: &mut ErasureRecord) {
        let id = part.id;
        let mut keys = BTreeSet::new();
        if let Some(changes) = self.in_force.changes.get(&id) {
            for (index, message) in
                (first_index..).zip(&part.messages).filter(|(_, one)| !one.forgotten)
            {
                let key = message.key_at(index).into_owned();
                keys.extend(changes.contains_key(&key).then_some(key));
            }
        }

        if self.in_force.marks(id) || !keys.is_empty() {
            let naming = self
                .records
                .iter()
                .filter(|(_, one)| one.marks(id) || one.changes.contains_key(&id));
            let restored = restoring.restored.entry(id).or_default();
            restored.records.extend(naming.map(|(name, _)| *name));
            restored.keys.append(&mut keys);
        }
    }

    /// What was done to this very message, or to the one that it records as its source. Only this may
    /// destroy a message that a store already holds.
    pub fn change_of(&self, session: SessionId, entry: &Entry) -> Option<Change> {
        if self.has_erased_source(&entry.message) {
            return Some(Change::Erase);
        }
        let change = *self.in_force.changes.get(&session)?.get(entry.key().as_ref())?;
        // After a deletion, what is said later takes the first places.
        let is_later = |time| self.last_use_of(session).is_some_and(|last_use| time > last_use);
        let is_another = entry.message.id.is_none() && entry.message.time().is_some_and(is_later);
        (!is_another).then_some(change)
    }

    /// Another machine may have made a memory of a message before it heard of the erasure.
    fn has_erased_source(&self, message: &Message) -> bool {
        message.derived_from.iter().any(|source| {
            let Some(changes) = self.in_force.changes.get(&source.session_id) else { return false };
            match message.source_id() {
                Some(id) => changes.get(id) == Some(&Change::Erase),
                None => {
                    self.is_deleted(source.session_id)
                        || changes.get(&Entry::key_for(source.index)) == Some(&Change::Erase)
                }
            }
        })
    }

    pub fn is_deleted(&self, session: SessionId) -> bool {
        self.in_force.sessions.contains_key(&session)
    }

    /// What of a message may come into a store: all of it, what its erasure left, or nothing if it
    /// went with its session.
    pub fn admit(&self, session: SessionId, entry: Entry) -> Option<Message> {
        let change = self.change_of(session, &entry);
        if let Some(last_use) = self.last_use_of(session) {
            let is_later = entry.message.time().is_some_and(|time| time > last_use);
            if !is_later || change == Some(Change::Erase) {
                return None;
            }
        }
        Some(match change {
            Some(change) => change.apply(&entry.message),
            None => entry.message,
        })
    }

    /// Takes out of a conversation all that was erased, and returns how many messages that is.
    /// `first_index` is the place of its first message in the whole.
    pub fn filter(&self, conversation: &mut Conversation, first_index: u64) -> u64 {
        let id = conversation.id;
        let is_log = conversation.filing.program().is_some();
        let log_cutoff = self.log_cutoff(conversation);
        let is_unchanged = self.last_use_of(id).is_some_and(|last| conversation.updated_at <= last);

        let mut erased = 0;
        let offered = std::mem::take(&mut conversation.messages);
        for (index, message) in (first_index..).zip(offered) {
            if is_unchanged || (is_log && self.is_copy_in_log(&message, log_cutoff)) {
                erased += 1;
                continue;
            }
            let entry = Entry { index, message };
            let is_changed =
                self.change_of(id, &entry).is_some_and(|change| change.affects(&entry.message));
            let admitted = self.admit(id, entry);
            erased += u64::from(is_changed || admitted.is_none());
            conversation.messages.extend(admitted);
        }

        // The log of a fork takes its original's title along.
        let original = conversation.filing.forked_from.filter(|_| is_log);
        let is_untitled = |id| self.in_force.untitled.contains(&id);
        if (is_log && erased > 0) || is_untitled(id) || original.is_some_and(is_untitled) {
            conversation.title = None;
        }
        if self.in_force.unfiled.contains(&id) {
            conversation.filing.tags.clear();
            conversation.filing.forget_folder();
            conversation.project_name = None;
        }
        erased
    }

    fn last_use_of(&self, session: SessionId) -> Option<Timestamp> {
        let last_use = *self.in_force.sessions.get(&session)?;
        Some(last_use.checked_add(TIME_PRECISION).unwrap_or(last_use))
    }

    /// What a log says before this time belongs to a deleted parent or original.
    fn log_cutoff(&self, log: &Conversation) -> Option<Timestamp> {
        let of_parent = log.parent.and_then(|parent| self.last_use_of(parent));
        let has_lost_original = log.filing.forked_from.is_some_and(|id| self.is_deleted(id));
        let copied_until = log.created_at.checked_add(COPYING_TIME).ok();
        of_parent.max(copied_until.filter(|_| has_lost_original))
    }

    fn is_copy_in_log(&self, message: &Message, cutoff: Option<Timestamp>) -> bool {
        let key = ErasureRecord::log_key(message);
        key.is_some_and(|key| self.in_force.log_messages.contains(&key))
            || message.time().zip(cutoff).is_some_and(|(time, cutoff)| time < cutoff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Role, erasure::record::MOST_IDS_IN_PART};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn conversation(id: SessionId, seconds: &[i64]) -> Conversation {
        let mut conversation = Conversation::new(id, at(0));
        for second in seconds {
            let mut message = Message::bare(Role::User, "words");
            message.id = Some(second.to_string());
            conversation.messages.push(message.stamped(at(*second)));
            conversation.updated_at = at(*second);
        }
        conversation
    }

    fn deleting(id: SessionId, last_use: i64) -> ErasureRecord {
        ErasureRecord { sessions: [(id, at(last_use))].into(), ..ErasureRecord::default() }
    }

    #[test]
    fn a_deleted_session_takes_only_what_was_said_later() {
        let id = SessionId::random();
        let erasures = Erasures::new(deleting(id, 2).into_parts());
        let mut offered = conversation(id, &[1, 2, 3]);
        assert_eq!(erasures.filter(&mut offered, 0), 2);
        assert_eq!(offered.messages, conversation(id, &[3]).messages);
        assert_eq!(erasures.filter(&mut conversation(SessionId::random(), &[1, 2]), 0), 0);
    }

    #[test]
    fn restoring_undoes_the_erasures_before_it_and_no_later_one() {
        let [id, other] = [SessionId::random(), SessionId::random()];
        let mut both = deleting(id, 2);
        both.sessions.insert(other, at(2));
        both.changes.insert(id, [("1".into(), Change::Erase), ("2".into(), Change::Erase)].into());
        let mut records = both.into_parts();
        let mut restoring = ErasureRecord::default();
        Erasures::new(records.clone()).restore(&conversation(id, &[1]), 0, &mut restoring);
        records.extend(restoring.into_parts());

        let erasures = Erasures::new(records.clone());
        assert!(!erasures.is_deleted(id) && erasures.is_deleted(other));
        let mut longer = conversation(id, &[1, 2]);
        assert_eq!(erasures.filter(&mut longer, 0), 1);
        assert!(!longer.messages[0].forgotten && longer.messages[1].forgotten);
        records.extend(deleting(id, 1).into_parts());
        assert!(Erasures::new(records).is_deleted(id));
    }

    #[test]
    fn a_large_record_comes_to_the_same_in_parts() {
        let id = SessionId::random();
        let mut record = deleting(id, 1);
        let keys = (0..2 * MOST_IDS_IN_PART).map(|key| (key.to_string(), Change::Erase));
        record.changes.insert(id, keys.collect());
        let parts = record.clone().into_parts();
        assert_eq!(parts.len(), 3);
        assert_eq!(*Erasures::new(parts).in_force(), record);
    }
}
