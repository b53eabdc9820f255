//! A close look at some passages: how strongly each holds each term, by BM25.

use crate::{
    language::words::LOOSE_MARK,
    search::{
        candidates::Candidates, eligible::Eligible, marks, query::Query, term_mask::TermMask,
        weights,
    },
};
use foldhash::HashMap;
use session_store::{
    Result,
    index::{Document, Index, Key},
};

/// How soon the repeats of a term stop counting.
const BM25_K1: f64 = 1.2;
/// How much less a term counts in a long passage.
const BM25_B: f64 = 0.75;
/// In terms.
const AVERAGE_LENGTH: f64 = 30.0;
/// How strong another form of a word is, against the word itself.
const LOOSE_STRENGTH: f64 = 0.6;

pub(super) struct MeasuredPassage {
    pub document: Document,
    /// One for each of the query's terms.
    pub strengths: Vec<f64>,
    pub terms: TermMask,
}

/// Tells at a glance that most terms are none of the query's.
struct TermFilter {
    /// For each first byte, a bit for each length.
    lengths: [u32; 256],
}

impl TermFilter {
    fn of(query: &Query) -> Self {
        let mut filter = Self { lengths: [0; 256] };
        for term in &query.terms {
            for text in term.loose.iter().chain([&term.text]) {
                let (first, length) = Self::slot_of(text);
                filter.lengths[first] |= length;
            }
        }
        filter
    }

    fn may_match(&self, text: &str) -> bool {
        let (first, length) = Self::slot_of(text);
        self.lengths[first] & length != 0
    }

    fn slot_of(text: &str) -> (usize, u32) {
        (text.bytes().next().unwrap_or(0).into(), 1 << (text.len() % 32))
    }
}

impl MeasuredPassage {
    fn new(query: &Query, filter: &TermFilter, document: Document) -> Self {
        let mut counts = vec![0.0; query.terms.len()];
        let mut terms = TermMask::NONE;
        let mut length = 0.0;
        for term in document.terms.split_ascii_whitespace() {
            if !term.starts_with([LOOSE_MARK, marks::SIGN]) {
                length += 1.0;
            }
            if !filter.may_match(term) {
                continue;
            }
            if let Some(place) = query.place_of(term) {
                counts[place] += 1.0;
                terms |= TermMask::only(place);
            } else if let Some(place) = query.place_of_loose(term) {
                terms |= TermMask::only(place);
            }
        }

        let mut strengths = Vec::with_capacity(counts.len());
        for (place, count) in counts.into_iter().enumerate() {
            if count == 0.0 && terms.contains(place) {
                strengths.push(LOOSE_STRENGTH * strength(1.0, length));
            } else {
                strengths.push(strength(count, length));
            }
        }
        Self { document, strengths, terms }
    }

    /// The place of the query's term that names this passage's speaker.
    pub fn speaker_named_in(&self, query: &Query) -> Option<usize> {
        query.place_of_speaker(&self.document.speaker)
    }
}

/// How strongly a passage of that length holds a term that it has `count` times.
fn strength(count: f64, length: f64) -> f64 {
    let damping = BM25_K1 * (1.0 - BM25_B + BM25_B * length / AVERAGE_LENGTH);
    count * (BM25_K1 + 1.0) / (count + damping)
}

/// The passages that have been measured so far.
pub(super) struct Measurements<'a> {
    index: &'a dyn Index,
    query: &'a Query,
    filter: TermFilter,
    eligible: &'a Eligible<'a>,
    pub passages: HashMap<Key, MeasuredPassage>,
}

impl<'a> Measurements<'a> {
    pub fn new(index: &'a dyn Index, query: &'a Query, eligible: &'a Eligible) -> Self {
        Self { index, query, filter: TermFilter::of(query), eligible, passages: HashMap::default() }
    }

    /// For a search by one word, a neighbour that lacks it matters only if the word is a speaker's
    /// name.
    pub fn add_with_holding_neighbours(
        &mut self,
        keys: &[Key],
        candidates: &Candidates,
    ) -> Result<()> {
        self.add(keys.iter().copied())?;
        let has_speakers = self.passages.values().any(|found| !found.document.speaker.is_empty());

        let mut around = self.neighbours_of(keys);
        around.retain(|key| has_speakers || candidates.contains(*key));
        self.add(around.into_iter())
    }

    pub fn add_with_neighbours(&mut self, keys: &[Key]) -> Result<()> {
        self.add(keys.iter().copied())?;
        self.add(self.neighbours_of(keys).into_iter())
    }

    /// The query's terms that name the speaker of some passage.
    pub fn speaker_names(&self) -> TermMask {
        let places =
            self.passages.values().filter_map(|passage| passage.speaker_named_in(self.query));

        places.fold(TermMask::NONE, |names, place| names | TermMask::only(place))
    }

    /// Measures those of `keys` that are eligible and not yet measured.
    pub fn add(&mut self, keys: impl Iterator<Item = Key>) -> Result<()> {
        let mut keys: Vec<Key> = keys
            .filter(|key| self.eligible.admits(*key) && !self.passages.contains_key(key))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort_unstable();
        keys.dedup();

        self.passages.reserve(keys.len());
        for (key, document) in self.index.documents(&keys)? {
            if self.eligible.admits_time(document.time) {
                self.passages.insert(key, MeasuredPassage::new(self.query, &self.filter, document));
            }
        }
        Ok(())
    }

    fn neighbours_of(&self, keys: &[Key]) -> Vec<Key> {
        keys.iter().flat_map(|key| neighbours(*key)).map(|(near, _)| near).collect()
    }
}

/// A message's first passage has the first passages of the two messages on each side for neighbours. Each
/// comes with the share that it lends.
pub(super) fn neighbours(key: Key) -> impl Iterator<Item = (Key, f64)> {
    let (near, far) = (weights::NEIGHBOUR, weights::SECOND_NEIGHBOUR);
    let around =
        [(-2, far), (-1, near), (1, near), (2, far)].into_iter().filter(move |_| key.part() == 0);

    around.filter_map(move |(offset, share)| Some((key.message_at(offset)?, share)))
}
