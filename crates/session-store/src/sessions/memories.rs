//! A user's memories, which are the messages of a reserved session for each project.

use super::{
    handle::Sessions,
    outdated::Outdated,
    wall::{Verdict, Wall},
    withheld::{self, Withheld},
};
use crate::{
    error::{Error, Result, unless_gone},
    store::{Among, NewSession},
    token::TokenRole,
};
use session_core::{
    Entry, Message, SessionId, Source, limits::MEMORY_CHARS, memory::Memory, project::ProjectId,
    text,
};
use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

/// Of one project. Every turn reads them all.
const MOST_MEMORIES: usize = 5_000;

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
    /// The chat in which it was typed, if it has no source.
    pub saved_in: Option<SessionId>,
    /// The bytes of the source that it came from. By default, the sentences that share its words.
    pub span: Option<Range<usize>>,
}

impl NewMemory {
    /// A memory that someone gave directly.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), replaces: None, source: None, saved_in: None, span: None }
    }
}

pub struct StoredMemory {
    /// Its session and its place there, by which the index knows it.
    pub place: Source,
    pub memory: Memory,
    /// The ids of those whose place it has taken, at first or second hand.
    pub replaced: Vec<String>,
}

/// All that recall needs of the memories.
#[derive(Default)]
pub struct Remembered {
    /// Oldest first.
    pub in_force: Vec<StoredMemory>,
    pub withheld: Vec<Withheld>,
}

/// A memory, and what the wall says of it.
struct Judged {
    session: SessionId,
    entry: Entry,
    verdict: Verdict,
}

impl Judged {
    fn into_stored(self) -> StoredMemory {
        let memory = memory_of(&self.entry, self.entry.message.derived_from.clone());
        StoredMemory {
            place: Source::new(self.session, self.entry.index),
            memory,
            replaced: self.entry.message.retracts,
        }
    }
}

impl Sessions {
    /// The memories in force that this handle reaches, oldest first.
    pub fn memories(&self) -> Result<Vec<Memory>> {
        let mut memories = Vec::new();
        for Judged { entry, verdict, .. } in self.all_in_force()? {
            let private = verdict == Verdict::ShownAsPrivate;
            memories.push(Memory { private, ..memory_of(&entry, self.sources_of(&entry.message)) });
        }
        Ok(memories)
    }

    /// Where the messages that it was made from are now.
    pub(crate) fn sources_of(&self, message: &Message) -> Vec<Source> {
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
        let session = self.project_id().memories();
        let in_force = self.in_force(session, &mut Wall::new(self)?)?;
        let in_force = Vec::from_iter(in_force.into_iter().map(|memory| memory.entry));
        let replaces = new.replaces.as_deref().map(without_brackets);
        let replaced = in_force.iter().find(|memory| Some(&*memory.key()) == replaces);
        let mut message =
            Message::retraction(Vec::from_iter(replaced.map(|memory| memory.key().into_owned())));
        if let Some(chat) = new.saved_in {
            self.set_saved_in(&mut message, chat)?;
        }
        let source_time = match new.source {
            Some(source) => {
                let said = self.set_source(&mut message, source)?;
                if let Some(span) = new.span.or_else(|| withheld::span_like(&text, &said.content)) {
                    message.set_source_span(span);
                }
                said.time()
            }
            None => None,
        };
        // A colleague's "I am diabetic" says something else than one's own.
        let speaker = message.name.as_ref().or(self.author.as_ref()).cloned();
        let same = in_force.iter().find(|Entry { message: old, .. }| {
            let is_anothers =
                speaker_of(old).zip(speaker.as_ref()).is_some_and(|(old, new)| old != new);
            let is_corrected =
                replaced.is_some_and(|replaced| replaced.message == *old) && text_of(old) != text;
            text_of(old).to_lowercase() == text.to_lowercase() && !is_anothers && !is_corrected
        });
        if let Some(same) = same {
            let id = same.key().into_owned();
            message.retracts.retain(|other| *other != id);
            let may_replace = self.role == TokenRole::Owner || !self.is_anothers(session, &id)?;
            if ties_of(&message) >= ties_of(&same.message) || !may_replace {
                if !message.retracts.is_empty() {
                    self.append(session, vec![message])?;
                }
                return Ok(id);
            }
            message.retracts.push(id);
        } else if let Some(old) = replaced.filter(|_| message.derived_from.is_empty()) {
            // A correction keeps the source of the mistake, and so goes where that goes.
            copy_origin(&old.message, &mut message);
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

        self.make_project()?;
        self.import(NewSession::memories_of(self.project_id()))?;
        self.append(session, vec![message])?;
        Ok(id)
    }

    /// The session of a memory, and the indexes of it and of those that it superseded.
    pub(super) fn memory_with_superseded(&self, id: &str) -> Result<(SessionId, Vec<u64>)> {
        let id = without_brackets(id);
        let mut wall = Wall::new(self)?;
        let mut found = None;
        // A personal memory is only lent to a project.
        let mut sessions = self.sessions_of_memories()?;
        sessions.retain(|session| self.reaches_project(holder_of(*session)));
        for session in sessions {
            let entries = self.memory_entries(session)?;
            if let Some(entry) =
                entries.iter().find(|entry| entry.key() == id && entry.message.is_note())
                && wall.judge_memory(&entry.message, holder_of(session))? != Verdict::Withheld
            {
                found = Some((session, entries));
                break;
            }
        }
        let (session, entries) = found.ok_or_else(|| no_such_memory(id))?;

        let mut keys = HashSet::from([id]);
        let mut indexes = Vec::new();
        // A memory comes after those that it supersedes.
        for entry in entries.iter().rev() {
            if keys.contains(entry.key().as_ref()) {
                keys.extend(entry.message.retracts.iter().map(String::as_str));
                indexes.push(entry.index);
            }
        }
        Ok((session, indexes))
    }

    pub fn remembered(&self) -> Result<Remembered> {
        let mut wall = Wall::new(self)?;
        let mut all = Remembered::default();

        for session in self.sessions_of_memories()? {
            let judged = self.judged(session, &mut wall)?;
            all.withheld.extend(Withheld::among(&Vec::from_iter(
                judged.iter().map(|memory| &memory.entry),
            )));
            all.in_force.extend(in_force_among(judged).into_iter().map(Judged::into_stored));
        }
        Ok(all)
    }

    /// Those that came from private chats, in force or not.
    pub(super) fn private_memories(&self) -> Result<Vec<StoredMemory>> {
        let mut wall = Wall::new(self)?;
        let mut all = Vec::new();
        for session in self.sessions_of_memories()? {
            all.extend(self.judged(session, &mut wall)?);
        }
        all.retain(|memory| memory.verdict == Verdict::ShownAsPrivate);
        Ok(all.into_iter().map(Judged::into_stored).collect())
    }

    fn sessions_of_memories(&self) -> Result<Vec<SessionId>> {
        let mut sessions = vec![self.project_id().memories()];
        if self.scope.project.is_none() {
            let all = self.store().placed(&self.user, Among::All, SessionId::is_memories)?;
            sessions.extend(
                all.iter().map(|one| one.listed.id).filter(|id| *id != SessionId::MEMORIES),
            );
        } else if self.sees_personal_memories()? {
            sessions.insert(0, SessionId::MEMORIES);
        }
        Ok(sessions)
    }

    fn all_in_force(&self) -> Result<Vec<Judged>> {
        let mut wall = Wall::new(self)?;
        let mut all = Vec::new();
        for session in self.sessions_of_memories()? {
            all.extend(self.in_force(session, &mut wall)?);
        }
        Ok(all)
    }

    fn in_force(&self, session: SessionId, wall: &mut Wall) -> Result<Vec<Judged>> {
        Ok(in_force_among(self.judged(session, wall)?))
    }

    pub(super) fn withholds_memories_of(
        &self,
        session: SessionId,
        wall: &mut Wall,
    ) -> Result<bool> {
        Ok(self.judged(session, wall)?.iter().any(|memory| memory.verdict == Verdict::Withheld))
    }

    fn judged(&self, session: SessionId, wall: &mut Wall) -> Result<Vec<Judged>> {
        let entries = self.memory_entries(session)?;
        wall.prepare_for(HashSet::<SessionId>::from_iter(
            entries.iter().filter_map(|entry| entry.message.origin()),
        ))?;
        let mut judged = Vec::with_capacity(entries.len());
        for entry in entries {
            let verdict = wall.judge_memory(&entry.message, holder_of(session))?;
            judged.push(Judged { session, entry, verdict });
        }
        Ok(judged)
    }

    /// Each with no more than a memory has, since any host can append to their session.
    pub(super) fn memory_entries(&self, session: SessionId) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        unless_gone(self.walk(session, u64::MAX, |entries| {
            for Entry { index, message: stored } in entries {
                let start = text::head(&stored.content, 4 * MEMORY_CHARS + 4);
                let mut message = Message::bare(stored.role, start);
                copy_origin(&stored, &mut message);
                if let Some(purpose) = stored.purpose() {
                    message.set_purpose(purpose);
                }
                message.name = stored.name;
                message.author = stored.author;
                message.forgotten = stored.forgotten;
                message.id = stored.id;
                message.created_at = stored.created_at;
                message.summary = stored.summary;
                message.retracts = stored.retracts;

                all.push(Entry { index, message });
            }
            Ok(())
        }))?;
        Ok(all)
    }

    /// Returns the source.
    pub(super) fn set_source(&self, message: &mut Message, source: Source) -> Result<Message> {
        let entry = self.store().entry(&self.user, source.session_id, source.index)?;
        let Some(Entry { message: said, .. }) = entry.filter(|entry| !entry.message.forgotten)
        else {
            return Err(Error::Invalid(format!("that session has no message {}.", source.index)));
        };
        message.derived_from.push(source);
        if let Some(id) = &said.id {
            message.set_source_id(id);
        }
        message.name.clone_from(&said.author);
        Ok(said)
    }

    /// The chat's last message tells which of its branches come after the memory.
    fn set_saved_in(&self, message: &mut Message, chat: SessionId) -> Result<()> {
        let Some(last) = self.head(chat)?.info.count.checked_sub(1) else { return Ok(()) };
        message.set_saved_in(chat);
        if let Some(entry) = self.store().entry(&self.user, chat, last)? {
            message.set_source_id(&entry.key());
        }
        Ok(())
    }
}

/// What one branch has replaced is still in force in the others, so the wall comes first. Each comes to
/// name all that it has replaced.
fn in_force_among(mut judged: Vec<Judged>) -> Vec<Judged> {
    judged.retain(|memory| memory.verdict != Verdict::Withheld);
    let outdated = Outdated::among(judged.iter().map(|memory| &memory.entry));

    let mut chains: HashMap<String, Vec<String>> = HashMap::new();
    for Judged { entry, .. } in
        judged.iter_mut().filter(|memory| !memory.entry.message.retracts.is_empty())
    {
        let earlier = Vec::from_iter(
            entry.message.retracts.iter().filter_map(|key| chains.remove(key)).flatten(),
        );
        entry.message.retracts.extend(earlier);
        chains.insert(entry.key().into_owned(), entry.message.retracts.clone());
    }
    judged.retain(|Judged { entry, .. }| entry.message.is_note() && !outdated.includes(entry));
    judged
}

/// Gives `new` the source of `old`, or the chat in which that was typed.
fn copy_origin(old: &Message, new: &mut Message) {
    new.derived_from.clone_from(&old.derived_from);
    if let Some(chat) = old.origin().filter(|_| old.derived_from.is_empty()) {
        new.set_saved_in(chat);
    }
    if let Some(id) = old.source_id() {
        new.set_source_id(id);
    }
    if let Some(span) = old.source_span() {
        new.set_source_span(span);
    }
}

fn holder_of(session: SessionId) -> ProjectId {
    ProjectId::of_part(session).unwrap_or_default()
}

/// How far a memory depends on a chat: not at all, for its place, or also for its life.
fn ties_of(memory: &Message) -> u8 {
    u8::from(memory.origin().is_some()) + u8::from(!memory.derived_from.is_empty())
}

/// One token may save what another's holder said.
fn speaker_of(memory: &Message) -> Option<&String> {
    memory.name.as_ref().or(memory.author.as_ref())
}

fn text_of(memory: &Message) -> String {
    text::one_line(&memory.content, MEMORY_CHARS)
}

fn memory_of(entry: &Entry, sources: Vec<Source>) -> Memory {
    let created_at = entry.message.created_at.clone().unwrap_or_default();
    let memory = Memory::new(entry.key().into_owned(), text_of(&entry.message), created_at);
    Memory { sources, speaker: speaker_of(&entry.message).cloned(), ..memory }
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
