//! Brings an index level with the transcripts. Searches do this, so appends never have to.

use super::{
    corpus::{Corpus, Covered},
    documents::{documents_of, family_of},
    marks,
};
use crate::{
    error::{Error, Result, unless_gone},
    index::{Batch, IndexedSession},
    progress::Progress,
    store::{Head, ListedSession, Span},
};
use session_core::{SessionId, limits::MIB};
use std::{
    collections::HashMap,
    sync::mpsc::{self, SyncSender},
    thread,
    time::{Duration, Instant},
};

const BATCH_MESSAGES: u64 = 5_000;
const BATCH_BYTES: usize = MIB;
const FEWEST_IN_BULK: usize = 4;
const GROUP_BYTES: usize = MIB;
/// What a session counts for in a group, beside its words.
const SESSION_BYTES: usize = 500;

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
    let mut backlog = Backlog::find(corpus)?;
    let total = backlog.unknown.len() as u64;
    backlog.index_unknown(corpus, &mut |done| {
        report(Progress::new("Indexing", done as u64, total));
        true
    })?;
    backlog.index_changed(corpus)?;
    backlog.changed = std::mem::take(&mut backlog.unknown);
    backlog.index_changed(corpus)?;
    Ok(Covered::new(backlog.level))
}

/// Indexes for about that long, and returns how many sessions are left.
pub(crate) fn catch_up_for(corpus: &Corpus, duration: Duration) -> Result<u64> {
    let started = Instant::now();
    let mut backlog = Backlog::find(corpus)?;
    if backlog.index_unknown(corpus, &mut |_| started.elapsed() < duration)? {
        return Ok(backlog.unknown.len() as u64);
    }
    catch_up(corpus, None, &|_| {})?;
    Ok(0)
}

/// How far the index is behind the store.
pub(super) struct Backlog {
    pub level: Vec<IndexedSession>,
    /// The sessions of which it has an earlier state.
    changed: Vec<ListedSession>,
    /// Those of which it has nothing, oldest first, so that higher keys are newer messages.
    pub unknown: Vec<ListedSession>,
}

impl Backlog {
    /// It also takes the sessions that are gone out of the index.
    pub fn find(corpus: &Corpus) -> Result<Self> {
        // The index is read first, so that a session made meanwhile is not taken for a deleted one.
        let known = corpus.index.sessions(None)?;
        let mut known: HashMap<_, _> =
            known.into_iter().map(|session| (session.id, session)).collect();

        let mut backlog = Self { level: Vec::new(), changed: Vec::new(), unknown: Vec::new() };
        for listed in corpus.store.list(corpus.user)? {
            match known.remove(&listed.id) {
                Some(indexed) if indexed.version == listed.version => backlog.level.push(indexed),
                Some(_) => backlog.changed.push(listed),
                None => backlog.unknown.push(listed),
            }
        }
        for deleted in known.into_keys() {
            remove(corpus, deleted)?;
        }
        backlog.unknown.sort_unstable_by_key(|listed| listed.updated_at);
        Ok(backlog)
    }

    /// Indexes many at a time, for as long as `go_on`, told how many are done, agrees. Says whether
    /// it was stopped. A few are left to be indexed one by one.
    pub fn index_unknown(
        &mut self,
        corpus: &Corpus,
        go_on: &mut dyn FnMut(usize) -> bool,
    ) -> Result<bool> {
        if self.unknown.len() < FEWEST_IN_BULK {
            return Ok(false);
        }
        let was_stopped = index_in_bulk(corpus, &self.unknown, go_on)?;
        // Others may have appended, erased and deleted meanwhile.
        *self = Self::find(corpus)?;
        Ok(was_stopped)
    }

    pub fn index_changed(&mut self, corpus: &Corpus) -> Result<()> {
        for listed in self.changed.drain(..) {
            match catch_up_on(corpus, listed.id) {
                Ok(indexed) => self.level.push(indexed),
                Err(Error::NotFound(_)) => {}
                Err(error) if error.concerns_one_file() => {
                    tracing::warn!("search skips a session: {error}");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// One thread reads sessions and splits their words, while this one writes the index. Says whether
/// it was stopped.
fn index_in_bulk(
    corpus: &Corpus,
    sessions: &[ListedSession],
    go_on: &mut dyn FnMut(usize) -> bool,
) -> Result<bool> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        scope.spawn(move || read_groups(corpus, sessions, &sender));
        for group in receiver {
            let Group { batches, sessions_done, ends_a_session } = group?;
            corpus.index.extend(&batches)?;
            if ends_a_session && !go_on(sessions_done) && sessions_done < sessions.len() {
                return Ok(true);
            }
        }
        Ok(false)
    })
}

/// What is written to the index in one transaction.
#[derive(Default)]
struct Group {
    batches: Vec<Batch>,
    sessions_done: usize,
    ends_a_session: bool,
}

/// It ends when nobody listens any more.
fn read_groups(corpus: &Corpus, sessions: &[ListedSession], sender: &SyncSender<Result<Group>>) {
    let mut batches = Vec::new();
    let mut bytes = 0;
    for (done, listed) in sessions.iter().enumerate() {
        let mut from = 0;
        loop {
            let head = corpus.store.head(corpus.user, listed.id);
            let read =
                head.and_then(|head| Ok((read_batch(corpus, &head, from)?, head.info.count)));
            let (batch, count) = match read {
                Ok(read) => read,
                // It is tried again by itself, and reported then.
                Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                    break;
                }
                Err(error) => return drop(sender.send(Err(error))),
            };
            let ends_a_session = batch.to >= count || batch.to == from;
            from = batch.to;
            bytes += SESSION_BYTES
                + batch.documents.iter().map(|(_, one)| one.terms.len()).sum::<usize>();
            batches.push(batch);

            if bytes > GROUP_BYTES {
                let batches = std::mem::take(&mut batches);
                let sessions_done = done + usize::from(ends_a_session);
                if sender.send(Ok(Group { batches, sessions_done, ends_a_session })).is_err() {
                    return;
                }
                bytes = 0;
            }
            if ends_a_session {
                break;
            }
        }
    }
    let _ = sender.send(Ok(Group { batches, sessions_done: sessions.len(), ends_a_session: true }));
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
        corpus.index.extend(&[read_batch(corpus, &head, from)?])?;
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

    let project_mark = head.filing.project.as_deref().map(marks::of_project);
    let mut documents = Vec::new();
    let mut retracted = Vec::new();
    for entry in &page.messages {
        documents.extend(documents_of(entry, &head.info, project_mark.as_deref()));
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
