//! Ranking for conversations. BM25 scores a message's own words; the turns around it, its session,
//! its speaker and its date then adjust that, because an answer seldom repeats its question.

use super::{
    candidates::{Eligible, all_held, gather, shortlist, weigh},
    query::Query,
    term_mask::TermMask,
};
use crate::{
    error::Result,
    index::{Document, Form, Index, Key, Similar},
};
use jiff::Timestamp;
use std::collections::HashMap;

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
/// What a session gains from the cosine of its closest message.
const SESSION_MEANING_BONUS: f64 = 2.0;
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

/// A message with BM25's measure of each query term in it.
struct Measured {
    document: Document,
    strengths: Vec<f64>,
    held: TermMask,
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

/// Measures those of `keys` that are in the eligible and are not yet `measured`.
fn add_measured(
    measured: &mut HashMap<Key, Measured>,
    (index, query, eligible): (&dyn Index, &Query, &Eligible),
    keys: impl Iterator<Item = Key>,
) -> Result<()> {
    let mut keys =
        Vec::from_iter(keys.filter(|key| eligible.admits(*key) && !measured.contains_key(key)));
    keys.sort_unstable();
    keys.dedup();
    if keys.is_empty() {
        return Ok(());
    }
    let in_time = |document: &Document| {
        eligible.scope.times.as_ref().is_none_or(|times| times.contains(&document.time))
    };
    let documents = index.documents(&keys)?.into_iter().filter(|(_, document)| in_time(document));
    measured.extend(documents.map(|(key, document)| (key, measure(query, document))));
    Ok(())
}

fn with_neighbours(key: Key) -> impl Iterator<Item = Key> {
    (-2..=2).map(move |offset| Key(key.0 + offset))
}

/// The best messages for the query, best first. `similar` is told which terms name a speaker, and
/// gives the messages that are closest in meaning, with their cosines.
pub(super) fn rank(
    index: &dyn Index,
    query: &Query,
    eligible: &Eligible,
    limit: usize,
    similar: impl FnOnce(TermMask) -> Vec<Similar>,
) -> Result<Vec<Ranked>> {
    let (holders, mut weights) = gather(index, query, eligible)?;
    let promising =
        shortlist(&holders, &weights, FEWEST_CANDIDATES.max(limit * CANDIDATES_PER_HIT));
    let (mut measured, source) = (HashMap::new(), (index, query, eligible));
    let around = || promising.iter().copied().flat_map(with_neighbours);
    // For a single word, a neighbour that lacks it matters only if the word is its speaker's name.
    if query.terms.len() == 1 {
        let holds = |key: &Key| holders.binary_search_by_key(key, |held| held.0).is_ok();
        add_measured(&mut measured, source, around().filter(holds))?;
    }
    if query.terms.len() > 1
        || measured.values().any(|message| !message.document.speaker.is_empty())
    {
        add_measured(&mut measured, source, around())?;
    }

    let named = |message: &Measured| {
        message.document.speaker.split(' ').find_map(|name| query.place_of(name))
    };
    let names_in = |measured: &HashMap<Key, Measured>| {
        measured.values().filter_map(named).fold(0, |names: TermMask, place| names | 1 << place)
    };
    let similar = similar(names_in(&measured));
    // Those beyond the list are taken to be as close as its last, so that the cut makes no step.
    let floor = similar
        .get(super::semantic::MOST_SIMILAR - 1)
        .map_or(UNRELATED, |last| last.cosine.max(UNRELATED));
    let cosines: HashMap<Key, f64> = similar
        .into_iter()
        .map(|similar| (similar.key, similar.cosine))
        .filter(|&(key, cosine)| cosine > UNRELATED && eligible.admits(key))
        .collect();
    add_measured(&mut measured, source, cosines.keys().copied().flat_map(with_neighbours))?;
    let mut session_meaning: HashMap<i64, f64> = HashMap::new();
    for (key, cosine) in &cosines {
        let best = session_meaning.entry(key.session()).or_default();
        *best = best.max(cosine - floor);
    }
    // Meaning is one more term, so it too spreads to the turns around.
    for (key, message) in &mut measured {
        message.strengths.push(cosines.get(key).map_or(0.0, |cosine| cosine - floor));
    }

    let names = names_in(&measured);
    weights
        .iter_mut()
        .enumerate()
        .filter(|(place, _)| names >> place & 1 == 1)
        .for_each(|(_, weight)| *weight *= NAME_WEIGHT);
    let everything = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.push(MEANING_WEIGHT * everything.max(1.0));
    let by_session: HashMap<i64, TermMask> = holders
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
        score *= 1.0 + SESSION_MEANING_BONUS * session_meaning.get(&key.session()).unwrap_or(&0.0);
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
