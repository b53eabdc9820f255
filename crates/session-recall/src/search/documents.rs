//! From a message to what is indexed of each of its passages.

use super::marks;
use crate::language::{
    passages,
    words::{self, Class, Purpose},
};
use session_core::{Entry, Message, Role, SessionKind, text, view};
use session_store::{
    Head, first_message_key,
    index::{Document, Form, Key, MOST_MESSAGES, MOST_PARTS, Voice},
};
use std::{collections::BTreeSet, ops::Range};

/// More than any fact that we store. Anyone can append to their session.
const FACT_BYTES: usize = 12_000;

/// Each with its key as if the session's number were 0.
pub(super) fn documents_of(entry: &Entry, head: &Head) -> Vec<(Key, Document)> {
    let (message, session) = (&entry.message, &head.info);
    if !is_searched(message)
        || session.session_id.kind() == SessionKind::Project
        || entry.index >= MOST_MESSAGES
    {
        return Vec::new();
    }

    let time = message.time().unwrap_or(session.created_at).as_millisecond();
    if session.session_id.is_facts() {
        return documents_of_fact(entry, time);
    }

    let text = message.full_text();
    let speaker = speaker_of(message);
    let passages = passages::split(&text, &message.part_starts(), MOST_PARTS);
    let parts = passages.len();

    let mut documents = Vec::with_capacity(parts);
    for (part, bytes) in passages.into_iter().enumerate() {
        let passage = &text[bytes.clone()];
        let terms = words::terms(passage, Purpose::Index);
        if terms.is_empty() {
            continue;
        }

        let mut all_terms = Vec::from_iter(speaker.split_whitespace().map(marks::of_speaker));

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

/// One for each line, so that each is embedded by itself. The first has the terms of all.
fn documents_of_fact(Entry { message, index }: &Entry, time: i64) -> Vec<(Key, Document)> {
    let content = text::head(&message.content, FACT_BYTES);
    let lines = content.lines().flat_map(|line| words::terms(line, Purpose::Index));
    let telling =
        lines.filter(|term| term.class != Class::Stop).map(|term| marks::of_fact(&term.text));
    let mut terms = BTreeSet::from_iter(telling);
    terms.insert(marks::of_time_said(time));
    terms.extend(message.topic().map(marks::of_topic));

    let speaker = words::exact_terms(message.name.as_deref().unwrap_or_default());
    let parts = content.lines().count().min(MOST_PARTS);
    let mut documents = Vec::new();
    let mut start = 0;
    for (part, line) in content.split('\n').take(parts).enumerate() {
        let document = Document {
            terms: if part == 0 {
                Vec::from_iter(std::mem::take(&mut terms)).join(" ")
            } else {
                marks::REQUEST.to_owned()
            },
            speaker: speaker.clone(),
            time,
            form: Form::Statement,
            voice: Voice::Person,
            bytes: start..start + line.len(),
            parts,
        };
        documents.push((Key::new(0, *index).with_part(part), document));
        start += line.len() + 1;
    }
    documents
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
