//! The stages of ranking, in order.

use super::{
    closeness::Closeness,
    measure::Measurements,
    score::{Ranked, Scorer},
};
use crate::{
    error::Result,
    index::{Index, Similar},
    search::{
        candidates::{Candidates, Eligible},
        query::Query,
        term_mask::TermMask,
    },
};

/// How many messages are scored closely, with their neighbours, for each that is wanted.
const CANDIDATES_PER_HIT: usize = 6;
const FEWEST_CANDIDATES: usize = 36;

/// The best messages for the query, best first. `find_similar` is told which terms name a speaker,
/// and gives the messages that are closest in meaning.
pub(in crate::search) fn rank(
    index: &dyn Index,
    query: &Query,
    eligible: &Eligible,
    limit: usize,
    find_similar: impl FnOnce(TermMask) -> Vec<Similar>,
) -> Result<Vec<Ranked>> {
    // By words: ask the index who holds each term, and look closely at the most promising.
    let candidates = Candidates::gather(index, query, eligible)?;
    let length = FEWEST_CANDIDATES.max(limit.saturating_mul(CANDIDATES_PER_HIT));
    let mut measurements = Measurements::new(index, query, eligible);
    measurements.add_shortlist(&candidates.shortlist(length), &candidates)?;

    // By meaning: look as closely at the messages that are similar.
    let closeness = Closeness::new(find_similar(measurements.speaker_names()), eligible);
    measurements.add_with_neighbours(closeness.keys())?;
    measurements.add_meaning(&closeness);

    let scorer = Scorer::new(query, &candidates, &measurements, &closeness);
    Ok(best_first(scorer.score_all(), limit))
}

/// Of two that score alike, the newer comes first.
fn best_first(mut ranked: Vec<Ranked>, limit: usize) -> Vec<Ranked> {
    ranked.sort_unstable_by(|a, b| {
        b.score.total_cmp(&a.score).then(b.time.cmp(&a.time)).then(b.key.cmp(&a.key))
    });
    ranked.truncate(limit);
    ranked
}
