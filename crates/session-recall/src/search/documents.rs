//! From a message to what is indexed of each of its passages.

use super::marks::{self, Marks};
use crate::language::{
    disclosure::{self, Grade},
    passages,
    topics::Topics,
    words::{self, Purpose, Term},
};
use session_core::{Entry, Message, Role, SessionKind, view, wire::SessionInfo};
use session_store::{
    Head, first_message_key,
    index::{Document, Form, Key, MOST_MESSAGES, MOST_PARTS, Voice},
};
use std::ops::Range;

/// Of a long message, only this many first passages and the last are taken for the user's own
/// words about themselves. What lies between is usually pasted.
const PERSONAL_PARTS: usize = 2;

/// Each with its key as if the session's number were 0.
pub(super) fn documents_of(entry: &Entry, head: &Head) -> Vec<(Key, Document)> {
    let (message, session) = (&entry.message, &head.info);
    if !is_searched(message)
        || session.session_id.kind() == SessionKind::Project
        || entry.index >= MOST_MESSAGES
    {
        return Vec::new();
    }

    let text = message.full_text();
    let speaker = speaker_of(message);
    let time = message.time().unwrap_or(session.created_at).as_millisecond();
    let passages = passages::split(&text, MOST_PARTS);
    let parts = passages.len();

    let mut documents = Vec::with_capacity(parts);
    for (part, bytes) in passages.into_iter().enumerate() {
        let passage = &text[bytes.clone()];
        let terms = words::terms(passage, Purpose::Index);
        if terms.is_empty() {
            continue;
        }

        let mut all_terms = Vec::new();
        if session.session_id.is_memories() {
            all_terms = Marks { topics: Topics::told_by(&terms), ..Marks::default() }.terms();
        } else if is_users_own(message, session) && (part < PERSONAL_PARTS || part + 1 == parts) {
            let marks = personal_marks(message, &bytes, passage, &terms);
            // To a coding agent, "I changed the parser" is about the work and not about the user.
            if head.filing.folder.is_none() || marks.grade == Some(Grade::Fact) {
                all_terms = marks.terms();
            }
        }
        all_terms.extend(speaker.split_whitespace().map(marks::of_speaker));

        all_terms.push(words::join(&terms));

        let document = Document {
            terms: all_terms.join(" "),
            speaker: speaker.clone(),
            time,
            form: form_of(passage),
            voice: voice_of(message, &bytes),
            bytes,
            parts,
        };
        documents.push((Key::new(0, entry.index).with_part(part), document));
    }
    documents
}

/// Summaries and lookups only repeat other messages.
fn is_searched(message: &Message) -> bool {
    message.summary.is_none() && !message.forgotten && !view::is_lookup(message)
}

/// In a delegate's session, the "user" is another model.
fn is_users_own(message: &Message, session: &SessionInfo) -> bool {
    message.role == Role::User && !message.outside && session.parent.is_none()
}

/// An attached file may share a passage with the message, and is not the user's word.
fn personal_marks(message: &Message, bytes: &Range<usize>, passage: &str, terms: &[Term]) -> Marks {
    let own_bytes = message.content.len().saturating_sub(bytes.start).min(passage.len());
    let own_terms = terms.iter().take_while(|term| term.at.end <= own_bytes).count();
    match disclosure::read(&passage[..own_bytes], &terms[..own_terms]) {
        Some(disclosure) => Marks::of(&disclosure),
        None => Marks::default(),
    }
}

fn speaker_of(message: &Message) -> String {
    match message.speaker() {
        // A tool result's name is its tool's, not a speaker's.
        Some(name) if message.role != Role::Tool => words::exact_terms(name),
        _ => String::new(),
    }
}

fn voice_of(message: &Message, bytes: &Range<usize>) -> Voice {
    if message.role == Role::Tool {
        Voice::Tool
    } else if bytes.start > message.content.len() {
        Voice::File
    } else if message.role == Role::Assistant && message.speaker().is_none() {
        Voice::Assistant
    } else {
        Voice::Person
    }
}

fn form_of(passage: &str) -> Form {
    if passage.trim_end().ends_with(['?', '？']) { Form::Question } else { Form::Statement }
}

/// The same for a session and its forks, or 0 if its first message does not tell.
pub(super) fn family_of(first: &Message) -> i64 {
    first_message_key(first).map_or(0, |key| (key.stem() >> 4) as i64)
}
