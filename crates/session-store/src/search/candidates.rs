//! Which messages are worth a close look, judged only by the terms that the index says they hold.

use super::{query::Query, term_mask::TermMask};
use crate::{
    error::Result,
    index::{Index, Key, Scope},
};
use std::ops::RangeInclusive;

/// Of a common term only this many of the newest messages are fetched, which bounds a search's cost.
const POSTINGS: usize = 1_000;

/// What may be returned.
pub(super) struct Eligible {
    pub scope: Scope,
    pub excluded: Option<RangeInclusive<i64>>,
    /// How many messages there are in scope.
    pub message_count: u64,
}

impl Eligible {
    pub fn admits(&self, key: Key) -> bool {
        self.scope.keys.contains(&key.0)
            && !self.excluded.as_ref().is_some_and(|keys| keys.contains(&key.0))
    }
}

pub(super) fn weigh(held: TermMask, weights: &[f64]) -> f64 {
    let without_lowest = |rest: &TermMask| Some(rest & rest.wrapping_sub(1));
    let each = std::iter::successors(Some(held), without_lowest).take_while(|&rest| rest != 0);
    each.map(|rest| weights[rest.trailing_zeros() as usize]).sum()
}

/// Messages and the terms that each holds, in the order of their keys.
pub(super) type Holders = Vec<(Key, TermMask)>;

/// The messages that hold any term, and how much each term tells.
pub(super) fn gather(
    index: &dyn Index,
    query: &Query,
    eligible: &Eligible,
) -> Result<(Holders, Vec<f64>)> {
    let mut holders = Holders::new();
    let (mut weights, mut common) = (Vec::new(), Vec::new());
    for (place, (term, weight)) in query.terms.iter().enumerate() {
        let keys = index.holding(&[term], &eligible.scope, POSTINGS)?;
        let found = keys.len().max(1) as f64;
        let mut rarity =
            (1.0 + ((eligible.message_count as f64 - found).max(0.0) + 0.5) / (found + 0.5)).ln();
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
        let keys = index.holding(&terms, &eligible.scope, POSTINGS / 4)?;
        holders.extend(keys.into_iter().map(|key| (key, held)));
    }
    holders.retain(|&(key, _)| eligible.admits(key));
    // This sort merges runs that are already in order.
    holders.sort_by_key(|&(key, _)| key);
    let merged = holders.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, all_held(same)));
    Ok((merged.collect(), weights))
}

pub(super) fn all_held(holders: &[(Key, TermMask)]) -> TermMask {
    holders.iter().fold(0, |all, (_, held)| all | held)
}

/// The most promising messages, by the terms that they and their neighbours hold.
pub(super) fn shortlist(sorted: &[(Key, TermMask)], weights: &[f64], length: usize) -> Vec<Key> {
    let promise = |(at, &(key, held)): (usize, &(Key, TermMask))| {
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
