//! One search, from its text to its hits.

use super::{
    Bound, Close, Covered, Eligible, Goal, Query, QueryMeaning, Ranked, Ranking, SemanticSearch,
    TermKind, snippet::snippet, term_mask::TermMask,
};
use jiff::{Timestamp, ZonedDateTime};
use session_core::{
    Entry, SessionId,
    limits::{MESSAGE_BYTES, QUERY_BYTES},
    recall::{Explanation, Reason},
    wire::{Hit, Hits},
};
use session_store::{
    Corpus, Error, Result,
    index::{Key, Tier, Voice},
    unless_gone,
};
use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    sync::Arc,
};

/// In a query of up to this many terms, the very form that was typed beats a word's other forms.
const MOST_VERBATIM_TERMS: usize = 2;
const VERBATIM_BONUS: f64 = 0.5;
/// A listing by time has at most this many.
const MOST_LISTED: usize = 1_000;
const SHORTEST_COMPLETED: usize = 3;
const MOST_COMPLETIONS: usize = 12;
const NO_QUERY: &str = "\"query\" is missing. Give some words, or \"since\" or \"until\".";

/// Which messages a search may find. The default is all that the handle reaches.
#[derive(Clone, Debug, Default)]
pub struct SearchFilter {
    pub session: Option<SessionId>,
    /// That session is the one that asks, so its project's standing files count as its own.
    pub is_in_own_chat: bool,
    /// Only those of these sessions.
    pub among: Option<Vec<SessionId>>,
    pub since: Option<Timestamp>,
    /// Only those up to and including this time.
    pub until: Option<Timestamp>,
    /// The user's time, from which words such as "yesterday" are counted. By default, this machine's.
    pub now: Option<ZonedDateTime>,
    /// How many hits to pass over.
    pub offset: usize,
    /// The query's last word may be only the start of one, and it is searched for by words alone.
    pub is_partial: bool,
    in_view: Option<InView>,
}

/// The end of a session, which the caller already has.
#[derive(Clone, Copy, Debug)]
struct InView {
    session: SessionId,
    from: u64,
}

impl SearchFilter {
    /// Leaves out one session's messages from the index `from` on, which the caller already has.
    pub fn leave_out_tail(&mut self, session: SessionId, from: u64) {
        self.in_view = Some(InView { session, from });
    }

    /// In Unix milliseconds.
    fn times(&self) -> Option<RangeInclusive<i64>> {
        if self.since.is_none() && self.until.is_none() {
            return None;
        }
        let since = self.since.map_or(-i64::MAX, Timestamp::as_millisecond);
        let until = self.until.map_or(i64::MAX, Timestamp::as_millisecond);
        Some(since..=until)
    }
}

pub(crate) fn search(
    corpus: &Corpus,
    semantic: &Arc<SemanticSearch>,
    text: &str,
    filter: &SearchFilter,
    limit: usize,
) -> Result<Hits> {
    check_length(text)?;
    if text.is_empty() && filter.times().is_none() {
        return Err(Error::Invalid(NO_QUERY.into()));
    }

    let mut covered = match filter.session {
        Some(id) => Covered::of_session(corpus, Some(id))?,
        None => Covered::of_all(corpus, Bound::All)?,
    };
    if filter.is_in_own_chat {
        covered.add_files(corpus)?;
    }
    let eligible = eligible_under(filter, &covered)?;
    let mut query = Query::parse(text, &filter.now.clone().unwrap_or_else(ZonedDateTime::now));
    if filter.is_partial {
        complete_last_word(corpus, &mut query, text)?;
    }

    let wanted = filter.offset.saturating_add(limit);
    let found = if text.trim().is_empty() && filter.times().is_some() {
        newest(corpus, &eligible)?
    } else if filter.is_partial {
        // Half a word has no meaning, and an embedding provider must not be sent each keystroke.
        matching(corpus, &query, &eligible, wanted, |_| Vec::new())?
    } else {
        let mut meaning = QueryMeaning::new(semantic, corpus, &eligible);
        matching(corpus, &query, &eligible, wanted, |speaker_names| {
            // A speaker's name would draw the vector towards greetings, and is matched exactly anyway.
            let similar = meaning.similar(&query.without(speaker_names, text), &eligible);
            if meaning.unembedded > 0 {
                let count = meaning.unembedded;
                tracing::warn!(
                    "{count} messages are not embedded yet; `chatbot-server index` does it now"
                );
            }
            similar
        })?
    };

    let page = Vec::from_iter(found.best.into_iter().skip(filter.offset).take(limit));
    let (mut hits, passed) = read_hits(corpus, &covered, &query, &page)?;
    let hidden = covered.finish(corpus, hits.iter().map(|hit| hit.session_id))?;
    hits.retain(|hit| !hidden.contains(&hit.session_id));
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));

    let next = filter.offset.saturating_add(passed);
    Ok(Hits {
        hits,
        total: found.total as u64,
        typed_with_all_words: found.typed_with_all_words as u64,
        next_offset: (passed > 0 && next < found.total).then_some(next as u64),
    })
}

fn complete_last_word(corpus: &Corpus, query: &mut Query, text: &str) -> Result<()> {
    if let Some(last) = query.terms.last_mut()
        && text.ends_with(&last.written)
        && last.text.chars().count() >= SHORTEST_COMPLETED
    {
        last.loose.extend(corpus.index.completions(&last.text, MOST_COMPLETIONS)?);
    }
    Ok(())
}

/// The first messages of a search, and how many there are in all.
struct Found {
    best: Vec<Ranked>,
    total: usize,
    typed_with_all_words: usize,
}

/// At least `wanted`, if there are so many.
fn matching(
    corpus: &Corpus,
    query: &Query,
    eligible: &Eligible,
    wanted: usize,
    find_similar: impl FnOnce(TermMask) -> Vec<Close>,
) -> Result<Found> {
    let mut ranking = Ranking::new(&*corpus.index, query, eligible, Goal::Search)?;
    let mut best = ranking.best(usize::MAX, find_similar)?;
    while best.len() < wanted
        && let Some(more) = ranking.next_best()?
    {
        best.extend(more);
    }

    let unranked = ranking
        .candidates
        .messages_holding(TermMask::NONE)
        .filter(|message| !ranking.found.contains(&message.key));
    let with_all_words = ranking.candidates.messages_holding(query.mask_of(TermKind::Keyword));
    Ok(Found {
        total: best.len() + if ranking.is_exhausted() { 0 } else { unranked.count() },
        typed_with_all_words: with_all_words.filter(|message| message.tier == Tier::People).count(),
        best,
    })
}

pub(crate) fn check_length(query: &str) -> Result<()> {
    if query.len() > QUERY_BYTES {
        return Err(Error::Invalid(format!(
            "\"query\" is longer than the limit of {QUERY_BYTES} bytes; use fewer words."
        )));
    }
    Ok(())
}

fn eligible_under<'a>(filter: &SearchFilter, covered: &'a Covered) -> Result<Eligible<'a>> {
    let mut eligible = Eligible::in_chats(covered);
    if let Some(id) = filter.session.filter(|id| id.is_memories()) {
        eligible = Eligible::in_sessions(covered, covered.with_id(id)?);
    }
    if let Some(ids) = &filter.among {
        let admitted = covered
            .with_ids(ids)?
            .into_iter()
            .filter(|session| eligible.admits(Key::new(session.number, 0)));
        eligible = Eligible::in_sessions(covered, Vec::from_iter(admitted));
    }

    eligible.scope.times = filter.times();
    if let Some(in_view) = filter.in_view
        && let Some(session) = covered.with_id(in_view.session)?
    {
        eligible.leave_out_from(&session, in_view.from);
        eligible.leave_out_branches_of(&session)?;
    }
    Ok(eligible)
}

/// With no words to rank by, the newest messages come first.
fn newest(corpus: &Corpus, eligible: &Eligible) -> Result<Found> {
    let postings = corpus.index.newest(&eligible.scope, MOST_LISTED)?;
    let keys: Vec<Key> = postings.iter().map(|posting| posting.key).collect();
    eligible.covered.numbered(keys.iter().map(|key| key.session()))?;
    let mut documents = corpus.index.documents(&keys)?;
    documents.sort_unstable_by_key(|(key, document)| (document.time, *key));

    let mut copies = HashSet::new();
    let mut listed = Vec::new();
    for (key, document) in documents.into_iter().rev() {
        let family = eligible.covered.holding(key)?.map_or(0, |session| session.family);
        if family == 0 || copies.insert((family, key.index(), document.terms.clone())) {
            let terms = TermMask::NONE;
            listed.push(Ranked {
                key,
                document,
                score: 0.0,
                coverage: 0.0,
                terms,
                reason: Reason::Time,
                explanation: Explanation::default(),
            });
        }
    }
    let typed = listed.iter().filter(|found| found.document.voice == Voice::Person).count();
    Ok(Found { total: listed.len(), typed_with_all_words: typed, best: listed })
}

/// Also returns how many of `ranked` they stand for.
fn read_hits(
    corpus: &Corpus,
    covered: &Covered,
    query: &Query,
    ranked: &[Ranked],
) -> Result<(Vec<Hit>, usize)> {
    let mut hits = Vec::new();
    let mut bytes = 0;
    let mut titles = HashMap::new();

    for (place, found) in ranked.iter().enumerate() {
        let Some(session) = covered.holding(found.key)? else {
            continue;
        };
        let Some(entry) = corpus.entry(session.id, found.key.index())? else {
            continue;
        };

        bytes += entry.message.content.len();
        if bytes > MESSAGE_BYTES && !hits.is_empty() {
            return Ok((hits, place));
        }
        let title = title_of(corpus, session.id, &mut titles)?;
        hits.push(hit(session.id, title, entry, found, query));
    }
    Ok((hits, ranked.len()))
}

fn title_of(
    corpus: &Corpus,
    id: SessionId,
    known: &mut HashMap<SessionId, String>,
) -> Result<String> {
    if let Some(title) = known.get(&id) {
        return Ok(title.clone());
    }
    let head = unless_gone(corpus.head(id))?;
    let title = head.map(|head| head.info.title).unwrap_or_default();
    known.insert(id, title.clone());
    Ok(title)
}

fn hit(session_id: SessionId, title: String, entry: Entry, found: &Ranked, query: &Query) -> Hit {
    let id = entry.key().into_owned();
    let message = entry.message;
    let name = message.speaker().map(str::to_owned);
    let coverage = if query.is_vague {
        0.0
    } else {
        found.coverage.max(found.explanation.closeness.unwrap_or(0.0))
    };

    let text = message.full_text();
    let bytes = &found.document.bytes;
    let mut snippet = snippet(text.get(bytes.clone()).unwrap_or_default(), query);
    if bytes.start > 0 && !snippet.text.starts_with('…') {
        snippet.text.insert(0, '…');
    }
    if bytes.end < text.len() && !snippet.text.ends_with('…') {
        snippet.text.push('…');
    }
    let score = found.score * verbatim_factor(query, snippet.verbatim);

    Hit {
        session_id,
        index: entry.index,
        id,
        snippet: snippet.text,
        sentence: bytes.start + snippet.sentence.start..bytes.start + snippet.sentence.end,
        outside: message.outside || !message.attachments.is_empty(),
        role: message.role,
        content: message.content,
        created_at: message.created_at.unwrap_or_else(|| time_as_text(found.document.time)),
        score: (score * 1e4).round() / 1e4,
        coverage: (coverage * 1e3).round() / 1e3,
        title,
        name,
    }
}

fn verbatim_factor(query: &Query, verbatim: TermMask) -> f64 {
    if !(1..=MOST_VERBATIM_TERMS).contains(&query.terms.len()) {
        return 1.0;
    }
    1.0 + VERBATIM_BONUS * verbatim.count() as f64 / query.terms.len() as f64
}

fn time_as_text(millisecond: i64) -> String {
    let time = Timestamp::from_millisecond(millisecond).unwrap_or_default();
    format!("{time:.3}")
}
