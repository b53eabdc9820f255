//! One recollection, in the order of need: the memories, then what bears on the message.

use super::{
    RecallRequest,
    facts::Facts,
    follow_up,
    frames::Frames,
    memories::{self, IndexedMemories},
    mentions::Mentions,
    named,
    quoter::{Extent, Quoter},
    selection::{Offer, Selection},
};
use crate::search::{
    Bound, Covered, Eligible, Goal, Query, QueryMeaning, Ranked, Ranking, SemanticSearch, TermKind,
    check_length,
};
use session_core::recall::{Reason, Recollection};
use session_store::{
    Corpus, Error, Remembered, Result,
    index::{Key, Voice},
    unless_gone,
};
use std::sync::Arc;

/// All that a message gets, with the lines around, if nothing bears on it strongly.
const BYTES_FOR_WEAK_MATCHES: usize = 1_000;
/// Something must hold this share of the message's words, or be related in meaning, or nothing is quoted.
const LEAST_COVERAGE: f64 = 0.1;
/// A passage bears strongly if it holds this share of the words, or is this close in meaning.
const STRONG_COVERAGE: f64 = 0.15;
const STRONG_CLOSENESS: f64 = 0.17;
/// The same for a short question that is about nobody, which old chats seldom help to answer.
const PLAIN_COVERAGE: f64 = 0.7;
const PLAIN_CLOSENESS: f64 = 0.45;
const LEAST_SHARE_OF_BEST: f64 = 0.04;
const MOST_KEYWORDS_OF_A_PLAIN_QUESTION: usize = 4;
/// The most facts whose passages are offered.
const MOST_FACTS: usize = 6;
/// About what one quotation takes, and so how many passages are worth ranking.
const BYTES_PER_QUOTATION: usize = 110;
const FEWEST_PASSAGES: usize = 8;
const MOST_PASSAGES: usize = 400;
/// The passages of a very long message are longer than is worth quoting.
const LONGEST_EXCERPT: usize = 1_000;
/// A page's last passage may be long, and is cut to fit if this much room is left.
const SHORTEST_EXCERPT: usize = 250;
/// For the start of a quotation's line, and for its frames.
const OVERHEAD_BYTES: usize = 400;

struct Gatherer<'a> {
    corpus: &'a Corpus<'a>,
    request: &'a RecallRequest,
    query: &'a Query,
    mentions: &'a Mentions,
    /// What is embedded to search by meaning.
    meant: &'a str,
    chats: &'a Eligible<'a>,
    meaning: QueryMeaning<'a>,
    selection: Selection<'a>,
    /// The most bytes of all lines together.
    limit: usize,
    /// By how much that has grown, for what the message names.
    named_bytes: usize,
}

pub(crate) fn gather(
    corpus: &Corpus,
    semantic: &Arc<SemanticSearch>,
    remembered: &Remembered,
    request: &RecallRequest,
) -> Result<Recollection> {
    check_length(&request.query)?;
    let has_nothing_to_search =
        request.only_session && request.session.is_none() && corpus.files()?.is_empty();
    if has_nothing_to_search || (request.session.is_none() && request.cut_message.is_some()) {
        return Err(Error::Invalid("\"sessionId\" is missing; name the session that asks.".into()));
    }

    let is_small_talk =
        request.cut_message.is_none() && Query::is_small_talk(&request.query, &request.now);
    let mut query = Query::parse(if is_small_talk { "" } else { &request.query }, &request.now);
    query.keep_what_is_worth_recalling();
    let meant = if is_small_talk {
        String::new()
    } else {
        follow_up::widen(&mut query, corpus, request)? + &request.query
    };
    let mentions = Mentions::of(&request.query);
    let has_subject = !query.terms.is_empty() || query.period.is_some() || mentions.has_numbers();

    let mut covered = if has_subject {
        covered_for(corpus, semantic, &query, request)?
    } else {
        Covered::of_session(corpus, None)?
    };
    let indexed = IndexedMemories::new(
        corpus,
        &mut covered,
        if has_subject { &remembered.in_force } else { &[] },
    )?;
    let chats = chats_out_of_view(corpus, &covered, request)?;

    let quoter =
        Quoter::new(corpus, &covered, &query, request.now.time_zone(), &remembered.withheld);
    let frames = Frames::new(&*corpus.index, &chats, &request.now);
    let mut selection = Selection::new(quoter, frames, Facts::new(corpus, &chats), request.session);
    for memory in memories::in_view(
        remembered.in_force.iter().map(|stored| &stored.memory).collect(),
        request.max_bytes,
    ) {
        memories::add_memory(&mut selection, corpus, memory, Reason::Standing, usize::MAX);
    }

    let mut gatherer = Gatherer {
        corpus,
        request,
        query: &query,
        mentions: &mentions,
        meant: &meant,
        chats: &chats,
        meaning: QueryMeaning::new(semantic, corpus, &chats),
        selection,
        limit: request.max_bytes - Recollection::heading_bytes().min(request.max_bytes / 3),
        named_bytes: 0,
    };
    if has_subject {
        gatherer.add_what_bears(&indexed)?;
    }

    let mut recollection = gatherer.selection.finish();
    let hidden = covered
        .finish(corpus, recollection.quotations.iter().map(|quotation| quotation.session_id))?;
    recollection.quotations.retain(|quotation| !hidden.contains(&quotation.session_id));
    recollection.unindexed = covered.unindexed as u64;
    recollection.unembedded = gatherer.meaning.unembedded;
    recollection.asker = corpus.asker().map(str::to_owned);
    let max_bytes = request.max_bytes + gatherer.named_bytes;
    while recollection.prose_bytes(request.session) > max_bytes && recollection.drop_last() {}
    Ok(recollection)
}

fn covered_for(
    corpus: &Corpus,
    semantic: &SemanticSearch,
    query: &Query,
    request: &RecallRequest,
) -> Result<Covered> {
    if !request.only_session {
        return Covered::of_all(
            corpus,
            if semantic.has_background() { Bound::Turn(query) } else { Bound::All },
        );
    }

    let mut covered = Covered::of_session(corpus, request.session)?;
    covered.add_files(corpus)?;
    Ok(covered)
}

fn chats_out_of_view<'a>(
    corpus: &Corpus,
    covered: &'a Covered,
    request: &RecallRequest,
) -> Result<Eligible<'a>> {
    let mut chats = Eligible::in_chats(covered);
    let mut in_view = request.files_in_view.clone();

    if let Some(id) = request.session.filter(|_| !chats.is_empty())
        && let Some(asking) = covered.with_id(id)?
    {
        chats.leave_out_from(&asking, request.in_view_from);
        chats.leave_out_branches_of(&asking)?;
        // A coding agent has had its subagents' reports.
        if unless_gone(corpus.head(id))?.is_some_and(|head| head.filing.source.is_some()) {
            in_view.extend(corpus.children(id)?);
        }
    }
    chats.leave_out(&covered.with_ids(&in_view)?);
    Ok(chats)
}

impl Gatherer<'_> {
    fn add_what_bears(&mut self, memories: &IndexedMemories) -> Result<()> {
        let ranked = self.rank(self.chats)?;
        let ranked_memories = self.rank(&memories.eligible(self.chats.covered))?;
        let limit = self.selection.bytes + self.room() / 3;
        memories.add_that_bear(&ranked_memories, self.corpus, &mut self.selection, limit);
        self.add_named(&ranked)?;
        self.add_passages_of_cut_message()?;

        // More quotations are not more memory: a message gets as many as it has to go on.
        let bytes_before = self.selection.bytes;
        let modest =
            (bytes_before + BYTES_FOR_WEAK_MATCHES - Recollection::heading_bytes()).min(self.limit);
        let is_strong = ranked.iter().any(|found| self.bears_strongly(found));
        let limit = if is_strong { self.limit } else { modest };

        self.selection.look_for_restatements_in(&ranked);
        let third_of =
            |limit: usize| modest.max(bytes_before + limit.saturating_sub(bytes_before) / 3);
        self.add_noticed(third_of(limit), third_of(self.limit))?;
        if is_strong || ranked.iter().any(|found| bears(found, self.query)) {
            self.add_passages(&ranked, limit)?;
        }
        memories.remind_of_corrections(&mut self.selection);
        Ok(())
    }

    fn bears_strongly(&self, found: &Ranked) -> bool {
        let query = self.query;
        let keywords = query.mask_of(TermKind::Keyword);
        let names_speaker = query.place_of_speaker(&found.document.speaker).is_some();
        let held = found.terms.within(keywords).count() + usize::from(names_speaker);
        let has_words =
            |coverage: f64| found.coverage >= coverage && held >= keywords.count().min(2);
        let is_close = |closeness: f64| found.explanation.closeness >= Some(closeness);

        let is_plain = query.is_impersonal
            && keywords.count() <= MOST_KEYWORDS_OF_A_PLAIN_QUESTION
            && query.count_of(TermKind::Earlier) == 0;
        if found.reason == Reason::Time {
            true
        } else if is_plain && !names_speaker && found.document.voice != Voice::File {
            has_words(PLAIN_COVERAGE) || is_close(PLAIN_CLOSENESS)
        } else {
            // Where most chats are on one subject, its words weigh next to nothing.
            has_words(STRONG_COVERAGE)
                || held >= keywords.count().clamp(1, 3)
                || is_close(STRONG_CLOSENESS)
        }
    }

    fn room(&self) -> usize {
        self.limit.saturating_sub(self.selection.bytes)
    }

    fn is_full(&self) -> bool {
        self.selection.count >= self.request.max_quotations
    }

    /// A fact with a key that is much like the message may go past the usual limit.
    fn add_noticed(&mut self, usual_limit: usize, limit_if_close: usize) -> Result<()> {
        let facts = &self.selection.facts;
        if facts.eligible.is_empty() {
            return Ok(());
        }
        let related = self.meaning.similar(self.meant, &facts.eligible);

        let mut offered = 0;
        for (key, explanation) in
            facts.that_matter(self.query, related)?.into_iter().take(3 * MOST_FACTS)
        {
            let is_close = explanation.closeness >= Some(PLAIN_CLOSENESS);
            let limit = if is_close { limit_if_close } else { usual_limit };
            if (offered < MOST_FACTS || is_close)
                && !self.is_full()
                && let Some(offer) = self.selection.facts.passage_of(key, Reason::Noticed)?
            {
                offered += usize::from(
                    self.selection
                        .offer(Offer { explanation: Some(explanation), ..offer }, limit)?,
                );
            }
        }
        Ok(())
    }

    /// A part that does not fit is left to its passages.
    fn add_named(&mut self, ranked: &[Ranked]) -> Result<()> {
        let bytes_before = self.selection.bytes;
        let limit = self.limit.max(bytes_before + self.request.named_bytes);
        let quoter = &mut self.selection.quoter;
        for offer in
            named::offers(self.corpus, self.request, self.mentions, self.chats, ranked, quoter)?
        {
            if !self.is_full() {
                self.selection.offer(offer, limit)?;
            }
        }
        self.named_bytes =
            self.selection.bytes.saturating_sub(bytes_before).min(self.request.named_bytes);
        self.limit += self.named_bytes;
        Ok(())
    }

    fn add_passages_of_cut_message(&mut self) -> Result<()> {
        let covered = self.chats.covered;
        let (Some(id), Some(index)) = (self.request.session, self.request.cut_message) else {
            return Ok(());
        };
        let Some(session) = covered.with_id(id)? else { return Ok(()) };

        let mut ranked = self
            .rank(&Eligible::in_messages(covered, [Key::new(session.number, index)].into_iter()))?;
        // The model sees how the message starts, and that holds the question itself.
        ranked.retain(|found| found.key.part() > 0);
        self.add_passages(&ranked, self.limit * 4 / 5)
    }

    fn rank(&mut self, eligible: &Eligible) -> Result<Vec<Ranked>> {
        if eligible.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = (self.room() / BYTES_PER_QUOTATION).clamp(FEWEST_PASSAGES, MOST_PASSAGES);
        let Self { corpus, query, meant, meaning, .. } = self;

        let related = |names| {
            if query.terms.is_empty() {
                Vec::new()
            } else {
                meaning.similar(&query.without(names, meant), eligible)
            }
        };

        Ranking::new(&*corpus.index, query, eligible, Goal::Recall)?.best(wanted, related)
    }

    fn add_passages(&mut self, ranked: &[Ranked], limit: usize) -> Result<()> {
        let least_score = ranked.first().map_or(0.0, |best| best.score * LEAST_SHARE_OF_BEST);

        for (place, found) in
            ranked.iter().take_while(|found| found.score >= least_score).enumerate()
        {
            let Ranked { key, document, reason, .. } = found;
            if self.is_full() || (*reason == Reason::Context && document.voice == Voice::Tool) {
                continue;
            }

            let room = limit.saturating_sub(self.selection.bytes);
            let room = room - OVERHEAD_BYTES.min(room / 2);
            let may_be_cut =
                place == 0 || (document.voice == Voice::File && room >= SHORTEST_EXCERPT);
            let extent = if may_be_cut && document.bytes.len() > room {
                Extent::Within(if place == 0 { room } else { room.min(LONGEST_EXCERPT) })
            } else if document.parts > 1 && document.bytes.len() > LONGEST_EXCERPT {
                Extent::Within(LONGEST_EXCERPT)
            } else {
                Extent::Whole
            };

            let offer = Offer {
                explanation: Some(found.explanation.clone()),
                ..Offer::new(*key, document.clone(), extent, *reason)
            };
            if self.selection.offer(offer, limit)?
                && *reason != Reason::Context
                && let Some(question) = self.selection.frames.question_before(*key, document)?
            {
                self.selection.offer(question, limit)?;
            }
        }
        Ok(())
    }
}

/// A word such as "explain" is no reason to quote.
fn bears(found: &Ranked, query: &Query) -> bool {
    let has_subject = found.terms.without(query.mask_of(TermKind::Weak)).count() > 0;
    (has_subject && found.coverage >= LEAST_COVERAGE) || found.explanation.closeness.is_some()
}
