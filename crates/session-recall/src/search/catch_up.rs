//! Brings an index level with the transcripts. Searches do this, so appends never have to.

use super::{
    Query,
    batches::{index_in_bulk, read_batch},
    likeliest::likeliest_first,
};
use session_core::SessionId;
use session_store::{
    Corpus, Error, ListedSession, Member, Progress, Result, index::IndexedSession, unless_gone,
};
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

const FEWEST_IN_BULK: usize = 4;
/// Indexing this many small sessions takes under a second. A turn that finds more indexes only the likeliest.
const MOST_INDEXED_IN_A_TURN: usize = 3_000;
const LIKELIEST: usize = 500;
/// Each step looks at every session twice. Steps of a fixed length would make the whole grow with the
/// square of their number, so a step works this many times as long as one look takes.
const LOOKS_IN_A_STEP: u32 = 8;
const LONGEST_STEP: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexReport {
    pub sessions: usize,
    pub messages: u64,
}

/// How much may be indexed before a search answers.
#[derive(Clone, Copy)]
pub(crate) enum Bound<'a> {
    All,
    /// What a turn has time for, with the sessions that are likeliest for this query.
    Turn(&'a Query),
}

/// Indexes all that is new, in the expectation that it is much.
pub(crate) fn update_index(corpus: &Corpus, report: &dyn Fn(Progress)) -> Result<IndexReport> {
    let sessions = catch_up(corpus, report)?;
    corpus.index.tidy()?;

    let mut total = IndexReport::default();
    for session in sessions.iter().filter(|session| session.id.is_chat()) {
        total.sessions += 1;
        total.messages += session.count;
    }
    Ok(total)
}

/// Indexes all that is new, and returns the sessions in the order of their numbers.
pub(super) fn catch_up(corpus: &Corpus, report: &dyn Fn(Progress)) -> Result<Vec<IndexedSession>> {
    let mut backlog = Backlog::find(corpus)?;
    backlog.index_all(corpus, report)?;

    backlog.level.sort_unstable_by_key(|session| session.number);
    Ok(backlog.level)
}

/// Indexes for about that long, or longer in a very large store, and returns how many sessions are left.
pub(crate) fn catch_up_for(corpus: &Corpus, duration: Duration) -> Result<u64> {
    let started = Instant::now();
    let mut backlog = Backlog::find(corpus)?;
    let duration = duration.max(LONGEST_STEP.min(started.elapsed() * LOOKS_IN_A_STEP));
    if backlog.index_unknown(corpus, &mut |_| started.elapsed() < duration)? {
        return Ok(backlog.unknown.len() as u64);
    }
    catch_up(corpus, &|_| {})?;
    Ok(0)
}

/// How far the index is behind the store.
#[derive(Default)]
pub(super) struct Backlog {
    /// All that the corpus has.
    members: Vec<Member>,
    level: Vec<IndexedSession>,
    /// The sessions of which it has an earlier state.
    changed: Vec<ListedSession>,
    /// Those of which it has nothing, oldest first, so that higher keys are newer messages.
    unknown: Vec<ListedSession>,
}

impl Backlog {
    /// For a whole corpus, it also takes the sessions that are gone out of the index.
    pub fn find(corpus: &Corpus) -> Result<Self> {
        // The index is read first, so that a session made meanwhile is not taken for a deleted one.
        let all_known = corpus.is_whole().then(|| corpus.index.sessions(None)).transpose()?;
        let (listed, members): (Vec<_>, Vec<_>) = corpus.list()?.into_iter().unzip();
        let mut backlog = Self { members, ..Self::default() };
        let known = match all_known {
            Some(all) => all,
            None => corpus
                .index
                .sessions(Some(&Vec::from_iter(listed.iter().map(|listed| listed.id))))?,
        };
        let mut known: HashMap<_, _> =
            known.into_iter().map(|session| (session.id, session)).collect();
        for listed in listed {
            match known.remove(&listed.id) {
                Some(indexed) if indexed.version == listed.version => backlog.level.push(indexed),
                Some(_) => backlog.changed.push(listed),
                None => backlog.unknown.push(listed),
            }
        }
        if !known.is_empty() {
            remove(corpus, &Vec::from_iter(known.into_keys()))?;
        }
        backlog.unknown.sort_unstable_by_key(|listed| (listed.updated_at, listed.id));
        Ok(backlog)
    }

    /// Returns the sessions that are then indexed, all members, and how many of those are left.
    pub fn index_within(
        mut self,
        corpus: &Corpus,
        bound: Bound,
    ) -> Result<(Vec<IndexedSession>, Vec<Member>, usize)> {
        match bound {
            Bound::Turn(query) if self.unknown.len() > MOST_INDEXED_IN_A_TURN => {
                corpus
                    .index
                    .reserve(&Vec::from_iter(self.unknown.iter().map(|listed| listed.id)))?;
                let likeliest = &likeliest_first(corpus, &self.unknown, query)[..LIKELIEST];
                index_in_bulk(corpus, likeliest, &mut |_| true)?;

                self.level.extend(
                    corpus.index.sessions(Some(&Vec::from_iter(
                        likeliest.iter().map(|listed| listed.id),
                    )))?,
                );
                self.index_changed(corpus)?;
                Ok((self.level, self.members, self.unknown.len() - LIKELIEST))
            }
            Bound::Turn(_) | Bound::All => {
                self.index_all(corpus, &|_| {})?;
                Ok((self.level, self.members, 0))
            }
        }
    }

    fn index_all(&mut self, corpus: &Corpus, report: &dyn Fn(Progress)) -> Result<()> {
        let total = self.unknown.len() as u64;
        self.index_unknown(corpus, &mut |done| {
            report(Progress::new("Indexing", done as u64, total));
            true
        })?;
        self.changed.append(&mut self.unknown);
        self.index_changed(corpus)
    }

    /// Indexes many at a time, for as long as `go_on`, told how many are done, agrees. Says whether
    /// it was stopped. A few are left to be indexed one by one.
    fn index_unknown(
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

    fn index_changed(&mut self, corpus: &Corpus) -> Result<()> {
        for listed in self.changed.drain(..) {
            self.level.extend(catch_up_on(corpus, listed.id)?);
        }
        Ok(())
    }
}

/// Indexes what is new in one session. `None` if it is gone or damaged.
pub(super) fn catch_up_on(corpus: &Corpus, id: SessionId) -> Result<Option<IndexedSession>> {
    match index_session(corpus, id) {
        Err(error) if error.concerns_one_file() => {
            tracing::warn!("search skips a session: {error}");
            Ok(None)
        }
        outcome => unless_gone(outcome),
    }
}

fn index_session(corpus: &Corpus, id: SessionId) -> Result<IndexedSession> {
    // The session's length at the first look. To aim for more could mean to chase a writer for
    // ever.
    let mut goal = None;

    // Each round looks again, because other processes index, append, forget and delete meanwhile.
    loop {
        let indexed = corpus.index.sessions(Some(&[id]))?.pop();
        let Some(head) = unless_gone(corpus.head(id))? else {
            remove(corpus, &[id])?;
            return Err(Error::missing(id));
        };

        let mut from = 0;
        if let Some(indexed) = indexed {
            let has_reached_goal = goal.is_some_and(|goal| indexed.count >= goal);
            if indexed.revision != head.revision {
                remove(corpus, &[id])?;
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
fn remove(corpus: &Corpus, ids: &[SessionId]) -> Result<()> {
    corpus.index.remove(ids)?;
    corpus.index.scrub()?;
    Ok(())
}
