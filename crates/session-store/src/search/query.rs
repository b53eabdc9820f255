//! What a query asks for.

use super::{
    dates::Period,
    term_mask::TermMask,
    words::{self, Class},
};

/// A pasted page is searched by this many of its words.
const QUERY_TERMS: usize = 48;

pub(super) struct Query {
    /// Distinct terms, each with how much it counts apart from its rarity.
    pub terms: Vec<(String, f64)>,
    pub period: Option<Period>,
    /// It has only stop words.
    pub is_vague: bool,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (mut terms, mut stop_words) = (Vec::new(), Vec::new());
        words::terms(text, |term| {
            let (list, weight) = match term.class {
                Class::Word | Class::Compound | Class::Character(1) => (&mut terms, 1.0),
                // A sentence may hold words of one character; a short run is one word itself.
                Class::Character(4..) => (&mut terms, 0.4),
                Class::Character(_) => return,
                Class::Stop => (&mut stop_words, 1.0),
            };
            if !list.iter().any(|(known, _)| *known == term.text) {
                list.push((term.text, weight));
            }
        });
        let is_vague = terms.is_empty();
        let mut terms = if is_vague { stop_words } else { terms };
        // The question in a long message is at its start or its end.
        if terms.len() > QUERY_TERMS {
            terms.drain(QUERY_TERMS / 2..terms.len() - QUERY_TERMS / 2);
        }
        Self { terms, period: Period::named_in(text), is_vague }
    }

    /// The query's `text` without the names that gave `terms`, unless those are all that it has. A
    /// speaker may be called "laptop", so a word in lower case stays.
    pub fn without(&self, terms: TermMask, text: &str) -> String {
        if terms == 0 || terms.count_ones() as usize == self.terms.len() {
            return text.to_owned();
        }
        let (mut rest, mut copied) = (String::new(), 0);
        words::terms(text, |term| {
            if term.at.start >= copied
                && !text[term.at.start..].starts_with(char::is_lowercase)
                && self.place_of(&term.text).is_some_and(|place| terms >> place & 1 == 1)
            {
                rest += &text[copied..term.at.start];
                copied = term.at.end;
            }
        });
        rest + &text[copied..]
    }

    pub fn place_of(&self, term: &str) -> Option<usize> {
        self.terms.iter().position(|(known, _)| known == term)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_taken_out_unless_it_is_the_whole_query() {
        let without_first = |text| Query::parse(text).without(1, text);
        assert_eq!(without_first("Is Zoë's dog with ZOE?"), "Is  dog with ?");
        assert_eq!(without_first("which laptop broke?"), "which laptop broke?");
        assert_eq!(without_first("Who is Zoë?"), "Who is Zoë?");
    }

    #[test]
    fn fuzz_no_query_becomes_syntax() {
        testkit::fuzz(
            &["don't \"foo-bar\" c++ ERR_4012 Straße 我们去北京 on 31 Feb 2023, or 2023-05-08"],
            |text| {
                let text = String::from_utf8_lossy(text);
                let query = Query::parse(&text);
                let is_safe =
                    |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "+#".contains(c);
                assert!(query.terms.iter().all(|(term, _)| term.chars().all(is_safe)));
                assert!(
                    query
                        .period
                        .as_ref()
                        .is_none_or(|period| period.closeness(jiff::Timestamp::MAX) <= 1.0)
                );
                assert!(query.without(5, &text).len() <= text.len());
                let marked = crate::search::snippet::snippet(&text.repeat(4), &query);
                assert_eq!(marked.matches('«').count(), marked.matches('»').count());
            },
        );
    }
}
