//! One search, from its text to its hits.

use super::{
    candidates::Eligible,
    catch_up::catch_up,
    corpus::{Corpus, searched_text},
    query::Query,
    rank::{Ranked, rank},
    semantic::SemanticSearch,
    snippet::snippet,
};
use crate::{
    error::{Error, Result, unless_gone},
    index::{IndexedSession, Key, Scope},
};
use jiff::Timestamp;
use session_core::{
    Entry, SessionId,
    limits::{MESSAGE_BYTES, QUERY_BYTES},
    wire::Hit,
};
use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

/// Which messages a search may find. The default is all of the user's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchFilter {
    /// Only those of this session.
    pub session: Option<SessionId>,
    /// Only those from this time on.
    pub since: Option<Timestamp>,
    /// Only those up to and including this time.
    pub until: Option<Timestamp>,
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
) -> Result<Vec<Hit>> {
    if text.len() > QUERY_BYTES {
        return Err(Error::Invalid(format!(
            "\"query\" is longer than the limit of {QUERY_BYTES} bytes; use fewer words."
        )));
    }

    let indexed = catch_up(corpus, filter.session, &|_| {})?;
    let eligible = eligible_under(filter, &indexed);
    let query = Query::parse(text);

    let ranked = rank(&*corpus.index, &query, &eligible, limit, |speaker_names| {
        // A speaker's name would draw the vector towards greetings, and is matched exactly anyway.
        let text = query.without(speaker_names, text);
        semantic.similar(corpus, &indexed, &text, &eligible.scope)
    })?;
    read_hits(corpus, &indexed, &query, &ranked)
}

fn eligible_under(filter: &SearchFilter, indexed: &[IndexedSession]) -> Eligible {
    let mut keys = match filter.session.and_then(|id| number_of(id, indexed)) {
        Some(number) => Key::all_of(number),
        None => 0..=i64::MAX,
    };

    let mut excluded = None;
    if let Some(in_view) = filter.in_view
        && let Some(number) = number_of(in_view.session, indexed)
    {
        let first = Key::new(number, in_view.from).0;
        let last = *Key::all_of(number).end();
        if last == *keys.end() {
            // What lies at the end of the scope, the index itself can leave out.
            keys = *keys.start()..=first - 1;
        } else {
            excluded = Some(first..=last);
        }
    }

    Eligible {
        scope: Scope { keys, times: filter.times() },
        excluded,
        message_count: indexed.iter().map(|session| session.count).sum(),
    }
}

fn number_of(id: SessionId, indexed: &[IndexedSession]) -> Option<i64> {
    let session = indexed.iter().find(|session| session.id == id)?;
    Some(session.number)
}

/// The text comes from the store, so what was deleted a moment ago is never shown.
fn read_hits(
    corpus: &Corpus,
    indexed: &[IndexedSession],
    query: &Query,
    ranked: &[Ranked],
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    let mut bytes = 0;
    let mut titles = HashMap::new();

    for found in ranked {
        let number = found.key.session();
        let Some(session) = indexed.iter().find(|session| session.number == number) else {
            continue;
        };
        let entry = corpus.store.entry(corpus.user, session.id, found.key.index());
        let Some(entry) = unless_gone(entry)?.flatten() else {
            continue;
        };
        if entry.message.forgotten {
            continue;
        }

        bytes += entry.message.content.len();
        if bytes > MESSAGE_BYTES && !hits.is_empty() {
            break;
        }
        let title = title_of(corpus, session.id, &mut titles)?;
        hits.push(hit(session.id, title, entry, found, query));
    }
    Ok(hits)
}

fn title_of(
    corpus: &Corpus,
    id: SessionId,
    known: &mut HashMap<SessionId, String>,
) -> Result<String> {
    if let Some(title) = known.get(&id) {
        return Ok(title.clone());
    }
    let head = unless_gone(corpus.store.head(corpus.user, id))?;
    let title = head.map(|head| head.info.title).unwrap_or_default();
    known.insert(id, title.clone());
    Ok(title)
}

fn hit(session_id: SessionId, title: String, entry: Entry, found: &Ranked, query: &Query) -> Hit {
    let id = entry.key().into_owned();
    let message = entry.message;
    let coverage = if query.is_vague { 0.0 } else { found.coverage };
    Hit {
        session_id,
        index: entry.index,
        id,
        snippet: snippet(&searched_text(&message), query),
        outside: message.outside || !message.attachments.is_empty(),
        role: message.role,
        content: message.content,
        created_at: message.created_at.unwrap_or_else(|| time_as_text(found.time)),
        score: (found.score * 1e4).round() / 1e4,
        coverage: (coverage * 1e3).round() / 1e3,
        title,
        name: message.name,
    }
}

fn time_as_text(millisecond: i64) -> String {
    let time = Timestamp::from_millisecond(millisecond).unwrap_or_default();
    format!("{time:.3}")
}
