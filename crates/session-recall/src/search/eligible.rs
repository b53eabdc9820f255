//! Which passages a search may return.

use super::covered::Covered;
use session_store::index::{IndexedSession, Key, Scope};
use std::ops::RangeInclusive;

/// The passages that may be returned. The index is given their scope, so nothing else is ever ranked.
#[derive(Clone)]
pub(crate) struct Eligible<'a> {
    pub covered: &'a Covered,
    pub scope: Scope,
}

impl<'a> Eligible<'a> {
    /// Those of all chats and standing files. Memories and a project's settings are neither.
    pub fn in_chats(covered: &'a Covered) -> Self {
        Self::among(covered, |session| session.id.is_chat() || session.id.is_file())
    }

    pub fn among(covered: &'a Covered, is_wanted: impl Fn(&IndexedSession) -> bool) -> Self {
        let wanted = covered.all().iter().filter(|session| is_wanted(session));
        Self {
            covered,
            scope: Scope::new(
                wanted.map(|session| (Key::all_of(session.number), session.passages)),
            ),
        }
    }

    /// `messages` are the keys of their first passages, in order.
    pub fn in_messages(covered: &'a Covered, messages: impl IntoIterator<Item = Key>) -> Self {
        Self {
            covered,
            scope: Scope::new(messages.into_iter().map(|key| (key.all_of_message(), 1))),
        }
    }

    /// Leaves out a session's messages from that index on.
    pub fn leave_out_from(&mut self, session: &IndexedSession, index: u64) {
        self.scope
            .remove(&[Key::new(session.number, index).0..=*Key::all_of(session.number).end()]);
    }

    pub fn leave_out(&mut self, is_unwanted: impl Fn(&IndexedSession) -> bool) {
        let unwanted = self.covered.all().iter().filter(|session| is_unwanted(session));
        self.scope.remove(&Vec::from_iter(unwanted.map(|session| Key::all_of(session.number))));
    }

    /// Leaves out the branches of a session that only its first message shows. The corpus has none of
    /// those that are recorded.
    pub fn leave_out_branches_of(&mut self, session: &IndexedSession) {
        self.leave_out(|other| {
            session.family != 0 && other.family == session.family && other.id != session.id
        });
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

    /// About how many passages there are from `first` to the end of the scope. A session counts to its
    /// end, also if that is in view, so that a word's weight does not follow the window.
    pub fn passages_from(&self, first: Key) -> f64 {
        let mut total = 0.0;
        let mut counted = -1;
        for keys in self.scope.keys().iter().filter(|keys| *keys.end() >= first.0) {
            let first = first.max(Key(*keys.start()));
            let last = Key(*keys.end()).session();
            for session in self.covered.numbered(first.session().max(counted + 1)..=last) {
                let skipped = if session.number == first.session() { first.index() } else { 0 };
                let share =
                    session.count.saturating_sub(skipped) as f64 / session.count.max(1) as f64;
                total += session.passages as f64 * share;
            }
            counted = last;
        }
        total
    }
}
