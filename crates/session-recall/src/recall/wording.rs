//! How alike the words of two passages are.

use crate::{
    language::words::{self, Class, LOOSE_MARK, Purpose},
    search::marks,
};
use session_core::words::is_stop_word;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The set of a passage's words that tell something, as hashes in order.
#[derive(Clone, PartialEq)]
pub(super) struct Wording(Vec<u64>);

impl Wording {
    /// `terms` are a document's.
    pub fn of(terms: &str) -> Self {
        let words = terms
            .split_ascii_whitespace()
            .filter(|term| !term.starts_with([LOOSE_MARK, marks::SIGN]));

        Self::from_words(words.filter(|word| !is_stop_word(word)))
    }

    pub fn of_text(text: &str) -> Self {
        let terms = words::terms(text, Purpose::Exact);

        Self::from_words(
            terms.iter().filter(|term| term.class != Class::Stop).map(|term| term.text.as_str()),
        )
    }

    pub fn from_words<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut hashes: Vec<u64> = words.map(hash).collect();

        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.iter().filter(|word| other.has(word)).count()
    }

    /// Whether `other` has all of its words, and more.
    pub fn is_less_than(&self, other: &Self) -> bool {
        self.count() < other.count() && self.shared_with(other) == self.count()
    }

    /// Whether it has a word of `one` that `other` lacks.
    pub fn sides_with(&self, one: &Self, other: &Self) -> bool {
        one.0.iter().any(|word| self.has(word) && !other.has(word))
    }

    /// Whether at least `share` of the words of both are in each.
    pub fn overlaps_by(&self, other: &Self, share: f64) -> bool {
        let fewer = self.count().min(other.count()) as f64;
        let more = self.count().max(other.count()) as f64;
        if fewer < share * more {
            return false;
        }

        let shared = self.shared_with(other) as f64;
        shared >= share * (fewer + more - shared)
    }

    fn has(&self, word: &u64) -> bool {
        self.0.binary_search(word).is_ok()
    }
}

fn hash(word: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    word.hash(&mut hasher);
    hasher.finish()
}
