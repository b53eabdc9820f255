//! From a passage in the index to its exact words in the store.

use crate::{
    language::{
        disclosure, passages,
        words::{self, Purpose},
    },
    search::{Covered, Query},
};
use jiff::{Timestamp, tz::TimeZone};
use session_core::{Message, Role, SessionId, recall::Quotation, view};
use session_store::{
    Corpus, Result, Span,
    index::{Document, Key},
    unless_gone,
};
use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Range,
};

/// A statement's message of up to this size is quoted whole.
const WHOLE_STATEMENT_BYTES: usize = 320;
/// A reply is read together with the message before it, unless the two are larger than this.
const PAIR_BYTES: usize = 64 * 1024;

/// How much of a passage is quoted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    /// The sentences in which the user tells of themselves.
    Disclosure,
    /// The part that matches the query best, within so many bytes.
    Within(usize),
}

pub(super) struct Quoter<'a> {
    corpus: &'a Corpus<'a>,
    covered: &'a Covered,
    query: &'a Query,
    zone: &'a TimeZone,
    /// By the key of the first passage. A long message is read once for all of its passages.
    messages: HashMap<Key, Option<ReadMessage>>,
}

struct ReadMessage {
    session: SessionId,
    message: Message,
    full_text: String,
    /// It is a reply to outside text, and may repeat it.
    follows_outside_text: bool,
}

impl<'a> Quoter<'a> {
    pub fn new(
        corpus: &'a Corpus,
        covered: &'a Covered,
        query: &'a Query,
        zone: &'a TimeZone,
    ) -> Self {
        Self { corpus, covered, query, zone, messages: HashMap::new() }
    }

    /// `None` if the message has been erased meanwhile.
    pub fn quote(
        &mut self,
        key: Key,
        document: &Document,
        extent: Extent,
    ) -> Result<Option<Quotation>> {
        let date = self.date_of(document.time);
        let read = match self.messages.entry(key.with_part(0)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(read_message(self.corpus, self.covered, key)?),
        };
        let Some(ReadMessage { session, message, full_text, follows_outside_text }) = read else {
            return Ok(None);
        };
        let Some(passage) = full_text.get(document.bytes.clone()) else {
            return Ok(None);
        };

        let own_bytes = message.content.len().saturating_sub(document.bytes.start);
        let part = match extent {
            Extent::Whole => 0..passage.len(),
            Extent::Disclosure => disclosure_in(&passage[..own_bytes.min(passage.len())]),
            Extent::Within(bytes) => best_part(passage, bytes, self.query),
        };
        let bytes = document.bytes.start + part.start..document.bytes.start + part.end;

        let text = passage[part].trim().to_owned();
        let mut quotation = Quotation::new(*session, key.index(), message.role, text);
        quotation.name = message.speaker().map(str::to_owned);
        quotation.time = document.time;
        quotation.date = date;
        quotation.offset = (bytes.len() < full_text.len()).then_some(bytes.start);
        quotation.file = message.file_at(bytes);
        quotation.by_colleague = is_colleague(self.corpus, message.author.as_deref());
        quotation.outside = quotation.file.is_some()
            || message.outside
            || *follows_outside_text
            || (message.role == Role::Tool && view::holds_outside_text(message));
        Ok(Some(quotation))
    }

    pub fn date_of(&self, millisecond: i64) -> String {
        let time = Timestamp::from_millisecond(millisecond).unwrap_or_default();
        self.zone.to_datetime(time).date().to_string()
    }
}

/// Whether `author` is another token than the one that asks.
pub(super) fn is_colleague(corpus: &Corpus, author: Option<&str>) -> bool {
    corpus.asker().zip(author).is_some_and(|(asker, author)| asker != author)
}

fn read_message(corpus: &Corpus, covered: &Covered, key: Key) -> Result<Option<ReadMessage>> {
    let Some(session) = covered.holding(key) else {
        return Ok(None);
    };
    let range = key.index().saturating_sub(1)..key.index() + 1;
    let span = Span { range, newest_first: true, max_bytes: PAIR_BYTES, ..Span::ALL };
    let Some(mut page) = unless_gone(corpus.read(session.id, &span))? else {
        return Ok(None);
    };
    let Some(entry) = page.messages.pop().filter(|entry| entry.index == key.index()) else {
        return Ok(None);
    };
    if entry.message.forgotten {
        return Ok(None);
    }

    // Replies are marked when they are written, but an imported or older one may lack the mark.
    let is_later_reply = entry.message.role == Role::Assistant && entry.index > 0;
    let before = page.messages.pop();
    let follows_outside_text =
        is_later_reply && before.is_none_or(|before| view::holds_outside_text(&before.message));

    let full_text = entry.message.full_text().into_owned();
    Ok(Some(ReadMessage {
        session: session.id,
        message: entry.message,
        full_text,
        follows_outside_text,
    }))
}

fn disclosure_in(passage: &str) -> Range<usize> {
    if passage.len() > WHOLE_STATEMENT_BYTES
        && let Some(found) = disclosure::read(passage, &words::terms(passage, Purpose::Exact))
    {
        return found.sentence;
    }
    0..passage.len()
}

/// Of parts that match alike, the first.
fn best_part(passage: &str, most_bytes: usize, query: &Query) -> Range<usize> {
    if passage.len() <= most_bytes {
        return 0..passage.len();
    }
    let mut best = 0..0;
    let mut best_weight = -1.0;
    // The last part may be nearly twice as long as the others.
    for part in passages::split_into(passage, most_bytes / 2) {
        let terms = words::terms(&passage[part.clone()], Purpose::Exact);
        let held = query.terms.iter().filter(|own| terms.iter().any(|term| term.text == own.text));
        let weight: f64 = held.map(|term| term.weight).sum();
        if weight > best_weight {
            best_weight = weight;
            best = part;
        }
    }
    best
}
