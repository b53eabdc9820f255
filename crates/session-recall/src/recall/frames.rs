//! What shows whose words a passage has: how its chat began, and how its message begins.

use super::{
    quoter::{Extent, Quoter},
    selection::Offer,
};
use crate::search::{Eligible, Query};
use jiff::ZonedDateTime;
use session_core::{Role, recall::Reason};
use session_store::{
    Result,
    index::{Document, Form, Index, Key, Tier, Voice},
};
use std::collections::HashMap;

/// A chat's opening is looked for among this many passages, past its notes and greetings.
const FIRST_PASSAGES: usize = 6;
/// A shorter message, such as "The second one", may mean nothing without the question before it.
const SHORT_ANSWER_BYTES: usize = 60;

pub(super) struct Frames<'a> {
    index: &'a dyn Index,
    /// What is not among these, the model sees for itself.
    chats: &'a Eligible<'a>,
    now: &'a ZonedDateTime,
    /// By the session's number.
    openings: HashMap<i64, Option<Offer>>,
}

impl<'a> Frames<'a> {
    pub fn new(index: &'a dyn Index, chats: &'a Eligible<'a>, now: &'a ZonedDateTime) -> Self {
        Self { index, chats, now, openings: HashMap::new() }
    }

    /// For a quotation of `offer` that starts at the byte `start` of its message.
    pub fn of(&mut self, offer: &Offer, start: usize, quoter: &mut Quoter) -> Result<Vec<Offer>> {
        let session = offer.key.session();
        if !self.openings.contains_key(&session) {
            let opening = self.opening_of(session, quoter)?;
            self.openings.insert(session, opening);
        }
        let mut frames = Vec::from_iter(
            self.openings[&session]
                .clone()
                .filter(|opening| opening.key.index() < offer.key.index()),
        );

        if start > 0 {
            frames.push(Offer::new(
                offer.key.with_part(0),
                offer.document.clone(),
                Extent::Start,
                Reason::Frame,
            ));
        }
        frames.retain(|frame| self.chats.admits(frame.key));
        Ok(frames)
    }

    /// The end of the message before a short one, if that asks something.
    pub fn question_before(&self, answer: Key, document: &Document) -> Result<Option<Offer>> {
        let first = answer
            .message_at(-1)
            .filter(|key| document.bytes.len() < SHORT_ANSWER_BYTES && self.chats.admits(*key));
        let Some(first) = first else { return Ok(None) };

        let mut question = self.index.documents(&[first])?.pop();
        if let Some((_, document)) = &question
            && document.parts > 1
        {
            question = self.index.documents(&[first.with_part(document.parts - 1)])?.pop();
        }
        let question = question.filter(|(_, document)| document.form == Form::Question);
        Ok(question
            .map(|(key, document)| Offer::new(key, document, Extent::Whole, Reason::Context)))
    }

    /// The user's first message that has a subject.
    fn opening_of(&self, session: i64, quoter: &mut Quoter) -> Result<Option<Offer>> {
        for (key, document) in
            self.index.passages(Key::all_of(session), Tier::People, FIRST_PASSAGES)?
        {
            if document.voice == Voice::Person
                && let Some(read) = quoter.read(key)?
                && read.entry.message.role != Role::System
                && !Query::is_small_talk(
                    session_core::text::head(&read.entry.message.content, 200),
                    self.now,
                )
            {
                return Ok(Some(Offer::new(
                    key.with_part(0),
                    document,
                    Extent::Start,
                    Reason::Frame,
                )));
            }
        }
        Ok(None)
    }
}
