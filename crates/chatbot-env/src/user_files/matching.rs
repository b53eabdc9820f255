//! Which typed lines and saved texts repeat what is being erased.

use session_core::erasure::Typed;
use std::collections::HashSet;

/// A shorter message, such as "continue", is part of much that has nothing to do with it.
const SHORTEST_CONTAINED_BYTES: usize = 20;
/// Of more texts than this, each is looked for only as a whole line.
const MOST_CONTAINED_TEXTS: usize = 1_000;
/// A shorter word in a search does not give a message away.
const TELLING_WORD_BYTES: usize = 6;

pub(super) struct Matcher<'a> {
    whole: HashSet<&'a str>,
    parts: Vec<&'a str>,
    typed: &'a Typed,
}

impl<'a> Matcher<'a> {
    pub fn new(typed: &'a Typed) -> Self {
        let whole: HashSet<&str> = typed.texts.iter().map(String::as_str).collect();
        let mut parts = Vec::new();
        if whole.len() <= MOST_CONTAINED_TEXTS {
            parts.extend(whole.iter().filter(|text| text.len() >= SHORTEST_CONTAINED_BYTES));
        }
        Self { whole, parts, typed }
    }

    pub fn holds_phrase(&self, text: &str) -> bool {
        self.typed.phrase.as_ref().is_some_and(|phrase| phrase.is_in(text))
    }

    /// Whether it holds the erased text, or is all of an erased message.
    pub fn is_erased(&self, text: &str) -> bool {
        self.holds_phrase(text) || self.whole.contains(text.trim().to_lowercase().as_str())
    }

    /// For a line of the input history, which is only a copy of what was sent.
    pub fn matches(&self, text: &str) -> bool {
        let text = text.trim().to_lowercase();
        if self.is_erased(&text) || self.parts.iter().any(|part| text.contains(part)) {
            return true;
        }

        let Some(after_slash) = text.strip_prefix('/') else { return false };
        let (command, rest) = after_slash.split_once(' ').unwrap_or_default();

        // A message that begins with a slash is typed with two.
        self.whole.contains(after_slash)
            || self.whole.contains(rest.trim())
            || (command == "search" && rest.split_whitespace().any(|word| self.gives_away(word)))
    }

    fn gives_away(&self, word: &str) -> bool {
        word.len() >= TELLING_WORD_BYTES && self.typed.texts.iter().any(|text| text.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_if_it_repeats_or_searches_for_what_is_erased() {
        let texts = ["ok", "continue", "my password is swordfish", "/etc"].map(String::from).into();
        let typed = Typed { texts, ..Typed::default() };
        let matcher = Matcher::new(&typed);

        for line in
            ["OK ", "/note ok", "//etc", "So: my password is swordfish!", "/search swordfish"]
        {
            assert!(matcher.matches(line), "{line}");
        }
        for line in
            ["a book", "discontinued", "/search is", "swordfish recipes", "/rename password", ""]
        {
            assert!(!matcher.matches(line), "{line}");
        }
    }

    #[test]
    fn a_phrase_counts_however_short_it_is() {
        assert!(Matcher::new(&Typed::of_phrase("Abc")).matches("xaBcx"));
        assert!(!Matcher::new(&Typed::of_phrase(" ")).matches("any line"));
    }
}
