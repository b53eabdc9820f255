//! What the archive has of agents' logs, looked up only as far as a log needs it.
//!
//! The store, and not a sync's own state, knows what a log has given: a message keeps its log's id, or
//! is known by its line. So two machines can sync one user.

use super::stored::{Digest, Holder, Holders, Stored};
use crate::{archive::walk, error::Error, loader::Loader};
use jiff::Timestamp;
use session_core::{SessionId, agents::Program, conversation::Conversation, filing::Filing};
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
}

impl Known {
    /// Empty if the archive lacks it.
    pub(super) fn session(
        &mut self,
        id: SessionId,
        loader: &mut Loader,
    ) -> Result<StoredSession, Error> {
        let mut session = StoredSession::default();
        if !self.listed(loader)?.contains_key(&id) {
            return Ok(session);
        }
        loader.flush()?;

        let mut retracted = HashSet::new();
        let walked = walk(loader.archive, id, |message| {
            retracted.extend(message.retracts.iter().map(|key| Digest::of(key)));
            session.first_time = session.first_time.or(message.time());
            session.messages.push(Stored::of(&message, session.messages.len() as u64 + 1));
        });
        if let Err(error) = walked {
            // It may be gone by now, or never have been made because all of it was erased.
            let all = loader.archive.sessions().map_err(Error::Archive)?;
            if all.iter().any(|one| one.info.session_id == id && one.info.damage.is_none()) {
                return Err(error);
            }
        }
        for message in &mut session.messages {
            message.is_retracted = retracted.contains(&message.id);
        }
        Ok(session)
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
