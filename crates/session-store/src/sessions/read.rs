//! Reading a session: its description, a page, or all of it.

use super::handle::Sessions;
use crate::{
    error::{Error, Result, unless_gone},
    store::{Head, Kind, Span},
};
use session_core::{
    Entry, Message, Role, SessionId,
    limits::{BATCH_MESSAGES, MIB},
    view::{self, PlainMessage},
    wire::{Page, SessionInfo},
};
use std::collections::HashSet;

/// How much of a transcript is held at once while walking it.
const WALK_BYTES: usize = 4 * MIB;
/// A whole transcript has no pages, so it needs a bound of its own.
const TRANSCRIPT_BYTES: u64 = 128 * MIB as u64;
const TRANSCRIPT_TOO_LARGE: &str =
    "the transcript is larger than 128 MiB; page through it with read_messages.";

impl Sessions {
    /// Whether its first message is this caller's, or it has none.
    pub(super) fn is_begun_by_caller(&self, id: SessionId) -> Result<bool> {
        Ok(self.first_message(id)?.is_none_or(|first| first.author == self.author))
    }

    pub fn info(&self, id: SessionId) -> Result<SessionInfo> {
        Ok(self.head(id)?.info)
    }

    /// Up to `limit` messages from the index `from` on. The page ends before it would pass
    /// `max_bytes`, but never before its first message.
    ///
    /// A file that a crash left with a torn end is repaired.
    pub fn read(&self, id: SessionId, from: u64, limit: u64, max_bytes: usize) -> Result<Page> {
        let span = Span { may_repair: true, ..Span::starting(from, limit, max_bytes) };
        self.read_span(id, &span)
    }

    /// As [`read`](Self::read), but it repairs nothing. This suits a pass over many sessions, such as
    /// an export, because a file that is still being copied in looks torn too.
    pub fn peek(&self, id: SessionId, from: u64, limit: u64, max_bytes: usize) -> Result<Page> {
        self.read_span(id, &Span::starting(from, limit, max_bytes))
    }

    pub fn size(&self, id: SessionId) -> Result<u64> {
        self.store().size(&self.user, id)
    }

    /// The whole conversation, without tool traffic, summaries and what was retracted.
    pub fn transcript(&self, id: SessionId) -> Result<Vec<PlainMessage>> {
        let mut messages = Vec::new();
        self.walk_transcript(id, &mut |message| messages.push(message))?;
        Ok(messages)
    }

    /// As [`transcript`](Self::transcript), but it holds only a page at a time.
    pub fn walk_transcript(
        &self,
        id: SessionId,
        visit: &mut dyn FnMut(PlainMessage),
    ) -> Result<()> {
        let count = self.read(id, 0, 0, 0)?.count;
        // A file has a comma and a line break after each message.
        if self.size(id)? > TRANSCRIPT_BYTES + 2 * (count + 1) {
            return Err(Error::Invalid(TRANSCRIPT_TOO_LARGE.into()));
        }
        let retracted = self.retracted(id, count)?;

        let mut held: Vec<Entry> = Vec::new();
        let mut hand_over =
            |entries| view::plain(entries).into_iter().map(plain_message).for_each(&mut *visit);
        self.walk(id, count, |mut entries| {
            entries.retain(|entry| !retracted.contains(entry.key().as_ref()));
            held.append(&mut entries);

            // Whether a user's message is a command shows only in its reply.
            let last_spoken = held
                .iter()
                .rposition(|entry| matches!(entry.message.role, Role::User | Role::Assistant));
            let undecided = last_spoken.filter(|&place| held[place].message.role == Role::User);
            let rest = held.split_off(undecided.unwrap_or(held.len()));
            hand_over(std::mem::replace(&mut held, rest));
            Ok(())
        })?;
        hand_over(held);
        Ok(())
    }

    /// The keys of all that the messages before the index `end` take back.
    pub fn retracted(&self, id: SessionId, end: u64) -> Result<HashSet<String>> {
        let mut span = Span { max_bytes: WALK_BYTES, ..Span::of_kind(Kind::Retraction, end) };
        let mut keys = HashSet::new();
        loop {
            let retractions = self.read_span(id, &span)?.messages;
            let Some(last) = retractions.last() else { return Ok(keys) };
            span.range.start = last.index + 1;
            keys.extend(view::retracted(&retractions));
        }
    }

    pub(crate) fn head(&self, id: SessionId) -> Result<Head> {
        self.store().head(&self.user, id)
    }

    pub(super) fn first_message(&self, id: SessionId) -> Result<Option<Message>> {
        let entry = unless_gone(self.store().entry(&self.user, id, 0))?;
        Ok(entry.flatten().map(|entry| entry.message))
    }

    pub(crate) fn read_span(&self, id: SessionId, span: &Span) -> Result<Page> {
        self.store().read(&self.user, id, span)
    }

    /// Hands over the first `count` messages, a page at a time.
    pub(crate) fn walk(
        &self,
        id: SessionId,
        count: u64,
        visit: impl FnMut(Vec<Entry>) -> Result<()>,
    ) -> Result<()> {
        self.walk_in_pages(id, count, WALK_BYTES, visit)
    }

    pub(super) fn walk_in_pages(
        &self,
        id: SessionId,
        count: u64,
        page_bytes: usize,
        mut visit: impl FnMut(Vec<Entry>) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        loop {
            let limit = (count - from).min(BATCH_MESSAGES as u64);
            let page = self.peek(id, from, limit, page_bytes)?;
            from = page.messages.last().map_or(page.count, |last| last.index + 1);

            visit(page.messages)?;
            if from >= count.min(page.count) {
                return Ok(());
            }
        }
    }

    /// The index of the first message that a summary does not cover.
    pub(super) fn first_kept(&self, id: SessionId, summary: &Entry) -> Result<u64> {
        let Some(mark) = &summary.message.summary else {
            return Ok(summary.index);
        };
        let named = self.store().index_of_key(&self.user, id, &mark.first_kept)?;
        Ok(named.unwrap_or(summary.index).min(summary.index))
    }
}

fn plain_message(entry: Entry) -> PlainMessage {
    PlainMessage { role: entry.message.role, content: entry.message.content }
}
