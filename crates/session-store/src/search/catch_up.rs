//! Brings an index level with the transcripts. Searches do this, so appends never have to.

use super::{
    corpus::{Corpus, Covered},
    documents::{documents_of, family_of},
};
use crate::{
    error::{Error, Result, unless_gone},
    index::{Batch, IndexedSession},
    progress::Progress,
    store::{Head, Span},
};
use session_core::{SessionId, limits::MIB};
use std::collections::HashMap;

const BATCH_MESSAGES: u64 = 5_000;
const BATCH_BYTES: usize = 4 * MIB;

/// What a search index covers.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct IndexReport {
    /// How many sessions.
    pub sessions: usize,
    /// How many messages those hold.
    pub messages: u64,
}

/// Indexes all that is new, in the expectation that it is much.
pub(crate) fn update_index(corpus: &Corpus, report: &dyn Fn(Progress)) -> Result<IndexReport> {
    let covered = catch_up(corpus, None, report)?;
    corpus.index.tidy()?;

    let mut total = IndexReport::default();
    for session in covered.all().iter().filter(|session| session.id != SessionId::MEMORIES) {
        total.sessions += 1;
        total.messages += session.count;
    }
    Ok(total)
}

/// Indexes what is new in one session or in all, and returns the sessions that are indexed.
pub(crate) fn catch_up(
    corpus: &Corpus,
    only: Option<SessionId>,
    report: &dyn Fn(Progress),
) -> Result<Covered> {
    if let Some(id) = only {
        return Ok(Covered::new(vec![catch_up_on(corpus, id)?]));
    }

    // The index is read first, so that a session made meanwhile is not taken for a deleted one.
    let known = corpus.index.sessions(None)?;
    let mut known: HashMap<_, _> = known.into_iter().map(|session| (session.id, session)).collect();

    let mut level = Vec::new();
    let mut behind = Vec::new();
    for listed in corpus.store.list(corpus.user)? {
        match known.remove(&listed.id) {
            Some(indexed) if indexed.version == listed.version => level.push(indexed),
            _ => behind.push(listed),
        }
    }
    for deleted in known.into_keys() {
        remove(corpus, deleted)?;
    }

    // Oldest first, so that higher keys are newer messages.
    behind.sort_unstable_by_key(|listed| listed.updated_at);
    for (done, listed) in (1..).zip(&behind) {
        match catch_up_on(corpus, listed.id) {
            Ok(indexed) => level.push(indexed),
            Err(Error::NotFound(_)) => {}
            Err(error) if error.concerns_one_file() => {
                tracing::warn!("search skips a session: {error}");
            }
            Err(error) => return Err(error),
        }
        report(Progress::new("Indexing", done, behind.len() as u64));
    }
    Ok(Covered::new(level))
}

fn catch_up_on(corpus: &Corpus, id: SessionId) -> Result<IndexedSession> {
    // The session's length at the first look. To aim for more could mean to chase a writer for
    // ever.
    let mut goal = None;

    // Each round looks again, because other processes index, append, forget and delete meanwhile.
    loop {
        let indexed = corpus.index.sessions(Some(id))?.pop();
        let Some(head) = unless_gone(corpus.store.head(corpus.user, id))? else {
            remove(corpus, id)?;
            return Err(Error::missing(id));
        };

        let mut from = 0;
        if let Some(indexed) = indexed {
            let has_reached_goal = goal.is_some_and(|goal| indexed.count >= goal);
            if indexed.revision != head.revision {
                remove(corpus, id)?;
            } else if indexed.version == head.version || has_reached_goal {
                return Ok(indexed);
            } else {
                from = indexed.count;
            }
        }

        goal.get_or_insert(head.info.count);
        corpus.index.extend(&read_batch(corpus, &head, from)?)?;
    }
}

/// For a session that was edited or removed by hand, perhaps to be rid of some text.
fn remove(corpus: &Corpus, id: SessionId) -> Result<()> {
    corpus.index.remove(id)?;
    corpus.index.scrub()?;
    Ok(())
}

fn read_batch(corpus: &Corpus, head: &Head, from: u64) -> Result<Batch> {
    let id = head.info.session_id;
    let span = Span::starting(from, BATCH_MESSAGES, BATCH_BYTES);
    let page = corpus.store.read(corpus.user, id, &span)?;

    let mut documents = Vec::new();
    let mut retracted = Vec::new();
    for entry in &page.messages {
        documents.extend(documents_of(entry, &head.info));
        for key in &entry.message.retracts {
            if let Some(index) = corpus.store.index_of_key(corpus.user, id, key)? {
                retracted.push(index);
            }
        }
    }

    let to = page.messages.last().map_or(page.count, |last| last.index + 1);
    let version = if to == head.info.count { head.version } else { 0 };
    let family = page.messages.first().map_or(0, |first| family_of(&first.message));
    Ok(Batch { id, revision: page.revision, version, from, to, family, documents, retracted })
}
