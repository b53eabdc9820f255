//! What the user has said about themselves: which of it matters most, and what has changed since.

use super::wording::Wording;
use crate::{
    language::{
        disclosure::Grade,
        topics::{TOPICS, Topics},
    },
    search::{
        Eligible,
        marks::{self, Marks},
    },
};
use session_store::{
    Result,
    index::{Document, Index, Key, Terms},
};
use std::cell::OnceCell;

/// How many of the newest statements of each grade are considered.
const NEWEST_OF_GRADE: usize = 48;
/// And how many more on each topic, so that an old one on a rare topic is not crowded out.
const NEWEST_ON_TOPIC: usize = 8;

const STATEMENT_WEIGHT: f64 = 0.6;
const HINT_WEIGHT: f64 = 0.2;
/// What a statement counts for against the next newer one on its topic.
const OLDER_ON_TOPIC: f64 = 0.6;
/// The same among those on no known topic, which have less to do with each other.
const OLDER_ON_NO_TOPIC: f64 = 0.9;
/// And among orders about all later answers, which mostly hold side by side.
const OLDER_ORDER: f64 = 0.95;
/// One may be a change in something else, such as a new house plant.
const MOST_UPDATES_ON_TOPIC: usize = 2;

pub(super) struct Statement {
    pub key: Key,
    pub document: Document,
    marks: Marks,
    priority: f64,
    wording: OnceCell<Wording>,
}

/// Newest first.
#[derive(Default)]
pub(super) struct Statements(Vec<Statement>);

impl Statements {
    pub fn find(index: &dyn Index, eligible: &Eligible) -> Result<Self> {
        let mut keys = Vec::new();
        let mut fetch = |mark: &str, limit| -> Result<usize> {
            let postings = index.holding(&Terms::one(mark), &eligible.scope, limit)?;
            keys.extend(postings.iter().map(|posting| posting.key));
            Ok(postings.len())
        };

        let mut has_more = false;
        for grade in [Grade::Fact, Grade::Statement, Grade::Hint] {
            has_more |= fetch(marks::of_grade(grade), NEWEST_OF_GRADE)? == NEWEST_OF_GRADE;
        }
        if has_more {
            for place in 0..TOPICS.len() {
                let topic = marks::of_topic(place);
                let facts = Terms { all: vec![&topic, marks::of_grade(Grade::Fact)], any: vec![] };
                let postings = index.holding(&facts, &eligible.scope, NEWEST_ON_TOPIC)?;
                keys.extend(postings.iter().map(|posting| posting.key));
            }
        }

        keys.sort_unstable();
        keys.dedup();

        let mut documents = index.documents(&keys)?;
        documents.sort_unstable_by_key(|(key, document)| (document.time, *key));
        Ok(Self::newest_first(documents.into_iter().rev()))
    }

    fn newest_first(documents: impl Iterator<Item = (Key, Document)>) -> Self {
        let mut recency = Recency { on_topic: [1.0; TOPICS.len()], on_no_topic: 1.0 };
        let mut statements = Vec::new();
        for (key, document) in documents {
            let marks = Marks::read(&document.terms);
            let priority = match marks.grade {
                Some(Grade::Fact) => recency.take(marks.topics),
                Some(Grade::Statement) => STATEMENT_WEIGHT * recency.take(Topics::NONE),
                Some(Grade::Hint) => HINT_WEIGHT * recency.on_no_topic,
                None => continue,
            };
            statements.push(Statement { key, document, marks, priority, wording: OnceCell::new() });
        }
        Self(statements)
    }

    /// The order does not depend on the turn, so the start of a request stays the same.
    pub fn by_priority(&self) -> Vec<&Statement> {
        let mut statements: Vec<&Statement> = self.0.iter().collect();
        statements.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        statements
    }

    pub fn on_topics(&self, topics: Topics) -> Vec<&Statement> {
        let mut statements = self.by_priority();
        statements.retain(|statement| statement.marks.topics.overlaps(topics));
        statements
    }

    /// Whether a newer statement tells of a change in what a document says. A new allergy is no
    /// reason to think that an old one is gone.
    pub fn have_ended(&self, older: &Document) -> bool {
        !is_allergy(older) && self.updates_of(older).iter().any(|update| update.marks.is_change)
    }

    /// The same, or whether there is a newer fact on its topic, even with no word of change.
    pub fn may_replace(&self, older: &Document) -> bool {
        let topics = Marks::read(&older.terms).topics.exclusive();
        let mut newer = self.0.iter().take_while(|statement| statement.document.time > older.time);
        let has_newer_fact = newer.any(|Statement { marks, .. }| {
            marks.grade == Some(Grade::Fact) && marks.topics.overlaps(topics)
        });
        (has_newer_fact && !is_allergy(older)) || self.have_ended(older)
    }

    /// The newest statements that may have ended what a document says.
    pub fn updates_of(&self, older: &Document) -> Vec<&Statement> {
        let marks = Marks::read(&older.terms);
        if marks.grade.is_none() && marks.topics == Topics::NONE {
            return Vec::new();
        }

        let mut newer: Vec<&Statement> =
            self.0.iter().take_while(|statement| statement.document.time > older.time).collect();
        newer.retain(|statement| statement.marks.grade >= Some(Grade::Statement));
        newer.retain(|statement| {
            older.speaker.is_empty() || statement.document.speaker == older.speaker
        });

        // On a topic where one fact ends another, a word of change is enough.
        let mut updates: Vec<&Statement> = Vec::new();
        for topic in marks.topics.exclusive().places().map(Topics::only) {
            let changes = newer.iter().filter(|statement| {
                statement.marks.is_change && statement.marks.topics.overlaps(topic)
            });
            updates.extend(changes.take(MOST_UPDATES_ON_TOPIC));
        }
        let wording = Wording::without_stop_words(&older.terms);
        updates.extend(newer.iter().find(|statement| statement.restates(marks, &wording)));

        updates.sort_by_key(|statement| statement.key);
        updates.dedup_by_key(|statement| statement.key);
        updates
    }
}

fn is_allergy(document: &Document) -> bool {
    Marks::read(&document.terms).topics.overlaps(Topics::named("allergies"))
}

impl Statement {
    /// Whether it is about the same thing in much the same words.
    fn restates(&self, older: Marks, older_wording: &Wording) -> bool {
        let is_same_topic = self.marks.topics.overlaps(older.topics.exclusive());
        if !is_same_topic && !self.marks.is_change {
            return false;
        }

        let wording =
            self.wording.get_or_init(|| Wording::without_stop_words(&self.document.terms));
        let shared = wording.shared_with(older_wording);
        let parts = if is_same_topic { 4 } else { 3 };
        shared > 0 && shared * parts >= older_wording.count()
    }
}

/// What the next older statement on each topic counts for.
struct Recency {
    on_topic: [f64; TOPICS.len()],
    on_no_topic: f64,
}

impl Recency {
    fn take(&mut self, topics: Topics) -> f64 {
        if topics == Topics::NONE {
            self.on_no_topic *= OLDER_ON_NO_TOPIC;
            return self.on_no_topic;
        }

        let mut priority: f64 = 0.0;
        for place in topics.places() {
            priority = priority.max(TOPICS[place].importance * self.on_topic[place]);
            let is_order = Topics::only(place) == Topics::named("style");
            self.on_topic[place] *= if is_order { OLDER_ORDER } else { OLDER_ON_TOPIC };
        }
        priority
    }
}
