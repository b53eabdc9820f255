//! Which passages a search may return.

use super::covered::Covered;
use session_core::SessionId;
use session_store::index::{IndexedSession, Key, Scope};
use std::{collections::HashSet, ops::RangeInclusive};

/// The passages that may be returned.
#[derive(Clone)]
pub(crate) struct Eligible<'a> {
    pub covered: &'a Covered,
    pub scope: Scope,
    /// Keys within the scope that are left out.
    excluded: Vec<RangeInclusive<i64>>,
    /// The numbers of the only sessions that count, in order.
    kept: Option<Vec<i64>>,
}

impl<'a> Eligible<'a> {
    /// Those of all chats. Memories are not chats.
    pub fn in_chats(covered: &'a Covered) -> Self {
        let mut eligible = Self::among(covered, Key::ALL);
        if let Some(memories) = covered.with_id(SessionId::MEMORIES) {
            eligible.leave_out_from(memories, 0);
        }
        eligible
    }

    pub fn among(covered: &'a Covered, keys: RangeInclusive<i64>) -> Self {
        Self { covered, scope: Scope { keys, times: None }, excluded: Vec::new(), kept: None }
    }

    /// Leaves out a session's messages from that index on.
    pub fn leave_out_from(&mut self, session: &IndexedSession, index: u64) {
        let first = Key::new(session.number, index).0;
        let last = *Key::all_of(session.number).end();
        let is_newest = self.covered.all().last().is_some_and(|last| last.number == session.number);
        if is_newest {
            // What lies at the end of the scope, the index itself can leave out.
            let end = (first - 1).min(*self.scope.keys.end());
            self.scope.keys = *self.scope.keys.start()..=end;
        } else {
            self.excluded.push(first..=last);
        }
    }

    /// Leaves out all other sessions.
    pub fn keep_only(&mut self, ids: &[SessionId]) {
        let ids: HashSet<_> = ids.iter().collect();
        let kept = self.covered.all().iter().filter(|session| ids.contains(&session.id));
        self.kept = Some(kept.map(|session| session.number).collect());
    }

    /// Leaves out the other branches of a session: its forks, its original, and their forks.
    pub fn leave_out_branches_of(&mut self, session: &IndexedSession) {
        for other in self.covered.all() {
            if session.family != 0 && other.family == session.family && other.id != session.id {
                self.leave_out_from(other, 0);
            }
        }
    }

    pub fn admits(&self, key: Key) -> bool {
        let is_kept =
            self.kept.as_ref().is_none_or(|kept| kept.binary_search(&key.session()).is_ok());
        is_kept
            && self.scope.keys.contains(&key.0)
            && !self.excluded.iter().any(|keys| keys.contains(&key.0))
    }

    pub fn admits_time(&self, time: i64) -> bool {
        self.scope.times.as_ref().is_none_or(|times| times.contains(&time))
    }

    /// The scope, narrowed to some times.
    pub fn scope_within(&self, times: &RangeInclusive<i64>) -> Scope {
        let (since, until) = self.scope.times_or_all().into_inner();
        let times = since.max(*times.start())..=until.min(*times.end());
        Scope { keys: self.scope.keys.clone(), times: Some(times) }
    }

    /// About how many passages there are from `first` to the end of the scope.
    pub fn passages_from(&self, first: Key) -> f64 {
        let first = first.max(Key(*self.scope.keys.start()));
        let last_session = Key(*self.scope.keys.end()).session();

        let mut total = 0.0;
        for session in self.covered.all() {
            if session.number == first.session() {
                let share = session.count.saturating_sub(first.index()) as f64;
                total += session.passages as f64 * share / session.count.max(1) as f64;
            } else if (first.session()..=last_session).contains(&session.number) {
                total += session.passages as f64;
            }
        }
        total
    }
}
