//! Recall from a store that is not indexed yet. Indexing all of it would keep the user waiting, so
//! its raw text is searched for clues, and only the sessions that have the best are indexed, in
//! memory and for this one turn.
//!
//! The real index is built in order meanwhile, because ranking takes a higher key for a newer message.

use crate::{
    language::topics::TOPICS,
    search::{Covered, Query, index_only},
};
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use session_core::limits::MIB;
use session_store::{Corpus, Error, ListedSession, Result, index};
use std::{collections::BTreeSet, thread};

const SKIMMED_BYTES: usize = 4 * MIB;
const NEWEST: usize = 30;
const BEST_MATCHES: usize = 150;
const NEWEST_OF_PERIOD: usize = 100;
const NEWEST_ON_TOPIC: usize = 8;
/// A word of a topic counts where one of these comes shortly before it.
const FIRST_PERSON: [&[u8]; 6] = [b"i ", b"i'", b"my ", b"we ", b"our ", "i’".as_bytes()];
const FIRST_PERSON_REACH: usize = 60;

/// What a session's raw text holds, with a bit for each of the query's terms and for each topic.
#[derive(Clone, Copy, Default)]
struct Clues {
    terms: u64,
    topics: u64,
}

struct ClueFinder {
    words: AhoCorasick,
    /// What each of the words is a clue to.
    meanings: Vec<Clues>,
}

/// A corpus of the sessions that are most likely to matter.
pub(super) fn likely_part<'a>(
    whole: &Corpus<'a>,
    mut sessions: Vec<ListedSession>,
    query: &Query,
) -> Result<(Corpus<'a>, Covered)> {
    sessions.sort_unstable_by_key(|listed| listed.updated_at);
    let clues = ClueFinder::new(query)?.in_each(whole, &sessions);

    let places = choose(&sessions, &clues, query);
    let chosen: Vec<_> = places.into_iter().map(|place| sessions[place]).collect();
    let mut part = whole.clone();
    part.index = index::in_memory();
    let covered = index_only(&part, &chosen)?;
    Ok((part, covered))
}

/// Places in `sessions`, which are oldest first.
fn choose(sessions: &[ListedSession], clues: &[Clues], query: &Query) -> BTreeSet<usize> {
    let newest_first = (0..sessions.len()).rev();
    let mut chosen: BTreeSet<usize> = newest_first.clone().take(NEWEST).collect();
    chosen.extend(newest_first.clone().filter(|place| !sessions[*place].id.is_chat()));

    for topic in 0..TOPICS.len() {
        let on_topic = newest_first.clone().filter(|place| clues[*place].topics >> topic & 1 == 1);
        chosen.extend(on_topic.take(NEWEST_ON_TOPIC));
    }
    let times = query.period.iter().flat_map(|period| period.occurrences()).collect::<Vec<_>>();
    let of_period = newest_first.clone().filter(|place| {
        times.iter().any(|times| times.contains(&sessions[*place].updated_at.as_millisecond()))
    });
    chosen.extend(of_period.take(NEWEST_OF_PERIOD));

    let mut scores = vec![0.0; sessions.len()];
    for (term, sought) in query.terms.iter().enumerate() {
        let holders: Vec<usize> =
            newest_first.clone().filter(|place| clues[*place].terms >> term & 1 == 1).collect();
        let rarity = (1.0 + sessions.len() as f64 / holders.len().max(1) as f64).ln();
        for place in holders {
            scores[place] += sought.weight * rarity;
        }
    }
    let mut matches: Vec<usize> = newest_first.filter(|place| scores[*place] > 0.0).collect();
    matches.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    chosen.extend(matches.into_iter().take(BEST_MATCHES));
    chosen
}

impl ClueFinder {
    fn new(query: &Query) -> Result<Self> {
        let mut words = Vec::new();
        let mut meanings = Vec::new();
        for (place, term) in query.terms.iter().enumerate() {
            // The stem of "allergy" ends in an i.
            let stem =
                term.text.strip_suffix('i').filter(|stem| stem.len() > 2).unwrap_or(&term.text);
            for word in [stem.to_owned(), term.written.clone(), term.written.to_lowercase()] {
                words.push(word);
                meanings.push(Clues { terms: 1 << place, topics: 0 });
            }
        }
        for (place, topic) in TOPICS.iter().enumerate() {
            for word in topic.told_with.split_whitespace() {
                words.push(word.to_owned());
                meanings.push(Clues { terms: 0, topics: 1 << place });
            }
        }
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        let words = builder.build(words).map_err(|cause| Error::Invalid(cause.to_string()))?;
        Ok(Self { words, meanings })
    }

    /// A session that cannot be read has none.
    fn in_each(&self, corpus: &Corpus, sessions: &[ListedSession]) -> Vec<Clues> {
        let mut clues = vec![Clues::default(); sessions.len()];
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let share = sessions.len().div_ceil(threads).max(1);
        thread::scope(|scope| {
            for (sessions, clues) in sessions.chunks(share).zip(clues.chunks_mut(share)) {
                scope.spawn(move || {
                    for (listed, clues) in sessions.iter().zip(clues) {
                        let text = corpus.skim(listed.id, SKIMMED_BYTES);
                        *clues = self.in_text(&text.unwrap_or_default());
                    }
                });
            }
        });
        clues
    }

    fn in_text(&self, json: &[u8]) -> Clues {
        let mut clues = Clues::default();
        for found in self.words.find_overlapping_iter(json) {
            let before = &json[found.start().saturating_sub(FIRST_PERSON_REACH)..found.start()];
            let starts_word = !json[found.start()].is_ascii()
                || !before.last().is_some_and(u8::is_ascii_alphanumeric)
                || before.ends_with(br"\n");
            if !starts_word {
                continue;
            }
            let meaning = self.meanings[found.pattern()];
            clues.terms |= meaning.terms;
            if meaning.topics & !clues.topics != 0 && is_in_first_person(before) {
                clues.topics |= meaning.topics;
            }
        }
        clues
    }
}

fn is_in_first_person(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    let mut word_starts = (1..text.len()).filter(|at| !text[at - 1].is_ascii_alphanumeric());
    word_starts.any(|at| FIRST_PERSON.iter().any(|word| text[at..].starts_with(word)))
}
