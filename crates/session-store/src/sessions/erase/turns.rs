//! What a marked message led to in its own session. A turn's calls follow from its question, and a
//! result, a note and a delegate's session from their call. The transcript's order records all that,
//! in old stores as in new ones.

use super::{message_texts::argument_values, survey::Survey};
use crate::error::{Result, unless_gone};
use session_core::{Entry, Role, SessionId, erasure::Change, view};
use std::collections::{HashMap, HashSet};

/// What is known at one point of a walk through a session.
#[derive(Default)]
struct Trail {
    is_question_erased: bool,
    /// The ids of the turn's calls that lose their arguments.
    calls: HashSet<String>,
    /// Those arguments, of all turns so far.
    arguments: HashSet<String>,
    /// The sessions that erased results name.
    delegates: HashSet<SessionId>,
}

impl Trail {
    fn change_for(&self, entry: &Entry, retracted: &HashSet<String>) -> Option<Change> {
        let message = &entry.message;
        match message.role {
            Role::Assistant if self.is_question_erased => {
                // The user no longer sees a reply that was taken back, so cannot erase it alone.
                if retracted.contains(entry.key().as_ref()) {
                    return Some(Change::Erase);
                }
                let has_hidden = !message.tool_calls.is_empty() || Change::Strip.affects(message);
                has_hidden.then_some(Change::Strip)
            }
            Role::Tool => {
                self.calls.contains(message.tool_call_id.as_ref()?).then_some(Change::Erase)
            }
            Role::System if message.is_note() && !self.calls.is_empty() => {
                self.arguments.contains(message.content.trim()).then_some(Change::Erase)
            }
            _ => None,
        }
    }

    fn pass(&mut self, entry: &Entry, change: Option<Change>) {
        let message = &entry.message;
        if message.role == Role::User {
            self.is_question_erased = change == Some(Change::Erase);
        }
        // Providers repeat ids, so only the latest calls count.
        if !message.tool_calls.is_empty() {
            self.calls.clear();
        }
        if change.is_some() {
            self.calls.extend(message.tool_calls.iter().map(|call| call.id.clone()));
            self.arguments.extend(argument_values(message));
            self.delegates.extend(message.delegate_session);
        }
    }
}

impl Survey<'_> {
    /// Follows the messages that were asked for, and notes what their copies are known by.
    pub fn follow_marked(&mut self) -> Result<()> {
        for id in Vec::from_iter(self.plan.changes.keys().copied()) {
            if !id.is_memories() {
                // An edited message may have been restored, and a restored one edited.
                let mut marked = 0;
                while marked < self.plan.changes[&id].len() {
                    marked = self.plan.changes[&id].len();
                    self.mark_twins(id)?;
                    unless_gone(self.mark_earlier_versions(id))?;
                }
            }
            let sessions = self.sessions;
            sessions.walk_if_readable(id, |entry| {
                if self.plan.erases(id, entry.index) {
                    self.gather(id, entry);
                }
            })?;
            let delegates = self.follow_turns(id)?;
            self.mark_sessions(&delegates)?;
        }
        Ok(())
    }

    pub fn mark_sessions(&mut self, ids: &[SessionId]) -> Result<()> {
        for id in ids {
            self.mark_session(*id)?;
        }
        Ok(())
    }

    /// A message that was restored is stored twice or more, and all go with any one.
    fn mark_twins(&mut self, id: SessionId) -> Result<()> {
        let mut indexes: HashMap<String, Vec<u64>> = HashMap::new();
        self.sessions.walk_if_readable(id, |entry| {
            let original = entry.message.restores().map_or(entry.key(), Into::into);
            indexes.entry(original.into_owned()).or_default().push(entry.index);
        })?;
        for twins in indexes.into_values().filter(|twins| twins.len() > 1) {
            if twins.iter().any(|index| self.plan.erases(id, *index)) {
                for index in twins {
                    self.plan.mark(id, index, Change::Erase);
                }
            }
        }
        Ok(())
    }

    /// An edit stores its retraction and its new message together, with one time.
    fn mark_earlier_versions(&mut self, id: SessionId) -> Result<()> {
        let store = self.sessions.store();
        let user = self.sessions.user();
        let mut unvisited: Vec<u64> = self.plan.changes[&id].keys().copied().collect();
        while let Some(index) = unvisited.pop() {
            let Some(entry) = store.entry(user, id, index)? else { continue };
            if entry.message.role != Role::User || entry.message.created_at.is_none() || index == 0
            {
                continue;
            }
            let Some(before) = store.entry(user, id, index - 1)? else { continue };
            if before.message.created_at != entry.message.created_at {
                continue;
            }

            for key in &before.message.retracts {
                let Some(earlier) = store.index_of_key(user, id, key)? else { continue };
                let version = store.entry(user, id, earlier)?;
                let is_question = version.is_some_and(|entry| entry.message.role == Role::User);
                if is_question && !self.plan.erases(id, earlier) {
                    self.plan.mark(id, earlier, Change::Erase);
                    unvisited.push(earlier);
                }
            }
        }
        Ok(())
    }

    /// Returns the sessions that the marked calls delegated.
    pub fn follow_turns(&mut self, id: SessionId) -> Result<Vec<SessionId>> {
        let sessions = self.sessions;
        let retracted = unless_gone(sessions.retracted(id, u64::MAX))?.unwrap_or_default();
        let mut trail = Trail::default();
        sessions.walk_if_readable(id, |entry| {
            let derived = trail.change_for(entry, &retracted);
            let change = derived.max(self.plan.change_at(id, entry.index));
            trail.pass(entry, change);

            let Some(change) = change else { return };
            self.plan.mark(id, entry.index, change);
            let was_said = !view::is_lookup(&entry.message) && entry.message.summary.is_none();
            if change == Change::Erase && was_said {
                let first = self.first_erased.entry(id).or_insert(entry.index);
                *first = entry.index.min(*first);
            }
        })?;

        let mut delegates = Vec::new();
        // A fork's results name the sessions of its original, which are not its children.
        for child in self.children(id) {
            // After a crash, no result names the session.
            let task = sessions.store().entry(sessions.user(), child, 0).ok().flatten();
            let task = task.map(|task| task.message.content.trim().to_owned());
            if trail.delegates.contains(&child)
                || task.is_some_and(|task| trail.arguments.contains(&task))
            {
                delegates.push(child);
            }
        }
        Ok(delegates)
    }
}
