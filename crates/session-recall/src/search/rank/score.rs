//! A passage's two scores, by words and by meaning. Each is what it and its neighbours hold, times a factor
//! for each other thing that is known of it.

use super::measure::{MeasuredPassage, Measurements, neighbours};
use crate::search::{Close, Query, TermKind, candidates::Candidates, term_mask::TermMask, weights};
use foldhash::HashMap;
use jiff::Timestamp;
use session_core::recall::{Explanation, Reason};
use session_store::index::{Document, Key, Voice};

/// A query with fewer terms than this is taken literally.
const FEWEST_TERMS_OF_A_QUESTION: usize = 3;
/// A quotation of up to this size is not marked down for its length.
const CHEAP_BYTES: f64 = 200.0;

/// What the ranking is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// Hits for someone to read, one for each message.
    Search,
    /// Passages to quote to a model.
    Recall,
}

pub(crate) struct Ranked {
    pub key: Key,
    pub document: Document,
    pub score: f64,
    /// How much of the query's words its message holds, from 0 to 1.
    pub coverage: f64,
    /// The query's terms that the passage itself holds.
    pub terms: TermMask,
    pub reason: Reason,
    pub explanation: Explanation,
}

/// What the person who searches is after.
#[derive(Clone, Copy, PartialEq)]
enum Intent {
    /// Someone who types a word or two, or words that a message has, wants those words.
    TheWords,
    /// For a question that no passage matches whole, those around the matches may answer it.
    AnAnswer,
}

/// All that is known of the passages, apart from their own words.
pub(super) struct Evidence<'a> {
    pub candidates: &'a Candidates,
    /// The passages that are related in meaning.
    pub related: &'a [Close],
    /// How well each of these stands for the query's period.
    pub period_sample: &'a HashMap<Key, f64>,
}

pub(super) struct Scorer<'a> {
    query: &'a Query,
    passages: &'a HashMap<Key, MeasuredPassage>,
    evidence: Evidence<'a>,
    closeness: HashMap<Key, f64>,
    /// That of each message's closest passage, by the key of its first.
    closeness_of_messages: HashMap<Key, f64>,
    /// Of the query's terms. It is never 0.
    total_weight: f64,
    intent: Intent,
    goal: Goal,
}

impl<'a> Scorer<'a> {
    pub fn new(
        query: &'a Query,
        goal: Goal,
        measurements: &'a Measurements,
        evidence: Evidence<'a>,
    ) -> Self {
        let closest_last = evidence.related.iter().rev();

        Self {
            query,
            passages: &measurements.passages,
            closeness: evidence.related.iter().map(|close| (close.key, close.closeness)).collect(),
            closeness_of_messages: closest_last
                .map(|close| (close.key.with_part(0), close.closeness))
                .collect(),
            total_weight: evidence.candidates.weights.iter().sum::<f64>().max(f64::MIN_POSITIVE),
            evidence,
            intent: if goal == Goal::Search {
                intent_of(query, measurements)
            } else {
                Intent::AnAnswer
            },
            goal,
        }
    }

    /// It is 0 for a passage that has none of the query's words in it or around it.
    pub fn by_words(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let of_period = self.evidence.period_sample.get(&key).copied().unwrap_or(0.0);
        let held = self.weight_with_neighbours(key, passage)
            + weights::PERIOD * of_period * self.total_weight.max(1.0);

        let completeness = match self.intent {
            Intent::TheWords if passage.terms == TermMask::NONE && of_period == 0.0 => 0.0,
            // To hold all of the words oneself beats borrowing some.
            Intent::TheWords => 1.0 + self.word_coverage(key, passage).powi(2),
            Intent::AnAnswer => 1.0,
        };
        held * completeness * self.prior(passage)
    }

    /// It is 0 unless the passage, or one around it, is related to the query.
    pub fn by_meaning(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let lent = neighbours(key).filter(|_| self.intent == Intent::AnAnswer).filter_map(
            |(near, share)| {
                let is_reply = Some(near) == key.message_at(1);
                Some(
                    share
                        * if is_reply { &self.closeness_of_messages } else { &self.closeness }
                            .get(&near)?,
                )
            },
        );
        let borrowed = lent.fold(0.0, f64::max);

        self.closeness.get(&key).map_or(borrowed, |own| own.max(borrowed)) * self.prior(passage)
    }

    /// From 0 to 1. Some passage is always first by words, however little of the query it holds.
    pub fn trust_in_words(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        if passage.speaker_named_in(self.query).is_some()
            || self.evidence.period_sample.contains_key(&key)
        {
            return 1.0;
        }
        (self.word_coverage(key, passage) / weights::TRUSTED_COVERAGE).min(1.0)
    }

    /// `explanation` has its ranks.
    pub fn describe(
        &self,
        key: Key,
        passage: &MeasuredPassage,
        score: f64,
        mut explanation: Explanation,
    ) -> Ranked {
        let rounded = |number: f64| (number * 100.0).round() / 100.0;
        let telling =
            self.factors(passage).into_iter().filter(|(_, factor)| rounded(*factor) != 1.0);
        explanation.factors =
            telling.map(|(cause, factor)| (cause.to_owned(), rounded(factor))).collect();
        explanation.words = self.query.written(passage.terms);
        explanation.closeness = self.closeness.get(&key).copied().map(rounded);

        Ranked {
            key,
            document: passage.document.clone(),
            score,
            coverage: self.word_coverage(key, passage),
            terms: passage.terms,
            reason: self.reason(key, passage),
            explanation,
        }
    }

    fn reason(&self, key: Key, passage: &MeasuredPassage) -> Reason {
        if passage.terms.without(self.query.mask_of(TermKind::Earlier)) != TermMask::NONE {
            Reason::Words
        } else if self.evidence.period_sample.contains_key(&key) {
            Reason::Time
        } else if passage.terms != TermMask::NONE {
            Reason::FollowUp
        } else if self.closeness.contains_key(&key) {
            Reason::Meaning
        } else {
            Reason::Context
        }
    }

    /// The share of the query's own terms that the message holds or, if it is more, of those from
    /// earlier turns.
    fn word_coverage(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let term_weights = &self.evidence.candidates.weights;
        let held = passage.terms | self.evidence.candidates.terms_of_message(key);
        let earlier = self.query.mask_of(TermKind::Earlier);
        let earlier_weight = earlier.weight(term_weights);

        let own =
            share(held.without(earlier).weight(term_weights), self.total_weight - earlier_weight);
        own.max(share(held.within(earlier).weight(term_weights), earlier_weight))
    }

    /// The weight of the terms that a passage holds, or borrows from those around it.
    fn weight_with_neighbours(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let mut strengths = passage.strengths.clone();

        for (near, share) in neighbours(key) {
            let Some(other) = self.passages.get(&near) else { continue };
            for (own, theirs) in strengths.iter_mut().zip(&other.strengths) {
                *own = own.max(share * theirs);
            }
        }
        // A long reply says in many words what the message before it was about.
        if let Some(reply) =
            key.message_at(1).filter(|_| key.part() == 0 && self.intent == Intent::AnAnswer)
        {
            for place in self.evidence.candidates.terms_of_message(reply).places() {
                strengths[place] = strengths[place].max(weights::NEIGHBOUR);
            }
        }
        strengths
            .iter()
            .zip(&self.evidence.candidates.weights)
            .map(|(strength, weight)| strength * weight)
            .sum()
    }

    fn prior(&self, passage: &MeasuredPassage) -> f64 {
        self.factors(passage).iter().map(|(_, factor)| factor).product()
    }

    /// What counts for or against a passage, whichever way it was found.
    fn factors(&self, passage: &MeasuredPassage) -> [(&'static str, f64); 4] {
        let Document { voice, bytes, time, .. } = &passage.document;
        let voice = match voice {
            Voice::Person => 1.0,
            Voice::File => weights::FILE,
            Voice::Assistant | Voice::Tool => weights::REPLY,
        };
        let size = if self.goal == Goal::Recall {
            (bytes.len() as f64 / CHEAP_BYTES).max(1.0)
        } else {
            1.0
        };
        let is_speaker_named = passage.speaker_named_in(self.query).is_some();
        let said_at = Timestamp::from_millisecond(*time).ok();
        let nearness = self
            .query
            .period
            .as_ref()
            .zip(said_at)
            .map_or(0.0, |(period, time)| period.closeness(time));

        [
            ("whose words they are", voice),
            ("its length", size.powf(-weights::LENGTH_POWER)),
            ("its speaker", if is_speaker_named { weights::NAMED_SPEAKER } else { 1.0 }),
            ("its date", 1.0 + weights::NAMED_DATE * nearness),
        ]
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if part > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

fn intent_of(query: &Query, measurements: &Measurements) -> Intent {
    let mut passages = measurements.passages.values();
    if passages.clone().any(|passage| passage.speaker_named_in(query).is_some()) {
        return Intent::AnAnswer;
    }

    let term_count = query.terms.len();
    let is_matched_whole = passages.any(|passage| passage.terms.count() == term_count);
    if term_count < FEWEST_TERMS_OF_A_QUESTION || is_matched_whole {
        Intent::TheWords
    } else {
        Intent::AnAnswer
    }
}
