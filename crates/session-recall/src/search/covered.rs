//! The sessions that one search may draw on, with the index brought level with them.

use super::{
    catch_up::{Bound, catch_up_on},
    roster::{Current, Numbers, Roster},
};
use parking_lot::Mutex;
use rangemap::RangeSet;
use session_core::SessionId;
use session_store::{
    Corpus, Error, Result,
    index::{Index, IndexedSession, Key},
};
use std::{collections::HashMap, sync::Arc};

pub(crate) struct Covered {
    index: Arc<dyn Index>,
    /// With the standing files.
    pub(super) chats: Numbers,
    pub(super) facts: Numbers,
    /// How many sessions it lacks, because they are not indexed yet.
    pub unindexed: usize,
    /// Some of the sessions, by number. The others are looked up when they are needed.
    known: Mutex<HashMap<i64, IndexedSession>>,
    /// The numbers of those that were named, and are on no roster.
    named: Vec<i64>,
    roster: Mutex<Roster>,
    note: Option<String>,
    is_from_note: bool,
}

impl Covered {
    /// No session yet.
    pub(super) fn empty(index: Arc<dyn Index>) -> Self {
        Self {
            index,
            chats: Numbers::default(),
            facts: Numbers::default(),
            unindexed: 0,
            known: Mutex::default(),
            named: Vec::new(),
            roster: Mutex::default(),
            note: None,
            is_from_note: false,
        }
    }

    /// One session, which must be there.
    pub fn of_session(corpus: &Corpus, id: Option<SessionId>) -> Result<Self> {
        let mut covered = Self::empty(corpus.index.clone());

        if let Some(id) = id {
            corpus.head(id)?;
            covered.add(catch_up_on(corpus, id)?.ok_or_else(|| Error::missing(id))?);
        }
        Ok(covered)
    }

    /// All that the corpus has, apart from memories.
    pub fn of_all(corpus: &Corpus, bound: Bound) -> Result<Self> {
        let Current { roster, sessions, note, is_from_note, unindexed } =
            Roster::current(corpus, bound)?;
        let mut covered = Self {
            chats: roster.chats.clone(),
            facts: roster.facts.clone(),
            unindexed,
            known: Mutex::new(
                sessions.into_iter().map(|session| (session.number, session)).collect(),
            ),
            roster: Mutex::new(roster),
            note,
            is_from_note,
            ..Self::empty(corpus.index.clone())
        };

        covered.adapt_to_asker(corpus)?;
        if corpus.has_project() {
            covered.add_files(corpus)?;
        }
        Ok(covered)
    }

    /// A chat sees itself even if it is private, and none of its other branches.
    fn adapt_to_asker(&mut self, corpus: &Corpus) -> Result<()> {
        let Some([chat, family]) = corpus.asking_chat_and_family()? else { return Ok(()) };
        let mut relatives = corpus.with_descendants(chat)?;
        if family != chat {
            relatives.extend(corpus.with_descendants(family)?);
        }
        relatives.extend(self.roster.get_mut().branches.get(&family).into_iter().flatten());

        let seen = corpus.seen_among(&relatives)?;
        relatives.retain(|id| !seen.contains(id));
        for hidden in self.with_ids(&relatives)? {
            self.chats.remove(&hidden);
            self.facts.remove(&hidden);
        }
        self.add_all(corpus, seen)
    }

    pub fn add_files(&mut self, corpus: &Corpus) -> Result<()> {
        self.add_all(corpus, corpus.files()?.iter().map(|file| file.id))
    }

    /// Those that are gone or damaged are passed over.
    pub fn add_all(
        &mut self,
        corpus: &Corpus,
        ids: impl IntoIterator<Item = SessionId>,
    ) -> Result<()> {
        for id in ids {
            catch_up_on(corpus, id)?.into_iter().for_each(|session| self.add(session));
        }
        Ok(())
    }

    pub(super) fn add(&mut self, session: IndexedSession) {
        if session.id.is_facts() {
            self.facts.add(&session);
        } else if session.id.is_chat() || session.id.is_file() {
            self.chats.add(&session);
        }
        self.named.push(session.number);
        self.known.get_mut().insert(session.number, session);
    }

    /// Those of these sessions that the index has, whether they are covered or not.
    pub fn with_ids(&self, ids: &[SessionId]) -> Result<Vec<IndexedSession>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sessions = self.index.sessions(Some(ids))?;

        self.known.lock().extend(sessions.iter().map(|session| (session.number, session.clone())));
        Ok(sessions)
    }

    pub fn with_id(&self, id: SessionId) -> Result<Option<IndexedSession>> {
        Ok(self.with_ids(&[id])?.pop())
    }

    /// Those that begin as `session` does, though no label may say that they are its branches.
    pub(super) fn look_alikes_of(&self, session: &IndexedSession) -> Result<Vec<IndexedSession>> {
        let mut family =
            if session.family == 0 { Vec::new() } else { self.index.of_family(session.family)? };

        family.retain(|other| other.id != session.id);
        Ok(family)
    }

    /// In the order of `numbers`. Many are looked up at once.
    pub fn numbered(&self, numbers: impl IntoIterator<Item = i64>) -> Result<Vec<IndexedSession>> {
        let numbers = Vec::from_iter(numbers);
        let mut known = self.known.lock();

        let mut unknown =
            Vec::from_iter(numbers.iter().copied().filter(|number| !known.contains_key(number)));
        unknown.sort_unstable();
        unknown.dedup();
        if !unknown.is_empty() {
            known.extend(
                self.index.numbered(&unknown)?.into_iter().map(|session| (session.number, session)),
            );
        }
        Ok(numbers.iter().filter_map(|number| known.get(number).cloned()).collect())
    }

    pub fn holding(&self, key: Key) -> Result<Option<IndexedSession>> {
        Ok(self.numbered([key.session()])?.pop())
    }

    /// The sessions of which `model` may not have embedded all, in order.
    pub(super) fn unembedded_by(&self, model: &str) -> Result<Vec<IndexedSession>> {
        let roster = self.roster.lock();
        let mut numbers = if roster.embedded_by.as_deref() == Some(model) {
            roster.unembedded.clone()
        } else {
            roster.chats.ranges.iter().chain(roster.facts.ranges.iter()).cloned().collect()
        };

        numbers.extend(self.named.iter().map(|number| *number..number + 1));
        self.numbered(numbers.into_iter().flatten())
    }

    /// Notes that `model` has embedded all but the sessions with these numbers.
    pub(super) fn note_embedded(&self, model: &str, but: impl Iterator<Item = i64>) {
        let mut roster = self.roster.lock();

        roster.embedded_by = Some(model.to_owned());
        roster.unembedded = RangeSet::from_iter(but.map(|number| number..number + 1));
    }

    /// Ends the search, and returns those of the sessions that it found which nobody may be shown.
    pub fn finish(
        &self,
        corpus: &Corpus,
        found: impl Iterator<Item = SessionId>,
    ) -> Result<Vec<SessionId>> {
        if let Some(note) = &self.note {
            self.roster.lock().keep(corpus, note)?;
        }
        if !self.is_from_note {
            return Ok(Vec::new());
        }

        let mut chats = Vec::from_iter(found.filter(|id| id.is_chat()));
        chats.sort_unstable();
        chats.dedup();
        let seen = corpus.seen_among(&chats)?;
        chats.retain(|id| !seen.contains(id));
        Ok(chats)
    }
}
