//! The stages of ranking, in order.

use super::{
    closeness::Closeness,
    measure::{MeasuredPassage, Measurements},
    period_sample::sample,
    score::{Evidence, Goal, Ranked, Scorer},
};
use crate::search::{
    candidates::Candidates,
    eligible::Eligible,
    query::{Query, TermKind},
    term_mask::TermMask,
};
use session_store::{
    Result,
    index::{Index, Key, Similar},
};
use std::collections::{HashMap, HashSet};

/// How many passages are scored closely, with their neighbours, for each that is wanted.
const CANDIDATES_PER_HIT: usize = 6;
const CANDIDATES_PER_QUOTATION: f64 = 1.0;
const FEWEST_CANDIDATES: usize = 36;
/// Recall takes a question with no more keywords than this to be about its period itself.
const MOST_TERMS_BESIDE_PERIOD: usize = 2;
/// What each further passage of one message counts for in recall, so that more messages get in.
const FURTHER_PASSAGE_FACTOR: f64 = 0.5;

/// The best passages for the query, best first. `find_similar` is told which terms name a speaker,
/// and gives the passages that are closest in meaning.
pub(crate) fn rank(
    index: &dyn Index,
    query: &Query,
    eligible: &Eligible,
    goal: Goal,
    limit: usize,
    find_similar: impl FnOnce(TermMask) -> Vec<Similar>,
) -> Result<Vec<Ranked>> {
    // By words: ask the index who holds each term, and look closely at the most promising.
    let candidates = Candidates::gather(index, query, eligible)?;
    let shortlist = candidates.shortlist(shortlist_length(goal, limit));
    let mut measurements = Measurements::new(index, query, eligible);
    if goal == Goal::Search && query.terms.len() == 1 {
        measurements.add_with_holding_neighbours(&shortlist, &candidates)?;
    } else {
        measurements.add_with_neighbours(&shortlist)?;
    }

    // By time: a question about a day is answered by what was said then, in any words.
    let mut period_sample = HashMap::new();
    if is_about_period(query, goal) {
        period_sample = sample(&candidates.of_period);
        measurements.add(period_sample.keys().copied())?;
    }

    // By meaning: look as closely at the passages that are similar.
    let closeness = Closeness::new(find_similar(measurements.speaker_names()));
    measurements.add_with_neighbours(&Vec::from_iter(closeness.keys()))?;
    measurements.add_meaning(&closeness);

    let evidence =
        Evidence { candidates: &candidates, closeness: &closeness, period_sample: &period_sample };
    let scorer = Scorer::new(query, goal, &measurements, evidence);
    let mut scored = Vec::with_capacity(measurements.passages.len());
    for (&key, passage) in &measurements.passages {
        scored.push(Scored { key, passage, score: scorer.score(key, passage) });
    }

    let best = best_first(scored, eligible, goal).into_iter().take(limit);
    Ok(best.map(|found| scorer.describe(found.key, found.passage, found.score)).collect())
}

fn shortlist_length(goal: Goal, limit: usize) -> usize {
    let length = match goal {
        Goal::Search => limit.saturating_mul(CANDIDATES_PER_HIT),
        Goal::Recall => (limit as f64 * CANDIDATES_PER_QUOTATION) as usize,
    };
    length.max(FEWEST_CANDIDATES)
}

fn is_about_period(query: &Query, goal: Goal) -> bool {
    let subjects = query.count_of(TermKind::Keyword);
    match goal {
        Goal::Search => subjects == 0,
        // "What is the weather like today?" is not about today's chats.
        Goal::Recall if query.period.as_ref().is_some_and(|period| period.includes_today()) => {
            subjects == 0 || query.asks_about_talk
        }
        Goal::Recall => subjects <= MOST_TERMS_BESIDE_PERIOD,
    }
}

struct Scored<'a> {
    key: Key,
    passage: &'a MeasuredPassage,
    score: f64,
}

/// Leaves out the copies that forks hold. A search keeps only the best passage of each message.
fn best_first<'a>(mut scored: Vec<Scored<'a>>, eligible: &Eligible, goal: Goal) -> Vec<Scored<'a>> {
    scored.retain(|found| found.score > 0.0);
    sort(&mut scored);

    let mut copies = HashSet::new();
    let mut passages_taken: HashMap<Key, i32> = HashMap::new();
    scored.retain_mut(|found| {
        let taken = passages_taken.entry(found.key.with_part(0)).or_default();
        *taken += 1;
        if *taken > 1 {
            found.score *= FURTHER_PASSAGE_FACTOR;
        }
        let is_further_hit = goal == Goal::Search && *taken > 1;

        let family = eligible.covered.holding(found.key).map_or(0, |session| session.family);
        let document = &found.passage.document;
        let identity = (family, found.key.index(), document.terms.as_str());
        let is_copy = family != 0 && !copies.insert(identity);
        !is_copy && !is_further_hit
    });
    sort(&mut scored);
    scored
}

/// Of two that score alike, the newer comes first.
fn sort(scored: &mut [Scored]) {
    scored.sort_unstable_by(|a, b| {
        let by_time = b.passage.document.time.cmp(&a.passage.document.time);
        b.score.total_cmp(&a.score).then(by_time).then(b.key.cmp(&a.key))
    });
}
