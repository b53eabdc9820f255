//! How rare the words of the erased messages are, and so whether another text repeats them.

use session_core::{
    SessionId, Source,
    erasure::Phrase,
    words::{is_stop_word, is_unspaced},
};
use std::collections::{BTreeSet, HashMap, HashSet};

const MOST_WORDS: usize = 200_000;
const SHORTEST_WORD_BYTES: usize = 3;
/// A word in more sessions than this says little about where it came from.
const RARE_SESSIONS: usize = 3;
/// A word in more of the erased messages than this is counted for the first of them only.
const MESSAGES_PER_WORD: usize = 8;
/// One rare word is enough to repeat a message that has no more than these.
const FEW_WORDS: usize = 3;

/// The words of the erased messages, and how others use them.
#[derive(Default)]
pub(super) struct Words {
    numbers: HashMap<String, usize>,
    pub uses: Vec<Use>,
    /// How many different words each erased message has.
    sizes: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Use {
    word: String,
    erased_messages: Vec<usize>,
    /// The first of the other sessions that hold it.
    sessions: Vec<SessionId>,
    /// The user also typed it in a message that stays.
    pub is_typed: bool,
}

/// Why something may repeat the words. The likeliest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    /// A fork's copy, or the message that a memory came from.
    Certain,
    /// Its model had them in view.
    Given,
    /// A memory, a title, a call or the like, which is short and seldom read.
    Derivable,
    Other,
}

pub(super) struct Candidate {
    pub source: Source,
    pub is_title: bool,
    pub reason: Reason,
    pub words: BTreeSet<usize>,
}

impl Words {
    pub fn add_erased(&mut self, text: &str) {
        let message = self.sizes.len();
        let text = text.to_lowercase();
        let words: HashSet<&str> = words_of(&text).filter(|word| !is_stop_word(word)).collect();
        self.sizes.push(words.len());

        for word in words.into_iter().take(MOST_WORDS.saturating_sub(self.uses.len())) {
            let number = *self.numbers.entry(word.to_owned()).or_insert(self.uses.len());
            if number == self.uses.len() {
                self.uses.push(Use { word: word.to_owned(), ..Use::default() });
            }
            let messages = &mut self.uses[number].erased_messages;
            if messages.len() < MESSAGES_PER_WORD {
                messages.push(message);
            }
        }
    }

    /// The numbers of those that `text` holds.
    pub fn find(&mut self, session: SessionId, text: &str) -> BTreeSet<usize> {
        let text = text.to_lowercase();
        let found: BTreeSet<usize> =
            words_of(&text).filter_map(|word| self.numbers.get(word).copied()).collect();
        for number in &found {
            let sessions = &mut self.uses[*number].sessions;
            if sessions.len() <= RARE_SESSIONS && !sessions.contains(&session) {
                sessions.push(session);
            }
        }
        found
    }

    pub fn is_repeated_by(&self, candidate: &Candidate) -> bool {
        let mut uses = candidate.words.iter().map(|number| &self.uses[*number]);
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for message in uses.clone().flat_map(|one| &one.erased_messages) {
            *shared.entry(*message).or_default() += 1;
        }
        let has_half_of_a_message =
            shared.iter().any(|(message, count)| *count > 1 && 2 * count >= self.sizes[*message]);

        let is_rare = |one: &Use| one.sessions.len() <= RARE_SESSIONS;
        let is_of_short_message =
            |one: &Use| one.erased_messages.iter().any(|message| self.sizes[*message] <= FEW_WORDS);
        has_half_of_a_message
            || match candidate.reason {
                Reason::Certain => true,
                Reason::Given => {
                    uses.any(|one| !one.is_typed || is_rare(one) && is_of_short_message(one))
                }
                Reason::Derivable => uses.any(is_rare),
                Reason::Other => uses.any(|one| is_rare(one) && is_of_short_message(one)),
            }
    }

    pub fn rarest_of(&self, candidate: &Candidate) -> Option<Phrase> {
        let uses = candidate.words.iter().map(|number| &self.uses[*number]);
        let rarest = uses.min_by_key(|one| (one.is_typed, one.sessions.len()))?;
        Some(Phrase::new(&rarest.word))
    }
}

/// In a script without spaces, each pair of characters is a word.
fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let spaced = text.split(|letter: char| !letter.is_alphanumeric() || is_unspaced(letter));
    let letters = text.char_indices();
    let pairs = letters.clone().zip(letters.skip(1));
    let pairs =
        pairs.filter(|((_, first), (_, second))| is_unspaced(*first) && is_unspaced(*second));
    let pairs = pairs.map(|((start, _), (at, second))| &text[start..at + second.len_utf8()]);
    let most_pairs = if text.is_ascii() { 0 } else { usize::MAX };
    spaced.filter(|word| word.len() >= SHORTEST_WORD_BYTES).chain(pairs.take(most_pairs))
}
