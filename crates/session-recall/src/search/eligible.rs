//! Which passages a search may return.

use super::{Covered, roster::Numbers};
use session_store::{
    Result,
    index::{IndexedSession, Key, Scope},
};
use std::ops::RangeInclusive;

/// The passages that may be returned. The index is given their scope, so nothing else is ever ranked.
#[derive(Clone)]
pub(crate) struct Eligible<'a> {
    pub covered: &'a Covered,
    pub scope: Scope,
}

impl<'a> Eligible<'a> {
    /// Those of all chats and standing files.
    pub fn in_chats(covered: &'a Covered) -> Self {
        Self::of(covered, &covered.chats)
    }

    pub fn in_facts(covered: &'a Covered) -> Self {
        Self::of(covered, &covered.facts)
    }

    fn of(covered: &'a Covered, numbers: &Numbers) -> Self {
        let keys = numbers
            .ranges
            .iter()
            .map(|run| *Key::all_of(run.start).start()..=*Key::all_of(run.end - 1).end());

        Self { covered, scope: Scope::new(keys, numbers.passages) }
    }

    pub fn in_sessions(
        covered: &'a Covered,
        sessions: impl IntoIterator<Item = IndexedSession>,
    ) -> Self {
        let mut numbers = Numbers::default();
        sessions.into_iter().for_each(|session| numbers.add(&session));

        Self::of(covered, &numbers)
    }

    /// `messages` are the keys of their first passages, in order.
    pub fn in_messages(covered: &'a Covered, messages: impl ExactSizeIterator<Item = Key>) -> Self {
        let count = messages.len() as u64;

        Self { covered, scope: Scope::new(messages.map(Key::all_of_message), count) }
    }

    /// Leaves out a session's messages from that index on.
    pub fn leave_out_from(&mut self, session: &IndexedSession, index: u64) {
        self.scope
            .remove(&[Key::new(session.number, index).0..=*Key::all_of(session.number).end()]);
    }

    pub fn leave_out(&mut self, sessions: &[IndexedSession]) {
        let mut gaps = Vec::from_iter(sessions.iter().map(|session| Key::all_of(session.number)));

        gaps.sort_unstable_by_key(|keys| *keys.start());
        self.scope.remove(&gaps);
    }

    /// Leaves out the branches of a session that only its first message shows. The corpus has none of
    /// those that are recorded.
    pub fn leave_out_branches_of(&mut self, session: &IndexedSession) -> Result<()> {
        self.leave_out(&self.covered.look_alikes_of(session)?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.scope.keys().is_empty()
    }

    pub fn admits(&self, key: Key) -> bool {
        self.scope.contains(key)
    }

    pub fn admits_time(&self, time: i64) -> bool {
        self.scope.times.as_ref().is_none_or(|times| times.contains(&time))
    }

    /// The scope, narrowed to some times.
    pub fn scope_within(&self, times: &RangeInclusive<i64>) -> Scope {
        let (since, until) = self.scope.times_or_all().into_inner();

        let mut scope = self.scope.clone();
        scope.times = Some(since.max(*times.start())..=until.min(*times.end()));
        scope
    }

    /// About how many passages there are from `first` on, if its own session is as the index has it and
    /// the others are all of one size.
    pub fn passages_from(&self, first: Key) -> Result<f64> {
        let Some(own) = self.covered.holding(first)? else { return Ok(0.0) };
        let (mut earlier, mut later) = (0, 0);
        for keys in self.scope.keys() {
            let (start, end) = (Key(*keys.start()).session(), Key(*keys.end()).session() + 1);
            earlier += (end.min(own.number) - start).max(0);
            later += (end - start.max(own.number + 1)).max(0);
        }

        let own_share = own.count.saturating_sub(first.index()) as f64 / own.count.max(1) as f64;
        let others_share = later as f64 / (earlier + later).max(1) as f64;
        Ok(own.passages as f64 * own_share
            + self.scope.passages().saturating_sub(own.passages) as f64 * others_share)
    }
}
