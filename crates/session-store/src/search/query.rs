//! What a query asks for.

use super::{
    dates::Period,
    term_mask::TermMask,
    words::{self, Class},
};

/// A pasted page is searched by this many of its words. A [`TermMask`] must have a bit for each.
const MOST_TERMS: usize = 48;
/// What one character counts for in a sentence of a script without spaces.
const CHARACTER_WEIGHT: f64 = 0.4;

pub(super) struct Query {
    /// No two are alike.
    pub terms: Vec<QueryTerm>,
    pub period: Option<Period>,
    /// It has only stop words.
    pub is_vague: bool,
}

pub(super) struct QueryTerm {
    pub text: String,
    /// How much it counts, apart from its rarity.
    pub weight: f64,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let mut telling = Vec::new();
        let mut stop_words = Vec::new();
        words::terms(text, |term| match term.class {
            Class::Stop => add_once(&mut stop_words, term.text, 1.0),
            Class::Word | Class::Compound | Class::Character { run_length: 1 } => {
                add_once(&mut telling, term.text, 1.0);
            }
            // A sentence may hold words of one character; a short run is one word itself.
            Class::Character { run_length: 4.. } => {
                add_once(&mut telling, term.text, CHARACTER_WEIGHT);
            }
            Class::Character { .. } => {}
        });

        let is_vague = telling.is_empty();
        let mut terms = if is_vague { stop_words } else { telling };
        // The question in a long message is at its start or its end.
        if terms.len() > MOST_TERMS {
            terms.drain(MOST_TERMS / 2..terms.len() - MOST_TERMS / 2);
        }
        Self { terms, period: Period::named_in(text), is_vague }
    }

    /// The query's `text` without the words that gave the terms in `names`, unless those are all
    /// that it has. A speaker may be called "laptop", so a word in lower case stays.
    pub fn without(&self, names: TermMask, text: &str) -> String {
        if names == TermMask::NONE || names.count() == self.terms.len() {
            return text.to_owned();
        }

        let mut rest = String::new();
        let mut copied = 0;
        words::terms(text, |term| {
            let is_name = self.place_of(&term.text).is_some_and(|place| names.contains(place));
            let is_lower_case = text[term.at.start..].starts_with(char::is_lowercase);
            if is_name && !is_lower_case && term.at.start >= copied {
                rest.push_str(&text[copied..term.at.start]);
                copied = term.at.end;
            }
        });
        rest.push_str(&text[copied..]);
        rest
    }

    pub fn place_of(&self, text: &str) -> Option<usize> {
        self.terms.iter().position(|term| term.text == text)
    }
}

fn add_once(terms: &mut Vec<QueryTerm>, text: String, weight: f64) {
    if !terms.iter().any(|term| term.text == text) {
        terms.push(QueryTerm { text, weight });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::snippet::snippet;
    use jiff::Timestamp;

    fn terms_of(text: &str) -> Vec<String> {
        Query::parse(text).terms.into_iter().map(|term| term.text).collect()
    }

    fn without_first_term(text: &str) -> String {
        Query::parse(text).without(TermMask::only(0), text)
    }

    fn is_never_syntax(c: char) -> bool {
        !c.is_ascii() || c.is_ascii_alphanumeric() || "+#".contains(c)
    }

    #[test]
    fn stop_words_count_only_when_there_is_nothing_else() {
        assert_eq!(terms_of("Where is the dog, the dog?"), ["dog"]);
        assert_eq!(terms_of("Who is he?"), ["who", "is", "he"]);
    }

    #[test]
    fn a_pasted_page_is_searched_by_its_start_and_its_end() {
        let numbers: Vec<_> = (0..100).map(|number| number.to_string()).collect();
        assert_eq!(terms_of(&numbers.join(" ")), [&numbers[..24], &numbers[76..]].concat());
    }

    #[test]
    fn a_name_is_taken_out_unless_it_is_the_whole_query() {
        assert_eq!(without_first_term("Is Zoë's dog with ZOE?"), "Is  dog with ?");
        assert_eq!(without_first_term("which laptop broke?"), "which laptop broke?");
        assert_eq!(without_first_term("Who is Zoë?"), "Who is Zoë?");
    }

    #[test]
    fn fuzz_no_query_becomes_syntax() {
        let seed = "don't \"foo-bar\" c++ ERR_4012 Straße 我们去北京 on 31 Feb 2023, or 2023-05-08";
        // Every check below holds for a query with nothing in it.
        assert!(terms_of(seed).contains(&"c++".to_owned()));
        assert!(Query::parse(seed).period.is_some());

        testkit::fuzz(&[seed], |text| {
            let text = String::from_utf8_lossy(text);
            let query = Query::parse(&text);
            for term in &query.terms {
                assert!(term.text.chars().all(is_never_syntax), "{}", term.text);
            }
            if let Some(period) = &query.period {
                assert!(period.closeness(Timestamp::MAX) <= 1.0);
            }

            let names = TermMask::only(0) | TermMask::only(2);
            assert!(query.without(names, &text).len() <= text.len());

            let marked = snippet(&text.repeat(4), &query);
            assert_eq!(marked.matches('«').count(), marked.matches('»').count());
        });
    }
}
