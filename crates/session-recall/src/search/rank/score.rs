//! A passage's score: the weight of what it and its neighbours hold, times a factor for each other
//! thing that is known of it.

use super::{
    closeness::Closeness,
    measure::{AVERAGE_LENGTH, MeasuredPassage, Measurements},
    neighbours::neighbours,
};
use crate::search::{
    candidates::Candidates,
    query::{Query, TermKind},
    term_mask::TermMask,
};
use jiff::Timestamp;
use session_core::recall::Reason;
use session_store::index::{Document, Form, Key, Voice};
use std::collections::HashMap;

/// A speaker's name in a text is mostly a greeting.
const NAME_WEIGHT: f64 = 0.2;
/// What a cosine of 1 is worth, against the sum of the terms' weights.
const MEANING_WEIGHT: f64 = 1.5;
/// What it is worth to stand for the query's period, against the sum of the terms' weights.
const PERIOD_WEIGHT: f64 = 0.25;
/// A query with fewer terms than this is taken literally.
const FEWEST_TERMS_OF_A_QUESTION: usize = 3;

/// The share that a question lends to the message after it, which presumably answers it.
const ANSWER_SHARE: f64 = 0.9;
/// How strongly a message holds a term that is anywhere in the reply to it.
const REPLY_STRENGTH: f64 = 0.4;
/// A term that is already there gains little from being nearby too.
const REPEAT_SHARE: f64 = 0.2;

/// What a session gains from holding all of the terms somewhere.
const SESSION_BONUS: f64 = 1.2;
/// What a session gains from the cosine of its closest passage.
const SESSION_MEANING_BONUS: f64 = 2.0;
const QUESTION_FACTOR: f64 = 0.9;
const SHORT_REPLY_FACTOR: f64 = 0.7;
const LONG_REPLY_FACTOR: f64 = 0.4;
const FILE_FACTOR: f64 = 0.8;
const TOOL_RESULT_FACTOR: f64 = 0.5;
const SPEAKER_BONUS: f64 = 0.8;

const DATE_BONUS: f64 = 3.0;
const LENGTH_EXPONENT: f64 = 0.25;
/// A longer quotation takes the room of others, and must be better to be worth it.
const CHEAP_BYTES: f64 = 200.0;
const COST_EXPONENT: f64 = 0.4;

/// From this cosine on, a passage counts as holding that share of the query.
const RELATED: f64 = 0.35;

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
    /// How much of the query its message holds, from 0 to 1.
    pub coverage: f64,
    /// The query's terms that the passage itself holds.
    pub terms: TermMask,
    pub reason: Reason,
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
    pub closeness: &'a Closeness,
    /// How well each of these stands for the query's period.
    pub period_sample: &'a HashMap<Key, f64>,
}

pub(super) struct Scorer<'a> {
    query: &'a Query,
    passages: &'a HashMap<Key, MeasuredPassage>,
    evidence: Evidence<'a>,
    terms_by_session: HashMap<i64, TermMask>,
    /// One for each of the query's terms, and at last one for meaning.
    weights: Vec<f64>,
    /// Of the terms alone. It is never 0.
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
        let speaker_names = measurements.speaker_names();

        let mut weights = evidence.candidates.weights.clone();
        for place in speaker_names.places() {
            weights[place] *= NAME_WEIGHT;
        }
        let total_weight = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.push(MEANING_WEIGHT * total_weight.max(1.0));

        let intent = match goal {
            Goal::Search => intent_of(query, speaker_names, measurements),
            Goal::Recall => Intent::AnAnswer,
        };
        Self {
            query,
            passages: &measurements.passages,
            terms_by_session: evidence.candidates.terms_by_session(),
            evidence,
            weights,
            total_weight,
            intent,
            goal,
        }
    }

    /// It is 0 for a passage that has nothing to do with the query.
    pub fn score(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        if self.intent == Intent::TheWords && self.reason(key, passage) == Reason::Context {
            return 0.0;
        }

        let mut score = self.weight_with_neighbours(key, passage) + self.period_weight(key);
        score *= self.session_words_factor(key.session());
        score *= self.session_meaning_factor(key.session());
        score *= form_factor(passage.document.form);
        score *= voice_factor(&passage.document);
        score *= match self.intent {
            Intent::TheWords => coverage_factor(self.word_coverage(key, passage)),
            Intent::AnAnswer => length_factor(passage.length),
        };
        if self.goal == Goal::Recall {
            score *= cost_factor(passage.document.bytes.len());
        }
        score *= self.speaker_factor(passage);

        score * self.date_factor(passage.document.time)
    }

    pub fn describe(&self, key: Key, passage: &MeasuredPassage, score: f64) -> Ranked {
        let mut coverage = self.word_coverage(key, passage);
        if let Some(cosine) = self.evidence.closeness.cosine(key)
            && cosine >= RELATED
        {
            coverage = coverage.max(cosine);
        }
        let document = passage.document.clone();
        Ranked {
            key,
            document,
            score,
            coverage,
            terms: passage.terms,
            reason: self.reason(key, passage),
        }
    }

    fn reason(&self, key: Key, passage: &MeasuredPassage) -> Reason {
        if passage.terms.without(self.query.mask_of(TermKind::Earlier)) != TermMask::NONE {
            Reason::Words
        } else if self.evidence.period_sample.contains_key(&key) {
            Reason::Time
        } else if passage.terms != TermMask::NONE {
            Reason::FollowUp
        } else if self.evidence.closeness.cosine(key).is_some() {
            Reason::Meaning
        } else {
            Reason::Context
        }
    }

    /// The share of the query's own terms that the message holds or, if it is more, of those from
    /// earlier turns.
    fn word_coverage(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let held = passage.terms | self.evidence.candidates.terms_of_message(key);
        let earlier = self.query.mask_of(TermKind::Earlier);
        let earlier_weight = earlier.weight(&self.weights);

        let own =
            share(held.without(earlier).weight(&self.weights), self.total_weight - earlier_weight);
        own.max(share(held.within(earlier).weight(&self.weights), earlier_weight))
    }

    /// The weight of the terms that a passage holds, or borrows from those around it.
    fn weight_with_neighbours(&self, key: Key, passage: &MeasuredPassage) -> f64 {
        let mut strengths = passage.strengths.clone();
        for neighbour in neighbours(key, &passage.document) {
            let Some(other) = self.passages.get(&neighbour.key) else {
                continue;
            };
            let answers_it = self.intent == Intent::AnAnswer
                && neighbour.is_previous
                && other.document.form == Form::Question;
            let share = if answers_it { ANSWER_SHARE } else { neighbour.share };

            for (own, theirs) in strengths.iter_mut().zip(&other.strengths) {
                let borrowed = share * theirs;
                *own = own.max(borrowed) + REPEAT_SHARE * own.min(borrowed);
            }
        }
        for place in self.terms_of_reply(key).places() {
            strengths[place] = strengths[place].max(REPLY_STRENGTH);
        }
        strengths.iter().zip(&self.weights).map(|(strength, weight)| strength * weight).sum()
    }

    /// A long reply says in many words what the message before it was about.
    fn terms_of_reply(&self, key: Key) -> TermMask {
        match key.message_at(1) {
            Some(reply) if key.part() == 0 && self.intent == Intent::AnAnswer => {
                self.evidence.candidates.terms_of_message(reply)
            }
            _ => TermMask::NONE,
        }
    }

    fn period_weight(&self, key: Key) -> f64 {
        let strength = self.evidence.period_sample.get(&key).copied().unwrap_or(0.0);
        PERIOD_WEIGHT * strength * self.total_weight.max(1.0)
    }

    /// A session that holds more of the terms is more likely to be the one that is meant.
    fn session_words_factor(&self, session: i64) -> f64 {
        let terms = self.terms_by_session.get(&session).copied().unwrap_or_default();
        1.0 + SESSION_BONUS * terms.weight(&self.weights) / self.total_weight
    }

    fn session_meaning_factor(&self, session: i64) -> f64 {
        1.0 + SESSION_MEANING_BONUS * self.evidence.closeness.session_strength(session)
    }

    /// A question about someone is most often answered by what they said themselves.
    fn speaker_factor(&self, passage: &MeasuredPassage) -> f64 {
        match passage.speaker_named_in(self.query) {
            Some(_) => 1.0 + SPEAKER_BONUS,
            None => 1.0,
        }
    }

    fn date_factor(&self, time: i64) -> f64 {
        if let Some(period) = &self.query.period
            && let Ok(said_at) = Timestamp::from_millisecond(time)
        {
            return 1.0 + DATE_BONUS * period.closeness(said_at);
        }
        1.0
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if part > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

fn intent_of(query: &Query, speaker_names: TermMask, measurements: &Measurements) -> Intent {
    if speaker_names != TermMask::NONE {
        return Intent::AnAnswer;
    }

    let term_count = query.terms.len();
    let is_matched_whole =
        measurements.passages.values().any(|passage| passage.terms.count() == term_count);
    if term_count < FEWEST_TERMS_OF_A_QUESTION || is_matched_whole {
        Intent::TheWords
    } else {
        Intent::AnAnswer
    }
}

/// What someone stated is worth more than what they asked.
fn form_factor(form: Form) -> f64 {
    match form {
        Form::Statement => 1.0,
        Form::Question => QUESTION_FACTOR,
    }
}

/// A model can write its own long replies again, but not what people told it.
fn voice_factor(document: &Document) -> f64 {
    match document.voice {
        Voice::Person => 1.0,
        Voice::Assistant if document.parts == 1 => SHORT_REPLY_FACTOR,
        Voice::Assistant => LONG_REPLY_FACTOR,
        Voice::File => FILE_FACTOR,
        Voice::Tool => TOOL_RESULT_FACTOR,
    }
}

/// To hold all of the words oneself beats borrowing some.
fn coverage_factor(coverage: f64) -> f64 {
    1.0 + coverage * coverage
}

/// "Thanks!" answers nothing.
fn length_factor(length: f64) -> f64 {
    (length.min(2.0 * AVERAGE_LENGTH) / AVERAGE_LENGTH).powf(LENGTH_EXPONENT)
}

fn cost_factor(bytes: usize) -> f64 {
    (bytes as f64 / CHEAP_BYTES).max(1.0).powf(-COST_EXPONENT)
}
