//! Fills a budget with quotations: none twice, no near duplicates, and none without its updates.

use super::{
    quoter::{Extent, Quoter},
    reminders::{self, Place, Standing},
    statements::Statements,
    wording::Wording,
};
use session_core::{
    Role, SessionId,
    recall::{Quotation, Reason, RecalledMemory, Recollection},
};
use session_store::{
    Result,
    index::{Document, Key, Voice},
};
use std::collections::{HashMap, HashSet};

/// Two passages that share this much of their words say the same.
const DUPLICATE_SHARE: f64 = 0.8;

/// A passage that may be quoted.
pub(super) struct Offer<'a> {
    pub key: Key,
    pub document: &'a Document,
    pub extent: Extent,
    pub reason: Reason,
    /// The query's words that it holds.
    pub matched: Vec<String>,
}

impl<'a> Offer<'a> {
    pub fn new(key: Key, document: &'a Document, extent: Extent, reason: Reason) -> Self {
        Self { key, document, extent, reason, matched: Vec::new() }
    }
}

pub(super) struct Selection<'a> {
    pub quoter: Quoter<'a>,
    pub recollection: Recollection,
    /// About how many bytes of prose it takes so far, without its headings.
    pub bytes: usize,
    pub standing: Vec<Standing>,
    statements: &'a Statements,
    asking: Option<SessionId>,
    taken: HashMap<Key, Taken>,
    /// The sessions and days that some line names already.
    named: HashSet<(SessionId, String)>,
}

struct Taken {
    wording: Wording,
    speaker: String,
    time: i64,
    /// All of the passage is quoted, and not only some sentences.
    is_whole: bool,
}

/// A quotation that is not yet counted in.
struct Draft {
    key: Key,
    quotation: Quotation,
    taken: Taken,
    /// Its document, if it is to be in view in every turn and may be said again.
    standing: Option<Document>,
}

impl<'a> Selection<'a> {
    pub fn new(quoter: Quoter<'a>, statements: &'a Statements, asking: Option<SessionId>) -> Self {
        Self {
            quoter,
            recollection: Recollection::default(),
            bytes: 0,
            statements,
            asking,
            taken: HashMap::new(),
            standing: Vec::new(),
            named: HashSet::new(),
        }
    }

    pub fn has(&self, key: Key) -> bool {
        self.taken.contains_key(&key)
    }

    /// Takes the passage and its updates if all fit within `limit` bytes in all. Says whether it did.
    pub fn offer(&mut self, offer: Offer, limit: usize) -> Result<bool> {
        let is_too_long =
            offer.extent == Extent::Whole && self.bytes + offer.document.bytes.len() > limit;
        let is_there = self
            .taken
            .get(&offer.key)
            .is_some_and(|taken| taken.is_whole || offer.extent == Extent::Disclosure);
        if is_too_long || is_there {
            return Ok(false);
        }

        let document = offer.document;
        let reason = offer.reason;
        let Some(draft) = self.draft(offer)? else {
            return Ok(false);
        };
        let mut drafts = self.draft_updates(document, reason)?;
        drafts.push(draft);
        Ok(self.take_if_room(drafts, 0, limit))
    }

    /// As [`Self::offer`], for a memory. `document` is its first passage.
    pub fn offer_memory(
        &mut self,
        memory: RecalledMemory,
        document: Option<&Document>,
        limit: usize,
    ) -> Result<bool> {
        if self.recollection.memories.iter().any(|taken| taken.memory.id == memory.memory.id) {
            return Ok(false);
        }
        let updates = match document {
            Some(document) => self.draft_updates(document, memory.reason)?,
            None => Vec::new(),
        };
        let is_taken = self.take_if_room(updates, memory.line().len(), limit);
        if !is_taken {
            return Ok(false);
        }
        if let Some(document) = document
            && memory.reason == Reason::Standing
            && !memory.by_colleague
        {
            let place = Place::Memory(self.recollection.memories.len());
            self.standing.push(Standing { place, document: document.clone() });
        }
        self.recollection.memories.push(memory);
        Ok(true)
    }

    /// Has the first of these said again, within `limit` bytes in all.
    pub fn add_reminders(&mut self, bearing: &[Standing], limit: usize) {
        reminders::mark(&mut self.recollection, bearing, limit.saturating_sub(self.bytes));
        self.bytes += self.recollection.reminder_bytes();
    }

    fn draft_updates(&mut self, older: &Document, older_reason: Reason) -> Result<Vec<Draft>> {
        // What stands must be complete without the rest.
        let reason =
            if older_reason == Reason::Standing { Reason::Standing } else { Reason::Update };
        let mut drafts = Vec::new();
        for update in self.statements.updates_of(older) {
            if !self.taken.contains_key(&update.key) {
                let offer = Offer::new(update.key, &update.document, Extent::Disclosure, reason);
                drafts.extend(self.draft(offer)?);
            }
        }
        Ok(drafts)
    }

    /// `None` if it would add nothing.
    fn draft(&mut self, offer: Offer) -> Result<Option<Draft>> {
        let Offer { key, document, extent, reason, matched } = offer;
        let wording = Wording::of(&document.terms);
        if self.repeats(key, document, &wording) {
            return Ok(None);
        }
        let Some(mut quotation) = self.quoter.quote(key, document, extent)? else {
            return Ok(None);
        };
        let is_note_in_view =
            quotation.role == Role::System && Some(quotation.session_id) == self.asking;
        if is_note_in_view || quotation.text.is_empty() {
            return Ok(None);
        }

        let is_whole = extent != Extent::Disclosure || quotation.offset.is_none();
        quotation.reason = reason;
        quotation.matched = matched;
        let taken =
            Taken { wording, speaker: document.speaker.clone(), time: document.time, is_whole };
        // A reminder says "what I have told you", which a colleague's words are not.
        let standing =
            (reason == Reason::Standing && !quotation.by_colleague).then(|| document.clone());
        Ok(Some(Draft { key, quotation, taken, standing }))
    }

    /// A person's near duplicate of one older passage may correct it, and so is no mere repeat.
    fn repeats(&self, key: Key, document: &Document, wording: &Wording) -> bool {
        let mut duplicates = Vec::new();
        for (other_key, other) in &self.taken {
            if *other_key != key
                && other.speaker == document.speaker
                && other.wording.overlaps_by(wording, DUPLICATE_SHARE)
            {
                duplicates.push(other);
            }
        }
        match duplicates[..] {
            [] => false,
            [only] => {
                let is_newer = document.voice == Voice::Person && document.time > only.time;
                !is_newer || only.wording == *wording
            }
            _ => true,
        }
    }

    fn take_if_room(&mut self, drafts: Vec<Draft>, other_bytes: usize, limit: usize) -> bool {
        let needed: usize = drafts.iter().map(|draft| self.bytes_of(&draft.quotation)).sum();
        if self.bytes + needed + other_bytes > limit {
            return false;
        }

        self.bytes += needed + other_bytes;
        for Draft { key, quotation, taken, standing } in drafts {
            if let Some(document) = standing {
                let place = Place::Quotation(self.recollection.quotations.len());
                self.standing.push(Standing { place, document });
            } else if quotation.reason != Reason::Standing {
                self.named.insert((quotation.session_id, quotation.date.clone()));
            }
            self.taken.insert(key, taken);
            self.recollection.quotations.push(quotation);
        }
        true
    }

    fn bytes_of(&self, quotation: &Quotation) -> usize {
        let is_named = self.named.contains(&(quotation.session_id, quotation.date.clone()));
        if is_named && quotation.reason != Reason::Standing {
            return quotation.following_bytes();
        }
        quotation.leading_bytes()
    }
}
