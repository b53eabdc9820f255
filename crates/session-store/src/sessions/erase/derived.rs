//! What records a marked message as its source, in later turns and in other sessions: a memory, a
//! summary, a lookup. Nothing here goes by a likeness of text.

use super::{message_texts::argument_values, survey::Survey};
use crate::error::{Result, unless_gone};
use session_core::{Entry, Message, SessionId, erasure::Change, text, view};
use std::collections::HashSet;

const SHORT_ID_BYTES: usize = 8;

impl Survey<'_> {
    pub fn find_derived(&mut self) -> Result<()> {
        self.mark_saving_calls()?;

        let emptied = self.first_erased.keys().chain(&self.deleted);
        let names: HashSet<String> = emptied.map(|id| id.short()).collect();
        for id in self.sessions_that_may_quote() {
            self.follow_sources(id, &names)?;
        }

        let deleted = &self.deleted;
        self.plan.changes.retain(|id, _| !deleted.contains(id));
        self.plan.titles.retain(|id| !deleted.contains(id));
        Ok(())
    }

    pub fn sessions_that_may_quote(&self) -> Vec<SessionId> {
        let mut ids = Vec::new();
        for (id, info) in &self.infos {
            let may_quote = if id.is_memories() {
                !self.is_pruning
            } else if id.is_facts() {
                info.parent.is_some_and(|chat| self.loses_messages(chat))
                    || info.updated_at >= self.since
            } else {
                info.updated_at >= self.since || self.plan.changes.contains_key(id)
            };
            if may_quote && !self.deleted.contains(id) {
                ids.push(*id);
            }
        }
        ids
    }

    /// A memory that a model saved is also the argument of a call, in the chat that it came from.
    fn mark_saving_calls(&mut self) -> Result<()> {
        let sessions = self.sessions;
        for Entry { message: memory, .. } in self.memories.clone() {
            let is_memory = |text: &String| text::one_line(text, text.len()) == memory.content;
            for id in memory.derived_from.iter().map(|source| source.session_id) {
                sessions.walk_if_readable(id, |entry| {
                    if argument_values(&entry.message).iter().any(is_memory) {
                        self.plan.mark(id, entry.index, Change::Strip);
                    }
                })?;
                if self.plan.changes.contains_key(&id) {
                    self.follow_turns(id)?;
                }
            }
        }
        Ok(())
    }

    /// Marks what names an erased message as its source. `names` are the short ids of the sessions
    /// that lose any.
    fn follow_sources(&mut self, id: SessionId, names: &HashSet<String>) -> Result<()> {
        let sessions = self.sessions;
        let mut summaries = Vec::new();
        let mut derived = Vec::new();
        sessions.walk_if_readable(id, |entry| {
            let message = &entry.message;
            if view::is_lookup(message) && self.may_quote(id, entry, names) {
                self.plan.mark(id, entry.index, Change::Erase);
            }
            if message.derived_from.iter().any(|source| self.loses_messages(source.session_id)) {
                derived.push(entry.clone());
            }
            if message.summary.is_some() {
                summaries.push(entry.clone());
            }
        })?;
        for entry in derived {
            if self.has_lost_source(&entry.message) {
                self.plan.mark(id, entry.index, Change::Erase);
            }
        }

        let changes = self.plan.changes.get(&id);
        let Some(&first_changed) = changes.and_then(|changes| changes.keys().next()) else {
            return Ok(());
        };
        // A summary may hold a message in other words, and each is written from the one before.
        let mut is_spoilt = false;
        for summary in summaries {
            let first_kept = unless_gone(sessions.first_kept(id, &summary))?.unwrap_or(0);
            is_spoilt |= first_changed < first_kept || self.plan.erases(id, summary.index);
            if is_spoilt {
                self.plan.mark(id, summary.index, Change::Erase);
            }
        }
        Ok(())
    }

    fn loses_messages(&self, id: SessionId) -> bool {
        self.deleted.contains(&id) || self.plan.changes.contains_key(&id)
    }

    fn has_lost_source(&self, message: &Message) -> bool {
        let sources = self.sessions.sources_of(message);
        sources.iter().any(|source| self.erases(source.session_id, source.index))
    }

    /// A lookup names each other session that it quotes, by its id or the start of that.
    fn may_quote(&self, id: SessionId, lookup: &Entry, names: &HashSet<String>) -> bool {
        if self.first_erased.get(&id).is_some_and(|first| *first < lookup.index) {
            return true;
        }
        let own_name = id.short();
        let mut words = lookup.message.content.split(|letter: char| !letter.is_ascii_hexdigit());
        words.any(|word| word.len() == SHORT_ID_BYTES && word != own_name && names.contains(word))
    }
}
