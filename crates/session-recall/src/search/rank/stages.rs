//! The stages of ranking, in order.

use super::{
    measure::{MeasuredPassage, Measurements},
    period_sample::sample,
    score::{Evidence, Goal, Ranked, Scorer},
};
use crate::search::{
    Close, Eligible, Query, TermKind, candidates::Candidates, term_mask::TermMask, weights,
};
use foldhash::{HashMap, HashSet};
use session_core::recall::Explanation;
use session_store::{
    Result,
    index::{Index, Key},
};

/// A search scores this many passages closely at a time, with their neighbours.
const SHORTLIST_OF_SEARCH: usize = 100;
const SHORTEST_SHORTLIST: usize = 36;
/// Recall takes a question with no more keywords than this to be about its period itself.
const MOST_TERMS_BESIDE_PERIOD: usize = 2;

/// The passages for one query, from the best on. It takes a shortlist at a time, so a later page never
/// changes an earlier one.
pub(crate) struct Ranking<'a> {
    index: &'a dyn Index,
    query: &'a Query,
    eligible: &'a Eligible<'a>,
    goal: Goal,
    pub candidates: Candidates,
    /// How many of the candidates have been on a shortlist.
    shortlisted: usize,
    /// For a search, the first keys of the messages so far.
    pub found: HashSet<Key>,
    /// What a fork's copy of each passage so far would be known by.
    identities: HashSet<(i64, u64, String)>,
}

struct Scored<'a> {
    key: Key,
    passage: &'a MeasuredPassage,
    score: f64,
    explanation: Explanation,
}

impl<'a> Ranking<'a> {
    /// Asks the index who holds each term.
    pub fn new(
        index: &'a dyn Index,
        query: &'a Query,
        eligible: &'a Eligible<'a>,
        goal: Goal,
    ) -> Result<Self> {
        let candidates = Candidates::gather(index, query, eligible)?;

        Ok(Self {
            index,
            query,
            eligible,
            goal,
            candidates,
            shortlisted: 0,
            found: HashSet::default(),
            identities: HashSet::default(),
        })
    }

    /// The best passages, of which recall wants about `wanted`. `related` is told which terms name a speaker,
    /// and gives the passages that are related in meaning, closest first.
    pub fn best(
        &mut self,
        wanted: usize,
        related: impl FnOnce(TermMask) -> Vec<Close>,
    ) -> Result<Vec<Ranked>> {
        // By words: look closely at the most promising.
        let length = if self.goal == Goal::Search {
            SHORTLIST_OF_SEARCH
        } else {
            wanted.max(SHORTEST_SHORTLIST)
        };
        let mut measurements = self.measure_next(length)?;

        // By time: a question about a day is answered by what was said then, in any words.
        let mut period_sample = HashMap::default();
        if is_about_period(self.query, self.goal) {
            period_sample = sample(&self.candidates.of_period);
            measurements.add(period_sample.keys().copied())?;
        }

        // By meaning: look as closely at the passages that are related.
        let related = related(measurements.speaker_names());
        measurements.add_with_neighbours(&Vec::from_iter(related.iter().map(|close| close.key)))?;

        self.order(&measurements, &related, &period_sample, wanted)
    }

    /// The next best by words. `None` if there are no more candidates.
    pub fn next_best(&mut self) -> Result<Option<Vec<Ranked>>> {
        if self.is_exhausted() {
            return Ok(None);
        }
        let measurements = self.measure_next(SHORTLIST_OF_SEARCH)?;

        self.order(&measurements, &[], &HashMap::default(), usize::MAX).map(Some)
    }

    pub fn is_exhausted(&self) -> bool {
        self.shortlisted >= self.candidates.count()
    }

    fn measure_next(&mut self, length: usize) -> Result<Measurements<'a>> {
        let shortlist = self.candidates.shortlist(self.shortlisted..self.shortlisted + length);
        self.shortlisted += length;

        let mut measurements = Measurements::new(self.index, self.query, self.eligible);
        if self.goal == Goal::Search && self.query.terms.len() == 1 {
            measurements.add_with_holding_neighbours(&shortlist, &self.candidates)?;
        } else {
            measurements.add_with_neighbours(&shortlist)?;
        }
        Ok(measurements)
    }

    fn order(
        &mut self,
        measurements: &Measurements,
        related: &[Close],
        period_sample: &HashMap<Key, f64>,
        limit: usize,
    ) -> Result<Vec<Ranked>> {
        let evidence = Evidence { candidates: &self.candidates, related, period_sample };
        let scorer = Scorer::new(self.query, self.goal, measurements, evidence);
        let ranked_by = |score: &dyn Fn(Key, &MeasuredPassage) -> f64| {
            let all = measurements.passages.iter();
            let scored = all.map(|(&key, passage)| Scored {
                key,
                passage,
                score: score(key, passage),
                explanation: Explanation::default(),
            });
            best_first(scored.filter(|found| found.score > 0.0).collect())
        };
        let mut scored = fuse(
            ranked_by(&|key, passage| scorer.by_words(key, passage)),
            ranked_by(&|key, passage| scorer.by_meaning(key, passage)),
            &scorer,
        );

        // Forks hold copies, and a search gives only the best passage of each message.
        let sessions = self
            .eligible
            .covered
            .numbered(HashSet::from_iter(scored.iter().map(|found| found.key.session())))?;
        let families =
            HashMap::from_iter(sessions.iter().map(|session| (session.number, session.family)));
        scored.retain(|found| {
            let family = families.get(&found.key.session()).copied().unwrap_or(0);
            let is_copy = family != 0
                && !self.identities.insert((
                    family,
                    found.key.index(),
                    found.passage.document.terms.clone(),
                ));
            let is_further_hit =
                self.goal == Goal::Search && !self.found.insert(found.key.with_part(0));
            !is_copy && !is_further_hit
        });

        let best = scored.into_iter().take(limit);
        Ok(best
            .map(|found| scorer.describe(found.key, found.passage, found.score, found.explanation))
            .collect())
    }
}

/// Reciprocal rank fusion. With nothing by meaning, the scores by words stay as they are.
fn fuse<'a>(
    mut by_words: Vec<Scored<'a>>,
    by_meaning: Vec<Scored<'a>>,
    scorer: &Scorer,
) -> Vec<Scored<'a>> {
    for (rank, found) in (1..).zip(&mut by_words) {
        found.explanation.rank_by_words = Some(rank);
        if !by_meaning.is_empty() {
            found.score = weights::of_rank(rank) * scorer.trust_in_words(found.key, found.passage);
        }
    }

    let mut all = HashMap::from_iter(by_words.into_iter().map(|found| (found.key, found)));
    for (rank, found) in (1..).zip(by_meaning) {
        let found = all.entry(found.key).or_insert(Scored { score: 0.0, ..found });
        found.score += weights::of_rank(rank);
        found.explanation.rank_by_meaning = Some(rank);
    }
    sorted(all.into_values().collect())
}

/// Each further passage of one message counts for less, so that more messages get in.
fn best_first(scored: Vec<Scored>) -> Vec<Scored> {
    let mut scored = sorted(scored);
    let mut messages = HashSet::default();

    for found in scored.iter_mut().filter(|found| !messages.insert(found.key.with_part(0))) {
        found.score *= weights::FURTHER_PASSAGE;
    }
    sorted(scored)
}

/// Of two that score alike, the newer comes first.
fn sorted(mut scored: Vec<Scored>) -> Vec<Scored> {
    scored.sort_unstable_by(|a, b| {
        let by_time = b.passage.document.time.cmp(&a.passage.document.time);
        b.score.total_cmp(&a.score).then(by_time).then(b.key.cmp(&a.key))
    });
    scored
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
