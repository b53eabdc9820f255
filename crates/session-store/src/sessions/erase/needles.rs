//! The parts of an erased message by which a copy is known, where nothing records its source: the
//! whole of it, and each word that looks like a code.

use jiff::Timestamp;
use std::collections::HashMap;

const SHORTEST_CODE_CHARS: usize = 4;
/// Files and tools' results are full of short ones, such as `utf8` and `8080`.
const SHORTEST_UNTYPED_CODE_CHARS: usize = 8;
/// A shorter message, such as "please continue", is part of much that was not made from it.
const SHORTEST_PHRASE_BYTES: usize = 20;
const LONGEST_PHRASE_BYTES: usize = 16 * 1024;
/// Each is looked for by itself, in every text.
const MOST_PHRASES: usize = 200;
const MOST_CODES: usize = 200_000;

/// Each with the time when it was first said. All are in lower case, as must be what is searched.
#[derive(Default)]
pub(super) struct Needles {
    codes: HashMap<String, Timestamp>,
    phrases: HashMap<String, Timestamp>,
}

impl Needles {
    pub fn add_typed(&mut self, text: &str, said_at: Timestamp) {
        self.add_parts_of(text, said_at, SHORTEST_CODE_CHARS);
    }

    pub fn add_untyped(&mut self, text: &str, said_at: Timestamp) {
        self.add_parts_of(text, said_at, SHORTEST_UNTYPED_CODE_CHARS);
    }

    fn add_parts_of(&mut self, text: &str, said_at: Timestamp, shortest_code: usize) {
        for code in words(text).filter(|word| word.len() >= shortest_code && is_code(word)) {
            if self.codes.len() < MOST_CODES {
                note_earliest(&mut self.codes, code, said_at);
            }
        }
        let whole = text.trim();
        let is_telling = (SHORTEST_PHRASE_BYTES..=LONGEST_PHRASE_BYTES).contains(&whole.len());
        if is_telling && self.phrases.len() < MOST_PHRASES {
            note_earliest(&mut self.phrases, whole, said_at);
        }
    }

    /// Adds one that was found, to be looked for in other texts.
    pub fn add(&mut self, needle: &str) {
        let kind = if is_code(needle) { &mut self.codes } else { &mut self.phrases };
        kind.insert(needle.to_owned(), Timestamp::MIN);
    }

    pub fn remove(&mut self, needle: &str) {
        self.codes.remove(needle);
        self.phrases.remove(needle);
    }

    pub fn contains(&self, needle: &str) -> bool {
        self.codes.contains_key(needle) || self.phrases.contains_key(needle)
    }

    pub fn was_said_after(&self, needle: &str, time: Timestamp) -> bool {
        let said_at = self.codes.get(needle).or_else(|| self.phrases.get(needle));
        said_at.is_some_and(|said_at| *said_at > time)
    }

    pub fn is_empty(&self) -> bool {
        self.codes.is_empty() && self.phrases.is_empty()
    }

    /// Those that `text` holds, and that had been said when it was written.
    pub fn found_in(&self, text: &str, written_at: Timestamp) -> Vec<String> {
        let codes = words(text).filter_map(|word| self.codes.get_key_value(word));
        let phrases = self.phrases.iter().filter(|(phrase, _)| text.contains(*phrase));
        let known = codes.chain(phrases).filter(|(_, said_at)| **said_at <= written_at);
        known.map(|(needle, _)| needle.clone()).collect()
    }
}

fn note_earliest(needles: &mut HashMap<String, Timestamp>, needle: &str, said_at: Timestamp) {
    let earliest = needles.entry(needle.to_owned()).or_insert(said_at);
    *earliest = said_at.min(*earliest);
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric())
}

/// A year or a round number is too common to be one.
fn is_code(word: &str) -> bool {
    let is_common = word.parse().is_ok_and(|number: u64| {
        (1900..2100).contains(&number) || (word.len() <= 6 && number.is_multiple_of(100))
    });
    word.len() >= SHORTEST_CODE_CHARS
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && !is_common
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_and_the_whole_text_are_found_in_what_was_written_later() {
        let said_at = Timestamp::from_second(100).unwrap();
        let mut needles = Needles::default();
        needles.add_typed("in 2026 pin 7431, 1000 a1b, hunter2 ", said_at);
        needles.add_typed("thanks", said_at);
        needles.add_untyped("port=8080", said_at);

        assert_eq!(needles.found_in("7431/hunter2", said_at), ["7431", "hunter2"]);
        assert_eq!(needles.found_in("so in 2026 pin 7431, 1000 a1b, hunter2!", said_at).len(), 3);
        assert!(needles.found_in("2026 1000 a1b pin 74310 thanks 8080", said_at).is_empty());
        assert!(needles.found_in("7431", Timestamp::UNIX_EPOCH).is_empty());
    }
}
