//! Finding the text that a user wants erased, however it was typed or wrapped.

use crate::text;
use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

const CHARS_BEFORE_MATCH: usize = 40;
const EXCERPT_CHARS: usize = 120;

/// A text that matches in any letter case and Unicode form, with any white space between its words,
/// and with a line break inside one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phrase(String);

impl Phrase {
    /// A blank one matches nothing.
    pub fn new(text: &str) -> Self {
        Self(folded(text))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// One line from around it, if `text` holds it.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let words_before = self.find(text)?;
        let mut words = text.split_whitespace();
        let word = words.nth(words_before).unwrap_or(text);
        let at = word.as_ptr().addr() - text.as_ptr().addr();
        let before = text[..at].char_indices().rev().take(CHARS_BEFORE_MATCH).last();
        let start = before.map_or(at, |(start, _)| start);
        let dots = if start > 0 { "…" } else { "" };
        Some(format!("{dots}{}", text::one_line(&text[start..], EXCERPT_CHARS)))
    }

    /// About how many words come before it.
    fn find(&self, text: &str) -> Option<usize> {
        let words_before = |folded: String| {
            let at = folded.find(&self.0).filter(|_| !self.0.is_empty())?;
            Some(folded[..at].matches(' ').count())
        };
        words_before(folded(text)).or_else(|| {
            let lines = text.contains('\n').then(|| text.lines())?;
            words_before(folded(&String::from_iter(lines.map(str::trim))))
        })
    }
}

fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !folded.is_empty() {
            folded.push(' ');
        }
        if word.is_ascii() {
            folded.push_str(word);
        } else {
            folded.extend(word.nfd().default_case_fold().nfc());
        }
    }
    folded.make_ascii_lowercase();
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_in_any_case_form_and_wrapping() {
        for (phrase, text) in [
            ("Correct horse", "it is correct\r\n   HORSE."),
            ("hunter2", "hunt\ner2"),
            ("Café Müller", "at cafe\u{301} mu\u{308}ller"),
            ("cafe\u{301}", "CAFÉ"),
            ("straße", "STRASSE 9"),
            ("東京タワー", "東京\nタワー"),
        ] {
            assert!(Phrase::new(phrase).is_in(text), "{phrase}");
        }
        for (phrase, text) in [("therapist", "the rapist"), ("cafe", "cafe\u{301}"), (" ", "a b")] {
            assert!(!Phrase::new(phrase).is_in(text), "{phrase}");
        }
    }

    #[test]
    fn an_excerpt_shows_it_as_it_was_written() {
        let text = format!("{}\nMy PIN is 7431.", "Filler words. ".repeat(50));
        let excerpt = Phrase::new("my pin").excerpt(&text).unwrap();
        assert!(excerpt.starts_with('…') && excerpt.ends_with("My PIN is 7431."), "{excerpt}");
    }
}
