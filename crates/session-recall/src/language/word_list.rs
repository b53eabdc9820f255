//! A fixed list of words, which is asked about terms.

use super::words::{self, Class, Purpose};
use foldhash::HashSet;
use std::sync::OnceLock;

/// Its words go through the same stemming as any text, when it is first asked.
pub(crate) struct WordList {
    words: &'static str,
    terms: OnceLock<HashSet<String>>,
}

impl WordList {
    /// `words` are separated by spaces. In a script without spaces, each has one or two characters.
    pub const fn new(words: &'static str) -> Self {
        Self { words, terms: OnceLock::new() }
    }

    pub fn contains(&self, term: &str) -> bool {
        self.terms.get_or_init(|| terms_of(self.words).collect()).contains(term)
    }
}

/// One term for each of the words.
pub(super) fn terms_of(words: &str) -> impl Iterator<Item = String> {
    let terms = words::terms(words, Purpose::Exact).into_iter();
    let whole_words =
        terms.filter(|term| !matches!(term.class, Class::Character { run_length: 2.. }));
    whole_words.map(|term| term.text)
}
