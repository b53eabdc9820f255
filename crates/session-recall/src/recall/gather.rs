//! One recollection, in the order of need: what stands, then what bears on the message.

use super::{
    follow_up,
    quoter::{Extent, Quoter, is_colleague},
    reminders,
    request::RecallRequest,
    selection::{Offer, Selection},
    source::{Source, chats_out_of_view, leave_out_subagents},
    statements::{Statement, Statements},
};
use crate::search::{
    Eligible, Goal, Query, QueryMeaning, Ranked, SemanticSearch, TermKind, check_length, marks,
    rank,
};
use session_core::{
    SessionId,
    recall::{Reason, RecalledMemory, Recollection},
};
use session_store::{
    Corpus, Error, Result, StoredMemory,
    index::{Document, Form, Key, Terms, Voice},
};
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

/// Memories and statements are in every request, whatever it asks, so they are kept this small.
const STANDING_BYTES: usize = 2_500;
const STANDING_MEMORY_BYTES: usize = 1_900;
const STANDING_STATEMENT_BYTES: usize = 1_500;
/// All that a message with no subject gets, such as "Thanks".
const BYTES_WITH_NO_SUBJECT: usize = 2_650;
/// What one with a single subject gets, beside what stands.
const BYTES_FOR_ONE_SUBJECT: usize = 3_000;
/// For further statements on the parts of life that the message touches.
const TOPIC_BYTES: usize = 500;

/// About what one quotation takes, and so how many passages are worth ranking.
const BYTES_PER_QUOTATION: usize = 110;
const MOST_PASSAGES: usize = 400;
/// Bounds the messages that are read in vain once a budget is nearly full.
const MOST_REFUSALS: usize = 8;
/// The passages of a very long message are longer than is worth quoting.
const LONGEST_EXCERPT: usize = 1_000;
/// For the start of a quotation's line.
const LINE_BYTES: usize = 100;

/// Something must hold this share of the message's words, or this many of them, or be from the time
/// that it names. Otherwise nothing is quoted.
const LEAST_COVERAGE: f64 = 0.15;
const LEAST_TERMS: usize = 3;
const LEAST_SHARE_OF_BEST: f64 = 0.04;
/// A shorter message, such as "The second one", may mean nothing without the question before it.
const SHORT_ANSWER_BYTES: usize = 60;
/// How many of the newest memories on a topic are considered.
const MEMORIES_ON_TOPIC: usize = 8;

struct Gatherer<'a> {
    corpus: &'a Corpus<'a>,
    request: &'a RecallRequest,
    query: &'a Query,
    /// What is embedded to search by meaning.
    meant: &'a str,
    chats: &'a Eligible<'a>,
    statements: &'a Statements,
    /// By id, the number that the index has for each.
    sessions_of_memories: HashMap<SessionId, i64>,
    meaning: QueryMeaning<'a>,
    selection: Selection<'a>,
    /// The most bytes of all lines together.
    limit: usize,
}

/// `memories` are those in force, oldest first.
pub(crate) fn gather(
    corpus: &Corpus,
    semantic: &Arc<SemanticSearch>,
    memories: &[StoredMemory],
    request: &RecallRequest,
) -> Result<Recollection> {
    check_length(&request.query)?;
    let has_nothing_to_search =
        request.only_session && request.session.is_none() && corpus.files()?.is_empty();
    if has_nothing_to_search || (request.session.is_none() && request.cut_message.is_some()) {
        return Err(Error::Invalid("\"sessionId\" is missing; name the session that asks.".into()));
    }
    let mut query = Query::parse(&request.query, &request.now);
    query.keep_what_is_worth_recalling();

    let meant = follow_up::widen(&mut query, corpus, request)? + &request.query;

    let Source { corpus, covered, unindexed } =
        &Source::for_turn(corpus, semantic, &query, request)?;
    let mut chats = chats_out_of_view(covered, request);
    if let Some(asking) = request.session {
        leave_out_subagents(corpus, asking, &mut chats)?;
    }
    let statements = Statements::find(&*corpus.index, &chats)?;

    let quoter = Quoter::new(corpus, covered, &query, request.now.time_zone());
    let headings = Recollection::heading_bytes().min(request.max_bytes / 3);
    let mut gatherer = Gatherer {
        corpus,
        request,
        query: &query,
        meant: &meant,
        chats: &chats,
        statements: &statements,
        sessions_of_memories: covered
            .all()
            .iter()
            .filter(|one| one.id.is_memories())
            .map(|one| (one.id, one.number))
            .collect(),
        meaning: QueryMeaning::new(semantic, corpus, &chats),
        selection: Selection::new(quoter, &statements, request.session),
        limit: request.max_bytes - headings,
    };
    gatherer.add_all(memories)?;

    let mut recollection = gatherer.selection.recollection;
    recollection.unindexed = *unindexed;
    recollection.asker = corpus.asker().map(str::to_owned);
    recollection.unembedded = gatherer.meaning.unembedded;
    while recollection.prose_bytes(request.session) > request.max_bytes && recollection.drop_last()
    {
    }
    Ok(recollection)
}

impl Gatherer<'_> {
    fn add_all(&mut self, memories: &[StoredMemory]) -> Result<()> {
        if !self.request.only_session {
            self.add_standing_memories(memories)?;
            let room = STANDING_STATEMENT_BYTES.min(self.limit / 3);
            let limit = (self.selection.bytes + room).min(STANDING_BYTES);
            self.add_statements(self.statements.by_priority(), Reason::Standing, limit)?;
        }

        self.limit = self.limit.min(self.bytes_called_for());
        let has_subject = !self.query.terms.is_empty() || self.query.period.is_some();
        if !has_subject {
            return Ok(());
        }
        self.add_reminders()?;
        if self.selection.recollection.memories.len() < memories.len() {
            self.add_memories_that_bear(memories)?;
        }
        self.add_passages_of_cut_message()?;

        let limit = (self.selection.bytes + TOPIC_BYTES.min(self.limit / 6)).min(self.limit);
        self.add_statements(self.statements.on_topics(self.query.topics), Reason::Topic, limit)?;

        let ranked = self.rank(self.chats)?;
        self.add_matches(&ranked, self.limit)
    }

    /// More quotations are not more memory: a message gets as many as it has to go on.
    fn bytes_called_for(&self) -> usize {
        let query = self.query;
        let is_follow_up = query.count_of(TermKind::Earlier) > 0 && query.asks_about_talk;
        let names_past = query
            .period
            .as_ref()
            .is_some_and(|period| query.asks_about_talk || !period.includes_today());
        if names_past || self.request.cut_message.is_some() {
            return usize::MAX;
        }
        match query.count_of(TermKind::Keyword) {
            0 if !is_follow_up => BYTES_WITH_NO_SUBJECT,
            0 | 1 => self.selection.bytes + BYTES_FOR_ONE_SUBJECT,
            _ => usize::MAX,
        }
    }

    /// The newest that fit.
    fn add_standing_memories(&mut self, memories: &[StoredMemory]) -> Result<()> {
        let limit = STANDING_MEMORY_BYTES.min(self.limit / 2);
        let mut newest_first: Vec<&StoredMemory> = memories.iter().collect();
        newest_first.sort_by_key(|stored| (stored.memory.millisecond(), stored.place.index));
        newest_first.reverse();
        // No memory's line is shorter than this.
        newest_first.truncate(limit / "- [id] 2026-03-01: A".len());
        self.add_memories(&newest_first, Reason::Standing, limit)
    }

    fn add_reminders(&mut self) -> Result<()> {
        let standing = std::mem::take(&mut self.selection.standing);
        let mut bearing = reminders::that_bear(standing, self.statements, self.query);
        if bearing.is_empty() {
            return Ok(());
        }

        // An old fact must not come after its correction, which the model may see for itself.
        let covered = self.chats.covered;
        if let Some(session) = self.request.session.and_then(|id| covered.with_id(id)) {
            let eligible = Eligible::among(covered, |other| other.id == session.id);
            let in_this_chat = Statements::find(&*self.corpus.index, &eligible)?;
            bearing.retain(|standing| !in_this_chat.may_replace(&standing.document));
        }
        self.selection.add_reminders(&bearing, self.limit);
        Ok(())
    }

    fn add_memories_that_bear(&mut self, memories: &[StoredMemory]) -> Result<()> {
        let covered = self.chats.covered;
        let by_key = BTreeMap::from_iter(
            memories.iter().filter_map(|stored| Some((self.key_of(stored)?, stored))),
        );
        let eligible = Eligible::in_messages(covered, by_key.keys().copied());
        let limit = self.selection.bytes + self.limit.saturating_sub(self.selection.bytes) / 3;
        let with_key = |key: Key| by_key.get(&key.with_part(0)).copied();

        let mut ranked = self.rank(&eligible)?;
        ranked.retain(|found| found.reason != Reason::Context);
        let (best, others) = ranked.split_at(ranked.len().min(MEMORIES_ON_TOPIC));
        for found in best {
            self.add_memories(&Vec::from_iter(with_key(found.key)), found.reason, limit)?;
        }

        for topic in self.query.topics.places().map(marks::of_topic) {
            let sought = Terms::one(&topic);
            let postings =
                self.corpus.index.holding(&sought, &eligible.scope, MEMORIES_ON_TOPIC)?;
            let on_topic: Vec<_> =
                postings.iter().filter_map(|found| with_key(found.key)).collect();
            self.add_memories(&on_topic, Reason::Topic, limit)?;
        }

        for found in others.iter().filter(|found| found.coverage >= LEAST_COVERAGE) {
            self.add_memories(&Vec::from_iter(with_key(found.key)), found.reason, limit)?;
        }
        Ok(())
    }

    fn add_memories(
        &mut self,
        memories: &[&StoredMemory],
        reason: Reason,
        limit: usize,
    ) -> Result<()> {
        let keys: Vec<Key> = memories.iter().filter_map(|stored| self.key_of(stored)).collect();
        let documents: HashMap<Key, Document> =
            self.corpus.index.documents(&keys)?.into_iter().collect();

        for stored in memories {
            let date = self.selection.quoter.date_of(stored.memory.millisecond());
            let mut recalled = RecalledMemory::new(stored.memory.clone(), date, reason);
            recalled.by_colleague = is_colleague(self.corpus, stored.memory.speaker.as_deref());
            let document = self.key_of(stored).and_then(|key| documents.get(&key));
            self.selection.offer_memory(recalled, document, limit)?;
        }
        Ok(())
    }

    fn key_of(&self, StoredMemory { place, .. }: &StoredMemory) -> Option<Key> {
        let number = self.sessions_of_memories.get(&place.session_id)?;
        Some(Key::new(*number, place.index))
    }

    fn add_statements(
        &mut self,
        statements: Vec<&Statement>,
        reason: Reason,
        limit: usize,
    ) -> Result<()> {
        let mut refusals = 0;
        for Statement { key, document, .. } in statements {
            if self.selection.has(*key) {
                continue;
            }
            if !self
                .selection
                .offer(Offer::new(*key, document, Extent::Disclosure, reason), limit)?
            {
                refusals += 1;
            }
            let is_nearly_full = self.selection.bytes + LINE_BYTES * 3 > limit;
            if refusals >= MOST_REFUSALS && is_nearly_full {
                break;
            }
        }
        Ok(())
    }

    fn add_passages_of_cut_message(&mut self) -> Result<()> {
        let covered = self.chats.covered;
        let session = self.request.session.and_then(|id| covered.with_id(id));
        let (Some(session), Some(index)) = (session, self.request.cut_message) else {
            return Ok(());
        };
        let mut ranked =
            self.rank(&Eligible::in_messages(covered, [Key::new(session.number, index)]))?;
        // The model sees how the message starts, and that holds the question itself.
        ranked.retain(|found| found.key.part() > 0);
        self.add_passages(&ranked, self.limit * 4 / 5)
    }

    fn rank(&mut self, eligible: &Eligible) -> Result<Vec<Ranked>> {
        let room = self.limit.saturating_sub(self.selection.bytes);
        let wanted = (room / BYTES_PER_QUOTATION).clamp(MEMORIES_ON_TOPIC, MOST_PASSAGES);
        let Self { corpus, query, meant, meaning, .. } = self;
        rank(&*corpus.index, query, eligible, Goal::Recall, wanted, |speaker_names| {
            if query.terms.is_empty() {
                return Vec::new();
            }
            meaning.similar(&query.without(speaker_names, meant), eligible)
        })
    }

    fn add_matches(&mut self, ranked: &[Ranked], limit: usize) -> Result<()> {
        if !ranked.iter().any(|found| matches_well(found, self.query)) {
            return Ok(());
        }
        self.add_passages(ranked, limit)
    }

    fn add_passages(&mut self, ranked: &[Ranked], limit: usize) -> Result<()> {
        let least_score = ranked.first().map_or(0.0, |best| best.score * LEAST_SHARE_OF_BEST);
        for (place, found) in
            ranked.iter().take_while(|found| found.score >= least_score).enumerate()
        {
            if found.reason == Reason::Context && found.document.voice == Voice::Tool {
                continue;
            }
            let room = limit.saturating_sub(self.selection.bytes + LINE_BYTES);
            let length = found.document.bytes.len();
            let extent = if place == 0 && length > room {
                Extent::Within(room)
            } else if found.document.parts > 1 && length > LONGEST_EXCERPT {
                Extent::Within(LONGEST_EXCERPT)
            } else {
                Extent::Whole
            };

            let mut offer = Offer::new(found.key, &found.document, extent, found.reason);
            offer.matched = self.query.written(found.terms);
            let is_taken = self.selection.offer(offer, limit)?;
            if is_taken && length < SHORT_ANSWER_BYTES && found.reason != Reason::Context {
                self.add_question_before(found.key, limit)?;
            }
        }
        Ok(())
    }

    /// The end of the message before, if it asks something.
    fn add_question_before(&mut self, answer: Key, limit: usize) -> Result<()> {
        let Some(first) = answer.message_at(-1).filter(|key| self.chats.admits(*key)) else {
            return Ok(());
        };
        let index = &self.corpus.index;
        let mut question = index.documents(&[first])?.pop();
        if let Some((_, document)) = &question
            && document.parts > 1
        {
            question = index.documents(&[first.with_part(document.parts - 1)])?.pop();
        }

        if let Some((key, document)) = question
            && document.form == Form::Question
        {
            self.selection
                .offer(Offer::new(key, &document, Extent::Whole, Reason::Context), limit)?;
        }
        Ok(())
    }
}

fn matches_well(found: &Ranked, query: &Query) -> bool {
    // Where most chats are on one subject, its words weigh next to nothing.
    let holds_most_terms = found.terms.count() > 1 && 2 * found.terms.count() > query.terms.len();
    holds_most_terms
        || found.coverage >= LEAST_COVERAGE
        || found.terms.count() >= LEAST_TERMS
        || found.reason == Reason::Time
}
