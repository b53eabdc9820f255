//! One search, from its text to its hits.

use super::{
    catch_up::{catch_up, catch_up_with_files},
    covered::Covered,
    eligible::Eligible,
    query::Query,
    rank::{Goal, Ranked, rank},
    semantic::{QueryMeaning, SemanticSearch},
    snippet::snippet,
    term_mask::TermMask,
};
use jiff::{Timestamp, ZonedDateTime};
use session_core::{
    Entry, SessionId,
    limits::{MESSAGE_BYTES, QUERY_BYTES},
    recall::Reason,
    wire::Hit,
};
use session_store::{
    Corpus, Error, Result,
    index::{IndexedSession, Key},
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
/// A listing fetches this many times its length, since forks hold copies.
const FETCHED_PER_HIT: usize = 4;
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
    check_length(text)?;
    if text.is_empty() && filter.times().is_none() {
        return Err(Error::Invalid(NO_QUERY.into()));
    }

    let covered = if filter.is_in_own_chat {
        catch_up_with_files(corpus, filter.session)?
    } else {
        catch_up(corpus, filter.session, &|_| {})?
    };
    let eligible = eligible_under(filter, &covered);
    let query = Query::parse(text, &filter.now.clone().unwrap_or_else(ZonedDateTime::now));
    if text.trim().is_empty() && filter.times().is_some() {
        return read_hits(corpus, &covered, &query, &newest(corpus, &eligible, limit)?);
    }

    let mut meaning = QueryMeaning::new(semantic, corpus, &eligible);
    let ranked = rank(&*corpus.index, &query, &eligible, Goal::Search, limit, |speaker_names| {
        // A speaker's name would draw the vector towards greetings, and is matched exactly anyway.
        meaning.similar(&query.without(speaker_names, text), &eligible)
    })?;
    if meaning.unembedded > 0 {
        let count = meaning.unembedded;
        tracing::warn!("{count} messages are not embedded yet; `chatbot-server index` does it now");
    }

    let mut hits = read_hits(corpus, &covered, &query, &ranked)?;
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(hits)
}

pub(crate) fn check_length(query: &str) -> Result<()> {
    if query.len() > QUERY_BYTES {
        return Err(Error::Invalid(format!(
            "\"query\" is longer than the limit of {QUERY_BYTES} bytes; use fewer words."
        )));
    }
    Ok(())
}

fn eligible_under<'a>(filter: &SearchFilter, covered: &'a Covered) -> Eligible<'a> {
    let among = filter.among.as_ref().map(HashSet::<&SessionId>::from_iter);
    let mut eligible = Eligible::among(covered, |IndexedSession { id, .. }| {
        (id.is_chat() || id.is_file() || filter.session == Some(*id))
            && among.as_ref().is_none_or(|ids| ids.contains(id))
    });
    eligible.scope.times = filter.times();

    if let Some(in_view) = filter.in_view
        && let Some(session) = covered.with_id(in_view.session)
    {
        eligible.leave_out_from(session, in_view.from);
        eligible.leave_out_branches_of(session);
    }
    eligible
}

/// With no words to rank by, the newest messages come first.
fn newest(corpus: &Corpus, eligible: &Eligible, limit: usize) -> Result<Vec<Ranked>> {
    let postings = corpus.index.newest(&eligible.scope, limit.saturating_mul(FETCHED_PER_HIT))?;
    let keys: Vec<Key> = postings.iter().map(|posting| posting.key).collect();
    let mut documents = corpus.index.documents(&keys)?;
    documents.sort_unstable_by_key(|(key, document)| (document.time, *key));

    let mut copies = HashSet::new();
    let mut listed = Vec::new();
    for (key, document) in documents.into_iter().rev() {
        let family = eligible.covered.holding(key).map_or(0, |session| session.family);
        if family == 0 || copies.insert((family, key.index(), document.terms.clone())) {
            let terms = TermMask::NONE;
            listed.push(Ranked {
                key,
                document,
                score: 0.0,
                coverage: 0.0,
                terms,
                reason: Reason::Time,
            });
        }
    }
    listed.truncate(limit);
    Ok(listed)
}

fn read_hits(
    corpus: &Corpus,
    covered: &Covered,
    query: &Query,
    ranked: &[Ranked],
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    let mut bytes = 0;
    let mut titles = HashMap::new();

    for found in ranked {
        let Some(session) = covered.holding(found.key) else {
            continue;
        };
        let Some(entry) = corpus.entry(session.id, found.key.index())? else {
            continue;
        };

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
    let head = unless_gone(corpus.head(id))?;
    let title = head.map(|head| head.info.title).unwrap_or_default();
    known.insert(id, title.clone());
    Ok(title)
}

fn hit(session_id: SessionId, title: String, entry: Entry, found: &Ranked, query: &Query) -> Hit {
    let id = entry.key().into_owned();
    let message = entry.message;
    let name = message.speaker().map(str::to_owned);
    let coverage = if query.is_vague { 0.0 } else { found.coverage };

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
