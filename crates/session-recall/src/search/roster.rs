//! Which of an index's sessions a scope has.
//!
//! Listing them costs more than a search once there are thousands. So a large roster is kept as a note in
//! the index, and brought up to date from the store's changes. It only says where to look: what is found
//! is held against the wall again.

use super::catch_up::{Backlog, Bound, catch_up_on};
use rangemap::RangeSet;
use serde::{Deserialize, Serialize};
use session_core::{SessionId, SessionKind};
use session_store::{Corpus, Member, Result, index::IndexedSession};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Fewer are listed each time.
const FEWEST_KEPT: usize = 256;

/// Some sessions, by their numbers in the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Numbers {
    pub ranges: RangeSet<i64>,
    /// About how many passages they have.
    pub passages: u64,
}

impl Numbers {
    pub fn add(&mut self, session: &IndexedSession) {
        if !self.ranges.contains(&session.number) {
            self.ranges.insert(session.number..session.number + 1);
            self.passages += session.passages;
        }
    }

    pub fn remove(&mut self, session: &IndexedSession) {
        if self.ranges.contains(&session.number) {
            self.ranges.remove(session.number..session.number + 1);
            self.passages = self.passages.saturating_sub(session.passages);
        }
    }

    /// `sessions` are in order.
    fn of<'a>(sessions: impl Iterator<Item = &'a IndexedSession>) -> Self {
        let sessions = Vec::from_iter(sessions);
        let runs = sessions.chunk_by(|session, next| session.number + 1 == next.number);

        Self {
            ranges: runs.map(|run| run[0].number..run[run.len() - 1].number + 1).collect(),
            passages: sessions.iter().map(|session| session.passages).sum(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Roster {
    /// The store's mark for the moment up to which it is right.
    mark: Option<String>,
    /// Tells this note from one that was removed and made again.
    nonce: String,
    /// With the standing files, if the scope has all projects.
    pub chats: Numbers,
    pub facts: Numbers,
    /// By family, the forks and their children.
    pub branches: BTreeMap<SessionId, BTreeSet<SessionId>>,
    /// The model that has embedded all but `unembedded`.
    pub embedded_by: Option<String>,
    pub unembedded: RangeSet<i64>,
}

/// A roster that is up to date, and how it came to be.
pub(super) struct Current {
    pub roster: Roster,
    /// Those of its sessions that were looked at.
    pub sessions: Vec<IndexedSession>,
    /// The note that it may replace.
    pub note: Option<String>,
    /// It was not listed just now.
    pub is_from_note: bool,
    /// How many sessions it lacks, because they are not indexed yet.
    pub unindexed: usize,
}

impl Roster {
    /// Indexes what is new in the corpus, within `bound`.
    pub fn current(corpus: &Corpus, bound: Bound) -> Result<Current> {
        let note = corpus.index.note(&corpus.scope_name())?;
        let mut kept: Self =
            note.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let changes =
            if note.is_some() { corpus.changes(kept.mark.as_deref())? } else { Default::default() };

        if let Some(changed) = changes.sessions
            && let Some(sessions) = kept.apply(corpus, changed)?
        {
            let roster = Self { mark: changes.mark, ..kept };
            return Ok(Current { roster, sessions, note, is_from_note: true, unindexed: 0 });
        }

        let (mut sessions, members, unindexed) =
            Backlog::find(corpus)?.index_within(corpus, bound)?;
        sessions.sort_unstable_by_key(|session| session.number);
        let mut roster = Self {
            mark: changes.mark.filter(|_| unindexed == 0),
            nonce: kept.nonce,
            chats: Numbers::of(
                sessions.iter().filter(|session| is_among_chats(corpus, session.id)),
            ),
            facts: Numbers::of(sessions.iter().filter(|session| session.id.is_facts())),
            ..Self::default()
        };
        members.into_iter().for_each(|member| roster.add_branch(member));

        // A mark must be taken before the listing, so the first note only says to take one.
        if note.is_none() && sessions.len() >= FEWEST_KEPT {
            let first = Self { nonce: SessionId::random().short(), ..Self::default() };
            corpus.index.swap_note(
                &corpus.scope_name(),
                None,
                &serde_json::json!(first).to_string(),
            )?;
        }
        Ok(Current { roster, sessions, note, is_from_note: false, unindexed })
    }

    /// Replaces `note`, unless that has been removed or replaced meanwhile.
    pub fn keep(&self, corpus: &Corpus, note: &str) -> Result<()> {
        if self.mark.is_none() {
            return Ok(());
        }
        let new = serde_json::json!(self).to_string();
        if new != note {
            corpus.index.swap_note(&corpus.scope_name(), Some(note), &new)?;
        }
        Ok(())
    }

    /// Takes in new sessions and new messages, and returns those sessions. After any other change it
    /// returns `None`, and must be made anew.
    fn apply(
        &mut self,
        corpus: &Corpus,
        mut changed: Vec<SessionId>,
    ) -> Result<Option<Vec<IndexedSession>>> {
        changed.retain(|id| is_among_chats(corpus, *id) || id.is_facts());
        let members = corpus.list_among(&changed)?;
        let before: HashMap<_, _> =
            corpus.index.sessions(Some(&changed))?.into_iter().map(|one| (one.id, one)).collect();

        let admitted = BTreeSet::from_iter(members.iter().map(|member| member.id));
        if before
            .values()
            .any(|old| old.passages > 0 && self.has(old) && !admitted.contains(&old.id))
        {
            return Ok(None);
        }

        let mut sessions = Vec::new();
        for member in members {
            let old = before.get(&member.id);
            // One that has been moved in or opened brings its children, which did not change.
            if !old.is_some_and(|old| self.has(old))
                && !corpus.children(member.id)?.iter().all(|child| admitted.contains(child))
            {
                return Ok(None);
            }
            let Some(session) = catch_up_on(corpus, member.id)? else { return Ok(None) };

            let numbers = if member.id.is_facts() { &mut self.facts } else { &mut self.chats };
            old.into_iter().for_each(|old| numbers.remove(old));
            numbers.add(&session);
            self.unembedded.insert(session.number..session.number + 1);
            self.add_branch(member);
            sessions.push(session);
        }
        Ok(Some(sessions))
    }

    fn has(&self, session: &IndexedSession) -> bool {
        self.chats.ranges.contains(&session.number) || self.facts.ranges.contains(&session.number)
    }

    fn add_branch(&mut self, member: Member) {
        if let Some(family) = member.branch_of {
            self.branches.entry(family).or_default().insert(member.id);
        }
    }
}

fn is_among_chats(corpus: &Corpus, id: SessionId) -> bool {
    id.kind() == SessionKind::Chat || (id.is_file() && !corpus.has_project())
}
