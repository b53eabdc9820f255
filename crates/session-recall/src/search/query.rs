//! What a query asks for.

use super::term_mask::TermMask;
use crate::language::{
    foreign::{is_foreign, with_umlauts_spelt_out},
    period::Period,
    pleasantries,
    word_list::WordList,
    words::{self, Class, Purpose, Term},
};
use jiff::ZonedDateTime;

/// A pasted page is searched by this many of its words.
const MOST_TERMS: usize = 48;
/// With those of earlier turns. A [`TermMask`] must have a bit for each.
const MOST_TERMS_IN_ALL: usize = 64;
/// What one character counts for in a sentence of a script without spaces.
const CHARACTER_WEIGHT: f64 = 0.4;
const FILLER_WEIGHT: f64 = 0.2;
const DATE_WEIGHT: f64 = 0.6;
/// A shorter number, or a lone letter, tells nothing by itself.
const SHORTEST_KEYWORD_NUMBER: usize = 3;

/// Words about the conversation itself.
static TALK: WordList = WordList::new(
    "talk discuss discussion chat conversation say tell mention ask remember recall remind recap \
     happen 聊 讨论",
);
/// Politeness, and the frame of a request.
static FILLER: WordList = WordList::new(
    "thanks thank thx cheers ok okay yes yeah yep nope hi hello hey bye goodbye sorry sure great \
     good nice cool perfect awesome wow lol lot help give show explain list know get let like \
     need want think thing something anything stuff kind earlier ago really many plus minus \
     times",
);
/// With one of these, a message leans on the turns before it.
static REFERRING: WordList = WordList::new(
    "he she it they him her them his hers its their that those this these there again also else \
     same more instead too 他 她 它 那",
);

static PERSONAL: WordList =
    WordList::new("i im ive id me my mine myself we weve us our ours you your");

pub(crate) struct Query {
    /// No two are alike.
    pub terms: Vec<QueryTerm>,
    pub period: Option<Period>,
    /// It has only stop words.
    pub is_vague: bool,
    /// It asks what was said, or what happened.
    pub asks_about_talk: bool,
    /// It has a word such as "her" or "that".
    pub refers_back: bool,
    /// It is in English, and has no word such as "my" or "we". So it is likely to ask what anyone could.
    pub is_impersonal: bool,
}

pub(crate) struct QueryTerm {
    pub text: String,
    /// The word as the query has it.
    pub written: String,
    /// Terms that stand for other forms of the word.
    pub loose: Vec<String>,
    /// How much it counts, apart from its rarity.
    pub weight: f64,
    pub kind: TermKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TermKind {
    /// It says what the query is about.
    Keyword,
    /// It helps to choose among matches, but is no reason to look.
    Weak,
    /// It is part of a date.
    Date,
    /// It is from a turn before.
    Earlier,
}

impl Query {
    /// Words such as "yesterday" are counted from `now`.
    pub fn parse(text: &str, now: &ZonedDateTime) -> Self {
        let all = words::terms(text, Purpose::Query);
        let period = Period::named_in(text, now);

        let mut terms = query_terms(text, &all, period.as_ref());
        let is_vague = terms.is_empty();
        if is_vague {
            for term in all.iter().filter(|term| term.class == Class::Stop) {
                add_once(&mut terms, QueryTerm::new(text, term, 1.0, TermKind::Weak));
            }
        }
        // The question in a long message is at its start or its end.
        if terms.len() > MOST_TERMS {
            terms.drain(MOST_TERMS / 2..terms.len() - MOST_TERMS / 2);
        }

        Self {
            terms,
            period,
            is_vague,
            asks_about_talk: all.iter().any(|term| TALK.contains(&term.text)),
            is_impersonal: !all.iter().any(|term| PERSONAL.contains(&term.text))
                && !is_foreign(text),
            refers_back: all.iter().any(|term| REFERRING.contains(&term.text)),
        }
    }

    /// Whether a message asks for nothing that could have been said before.
    pub fn is_small_talk(text: &str, now: &ZonedDateTime) -> bool {
        let rest = pleasantries::without_pleasantries(text);
        let query = Self::parse(rest.as_deref().unwrap_or(text), now);
        let names_past = query.period.as_ref().is_some_and(|period| !period.includes_today());
        let leans_on_earlier = query.refers_back && rest.is_none();

        query.count_of(TermKind::Keyword) == 0
            && !query.asks_about_talk
            && !names_past
            && !leans_on_earlier
    }

    pub fn count_of(&self, kind: TermKind) -> usize {
        self.terms.iter().filter(|term| term.kind == kind).count()
    }

    pub fn mask_of(&self, kind: TermKind) -> TermMask {
        let places = self.terms.iter().enumerate().filter(|(_, term)| term.kind == kind);
        places.fold(TermMask::NONE, |mask, (place, _)| mask | TermMask::only(place))
    }

    /// Some terms as the query wrote them.
    pub fn written(&self, terms: TermMask) -> Vec<String> {
        terms.places().map(|place| self.terms[place].written.clone()).collect()
    }

    /// Drops the terms that are worth a search when someone types them, but not a quotation.
    pub fn keep_what_is_worth_recalling(&mut self) {
        let is_relative = self.period.as_ref().is_some_and(Period::is_relative);
        let has_subject = self.count_of(TermKind::Keyword) > 0;
        // "Last Tuesday" in an old message is another day, and "What did we say on 21 April?" is
        // not after messages that mention the date.
        let keeps_date = !is_relative && (has_subject || !self.asks_about_talk);
        self.terms.retain(|term| match term.kind {
            TermKind::Weak => has_subject,
            TermKind::Date => keeps_date,
            TermKind::Keyword | TermKind::Earlier => true,
        });
        self.is_vague = false;
    }

    /// Adds some terms of an earlier turn, which together weigh at most `total_weight`.
    pub fn add_earlier(&mut self, mut terms: Vec<QueryTerm>, most: usize, total_weight: f64) {
        terms.retain(|term| term.kind == TermKind::Keyword && self.place_of(&term.text).is_none());
        terms.truncate(most.min(MOST_TERMS_IN_ALL - self.terms.len()));

        let share = total_weight / terms.len().max(3) as f64;
        for term in terms {
            let weight = term.weight * share;
            self.terms.push(QueryTerm { weight, kind: TermKind::Earlier, ..term });
        }
    }

    /// The query's `text` without the words that gave the terms in `names`, unless those are all
    /// that it has. A speaker may be called "laptop", so a word in lower case stays.
    pub fn without(&self, names: TermMask, text: &str) -> String {
        if names == TermMask::NONE || names.count() == self.terms.len() {
            return text.to_owned();
        }

        let mut rest = String::new();
        let mut copied = 0;
        for term in words::terms(text, Purpose::Exact) {
            let is_name = self.place_of(&term.text).is_some_and(|place| names.contains(place));
            let is_lower_case = text[term.at.start..].starts_with(char::is_lowercase);
            if is_name && !is_lower_case && term.at.start >= copied {
                rest.push_str(&text[copied..term.at.start]);
                copied = term.at.end;
            }
        }
        rest.push_str(&text[copied..]);
        rest
    }

    pub fn place_of(&self, text: &str) -> Option<usize> {
        self.terms.iter().position(|term| term.text == text)
    }

    /// The place of the term that names a passage's speaker.
    pub fn place_of_speaker(&self, speaker: &str) -> Option<usize> {
        speaker.split_ascii_whitespace().find_map(|name| self.place_of(name))
    }

    /// The place of the term that has `text` as another form.
    pub fn place_of_loose(&self, text: &str) -> Option<usize> {
        self.terms.iter().position(|term| term.loose.iter().any(|form| form == text))
    }
}

impl QueryTerm {
    fn new(query: &str, term: &Term, weight: f64, kind: TermKind) -> Self {
        let written = query[term.at.clone()].to_owned();
        // "Müller" is also written "Mueller". The German stemmer covers the other direction.
        let spelt_out = with_umlauts_spelt_out(&written).filter(|_| term.class == Class::Word);
        let forms = spelt_out.iter().flat_map(|word| words::terms(word, Purpose::Exact));
        let loose = forms.take(1).map(|form| form.text).collect();
        Self { text: term.text.clone(), written, loose, weight, kind }
    }
}

fn query_terms(text: &str, all: &[Term], period: Option<&Period>) -> Vec<QueryTerm> {
    let mut terms: Vec<QueryTerm> = Vec::new();
    for term in all {
        let (weight, kind) = match term.class {
            Class::Word | Class::Compound | Class::Character { run_length: 1 } => {
                weight_and_kind(term, period)
            }
            // A sentence may hold words of one character; a short run is one word itself.
            Class::Character { run_length: 4.. } => (CHARACTER_WEIGHT, TermKind::Weak),
            Class::Loose => {
                if let Some(word) = terms.last_mut()
                    && word.written == text[term.at.clone()]
                {
                    word.loose.push(term.text.clone());
                }
                continue;
            }
            Class::Stop | Class::Character { .. } => continue,
        };
        add_once(&mut terms, QueryTerm::new(text, term, weight, kind));
    }
    terms
}

fn weight_and_kind(term: &Term, period: Option<&Period>) -> (f64, TermKind) {
    if period.is_some_and(|period| period.words.contains(&term.at.start)) {
        return (DATE_WEIGHT, TermKind::Date);
    }
    if TALK.contains(&term.text) || FILLER.contains(&term.text) {
        return (FILLER_WEIGHT, TermKind::Weak);
    }
    let is_number = term.text.bytes().all(|byte| byte.is_ascii_digit());
    if term.text.len() == 1 || (is_number && term.text.len() < SHORTEST_KEYWORD_NUMBER) {
        return (1.0, TermKind::Weak);
    }
    (1.0, TermKind::Keyword)
}

fn add_once(terms: &mut Vec<QueryTerm>, new: QueryTerm) {
    if !terms.iter().any(|term| term.text == new.text) {
        terms.push(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::snippet::snippet;
    use jiff::Timestamp;

    fn parse(text: &str) -> Query {
        Query::parse(text, &ZonedDateTime::default())
    }

    fn terms_of(text: &str) -> Vec<String> {
        parse(text).terms.into_iter().map(|term| term.text).collect()
    }

    fn without_first_term(text: &str) -> String {
        parse(text).without(TermMask::only(0), text)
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
        let seed =
            "don't \"foo-bar\" c++ ERR_4012 Müller Straße 我们去北京 on 31 Feb 2023, or 2023-05-08";
        // Every check below holds for a query with nothing in it.
        assert!(terms_of(seed).contains(&"c++".to_owned()));
        assert!(parse(seed).period.is_some());

        let relative = "What did I say 3 weeks ago, last Tuesday, on 21 April or in March 2025?";

        testkit::fuzz(&[seed, relative], |text| {
            let text = String::from_utf8_lossy(text);
            let query = parse(&text);
            for term in &query.terms {
                for text in term.loose.iter().chain([&term.text]) {
                    assert!(text.chars().all(is_never_syntax), "{text}");
                }
            }
            if let Some(period) = &query.period {
                assert!(period.closeness(Timestamp::MAX) <= 1.0);
                assert!(period.occurrences().iter().all(|times| !times.is_empty()));
            }

            let names = TermMask::only(0) | TermMask::only(2);
            assert!(query.without(names, &text).len() <= text.len());

            let marked = snippet(&text.repeat(4), &query).text;
            assert_eq!(marked.matches('«').count(), marked.matches('»').count());
        });
    }
}
