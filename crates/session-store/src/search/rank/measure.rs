//! A close look at some messages: how strongly each holds each term, by BM25.

use super::closeness::Closeness;
use crate::{
    error::Result,
    index::{Document, Index, Key},
    search::{
        candidates::{Candidates, Eligible, REACH},
        query::Query,
        term_mask::TermMask,
    },
};
use std::collections::HashMap;

/// BM25's `k1`: how soon the repeats of a term stop counting.
const SATURATION: f64 = 1.2;
/// BM25's `b`: how much less a term counts in a long message.
const LENGTH_PENALTY: f64 = 0.3;
/// In terms.
pub(super) const USUAL_LENGTH: f64 = 30.0;

pub(super) struct MeasuredMessage {
    pub document: Document,
    /// One for each of the query's terms, and at last one for meaning.
    pub strengths: Vec<f64>,
    pub terms: TermMask,
    /// In terms.
    pub length: f64,
}

impl MeasuredMessage {
    fn new(query: &Query, document: Document) -> Self {
        let mut counts = vec![0.0; query.terms.len()];
        let mut terms = TermMask::NONE;
        let mut length = 0.0;
        for term in document.terms.split(' ') {
            length += 1.0;
            if let Some(place) = query.place_of(term) {
                counts[place] += 1.0;
                terms |= TermMask::only(place);
            }
        }

        let strengths = counts.into_iter().map(|count| strength(count, length)).collect();
        Self { document, strengths, terms, length }
    }

    /// The place of the query's term that names this message's speaker.
    pub fn speaker_named_in(&self, query: &Query) -> Option<usize> {
        self.document.speaker.split(' ').find_map(|name| query.place_of(name))
    }
}

/// How strongly a message of that length holds a term that it has `count` times.
fn strength(count: f64, length: f64) -> f64 {
    let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length / USUAL_LENGTH);
    count * (SATURATION + 1.0) / (count + damping)
}

/// The messages that have been measured so far.
pub(super) struct Measurements<'a> {
    index: &'a dyn Index,
    query: &'a Query,
    eligible: &'a Eligible,
    pub messages: HashMap<Key, MeasuredMessage>,
}

impl<'a> Measurements<'a> {
    pub fn new(index: &'a dyn Index, query: &'a Query, eligible: &'a Eligible) -> Self {
        Self { index, query, eligible, messages: HashMap::new() }
    }

    /// Measures the shortlist, and those of its neighbours that can matter.
    pub fn add_shortlist(&mut self, shortlist: &[Key], candidates: &Candidates) -> Result<()> {
        // For a single word, a neighbour that lacks it matters only if the word is its speaker's
        // name.
        if self.query.terms.len() == 1 {
            let around = shortlist.iter().copied().flat_map(with_neighbours);
            self.add(around.filter(|key| candidates.contains(*key)))?;

            if self.messages.values().all(|message| message.document.speaker.is_empty()) {
                return Ok(());
            }
        }
        self.add_with_neighbours(shortlist.iter().copied())
    }

    pub fn add_with_neighbours(&mut self, keys: impl Iterator<Item = Key>) -> Result<()> {
        self.add(keys.flat_map(with_neighbours))
    }

    /// Meaning is one more term, so it too spreads to the messages around.
    pub fn add_meaning(&mut self, closeness: &Closeness) {
        for (key, message) in &mut self.messages {
            message.strengths.push(closeness.strength(*key));
        }
    }

    /// The query's terms that name the speaker of some message.
    pub fn speaker_names(&self) -> TermMask {
        let mut names = TermMask::NONE;
        for message in self.messages.values() {
            if let Some(place) = message.speaker_named_in(self.query) {
                names |= TermMask::only(place);
            }
        }
        names
    }

    /// Measures those of `keys` that are eligible and not yet measured.
    fn add(&mut self, keys: impl Iterator<Item = Key>) -> Result<()> {
        let mut keys: Vec<Key> = keys
            .filter(|key| self.eligible.admits(*key) && !self.messages.contains_key(key))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort_unstable();
        keys.dedup();

        for (key, document) in self.index.documents(&keys)? {
            if self.eligible.admits_time(document.time) {
                self.messages.insert(key, MeasuredMessage::new(self.query, document));
            }
        }
        Ok(())
    }
}

fn with_neighbours(key: Key) -> impl Iterator<Item = Key> {
    let reach = REACH as i64;
    (key.0 - reach..=key.0 + reach).map(Key)
}
