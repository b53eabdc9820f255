//! Which messages are worth a close look, judged only by the terms that the index says they hold.

use super::{query::Query, term_mask::TermMask};
use crate::{
    error::Result,
    index::{Index, Key, Scope},
};
use std::{collections::HashMap, ops::RangeInclusive};

/// Of a common term only this many of the newest messages are fetched, which bounds a search's
/// cost.
const POSTINGS: usize = 1_000;
/// A common term is in more messages than were counted, and so tells less than it seems to.
const COMMON_TERM_FACTOR: f64 = 0.7;
/// How many messages on each side of one are its neighbours.
pub(super) const REACH: usize = 2;
/// What a term that only a neighbour holds adds to a message's promise.
const NEARBY_SHARE: f64 = 0.5;

/// The messages that may be returned.
pub(super) struct Eligible {
    pub scope: Scope,
    /// Keys within the scope that are left out.
    pub excluded: Option<RangeInclusive<i64>>,
    /// How many messages there are in scope.
    pub message_count: u64,
}

impl Eligible {
    pub fn admits(&self, key: Key) -> bool {
        let is_excluded = self.excluded.as_ref().is_some_and(|keys| keys.contains(&key.0));
        self.scope.keys.contains(&key.0) && !is_excluded
    }

    pub fn admits_time(&self, time: i64) -> bool {
        self.scope.times.as_ref().is_none_or(|times| times.contains(&time))
    }
}

/// A message, and which of the query's terms it holds.
#[derive(Clone, Copy)]
struct Holder {
    key: Key,
    terms: TermMask,
}

/// The messages that hold any of a query's terms.
pub(super) struct Candidates {
    /// In the order of their keys.
    holders: Vec<Holder>,
    /// How much each term tells.
    pub weights: Vec<f64>,
}

impl Candidates {
    pub fn gather(index: &dyn Index, query: &Query, eligible: &Eligible) -> Result<Self> {
        let mut holders = Vec::new();
        let mut weights = Vec::new();
        let mut common = TermMask::NONE;

        for (place, term) in query.terms.iter().enumerate() {
            let keys = index.holding(&[&term.text], &eligible.scope, POSTINGS)?;
            let terms = TermMask::only(place);

            let mut rarity = rarity(keys.len(), eligible.message_count);
            if keys.len() == POSTINGS {
                rarity *= COMMON_TERM_FACTOR;
                common |= terms;
            }
            weights.push(term.weight * rarity);
            holders.extend(keys.into_iter().map(|key| Holder { key, terms }));
        }

        // An old message that holds all of the common terms must still be found.
        if common.count() > 1 {
            let texts: Vec<_> = common.places().map(|place| &*query.terms[place].text).collect();
            let keys = index.holding(&texts, &eligible.scope, POSTINGS / 4)?;
            holders.extend(keys.into_iter().map(|key| Holder { key, terms: common }));
        }

        holders.retain(|holder| eligible.admits(holder.key));
        Ok(Self { holders: one_for_each_key(holders), weights })
    }

    pub fn contains(&self, key: Key) -> bool {
        self.holders.binary_search_by_key(&key, |holder| holder.key).is_ok()
    }

    /// The terms that each session holds anywhere, by its number.
    pub fn terms_by_session(&self) -> HashMap<i64, TermMask> {
        let sessions = self.holders.chunk_by(|a, b| a.key.session() == b.key.session());
        sessions.map(|holders| (holders[0].key.session(), terms_of_all(holders))).collect()
    }

    /// The most promising messages, in any order. Of two that promise alike, the newer is taken.
    pub fn shortlist(&self, length: usize) -> Vec<Key> {
        let mut promising = Vec::with_capacity(self.holders.len());
        for (place, holder) in self.holders.iter().enumerate() {
            promising.push(Promising { key: holder.key, promise: self.promise_at(place) });
        }

        if promising.len() > length {
            promising.select_nth_unstable_by(length, |a, b| {
                b.promise.total_cmp(&a.promise).then(b.key.cmp(&a.key))
            });
            promising.truncate(length);
        }
        promising.into_iter().map(|message| message.key).collect()
    }

    /// The weight of the terms that a message and its neighbours hold.
    fn promise_at(&self, place: usize) -> f64 {
        let own = self.holders[place];
        let first = place.saturating_sub(REACH);
        let end = self.holders.len().min(place + REACH + 1);

        let mut nearby = TermMask::NONE;
        for other in &self.holders[first..end] {
            if other.key.0.abs_diff(own.key.0) <= REACH as u64 {
                nearby |= other.terms;
            }
        }

        let only_nearby = nearby.without(own.terms);
        own.terms.weight(&self.weights) + NEARBY_SHARE * only_nearby.weight(&self.weights)
    }
}

struct Promising {
    key: Key,
    promise: f64,
}

/// BM25's inverse document frequency.
fn rarity(holder_count: usize, message_count: u64) -> f64 {
    let with_term = holder_count.max(1) as f64;
    let without_term = (message_count as f64 - with_term).max(0.0);
    (1.0 + (without_term + 0.5) / (with_term + 0.5)).ln()
}

fn one_for_each_key(mut holders: Vec<Holder>) -> Vec<Holder> {
    // This sort merges runs that are already in order.
    holders.sort_by_key(|holder| holder.key);
    let messages = holders.chunk_by(|a, b| a.key == b.key);
    messages.map(|same| Holder { key: same[0].key, terms: terms_of_all(same) }).collect()
}

fn terms_of_all(holders: &[Holder]) -> TermMask {
    holders.iter().fold(TermMask::NONE, |all, holder| all | holder.terms)
}
