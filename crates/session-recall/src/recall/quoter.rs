//! From a passage in the index to its exact words in the store, less those that are withheld.

use super::wording::Wording;
use crate::{
    language::{
        passages,
        words::{self, Purpose},
    },
    search::{Covered, Query},
};
use jiff::{Timestamp, tz::TimeZone};
use session_core::{
    Entry, Role, SessionId,
    recall::{Quotation, RecallRecord},
    text,
    text::SENTENCE_ENDS,
    view,
};
use session_store::{
    Corpus, Result, Span, Withheld,
    index::{Document, Key},
    unless_gone,
};
use std::{collections::HashMap, ops::Range, rc::Rc};

/// A message is read together with those before it, unless they are larger than this.
const READ_BYTES: usize = 64 * 1024;
/// How far back a reply's question is looked for, past its turn's calls.
const TURN_MESSAGES: u64 = 8;
/// A message of up to this size is quoted whole for a fact that was noticed in it.
const WHOLE_FOR_FACT_BYTES: usize = 400;
/// How much shows how a message begins.
const START_BYTES: usize = 130;
/// How far a sentence is followed on each side of a fact's words.
const SENTENCE_BYTES: usize = 200;

/// How much of a passage is quoted.
#[derive(Clone, PartialEq)]
pub(super) enum Extent {
    Whole,
    /// The part that matches the query best, within so many bytes.
    Within(usize),
    /// The sentences that have these bytes of its message.
    Around(Range<usize>),
    /// How its message begins.
    Start,
}

pub(super) struct Quoter<'a> {
    corpus: &'a Corpus<'a>,
    covered: &'a Covered,
    query: &'a Query,
    zone: &'a TimeZone,
    withheld: &'a [Withheld],
    /// By the key of the first passage. A long message is read once for all of its passages.
    messages: HashMap<Key, Option<Rc<ReadMessage>>>,
}

pub(super) struct ReadMessage {
    pub session: SessionId,
    pub entry: Entry,
    full_text: String,
    part_starts: Vec<usize>,
    /// It is a reply to outside text, and may repeat it.
    follows_outside_text: bool,
    /// The bytes that must not be quoted.
    withheld: Vec<Range<usize>>,
    /// If it answers a message with such bytes, their words.
    answers_withheld: Option<Wording>,
}

impl ReadMessage {
    /// The ids of the memories that its model was given.
    pub fn given_memories(&self) -> impl Iterator<Item = String> {
        self.entry.message.recalled().into_iter().filter_map(|record| match record {
            RecallRecord::Memory(id, _) => Some(id),
            RecallRecord::Quotation(..) => None,
        })
    }
}

impl<'a> Quoter<'a> {
    pub fn new(
        corpus: &'a Corpus,
        covered: &'a Covered,
        query: &'a Query,
        zone: &'a TimeZone,
        withheld: &'a [Withheld],
    ) -> Self {
        Self { corpus, covered, query, zone, withheld, messages: HashMap::new() }
    }

    /// The quotations of a passage, each with its bytes. There is one, unless its message has been erased
    /// meanwhile, a part of it is withheld, or it spans pages or files.
    pub fn quote(
        &mut self,
        key: Key,
        document: &Document,
        extent: &Extent,
    ) -> Result<Vec<(Range<usize>, Quotation)>> {
        let Some(read) = self.read(key)? else { return Ok(Vec::new()) };
        let Some(bytes) = self.bytes_of(&read, document, extent) else { return Ok(Vec::new()) };
        let repeats = |withheld: &Wording| withheld.shared_with(&Wording::of(&document.terms)) > 0;
        if read.answers_withheld.as_ref().is_some_and(repeats) {
            return Ok(Vec::new());
        }

        let mut quotations = Vec::new();
        for bytes in without(bytes, &read.withheld)
            .into_iter()
            .flat_map(|own| cut_at(own, &read.part_starts))
        {
            if read.full_text.get(bytes.clone()).is_some_and(|words| {
                words.contains(char::is_alphanumeric) || read.withheld.is_empty()
            }) {
                let quotation = self.quotation(&read, document, bytes.clone(), extent);
                quotations.extend((!quotation.text.is_empty()).then_some((bytes, quotation)));
            }
        }
        Ok(quotations)
    }

    fn bytes_of(
        &self,
        read: &ReadMessage,
        document: &Document,
        extent: &Extent,
    ) -> Option<Range<usize>> {
        let content = read.entry.message.content.as_str();

        match extent {
            Extent::Whole => Some(document.bytes.clone()),
            Extent::Within(most) => {
                let part =
                    best_part(read.full_text.get(document.bytes.clone())?, *most, self.query);
                Some(document.bytes.start + part.start..document.bytes.start + part.end)
            }
            Extent::Around(_) if content.len() <= WHOLE_FOR_FACT_BYTES => Some(0..content.len()),
            Extent::Around(span) => sentences_around(content, span),
            Extent::Start => Some(0..start_of(content).len()),
        }
    }

    fn quotation(
        &self,
        read: &ReadMessage,
        document: &Document,
        bytes: Range<usize>,
        extent: &Extent,
    ) -> Quotation {
        let ReadMessage { session, entry: Entry { message, index }, full_text, .. } = read;
        let is_start = *extent == Extent::Start && bytes.start == 0;

        let mut quotation = Quotation::new(
            *session,
            *index,
            message.role,
            full_text[bytes.clone()].trim().to_owned(),
        );
        quotation.name = message.speaker().map(str::to_owned);
        quotation.time = document.time;
        quotation.date = self.date_of(document.time);
        quotation.offset = (bytes.len() < full_text.len() && !is_start).then_some(bytes.start);
        quotation.is_cut = is_start && bytes.end < message.content.len();
        quotation.file = message.file_at(bytes);
        quotation.by_colleague = is_colleague(self.corpus, message.author.as_deref());
        quotation.outside = quotation.file.is_some()
            || message.outside
            || read.follows_outside_text
            || (message.role == Role::Tool && view::holds_outside_text(message));
        quotation
    }

    pub fn date_of(&self, millisecond: i64) -> String {
        let time = Timestamp::from_millisecond(millisecond).unwrap_or_default();

        self.zone.to_datetime(time).date().to_string()
    }

    /// `None` if the message has been erased meanwhile.
    pub fn read(&mut self, key: Key) -> Result<Option<Rc<ReadMessage>>> {
        let first = key.with_part(0);

        if !self.messages.contains_key(&first) {
            let read = self.read_from_store(first)?;
            self.messages.insert(first, read.map(Rc::new));
        }
        Ok(self.messages[&first].clone())
    }

    fn read_from_store(&self, key: Key) -> Result<Option<ReadMessage>> {
        let Some(session) = self.covered.holding(key)?.map(|session| session.id) else {
            return Ok(None);
        };
        let looked_back = if self.withheld.is_empty() { 1 } else { TURN_MESSAGES };
        let range = key.index().saturating_sub(looked_back)..key.index() + 1;
        let span = Span { range, newest_first: true, max_bytes: READ_BYTES, ..Span::ALL };
        let mut before = unless_gone(self.corpus.read(session, &span))?
            .map(|page| page.messages)
            .unwrap_or_default();
        let Some(entry) =
            before.pop().filter(|entry| entry.index == key.index() && !entry.message.forgotten)
        else {
            return Ok(None);
        };

        // Replies are marked when they are written, but an imported or older one may lack the mark.
        let is_later_reply = entry.message.role == Role::Assistant && entry.index > 0;
        let follows_outside_text = is_later_reply
            && before.last().is_none_or(|before| view::holds_outside_text(&before.message));

        let withheld_in = |entry: &Entry| {
            Vec::from_iter(self.withheld.iter().filter_map(|one| one.span_in(session, entry)))
        };
        let question = before
            .iter()
            .rfind(|before| before.message.role == Role::User)
            .filter(|_| entry.message.role != Role::User);
        let answered = question.into_iter().flat_map(|question| {
            withheld_in(question).into_iter().filter_map(|span| question.message.content.get(span))
        });
        let answered = Vec::from_iter(answered);

        Ok(Some(ReadMessage {
            session,
            full_text: entry.message.full_text().into_owned(),
            part_starts: entry.message.part_starts(),
            follows_outside_text,
            withheld: withheld_in(&entry),
            answers_withheld: (!answered.is_empty()).then(|| Wording::of_text(&answered.join(" "))),
            entry,
        }))
    }
}

/// Whether `author` is another token than the one that asks.
pub(super) fn is_colleague(corpus: &Corpus, author: Option<&str>) -> bool {
    corpus.asker().zip(author).is_some_and(|(asker, author)| asker != author)
}

fn without(bytes: Range<usize>, gaps: &[Range<usize>]) -> Vec<Range<usize>> {
    let gaps = rangemap::RangeSet::from_iter(gaps.iter().filter(|gap| !gap.is_empty()).cloned());

    gaps.gaps(&bytes).collect()
}

/// A message with very many pages or files has passages that span several.
fn cut_at(bytes: Range<usize>, starts: &[usize]) -> Vec<Range<usize>> {
    let within = starts.iter().copied().filter(|start| bytes.start < *start && *start < bytes.end);
    let bounds = Vec::from_iter([bytes.start].into_iter().chain(within).chain([bytes.end]));

    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// About a line, which ends with a word.
fn start_of(content: &str) -> &str {
    let start = text::head(content, START_BYTES);

    match start
        .rfind(char::is_whitespace)
        .filter(|end| start.len() < content.len() && *end > START_BYTES / 2)
    {
        Some(end) => &start[..end],
        None => start,
    }
}

fn sentences_around(content: &str, span: &Range<usize>) -> Option<Range<usize>> {
    let words = content.get(span.clone())?;
    let earliest = content.ceil_char_boundary(span.start.saturating_sub(SENTENCE_BYTES));
    let before = content[earliest..span.start].rsplit(SENTENCE_ENDS).next().unwrap_or_default();

    let rest = if words.ends_with(SENTENCE_ENDS) {
        ""
    } else {
        text::head(&content[span.end..], SENTENCE_BYTES)
    };
    let after = rest.split_inclusive(SENTENCE_ENDS).next().unwrap_or_default();
    Some(span.start - before.len()..span.end + after.len())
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
