//! What was made from the marked messages in later turns and in other sessions.
//!
//! Some of it names its source: a memory, a summary, a lookup. The rest is known by its text. A
//! call, a title or the like is taken to repeat an erased message if it holds one of its needles
//! that the user has typed nowhere else.

use super::{
    holding::{argument_values, hidden_texts},
    needles::Needles,
    plan::Change,
    survey::Survey,
};
use crate::error::{Result, unless_gone};
use jiff::Timestamp;
use session_core::{Entry, Message, Role, SessionId, Source, text, view};
use std::collections::{BTreeSet, HashSet};

/// A shorter argument is part of a message by chance.
const SHORTEST_QUOTED_BYTES: usize = 6;
const MOST_COPIES_NAMED: usize = 100;
const SHORT_ID_BYTES: usize = 8;

/// Something that holds needles, and goes unless the user typed them all elsewhere.
struct Suspect {
    session: SessionId,
    place: Place,
    needles: Vec<String>,
}

enum Place {
    Message(u64, Change),
    Title,
    /// A reply's text, or a memory that the user gave directly. These are only named.
    Named(u64),
}

impl Survey<'_> {
    pub fn find_derived(&mut self) -> Result<()> {
        let mut suspects = Vec::new();
        let mut with_sources = BTreeSet::new();
        for id in self.sessions_that_may_repeat() {
            if self.look_through(id, &mut suspects)? {
                with_sources.insert(id);
            }
        }
        self.mark_suspects(suspects)?;

        let emptied = self.first_erased.keys().chain(&self.deleted);
        let names: HashSet<String> = emptied.map(|id| id.short()).collect();
        with_sources.extend(self.plan.changes.keys());
        for id in with_sources {
            self.follow_sources(id, &names)?;
        }

        let deleted = &self.deleted;
        self.plan.changes.retain(|id, _| !deleted.contains(id));
        self.plan.titles.retain(|id| !deleted.contains(id));
        Ok(())
    }

    fn sessions_that_may_repeat(&self) -> Vec<SessionId> {
        let mut ids = Vec::new();
        for (id, info) in &self.infos {
            let may_repeat = match *id {
                SessionId::MEMORIES => !self.is_pruning,
                _ => info.updated_at >= self.since || self.plan.changes.contains_key(id),
            };
            if may_repeat && !self.deleted.contains(id) {
                ids.push(*id);
            }
        }
        ids
    }

    /// Adds a session's suspects, and names it if it is a fork. Says whether anything in it names a
    /// source.
    fn look_through(&mut self, id: SessionId, all: &mut Vec<Suspect>) -> Result<bool> {
        let mut suspects = Vec::new();
        let mut first_copy = None;
        let mut copied_text = String::new();
        let mut names_sources = false;
        self.sessions.walk_if_readable(id, |entry| {
            let message = &entry.message;
            names_sources |= view::is_lookup(message) || !message.derived_from.is_empty();
            if self.is_copy(id, entry) {
                first_copy.get_or_insert(Source::new(id, entry.index));
                copied_text += &message.full_text().to_lowercase();
            } else if !self.plan.erases(id, entry.index) {
                suspects.extend(self.suspect(id, entry));
                suspects.extend(self.repeating_reply(id, entry));
            }
        })?;

        let needles = self.needles.found_in(&self.infos[&id].title.to_lowercase(), Timestamp::MAX);
        if !needles.is_empty() && id != SessionId::MEMORIES {
            suspects.push(Suspect { session: id, place: Place::Title, needles });
        }
        if let Some(copy) = first_copy {
            self.name_copy(copy);
            // What a fork made of its own copy is its own too.
            suspects.retain_mut(|suspect| {
                suspect.needles.retain(|needle| !copied_text.contains(needle));
                !suspect.needles.is_empty()
            });
        }
        all.append(&mut suspects);
        Ok(names_sources)
    }

    fn repeating_reply(&self, session: SessionId, entry: &Entry) -> Option<Suspect> {
        let message = &entry.message;
        let is_in_chat = self.infos[&session].parent.is_none();
        if !self.names_replies || !is_in_chat || message.role != Role::Assistant {
            return None;
        }
        let written_at = message.time().unwrap_or(Timestamp::MAX);
        let needles = self.needles.found_in(&message.content.to_lowercase(), written_at);
        let place = Place::Named(entry.index);
        (!needles.is_empty()).then_some(Suspect { session, place, needles })
    }

    fn name_copy(&mut self, copy: Source) {
        if self.report.copies.len() < MOST_COPIES_NAMED {
            self.report.copies.push(copy);
        }
    }

    fn suspect(&self, session: SessionId, entry: &Entry) -> Option<Suspect> {
        let message = &entry.message;
        let is_memory = session == SessionId::MEMORIES;
        let place = if is_memory && message.derived_from.is_empty() {
            Place::Named(entry.index)
        } else if is_memory || view::is_lookup(message) || message.summary.is_some() {
            Place::Message(entry.index, Change::Erase)
        } else if self.infos[&session].parent.is_some() && !message.content.is_empty() {
            // All in a delegate's session was written by a model or a tool.
            Place::Message(entry.index, Change::Erase)
        } else if message.role == Role::Assistant {
            Place::Message(entry.index, Change::Strip)
        } else {
            return None;
        };

        let mut texts = hidden_texts(message);
        if !matches!(place, Place::Message(_, Change::Strip)) {
            texts.push(message.content.to_lowercase());
        }
        let written_at = message.time().unwrap_or(Timestamp::MAX);
        let mut needles = Vec::new();
        for text in &texts {
            needles.extend(self.needles.found_in(text, written_at));
        }
        if self.first_erased.get(&session).is_some_and(|first| *first < entry.index) {
            needles.extend(self.quoted_arguments(session, message));
        }
        if self.saves_erased_memory(message) {
            return Some(Suspect { session, place, needles: Vec::new() });
        }
        (!needles.is_empty()).then_some(Suspect { session, place, needles })
    }

    /// Those that are a part of an erased message which the model had in view.
    fn quoted_arguments(&self, session: SessionId, message: &Message) -> Vec<String> {
        let erased = self.erased_texts.get(&session).map_or(&[][..], Vec::as_slice);
        let mut arguments = argument_values(message);
        arguments.retain(|argument| {
            argument.len() >= SHORTEST_QUOTED_BYTES
                && erased.iter().any(|text| text.contains(argument))
        });
        arguments
    }

    fn saves_erased_memory(&self, message: &Message) -> bool {
        let Some(memories) = self.erased_texts.get(&SessionId::MEMORIES) else {
            return false;
        };
        let is_memory = |text: &String| memories.contains(&text::one_line(text, text.len()));
        argument_values(message).iter().any(is_memory)
    }

    /// A suspect with no needles is certain.
    fn mark_suspects(&mut self, suspects: Vec<Suspect>) -> Result<()> {
        let telling = self.telling_needles(&suspects)?;
        let mut changed = BTreeSet::new();
        for Suspect { session, place, needles } in suspects {
            if !needles.is_empty() && !needles.iter().any(|needle| telling.contains(needle)) {
                continue;
            }
            match place {
                Place::Message(index, change) => {
                    self.plan.mark(session, index, change);
                    changed.insert(session);
                }
                Place::Title => {
                    self.plan.titles.insert(session);
                }
                Place::Named(index) => self.name_copy(Source::new(session, index)),
            }
        }
        for session in changed {
            // In another chat, a word in common is no reason to delete a whole session.
            let had_it_in_view = self.first_erased.contains_key(&session);
            let delegates = self.follow_turns(session)?;
            if had_it_in_view {
                self.mark_sessions(&delegates)?;
            }
        }
        Ok(())
    }

    /// The suspects' needles that give an erased message away. One does not if a message of the
    /// user's will still hold it, apart from copies, or if it was in use before it was said.
    fn telling_needles(&self, suspects: &[Suspect]) -> Result<Needles> {
        let mut telling = Needles::default();
        for needle in suspects.iter().flat_map(|suspect| &suspect.needles) {
            telling.add(needle);
        }
        for (&id, info) in &self.infos {
            if telling.is_empty() || info.parent.is_some() || self.deleted.contains(&id) {
                continue;
            }
            self.sessions.walk_if_readable(id, |entry| {
                if !self.plan.erases(id, entry.index) && !self.is_copy(id, entry) {
                    self.remove_common(&mut telling, &entry.message);
                }
            })?;
        }
        Ok(telling)
    }

    fn remove_common(&self, telling: &mut Needles, message: &Message) {
        let written_at = message.time().unwrap_or(Timestamp::MAX);
        let mut texts = argument_values(message);
        texts.push(message.full_text().to_lowercase());
        for text in texts {
            for needle in telling.found_in(&text, Timestamp::MAX) {
                if message.role == Role::User || self.needles.was_said_after(&needle, written_at) {
                    telling.remove(&needle);
                }
            }
        }
    }

    /// Marks what names an erased message as its source. `names` are the short ids of the sessions
    /// that lose any.
    fn follow_sources(&mut self, id: SessionId, names: &HashSet<String>) -> Result<()> {
        let sessions = self.sessions;
        let mut summaries = Vec::new();
        sessions.walk_if_readable(id, |entry| {
            let message = &entry.message;
            let has_lost_source = message.derived_from.iter().any(|source| {
                self.deleted.contains(&source.session_id)
                    || self.plan.erases(source.session_id, source.index)
            });
            if has_lost_source || (view::is_lookup(message) && self.may_quote(id, entry, names)) {
                self.plan.mark(id, entry.index, Change::Erase);
            }
            if message.summary.is_some() {
                summaries.push(entry.clone());
            }
        })?;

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
