//! A user's memories, which are the messages of one reserved session.

use super::handle::Sessions;
use crate::{
    error::{Error, Result, unless_gone},
    recall::StoredMemory,
    store::NewSession,
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, Role, SessionId, Source, limits::MEMORY_CHARS, memory::Memory, text, view,
};
use std::collections::HashSet;

/// Every turn reads them all.
const MOST_MEMORIES: usize = 5_000;
const TITLE: &str = "Memories";
const SHOWN_ID_CHARS: usize = 40;

/// A memory that is yet to be saved. Start from [`new`](Self::new), and set the fields that you
/// need.
#[derive(Clone, Debug)]
#[non_exhaustive]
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

impl Sessions {
    /// The memories in force, oldest first.
    pub fn memories(&self) -> Result<Vec<Memory>> {
        Ok(self.stored_memories()?.into_iter().map(|stored| stored.memory).collect())
    }

    /// Saves a memory, and returns its id. If one in force says the same, that one's id is returned,
    /// so a repeat is safe.
    pub fn remember(&self, new: NewMemory) -> Result<String> {
        let text = as_memory_text(&new.text)?;
        let in_force = self.memories()?;
        let same = in_force.iter().find(|memory| memory.text.to_lowercase() == text.to_lowercase());

        let replaces = new.replaces.as_deref().map(without_brackets);
        let replaced = in_force.iter().find(|memory| Some(memory.id.as_str()) == replaces);
        if let Some(same) = same {
            if let Some(replaced) = replaced.filter(|replaced| replaced.id != same.id) {
                self.append(
                    SessionId::MEMORIES,
                    vec![Message::retraction(vec![replaced.id.clone()])],
                )?;
            }
            return Ok(same.id.clone());
        }
        if let (Some(id), None) = (replaces, replaced) {
            return Err(no_such_memory(id));
        }
        if in_force.len() >= MOST_MEMORIES && replaced.is_none() {
            return Err(Error::Invalid(format!(
                "there are {MOST_MEMORIES} memories, which is the limit; drop or replace some."
            )));
        }

        let id = SessionId::random().short();
        let mut message = Message::bare(Role::System, text);
        message.id = Some(id.clone());
        message.retracts.extend(replaces.map(str::to_owned));
        if let Some(source) = new.source {
            message.created_at = self.time_of_source(&source)?.map(|time| format!("{time:.3}"));
            message.derived_from.push(source);
        }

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

    pub(super) fn stored_memories(&self) -> Result<Vec<StoredMemory>> {
        let entries = self.memory_entries()?;
        let superseded = view::retracted(&entries);

        let mut memories = Vec::new();
        for entry in entries {
            let id = entry.key().into_owned();
            if entry.message.is_note() && !superseded.contains(&id) {
                let Message { content, created_at, derived_from, .. } = entry.message;
                let text = text::one_line(&content, MEMORY_CHARS);
                let mut memory = Memory::new(id, text, created_at.unwrap_or_default());
                memory.sources = derived_from;
                memories.push(StoredMemory { index: entry.index, memory });
            }
        }
        Ok(memories)
    }

    /// Each with no more than a memory has, since any host can append to their session.
    fn memory_entries(&self) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        unless_gone(self.walk(SessionId::MEMORIES, u64::MAX, |entries| {
            for Entry { index, message: stored } in entries {
                let start = text::head(&stored.content, 4 * MEMORY_CHARS + 4);
                let mut message = Message::bare(stored.role, start);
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

    fn time_of_source(&self, source: &Source) -> Result<Option<Timestamp>> {
        match self.store().entry(&self.user, source.session_id, source.index)? {
            Some(entry) if !entry.message.forgotten => Ok(entry.message.time()),
            _ => Err(Error::Invalid(format!("that session has no message {}.", source.index))),
        }
    }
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
