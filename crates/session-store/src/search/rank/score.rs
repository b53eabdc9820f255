//! A message's score: the weight of what it and its neighbours hold, times a factor for each other
//! thing that is known of it.

use super::{
    closeness::Closeness,
    measure::{MeasuredMessage, Measurements, USUAL_LENGTH},
};
use crate::{
    index::{Form, Key},
    search::{candidates::Candidates, query::Query, term_mask::TermMask},
};
use jiff::Timestamp;
use std::collections::HashMap;

/// A speaker's name in a text is mostly a greeting.
const NAME_WEIGHT: f64 = 0.2;
/// What a cosine of 1 is worth, against the sum of the terms' weights.
const MEANING_WEIGHT: f64 = 1.5;
/// A query with fewer terms than this is taken literally.
const FEWEST_TERMS_OF_A_QUESTION: usize = 3;

/// The share of a term's strength that a message gets from a neighbour at that offset.
const NEIGHBOUR_SHARES: [(i64, f64); 4] = [(-1, 0.5), (1, 0.35), (-2, 0.35), (2, 0.25)];
/// The share when the message before it is a question, which it presumably answers.
const ANSWER_SHARE: f64 = 0.9;
/// A term that is already there gains little from being nearby too.
const REPEAT_SHARE: f64 = 0.2;

/// What a session gains from holding all of the terms somewhere.
const SESSION_BONUS: f64 = 1.2;
/// What a session gains from the cosine of its closest message.
const SESSION_MEANING_BONUS: f64 = 2.0;
const QUESTION_FACTOR: f64 = 0.8;
const TOOL_RESULT_FACTOR: f64 = 0.6;
const SPEAKER_BONUS: f64 = 0.8;
const DATE_BONUS: f64 = 3.0;

/// From this cosine on, a message counts as holding that share of the query.
const RELATED: f64 = 0.35;

pub(in crate::search) struct Ranked {
    pub key: Key,
    pub score: f64,
    /// How much of the query the message itself holds, from 0 to 1.
    pub coverage: f64,
    /// Unix time in milliseconds.
    pub time: i64,
}

/// What the person who searches is after.
#[derive(Clone, Copy, PartialEq)]
enum Intent {
    /// Someone who types a word or two, or words that a message has, wants those words.
    TheWords,
    /// For a question that no message matches whole, the messages around the matches may answer it.
    AnAnswer,
}

pub(super) struct Scorer<'a> {
    query: &'a Query,
    messages: &'a HashMap<Key, MeasuredMessage>,
    closeness: &'a Closeness,
    terms_by_session: HashMap<i64, TermMask>,
    /// One for each of the query's terms, and at last one for meaning.
    weights: Vec<f64>,
    /// Of the terms alone. It is never 0.
    total_weight: f64,
    intent: Intent,
}

impl<'a> Scorer<'a> {
    pub fn new(
        query: &'a Query,
        candidates: &Candidates,
        measurements: &'a Measurements,
        closeness: &'a Closeness,
    ) -> Self {
        let speaker_names = measurements.speaker_names();

        let mut weights = candidates.weights.clone();
        for place in speaker_names.places() {
            weights[place] *= NAME_WEIGHT;
        }
        let total_weight = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.push(MEANING_WEIGHT * total_weight.max(1.0));

        Self {
            query,
            messages: &measurements.messages,
            closeness,
            terms_by_session: candidates.terms_by_session(),
            weights,
            total_weight,
            intent: intent_of(query, speaker_names, measurements),
        }
    }

    /// Every message that has something to do with the query, in any order.
    pub fn score_all(&self) -> Vec<Ranked> {
        let mut ranked = Vec::new();
        for (&key, message) in self.messages {
            let matches_itself =
                message.terms != TermMask::NONE || self.closeness.cosine(key).is_some();
            if self.intent == Intent::TheWords && !matches_itself {
                continue;
            }

            let scored = self.score(key, message);
            if scored.score > 0.0 {
                ranked.push(scored);
            }
        }
        ranked
    }

    fn score(&self, key: Key, message: &MeasuredMessage) -> Ranked {
        let word_coverage = message.terms.weight(&self.weights) / self.total_weight;
        let time = message.document.time;

        let mut score = self.weight_with_neighbours(key, message);
        score *= self.session_words_factor(key.session());
        score *= self.session_meaning_factor(key.session());
        score *= form_factor(message.document.form);
        score *= match self.intent {
            Intent::TheWords => coverage_factor(word_coverage),
            Intent::AnAnswer => length_factor(message.length),
        };
        score *= self.speaker_factor(message);
        score *= self.date_factor(time);

        let coverage = match self.closeness.cosine(key) {
            Some(cosine) if cosine >= RELATED => cosine.max(word_coverage),
            _ => word_coverage,
        };
        Ranked { key, score, coverage, time }
    }

    /// The weight of the terms that a message holds, or borrows from the messages around it.
    fn weight_with_neighbours(&self, key: Key, message: &MeasuredMessage) -> f64 {
        let mut strengths = message.strengths.clone();
        for (offset, usual_share) in NEIGHBOUR_SHARES {
            let Some(neighbour) = self.messages.get(&Key(key.0 + offset)) else {
                continue;
            };
            let answers_it = self.intent == Intent::AnAnswer
                && offset == -1
                && neighbour.document.form == Form::Question;
            let share = if answers_it { ANSWER_SHARE } else { usual_share };

            for (own, theirs) in strengths.iter_mut().zip(&neighbour.strengths) {
                let borrowed = share * theirs;
                *own = own.max(borrowed) + REPEAT_SHARE * own.min(borrowed);
            }
        }
        strengths.iter().zip(&self.weights).map(|(strength, weight)| strength * weight).sum()
    }

    /// A session that holds more of the terms is more likely to be the one that is meant.
    fn session_words_factor(&self, session: i64) -> f64 {
        let terms = self.terms_by_session.get(&session).copied().unwrap_or_default();
        1.0 + SESSION_BONUS * terms.weight(&self.weights) / self.total_weight
    }

    fn session_meaning_factor(&self, session: i64) -> f64 {
        1.0 + SESSION_MEANING_BONUS * self.closeness.session_strength(session)
    }

    /// A question about someone is most often answered by what they said themselves.
    fn speaker_factor(&self, message: &MeasuredMessage) -> f64 {
        match message.speaker_named_in(self.query) {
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

fn intent_of(query: &Query, speaker_names: TermMask, measurements: &Measurements) -> Intent {
    if speaker_names != TermMask::NONE {
        return Intent::AnAnswer;
    }

    let term_count = query.terms.len();
    let is_matched_whole =
        measurements.messages.values().any(|message| message.terms.count() == term_count);
    if term_count < FEWEST_TERMS_OF_A_QUESTION || is_matched_whole {
        Intent::TheWords
    } else {
        Intent::AnAnswer
    }
}

/// What someone stated is worth more than what they asked, or what a tool printed.
fn form_factor(form: Form) -> f64 {
    match form {
        Form::Statement => 1.0,
        Form::Question => QUESTION_FACTOR,
        Form::ToolResult => TOOL_RESULT_FACTOR,
    }
}

/// To hold all of the words oneself beats borrowing some.
fn coverage_factor(coverage: f64) -> f64 {
    1.0 + coverage * coverage
}

/// "Thanks!" answers nothing.
fn length_factor(length: f64) -> f64 {
    (length.min(2.0 * USUAL_LENGTH) / USUAL_LENGTH).powf(0.25)
}
