//! Which passages are worth a close look, judged only by what the index says of them.

use super::{eligible::Eligible, marks, query::Query, term_mask::TermMask};
use session_store::{
    Result,
    index::{Index, Key, Posting, Terms, Tier},
};
use std::ops::Range;

/// Of a common term only this many of the newest passages are fetched, which bounds a search's
/// cost.
const POSTINGS: usize = 1_000;
const MOST_ESTIMATED_SHARE: f64 = 0.5;
/// How many more are fetched for each way in which common terms can stand together.
const POSTINGS_OF_COMBINATION: usize = 250;
/// Only the pairs among this many of the common terms are tried.
const MOST_PAIRED_TERMS: usize = 3;
/// How many of the messages of a period that the query names are fetched.
const POSTINGS_OF_PERIOD: usize = 2_000;
/// How many messages on each side of one are its neighbours.
const REACH: u64 = 2;
/// How many of the holders on each side of one may be its neighbours.
const HOLDERS_NEARBY: usize = 3;
/// What a term that only a neighbour holds adds to a passage's estimate.
const NEARBY_SHARE: f64 = 0.5;
const OTHERS_FACTOR: f64 = 0.6;
const SPEAKERS_FACTOR: f64 = 1.5;
const PERIODS_FACTOR: f64 = 3.0;

/// A passage, and which of the query's terms it holds.
#[derive(Clone, Copy)]
struct Holder {
    key: Key,
    tier: Tier,
    terms: TermMask,
}

/// The passages that hold any of a query's terms.
pub(crate) struct Candidates {
    /// In the order of their keys.
    holders: Vec<Holder>,
    /// What a speaker whom the query names has said, in the order of the keys.
    spoken: Vec<Key>,

    /// The first passages of the messages of the query's period, in the order of their keys.
    pub of_period: Vec<Posting>,
    /// How much each term tells.
    pub weights: Vec<f64>,
}

/// Asks the index on behalf of one query.
struct Gatherer<'a> {
    index: &'a dyn Index,
    query: &'a Query,
    eligible: &'a Eligible<'a>,
    holders: Vec<Holder>,
}

impl Candidates {
    pub fn gather(index: &dyn Index, query: &Query, eligible: &Eligible) -> Result<Self> {
        let mut gatherer = Gatherer { index, query, eligible, holders: Vec::new() };
        let passage_count = eligible.scope.passages() as f64;

        let mut weights = Vec::new();
        let mut common = TermMask::NONE;
        for (place, term) in query.terms.iter().enumerate() {
            let postings = gatherer.add_term(place)?;
            let mut holder_count = postings.len() as f64;
            if let Some(oldest) = postings.get(POSTINGS - 1) {
                // The older passages are taken to hold it as often as those that were fetched, but
                // a word that fills the newest sessions must still count for something.
                let share = holder_count / eligible.passages_from(oldest.key)?.max(holder_count);
                holder_count = holder_count.max(passage_count * share.min(MOST_ESTIMATED_SHARE));
                common |= TermMask::only(place);
            }
            weights.push(term.weight * idf(holder_count, passage_count));
        }
        gatherer.add_combinations(common, &weights)?;

        Ok(Self {
            spoken: gatherer.spoken()?,
            of_period: gatherer.of_period()?,
            holders: one_for_each_key(gatherer.holders),
            weights,
        })
    }

    /// How many passages they are.
    pub fn count(&self) -> usize {
        self.holders.len()
    }

    pub fn contains(&self, key: Key) -> bool {
        self.holders.binary_search_by_key(&key, |holder| holder.key).is_ok()
    }

    /// The terms that any passage of the same message holds.
    pub fn terms_of_message(&self, key: Key) -> TermMask {
        let keys = key.all_of_message();
        let first = self.holders.partition_point(|holder| holder.key.0 < *keys.start());
        let end = self.holders.partition_point(|holder| holder.key.0 <= *keys.end());
        terms_of_all(&self.holders[first..end])
    }

    /// The first passage of each message that holds all of `terms`, or any if there are none, with its tier.
    pub fn messages_holding(&self, terms: TermMask) -> impl Iterator<Item = Posting> {
        let messages = self.holders.chunk_by(|a, b| a.key.with_part(0) == b.key.with_part(0));
        let holding =
            messages.filter(move |holders| terms.without(terms_of_all(holders)) == TermMask::NONE);

        holding.map(|holders| Posting { key: holders[0].key.with_part(0), tier: holders[0].tier })
    }

    /// The passages whose estimates have these places from the best, in any order. Of two that are alike, the
    /// newer comes first.
    pub fn shortlist(&self, places: Range<usize>) -> Vec<Key> {
        let mut estimates = Vec::with_capacity(self.holders.len());
        for (place, holder) in self.holders.iter().enumerate() {
            let score = self.weight_at(place) * self.factor_of(holder);
            estimates.push(Estimate { key: holder.key, score });
        }

        let best_first =
            |a: &Estimate, b: &Estimate| b.score.total_cmp(&a.score).then(b.key.cmp(&a.key));
        for cut in [places.end, places.start] {
            if estimates.len() > cut {
                estimates.select_nth_unstable_by(cut, best_first);
            }
            estimates.truncate(places.end);
        }
        estimates.into_iter().skip(places.start).map(|passage| passage.key).collect()
    }

    /// The weight of the terms that a passage and its neighbours hold.
    fn weight_at(&self, place: usize) -> f64 {
        let own = self.holders[place];
        let first = place.saturating_sub(HOLDERS_NEARBY);
        let end = self.holders.len().min(place + HOLDERS_NEARBY + 1);

        let mut nearby = TermMask::NONE;
        for other in &self.holders[first..end] {
            let is_same_session = other.key.session() == own.key.session();
            if is_same_session && other.key.index().abs_diff(own.key.index()) <= REACH {
                nearby |= other.terms;
            }
        }

        let only_nearby = nearby.without(own.terms);
        own.terms.weight(&self.weights) + NEARBY_SHARE * only_nearby.weight(&self.weights)
    }

    fn factor_of(&self, holder: &Holder) -> f64 {
        let mut factor = if holder.tier == Tier::People { 1.0 } else { OTHERS_FACTOR };
        if self.spoken.binary_search(&holder.key).is_ok() {
            factor *= SPEAKERS_FACTOR;
        }

        let message = holder.key.with_part(0);
        if self.of_period.binary_search_by_key(&message, |posting| posting.key).is_ok() {
            factor *= PERIODS_FACTOR;
        }
        factor
    }
}

impl Gatherer<'_> {
    /// Returns the postings of the word itself or, if they are more, of its other forms.
    fn add_term(&mut self, place: usize) -> Result<Vec<Posting>> {
        let term = &self.query.terms[place];
        let exact = self.add(&Terms::one(&term.text), TermMask::only(place), POSTINGS)?;
        if term.loose.is_empty() {
            return Ok(exact);
        }

        let forms = Terms { all: Vec::new(), any: term.loose.iter().map(String::as_str).collect() };
        let loose = self.add(&forms, TermMask::only(place), POSTINGS)?;
        Ok(if loose.len() > exact.len() { loose } else { exact })
    }

    /// Only the newest holders of a common term were fetched. An older one must still be found if it
    /// holds other terms too.
    fn add_combinations(&mut self, common: TermMask, weights: &[f64]) -> Result<()> {
        let mut rarest_first: Vec<usize> = common.places().collect();
        rarest_first.sort_by(|a, b| weights[*b].total_cmp(&weights[*a]));
        let paired = &rarest_first[..rarest_first.len().min(MOST_PAIRED_TERMS)];

        for (rank, &one) in paired.iter().enumerate() {
            for &other in &paired[..rank] {
                self.add_all_of(TermMask::only(one) | TermMask::only(other))?;
            }
        }
        if common.count() > 2 {
            self.add_all_of(common)?;
        }
        Ok(())
    }

    fn add_all_of(&mut self, terms: TermMask) -> Result<()> {
        let all = terms.places().map(|place| self.query.terms[place].text.as_str()).collect();
        self.add(&Terms { all, any: Vec::new() }, terms, POSTINGS_OF_COMBINATION)?;
        Ok(())
    }

    /// Returns the newest `limit` postings.
    fn add(&mut self, sought: &Terms, terms: TermMask, limit: usize) -> Result<Vec<Posting>> {
        let postings = self.index.holding(sought, &self.eligible.scope, limit)?;
        self.holders.extend(postings.iter().map(|&Posting { key, tier }| Holder {
            key,
            tier,
            terms,
        }));
        Ok(postings)
    }

    fn spoken(&self) -> Result<Vec<Key>> {
        let names =
            self.query.terms.iter().filter(|term| term.written.starts_with(char::is_uppercase));
        let names: Vec<String> = names.map(|term| marks::of_speaker(&term.text)).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }

        let sought = Terms { all: Vec::new(), any: names.iter().map(String::as_str).collect() };
        let postings = self.index.holding(&sought, &self.eligible.scope, POSTINGS)?;
        Ok(postings.iter().rev().map(|posting| posting.key).collect())
    }

    /// A period with no year is the latest in which anything was said.
    fn of_period(&self) -> Result<Vec<Posting>> {
        for times in self.query.period.iter().flat_map(|period| period.occurrences()) {
            let scope = self.eligible.scope_within(&times);
            let mut postings = self.index.newest(&scope, POSTINGS_OF_PERIOD)?;

            if !postings.is_empty() {
                postings.sort_unstable_by_key(|posting| posting.key);
                return Ok(postings);
            }
        }
        Ok(Vec::new())
    }
}

struct Estimate {
    key: Key,
    score: f64,
}

/// BM25's inverse document frequency.
pub(crate) fn idf(holder_count: f64, passage_count: f64) -> f64 {
    let with_term = holder_count.max(1.0);
    let without_term = (passage_count - with_term).max(0.0);
    (1.0 + (without_term + 0.5) / (with_term + 0.5)).ln()
}

fn one_for_each_key(mut holders: Vec<Holder>) -> Vec<Holder> {
    // This sort merges runs that are already in order.
    holders.sort_by_key(|holder| holder.key);
    let passages = holders.chunk_by(|a, b| a.key == b.key);
    passages.map(|same| Holder { terms: terms_of_all(same), ..same[0] }).collect()
}

fn terms_of_all(holders: &[Holder]) -> TermMask {
    holders.iter().fold(TermMask::NONE, |all, holder| all | holder.terms)
}
