//! Ranking for conversations. BM25 scores a message's own words; the turns around it, its session,
//! its speaker and its date then adjust that, because an answer seldom repeats its question.

use super::{
    index::{Document, Form, Index, Key, Scope},
    query::Query,
};
use crate::error::Result;
use jiff::Timestamp;
use std::{collections::HashMap, ops::RangeInclusive};

/// Of a common term only this many of the newest messages are fetched, which bounds a search's cost.
const POSTINGS: usize = 1_000;
/// How many messages are scored closely, with their neighbours, for each that is wanted.
const CANDIDATES_PER_HIT: usize = 6;
const FEWEST_CANDIDATES: usize = 36;
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.3;
const USUAL_LENGTH: f64 = 30.0;
/// The share of a term's score that a message gets from a neighbour at that offset.
const NEIGHBOURS: [(i64, f64); 4] = [(-1, 0.5), (1, 0.35), (-2, 0.35), (2, 0.25)];
/// The share when the message before it is a question, which it presumably answers.
const ANSWER_SHARE: f64 = 0.9;
const QUESTION_FACTOR: f64 = 0.8;
const TOOL_RESULT_FACTOR: f64 = 0.6;
const SESSION_BONUS: f64 = 1.2;
const SPEAKER_BONUS: f64 = 0.8;
/// A speaker's name in a text is mostly a greeting.
const NAME_WEIGHT: f64 = 0.2;
/// Below this cosine, two texts have nothing to do with each other.
const UNRELATED: f64 = 0.2;
/// From this cosine on, a message counts as holding that share of the query.
const RELATED: f64 = 0.35;
/// What a cosine of 1 is worth, against the sum of the terms' weights.
const MEANING_WEIGHT: f64 = 1.5;
const DATE_BONUS: f64 = 3.0;

pub(super) struct Ranked {
    pub key: Key,
    pub score: f64,
    pub coverage: f64,
    pub time: i64,
}

/// What may be returned.
pub(super) struct Field {
    pub scope: Scope,
    pub excluded: Option<RangeInclusive<i64>>,
    /// How many messages there are in scope.
    pub size: u64,
}

impl Field {
    fn admits(&self, key: Key) -> bool {
        self.scope.keys.contains(&key.0)
            && !self.excluded.as_ref().is_some_and(|keys| keys.contains(&key.0))
    }
}

/// Which of the query's terms something holds, one bit for each.
type Held = u64;

fn weigh(held: Held, weights: &[f64]) -> f64 {
    let without_lowest = |rest: &Held| Some(rest & rest.wrapping_sub(1));
    let each = std::iter::successors(Some(held), without_lowest).take_while(|&rest| rest != 0);
    each.map(|rest| weights[rest.trailing_zeros() as usize]).sum()
}

/// Messages and the terms that each holds, in the order of their keys.
type Holders = Vec<(Key, Held)>;

/// The messages that hold any term, and how much each term tells.
fn gather(index: &dyn Index, query: &Query, field: &Field) -> Result<(Holders, Vec<f64>)> {
    let mut holders = Holders::new();
    let (mut weights, mut common) = (Vec::new(), Vec::new());
    for (place, (term, weight)) in query.terms.iter().enumerate() {
        let keys = index.holding(&[term], &field.scope, POSTINGS)?;
        let found = keys.len().max(1) as f64;
        let mut rarity = (1.0 + ((field.size as f64 - found).max(0.0) + 0.5) / (found + 0.5)).ln();
        if keys.len() == POSTINGS {
            // There are more than we counted.
            rarity *= 0.7;
            common.push((place, term.as_str()));
        }
        weights.push(weight * rarity);
        holders.extend(keys.into_iter().map(|key| (key, 1 << place)));
    }
    // An old message that holds all of the common terms must still be found.
    if common.len() > 1 {
        let (places, terms): (Vec<usize>, Vec<&str>) = common.into_iter().unzip();
        let held = places.into_iter().fold(0, |held, place| held | 1 << place);
        let keys = index.holding(&terms, &field.scope, POSTINGS / 4)?;
        holders.extend(keys.into_iter().map(|key| (key, held)));
    }
    holders.retain(|&(key, _)| field.admits(key));
    // This sort merges runs that are already in order.
    holders.sort_by_key(|&(key, _)| key);
    let merged = holders.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, all_held(same)));
    Ok((merged.collect(), weights))
}

fn all_held(holders: &[(Key, Held)]) -> Held {
    holders.iter().fold(0, |all, (_, held)| all | held)
}

/// The most promising messages, judged only by which terms they and their neighbours hold.
fn shortlist(sorted: &[(Key, Held)], weights: &[f64], length: usize) -> Vec<Key> {
    let promise = |(at, &(key, held)): (usize, &(Key, Held))| {
        let around = &sorted[at.saturating_sub(2)..sorted.len().min(at + 3)];
        let nearby = around
            .iter()
            .filter(|(other, _)| (other.0 - key.0).abs() <= 2)
            .fold(0, |all, (_, held)| all | held);
        (weigh(held, weights) + 0.5 * weigh(nearby & !held, weights), key)
    };
    let mut scored: Vec<_> = sorted.iter().enumerate().map(promise).collect();
    if scored.len() > length {
        scored.select_nth_unstable_by(length, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        scored.truncate(length);
    }
    scored.into_iter().map(|(_, key)| key).collect()
}

/// A message with BM25's measure of each query term in it.
struct Measured {
    document: Document,
    strengths: Vec<f64>,
    held: Held,
    length: f64,
}

fn measure(query: &Query, document: Document) -> Measured {
    let (mut counts, mut length, mut held) = (vec![0.0; query.terms.len()], 0.0, 0);
    for term in document.terms.split(' ') {
        length += 1.0;
        if let Some(place) = query.place_of(term) {
            counts[place] += 1.0;
            held |= 1 << place;
        }
    }
    let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length / USUAL_LENGTH);
    let strengths =
        counts.into_iter().map(|count| count * (SATURATION + 1.0) / (count + damping)).collect();
    Measured { document, strengths, held, length }
}

/// The best messages for the query, best first. `similar` are the closest in meaning, with their cosines.
pub(super) fn rank(
    index: &dyn Index,
    query: &Query,
    similar: &[(Key, f64)],
    field: &Field,
    limit: usize,
) -> Result<Vec<Ranked>> {
    let cosines: HashMap<Key, f64> =
        similar.iter().copied().filter(|(_, cosine)| *cosine > UNRELATED).collect();
    // Those beyond the list are taken to be as close as its last, so that the cut makes no step.
    let floor =
        similar.get(super::meaning::NEIGHBOURS - 1).map_or(UNRELATED, |last| last.1.max(UNRELATED));
    let (holders, mut weights) = gather(index, query, field)?;
    let mut keys: Vec<Key> =
        shortlist(&holders, &weights, FEWEST_CANDIDATES.max(limit * CANDIDATES_PER_HIT));
    keys = keys
        .iter()
        .chain(cosines.keys())
        .flat_map(|key| (-2..=2).map(|offset| Key(key.0 + offset)))
        .filter(|&key| field.admits(key))
        // For a single word, a neighbour that lacks it neither counts nor lends anything.
        .filter(|key| {
            query.terms.len() > 1
                || !cosines.is_empty()
                || holders.binary_search_by_key(key, |held| held.0).is_ok()
        })
        .collect();
    keys.sort_unstable();
    keys.dedup();
    let in_time = |document: &Document| {
        field.scope.times.as_ref().is_none_or(|times| times.contains(&document.time))
    };
    let documents = index.documents(&keys)?.into_iter().filter(|(_, document)| in_time(document));
    let measured: HashMap<Key, Measured> = documents
        .map(|(key, document)| {
            // Meaning is one more term, so it too spreads to the turns around.
            let mut message = measure(query, document);
            message.strengths.push(cosines.get(&key).map_or(0.0, |cosine| cosine - floor));
            (key, message)
        })
        .collect();

    let named = |message: &Measured| {
        message.document.speaker.split(' ').find_map(|name| query.place_of(name))
    };
    let names =
        measured.values().filter_map(named).fold(0, |names: Held, place| names | 1 << place);
    weights
        .iter_mut()
        .enumerate()
        .filter(|(place, _)| names >> place & 1 == 1)
        .for_each(|(_, weight)| *weight *= NAME_WEIGHT);
    let everything = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.push(MEANING_WEIGHT * everything.max(1.0));
    let by_session: HashMap<i64, Held> = holders
        .chunk_by(|a, b| a.0.session() == b.0.session())
        .map(|same| (same[0].0.session(), all_held(same)))
        .collect();

    // Someone who types a word or two, or words that a message has, wants those words. For a
    // question that no message matches whole, the turns around the matches may be the answer.
    let all_terms = (1 << query.terms.len()) - 1;
    let is_literal = names == 0
        && (query.terms.len() < 3 || measured.values().any(|message| message.held == all_terms));

    let score = |(&key, message): (&Key, &Measured)| {
        let mut strengths = message.strengths.clone();
        for (offset, share) in NEIGHBOURS {
            let Some(other) = measured.get(&Key(key.0 + offset)) else { continue };
            let answers = !is_literal && offset == -1 && other.document.form == Form::Question;
            let share = if answers { ANSWER_SHARE } else { share };
            for (strength, borrowed) in strengths.iter_mut().zip(&other.strengths) {
                // A term that is already there gains little from being nearby too.
                *strength = strength.max(share * borrowed) + 0.2 * strength.min(share * borrowed);
            }
        }
        let mut score: f64 =
            strengths.iter().zip(&weights).map(|(strength, weight)| strength * weight).sum();
        let coverage = weigh(message.held, &weights) / everything;
        score *= 1.0
            + SESSION_BONUS * weigh(by_session.get(&key.session()).copied().unwrap_or(0), &weights)
                / everything;
        score *= match message.document.form {
            Form::Statement => 1.0,
            Form::Question => QUESTION_FACTOR,
            Form::ToolResult => TOOL_RESULT_FACTOR,
        };
        if is_literal {
            score *= 1.0 + coverage * coverage;
        } else {
            // "Thanks!" answers nothing.
            score *= (message.length.min(2.0 * USUAL_LENGTH) / USUAL_LENGTH).powf(0.25);
        }
        if named(message).is_some() {
            score *= 1.0 + SPEAKER_BONUS;
        }
        let time = message.document.time;
        if let (Some(period), Ok(said)) = (&query.period, Timestamp::from_millisecond(time)) {
            score *= 1.0 + DATE_BONUS * period.closeness(said);
        }
        let coverage = cosines
            .get(&key)
            .filter(|&&cosine| cosine >= RELATED)
            .map_or(coverage, |cosine| cosine.max(coverage));
        Ranked { key, score, coverage, time }
    };
    let mut ranked: Vec<Ranked> = measured
        .iter()
        .filter(|(key, message)| message.held != 0 || cosines.contains_key(key) || !is_literal)
        .map(score)
        .collect();
    ranked.retain(|message| message.score > 0.0);
    ranked.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then((b.time, b.key).cmp(&(a.time, a.key)))
    });
    ranked.truncate(limit);
    Ok(ranked)
}
