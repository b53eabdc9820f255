//! From noticed facts to the passages that they were noticed in. A fact itself never leaves here.

use super::{quoter::Extent, selection::Offer, wording::Wording};
use crate::search::{Close, Eligible, Query, TermKind, idf, marks, weights};
use session_core::{
    recall::{Explanation, Reason},
    words::is_stop_word,
};
use session_store::{
    Corpus, Result,
    index::{Document, Key, MOST_PARTS, Terms, Tier},
};
use std::{collections::HashMap, ops::Range};

/// Of the facts that have a word, this many of the newest count.
const POSTINGS: usize = 200;
/// A fact must hold this share of the weight of the message's keywords, or be this close in meaning.
const LEAST_COVERAGE: f64 = 0.2;
const LEAST_CLOSENESS: f64 = 0.15;

/// How many facts of one message, and how many of the newest like one of them, are looked at for updates.
const LOOKED_AT: usize = 16;
/// One may be a change in something else, such as a new sofa in the same home.
const UPDATES_ON_TOPIC: usize = 2;
/// Two facts are on the same matter if their keys have this share of their words in common.
const SAME_MATTER: f64 = 0.2;

pub(super) struct Facts<'a> {
    corpus: &'a Corpus<'a>,
    pub eligible: Eligible<'a>,
    chats: &'a Eligible<'a>,
}

impl<'a> Facts<'a> {
    pub fn new(corpus: &'a Corpus, chats: &'a Eligible<'a>) -> Self {
        Self { corpus, eligible: Eligible::in_facts(chats.covered), chats }
    }

    /// The facts that matter for a message, best first. `related` are the keys that are close to it.
    pub fn that_matter(
        &self,
        query: &Query,
        related: Vec<Close>,
    ) -> Result<Vec<(Key, Explanation)>> {
        let mut found: HashMap<Key, Explanation> = HashMap::new();

        for (rank, (key, words)) in (1..).zip(self.by_words(query)?) {
            found.insert(
                key,
                Explanation { rank_by_words: Some(rank), words, ..Explanation::default() },
            );
        }
        let mut rank = 0;
        for Close { key, closeness } in related {
            if closeness < LEAST_CLOSENESS && !found.contains_key(&key.with_part(0)) {
                continue;
            }
            let explanation = found.entry(key.with_part(0)).or_default();
            if explanation.closeness.is_none() {
                rank += 1;
                (explanation.rank_by_meaning, explanation.closeness) =
                    (Some(rank), Some((closeness * 100.0).round() / 100.0));
            }
        }

        let score = |explanation: &Explanation| -> f64 {
            let ranks =
                [explanation.rank_by_words, explanation.rank_by_meaning].into_iter().flatten();
            ranks.map(weights::of_rank).sum()
        };
        let mut found = Vec::from_iter(found);
        found.sort_by(|(one_key, one), (other_key, other)| {
            score(other).total_cmp(&score(one)).then(other_key.cmp(one_key))
        });
        Ok(found)
    }

    /// Best first, each with the query's words that it holds.
    fn by_words(&self, query: &Query) -> Result<Vec<(Key, Vec<String>)>> {
        let mut holders: HashMap<Key, (f64, Vec<String>)> = HashMap::new();
        let mut total = 0.0;

        for term in query.terms.iter().filter(|term| term.kind == TermKind::Keyword) {
            let forms = Vec::from_iter(
                term.loose.iter().chain([&term.text]).map(|form| marks::of_fact(form)),
            );
            let sought = Terms { all: Vec::new(), any: forms.iter().map(String::as_str).collect() };
            let postings = self.corpus.index.holding(&sought, &self.eligible.scope, POSTINGS)?;

            let weight = idf(postings.len() as f64, self.eligible.scope.passages() as f64);
            total += weight;
            for posting in postings {
                let (held, words) = holders.entry(posting.key).or_default();
                *held += weight;
                words.push(term.written.clone());
            }
        }

        let mut holders = Vec::from_iter(
            holders.into_iter().filter(|(_, (held, _))| *held >= LEAST_COVERAGE * total),
        );
        holders.sort_by(|(one_key, one), (other_key, other)| {
            other.0.total_cmp(&one.0).then(other_key.cmp(one_key))
        });
        Ok(holders.into_iter().map(|(key, (_, words))| (key, words)).collect())
    }

    /// The words that a fact was noticed in, unless they are gone or the model sees them anyway.
    pub fn passage_of(&self, fact: Key, reason: Reason) -> Result<Option<Offer>> {
        let covered = self.chats.covered;
        let Some(session) = covered.holding(fact)? else { return Ok(None) };
        let Some(entry) = self.corpus.entry(session.id, fact.index())? else { return Ok(None) };
        let source = self
            .corpus
            .source_of(&entry.message)
            .filter(|source| source.session_id.facts() == session.id);
        let (Some(source), Some(span)) = (source, entry.message.source_span()) else {
            return Ok(None);
        };

        let message =
            covered.with_id(source.session_id)?.map(|chat| Key::new(chat.number, source.index));
        let Some(message) = message.filter(|key| self.chats.admits(*key)) else { return Ok(None) };
        let passages =
            self.corpus.index.passages(message.all_of_message(), Tier::People, MOST_PARTS)?;
        let passage = passages.into_iter().find(|(_, document)| span.start < document.bytes.end);
        Ok(passage.map(|(key, document)| Offer::new(key, document, Extent::Around(span), reason)))
    }

    /// The later words that may have changed what was noticed in some bytes of a passage's message.
    pub fn updates_of(
        &self,
        key: Key,
        passage: &Document,
        bytes: &Range<usize>,
    ) -> Result<Vec<Offer>> {
        let mut updates = Vec::new();
        if self.eligible.is_empty() {
            return Ok(updates);
        }

        let at_its_time = marks::of_time_said(passage.time);
        for (fact, document) in self.holding(&[&at_its_time])? {
            let Some(Offer { key: source, extent: Extent::Around(span), .. }) =
                self.passage_of(fact, Reason::Update)?
            else {
                continue;
            };
            if source.index() == key.index() && span.start < bytes.end && bytes.start < span.end {
                for later in self.later_than(fact, &document)? {
                    updates.extend(self.passage_of(later, Reason::Update)?);
                }
            }
        }
        Ok(updates)
    }

    /// The newest facts of the same speaker on its topic, and the newest on the same matter.
    fn later_than(&self, key: Key, fact: &Document) -> Result<Vec<Key>> {
        let is_later = |(other_key, other): &(Key, Document)| {
            (other.time, *other_key) > (fact.time, key) && other.speaker == fact.speaker
        };
        let topic = Vec::from_iter(fact.terms.split(' ').filter(|term| marks::is_topic(term)));
        let on_topic = self.holding(&topic)?.into_iter().filter(is_later).take(UPDATES_ON_TOPIC);

        let wording = Wording::from_words(words_of(fact));
        let mut alike = self.holding(&Vec::from_iter(words_of(fact)))?.into_iter().filter(is_later);
        let on_same_matter = alike.find(|(_, other)| {
            Wording::from_words(words_of(other)).overlaps_by(&wording, SAME_MATTER)
        });
        Ok(on_topic.chain(on_same_matter).map(|(key, _)| key).collect())
    }

    /// Some facts that have any of these terms, newest first.
    fn holding(&self, any: &[&str]) -> Result<Vec<(Key, Document)>> {
        if any.is_empty() {
            return Ok(Vec::new());
        }
        let index = &self.corpus.index;
        let postings = index.holding(
            &Terms { all: Vec::new(), any: any.to_vec() },
            &self.eligible.scope,
            LOOKED_AT,
        )?;
        if postings.is_empty() {
            return Ok(Vec::new());
        }

        let mut facts =
            index.documents(&Vec::from_iter(postings.iter().map(|posting| posting.key)))?;
        facts.sort_unstable_by_key(|(key, fact)| std::cmp::Reverse((fact.time, *key)));
        Ok(facts)
    }
}

/// Most requests begin with "What should I", which says nothing of their matter.
fn words_of(fact: &Document) -> impl Iterator<Item = &str> {
    fact.terms
        .split(' ')
        .filter(|term| marks::word_of_fact(term).is_some_and(|word| !is_stop_word(word)))
}
