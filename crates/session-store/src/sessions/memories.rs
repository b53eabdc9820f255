//! A user's memories, which are the messages of one reserved session.

use super::handle::Sessions;
use crate::{
    error::{Error, Result, unless_gone},
    store::NewSession,
    token::TokenRole,
};
use jiff::Timestamp;
use session_core::{Entry, Message, SessionId, Source, limits::MEMORY_CHARS, memory::Memory, text};
use std::collections::HashSet;

/// Every turn reads them all.
const MOST_MEMORIES: usize = 5_000;
const TITLE: &str = "Memories";
const SHOWN_ID_CHARS: usize = 40;

/// A memory that is yet to be saved. Start from [`new`](Self::new), and set the fields that you
/// need.
#[derive(Clone, Debug)]
pub struct NewMemory {
    /// A short standing fact or wish.
    pub text: String,
    /// The id of a memory that this one supersedes.
    pub replaces: Option<String>,
    /// The message that it came from. It gives the memory its date, and erasing it erases the memory.
    pub source: Option<Source>,
}

impl NewMemory {
    /// A memory that someone gave directly.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), replaces: None, source: None }
    }
}

pub struct StoredMemory {
    /// Its place in the session of memories, by which the index knows it.
    pub index: u64,
    pub memory: Memory,
}

impl Sessions {
    /// The memories in force, oldest first.
    pub fn memories(&self) -> Result<Vec<Memory>> {
        let entries = self.entries_in_force()?.into_iter();
        Ok(entries.map(|entry| memory_of(&entry, self.sources_of(&entry.message))).collect())
    }

    /// Where the messages that it was made from are now.
    pub(super) fn sources_of(&self, message: &Message) -> Vec<Source> {
        let mut sources = message.derived_from.clone();
        if let ([source], Some(id)) = (sources.as_mut_slice(), message.source_id())
            && let Ok(Some(index)) = self.store().position(&self.user, source.session_id, id)
        {
            source.index = index;
        }
        sources
    }

    /// Saves a memory, and returns its id. If one in force says the same, that one's id is returned,
    /// so a repeat is safe. But one that is given directly takes the place of one from a chat, so that
    /// it does not go with that chat.
    pub fn remember(&self, new: NewMemory) -> Result<String> {
        let text = as_memory_text(&new.text)?;
        let in_force =
            Vec::from_iter(self.stored_memories()?.into_iter().map(|stored| stored.memory));
        let same = in_force.iter().find(|memory| memory.text.to_lowercase() == text.to_lowercase());
        let replaces = new.replaces.as_deref().map(without_brackets);
        let replaced = in_force.iter().find(|memory| Some(memory.id.as_str()) == replaces);

        let mut message =
            Message::retraction(Vec::from_iter(replaced.map(|memory| memory.id.clone())));
        let source_time = match new.source {
            Some(source) => self.set_source(&mut message, source)?,
            None => None,
        };
        if let Some(same) = same {
            message.retracts.retain(|id| *id != same.id);
            let may_replace = self.role == TokenRole::Owner
                || !self.is_anothers(SessionId::MEMORIES, &same.id)?;
            if same.sources.is_empty() || !message.derived_from.is_empty() || !may_replace {
                if !message.retracts.is_empty() {
                    self.append(SessionId::MEMORIES, vec![message])?;
                }
                return Ok(same.id.clone());
            }
            message.retracts.push(same.id.clone());
        }

        if let (Some(id), None, None) = (replaces, replaced, same) {
            return Err(no_such_memory(id));
        }
        if in_force.len() >= MOST_MEMORIES && message.retracts.is_empty() {
            return Err(Error::Invalid(format!(
                "there are {MOST_MEMORIES} memories, which is the limit; drop or replace some."
            )));
        }

        let id = SessionId::random().short();
        message.id = Some(id.clone());
        message.content = text;
        message.created_at = source_time.map(|time| format!("{time:.3}"));

        let title = Some(TITLE.to_owned());
        self.import(NewSession { id: SessionId::MEMORIES, title, ..NewSession::new() })?;
        self.append(SessionId::MEMORIES, vec![message])?;
        Ok(id)
    }

    /// The indexes of a memory and of those that it superseded.
    pub(super) fn memory_with_superseded(&self, id: &str) -> Result<Vec<u64>> {
        let id = without_brackets(id);
        let entries = self.memory_entries()?;
        if !entries.iter().any(|entry| entry.key() == id && entry.message.is_note()) {
            return Err(no_such_memory(id));
        }

        let mut keys = HashSet::from([id]);
        let mut indexes = Vec::new();
        // A memory comes after those that it supersedes.
        for entry in entries.iter().rev() {
            if keys.contains(entry.key().as_ref()) {
                keys.extend(entry.message.retracts.iter().map(String::as_str));
                indexes.push(entry.index);
            }
        }
        Ok(indexes)
    }

    /// The memories in force, each with its place in their session.
    pub fn stored_memories(&self) -> Result<Vec<StoredMemory>> {
        let stored = |entry: Entry| {
            let memory = memory_of(&entry, entry.message.derived_from.clone());
            StoredMemory { index: entry.index, memory }
        };
        Ok(self.entries_in_force()?.into_iter().map(stored).collect())
    }

    fn entries_in_force(&self) -> Result<Vec<Entry>> {
        let mut entries = self.memory_entries()?;
        let mut superseded = HashSet::new();
        for entry in entries.iter().rev() {
            // What an erased memory replaced is in force again, unless a later one replaces both.
            if !entry.message.forgotten || superseded.contains(entry.key().as_ref()) {
                superseded.extend(entry.message.retracts.iter().cloned());
            }
        }
        entries
            .retain(|entry| entry.message.is_note() && !superseded.contains(entry.key().as_ref()));
        Ok(entries)
    }

    /// Each with no more than a memory has, since any host can append to their session.
    fn memory_entries(&self) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        unless_gone(self.walk(SessionId::MEMORIES, u64::MAX, |entries| {
            for Entry { index, message: stored } in entries {
                let start = text::head(&stored.content, 4 * MEMORY_CHARS + 4);
                let mut message = Message::bare(stored.role, start);
                if let Some(id) = stored.source_id() {
                    message.set_source_id(id);
                }
                message.forgotten = stored.forgotten;
                message.id = stored.id;
                message.created_at = stored.created_at;
                message.summary = stored.summary;
                message.retracts = stored.retracts;
                message.derived_from = stored.derived_from;
                all.push(Entry { index, message });
            }
            Ok(())
        }))?;
        Ok(all)
    }

    /// Returns when the source was said.
    fn set_source(&self, message: &mut Message, source: Source) -> Result<Option<Timestamp>> {
        let entry = self.store().entry(&self.user, source.session_id, source.index)?;
        let Some(Entry { message: said, .. }) = entry.filter(|entry| !entry.message.forgotten)
        else {
            return Err(Error::Invalid(format!("that session has no message {}.", source.index)));
        };
        message.derived_from.push(source);
        if let Some(id) = &said.id {
            message.set_source_id(id);
        }
        Ok(said.time())
    }
}

fn memory_of(entry: &Entry, sources: Vec<Source>) -> Memory {
    let text = text::one_line(&entry.message.content, MEMORY_CHARS);
    let created_at = entry.message.created_at.clone().unwrap_or_default();
    let mut memory = Memory::new(entry.key().into_owned(), text, created_at);
    memory.sources = sources;
    memory
}

fn as_memory_text(given: &str) -> Result<String> {
    if given.chars().count() > MEMORY_CHARS {
        return Err(Error::Invalid(format!(
            "a memory has at most {MEMORY_CHARS} characters; shorten it, or save it as several."
        )));
    }
    let text = text::one_line(given, MEMORY_CHARS);
    if text.is_empty() {
        return Err(Error::Invalid("the memory is empty; give it some text.".into()));
    }
    Ok(text)
}

/// A model is shown an id as `[id]`, and may give it back so.
fn without_brackets(id: &str) -> &str {
    id.trim().trim_matches(['[', ']'])
}

fn no_such_memory(id: &str) -> Error {
    let id = text::one_line(id, SHOWN_ID_CHARS);
    Error::Invalid(format!("there is no memory \"{id}\"; the list of memories has their ids."))
}
