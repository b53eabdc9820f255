//! What the archive has of agents' logs, looked up only as far as a log needs it.
//!
//! The store, and not a sync's own state, knows what a log has given: a message keeps its log's id, or
//! is known by its line. So two machines can sync one user.

use super::{
    line_ids::LineIds,
    stored::{Digest, Holder, Holders, LogPlace, Stored},
    thread_names::ThreadNames,
};
use crate::{archive::walk, error::Error, loader::Loader, versions};
use jiff::Timestamp;
use session_core::{
    Message, SessionId, agents::Program, conversation::Conversation, filing::Filing,
};
use std::{
    collections::{HashMap, HashSet, VecDeque},
    ops::RangeInclusive,
};

/// A fork of a fork is followed this far back.
const MOST_ANCESTORS: usize = 32;

/// A session in the archive.
#[derive(Default)]
pub(super) struct StoredSession {
    pub messages: Vec<Stored>,
    pub first_time: Option<Timestamp>,
    pub line_ids: LineIds,
}

/// An archived message of Codex's.
pub(super) struct Placed {
    pub id: String,
    pub place: LogPlace,
    pub time: Option<Timestamp>,
    pub count_up_to_it: u64,
}

/// All without an id that a fork may begin with: what its original began with, and that one's own.
#[derive(Default)]
pub(super) struct Lineage {
    pub messages: VecDeque<Stored>,
    /// An ancestor was archived, and has been deleted since.
    pub has_gap: bool,
}

#[derive(Default)]
pub(crate) struct Known {
    /// Those from logs, once they are listed.
    sessions: Option<HashMap<SessionId, Filing>>,
    /// Those of them whose messages are not in `holders` yet, each with the time that it spans.
    unindexed: HashMap<SessionId, RangeInclusive<Timestamp>>,
    holders: Holders,
    /// The places of the messages that were archived without theirs, as this sync has read them.
    places: HashMap<Digest, LogPlace>,
    pub(super) thread_names: ThreadNames,
}

impl Known {
    /// Empty if the archive lacks it.
    pub(super) fn session(
        &mut self,
        id: SessionId,
        loader: &mut Loader,
    ) -> Result<StoredSession, Error> {
        let mut session = StoredSession::default();
        let mut retracted = HashMap::new();
        self.walk(id, loader, |message| {
            let is_by_import = versions::is_by_import(&message);
            retracted.extend(message.retracts.iter().map(|key| (Digest::of(key), is_by_import)));
            session.first_time = session.first_time.or(message.time());
            session.line_ids.add(&message);
            session.messages.push(Stored::of(&message, session.messages.len() as u64 + 1));
        })?;
        for message in &mut session.messages {
            let is_by_import = retracted.get(&message.id);
            message.is_retracted = is_by_import.is_some();
            message.is_rewound = is_by_import == Some(&true);
        }
        Ok(session)
    }

    /// Those of a session's messages that have a place, and are not retracted.
    pub(super) fn placed(
        &mut self,
        id: SessionId,
        loader: &mut Loader,
    ) -> Result<Vec<Placed>, Error> {
        let mut all = Vec::new();
        let mut retracted = HashSet::new();
        self.walk(id, loader, |mut message| {
            retracted.extend(std::mem::take(&mut message.retracts));
            all.push((LogPlace::of(&message), message.time(), message.id.unwrap_or_default()));
        })?;

        let mut placed = Vec::new();
        for (count_up_to_it, (place, time, id)) in (1..).zip(all) {
            let place = place.or_else(|| self.places.get(&Digest::of(&id)).copied());
            if let Some(place) = place.filter(|_| !retracted.contains(&id)) {
                placed.push(Placed { id, place, time, count_up_to_it });
            }
        }
        Ok(placed)
    }

    pub(super) fn note_place(&mut self, message_id: &str, place: LogPlace) {
        self.places.insert(Digest::of(message_id), place);
    }

    fn walk(
        &mut self,
        id: SessionId,
        loader: &mut Loader,
        visit: impl FnMut(Message),
    ) -> Result<(), Error> {
        if !self.listed(loader)?.contains_key(&id) {
            return Ok(());
        }
        loader.flush()?;
        if let Err(error) = walk(loader.archive, id, visit) {
            // It may be gone by now, or never have been made because all of it was erased.
            let all = loader.archive.sessions().map_err(Error::Archive)?;
            if all.iter().any(|one| one.info.session_id == id && one.info.damage.is_none()) {
                return Err(error);
            }
        }
        Ok(())
    }

    pub(super) fn lineage(
        &mut self,
        original: SessionId,
        loader: &mut Loader,
    ) -> Result<Lineage, Error> {
        let mut lineage = Lineage::default();
        let mut next = Some((original, u64::MAX));
        for _ in 0..MOST_ANCESTORS {
            let Some((id, count)) = next else { break };
            for mut message in self.session(id, loader)?.messages.into_iter().rev() {
                if message.is_known_by_line && message.count_up_to_it <= count {
                    if id != original {
                        message.count_up_to_it = 0;
                    }
                    lineage.messages.push_front(message);
                }
            }

            let filing = self.listed(loader)?.get(&id);
            lineage.has_gap = filing.is_none() && id != original && count > 0;
            next = filing
                .and_then(|filing| Some((filing.forked_from?, filing.forked_at.unwrap_or(0))));
        }
        Ok(lineage)
    }

    /// Makes [`holder`](Self::holder) know the sessions of `program` that were going on at `time`.
    /// A fork's copies keep their times, so its original is among those.
    pub(super) fn index_sessions_at(
        &mut self,
        program: Program,
        time: Timestamp,
        loader: &mut Loader,
    ) -> Result<(), Error> {
        self.listed(loader)?;
        let mut wanted = Vec::new();
        for (id, times) in &self.unindexed {
            if times.contains(&time) && self.source_of(*id) == Some(program.source()) {
                wanted.push(*id);
            }
        }
        for id in wanted {
            self.index_session(id, loader)?;
        }
        Ok(())
    }

    pub(super) fn index_session(
        &mut self,
        id: SessionId,
        loader: &mut Loader,
    ) -> Result<(), Error> {
        self.listed(loader)?;
        if self.unindexed.remove(&id).is_some() {
            for message in self.session(id, loader)?.messages {
                self.holders.add(id, &message);
            }
        }
        Ok(())
    }

    pub(super) fn holder(&self, message_id: &str) -> Option<Holder> {
        self.holders.find(message_id)
    }

    /// Notes messages that are on their way to the archive.
    pub(super) fn add(&mut self, conversation: &Conversation, count_before: u64) {
        let id = conversation.id;
        if let Some(sessions) = &mut self.sessions {
            sessions.entry(id).or_insert_with(|| conversation.filing.clone());
        }
        for (count, message) in (count_before + 1..).zip(&conversation.messages) {
            let message = Stored::of(message, count);
            self.holders.add(id, &message);
        }
    }

    fn source_of(&self, id: SessionId) -> Option<&str> {
        self.sessions.as_ref()?.get(&id)?.source.as_deref()
    }

    fn listed(&mut self, loader: &Loader) -> Result<&HashMap<SessionId, Filing>, Error> {
        if self.sessions.is_none() {
            let mut sessions = HashMap::new();
            for session in loader.archive.sessions().map_err(Error::Archive)? {
                if session.filing.program().is_some() {
                    let id = session.info.session_id;
                    self.unindexed.insert(id, session.info.created_at..=session.info.updated_at);
                    sessions.insert(id, session.filing);
                }
            }
            self.sessions = Some(sessions);
        }
        Ok(self.sessions.get_or_insert_default())
    }
}
