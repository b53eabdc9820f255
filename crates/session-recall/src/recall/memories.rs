//! Which memories are sent in every turn, and which of them bear on this one.

use super::{quoter::is_colleague, selection::Selection};
use crate::search::{Covered, Eligible, Ranked};
use session_core::{
    memory::Memory,
    recall::{Reason, RecalledMemory},
};
use session_store::{Corpus, Result, StoredMemory, index::Key};
use std::collections::{BTreeMap, BTreeSet};

/// Memories are in every request, whatever it asks, so they are kept this small.
const STANDING_BYTES: usize = 2_500;
/// What a memory's line takes beside its id and its text.
const LINE_BYTES: usize = "- [] 2026-03-01: \n".len();
/// Those in view that bear on the message are repeated just before it. The system message cannot do that
/// job: it must stay the same for providers' caches, and a small model follows what comes last.
const MOST_REMINDERS: usize = 3;
const REMINDER_BYTES: usize = 400;
/// A memory bears on a message if it holds this share of its words, or is this close in meaning.
const LEAST_COVERAGE: f64 = 0.15;
const LEAST_CLOSENESS: f64 = 0.1;

/// The newest that fit into their part of `max_bytes`. `memories` are in the order in which they were saved.
pub(crate) fn in_view(mut memories: Vec<&Memory>, max_bytes: usize) -> Vec<&Memory> {
    let mut room = STANDING_BYTES.min(max_bytes / 2);

    memories.sort_by_cached_key(|memory| memory.millisecond());
    memories.reverse();
    memories.retain(|memory| {
        let speaker = memory.speaker.as_ref().map_or(0, |name| name.len() + ", ".len());
        let left = room.checked_sub(LINE_BYTES + memory.id.len() + memory.text.len() + speaker);
        room = left.unwrap_or(room);
        left.is_some()
    });
    memories
}

pub(super) fn add_memory(
    selection: &mut Selection,
    corpus: &Corpus,
    memory: &Memory,
    reason: Reason,
    limit: usize,
) {
    let mut recalled =
        RecalledMemory::new(memory.clone(), selection.quoter.date_of(memory.millisecond()), reason);
    recalled.by_colleague = is_colleague(corpus, memory.speaker.as_deref());

    let bytes = selection.bytes + recalled.line().len();
    if bytes <= limit {
        selection.bytes = bytes;
        selection.recollection.memories.push(recalled);
    }
}

/// The memories, by their keys in the index.
pub(super) struct IndexedMemories<'a>(BTreeMap<Key, &'a StoredMemory>);

impl<'a> IndexedMemories<'a> {
    pub fn new(
        corpus: &Corpus,
        covered: &mut Covered,
        memories: &'a [StoredMemory],
    ) -> Result<Self> {
        let ids = Vec::from_iter(BTreeSet::from_iter(
            memories.iter().map(|stored| stored.place.session_id),
        ));
        covered.add_all(corpus, ids.clone())?;

        let sessions = covered.with_ids(&ids)?;
        let key_of = |stored: &StoredMemory| {
            let session = sessions.iter().find(|session| session.id == stored.place.session_id)?;
            Some(Key::new(session.number, stored.place.index))
        };
        Ok(Self(memories.iter().filter_map(|stored| Some((key_of(stored)?, stored))).collect()))
    }

    pub fn eligible<'b>(&self, covered: &'b Covered) -> Eligible<'b> {
        Eligible::in_messages(covered, self.0.keys().copied())
    }

    /// Of the `ranked` memories that bear on the message, repeats those in view and adds the others.
    pub fn add_that_bear(
        &self,
        ranked: &[Ranked],
        corpus: &Corpus,
        selection: &mut Selection,
        limit: usize,
    ) {
        let bears = |found: &&Ranked| {
            found.coverage >= LEAST_COVERAGE || found.explanation.closeness >= Some(LEAST_CLOSENESS)
        };

        for found in ranked.iter().filter(bears) {
            if let Some(stored) = self.0.get(&found.key.with_part(0))
                && !remind_of(selection, &stored.memory.id)
            {
                add_memory(selection, corpus, &stored.memory, found.reason, limit);
            }
        }
    }

    /// A quoted reply may repeat a memory that its model was given, so the correction must come after it.
    pub fn remind_of_corrections(&self, selection: &mut Selection) {
        for stored in self.0.values().filter(|stored| !stored.replaced.is_empty()) {
            if stored.replaced.iter().any(|id| selection.given_memories.contains(id)) {
                remind_of(selection, &stored.memory.id);
            }
        }
    }
}

/// Says whether the memory is among those that are sent.
fn remind_of(selection: &mut Selection, id: &str) -> bool {
    let recollection = &mut selection.recollection;
    let Some(place) = recollection.memories.iter().position(|recalled| recalled.memory.id == id)
    else {
        return false;
    };
    let (count, before) = (
        recollection.memories.iter().filter(|one| one.reminder).count(),
        recollection.reminder_bytes(),
    );

    // A reminder says "what I have told you", which a colleague's words are not.
    let own = &mut recollection.memories[place];
    if !own.reminder
        && own.reason == Reason::Standing
        && !own.by_colleague
        && count < MOST_REMINDERS
    {
        own.reminder = true;
        recollection.memories[place].reminder = recollection.reminder_bytes() <= REMINDER_BYTES;
        selection.bytes += recollection.reminder_bytes() - before;
    }
    true
}
