//! Reading a session: its description, a page, or all of it.

use super::handle::Sessions;
use crate::{
    error::{Error, Result},
    store::{Head, Span},
};
use session_core::{
    Entry, SessionId,
    limits::{BATCH_MESSAGES, MIB},
    view::{self, PlainMessage},
    wire::{Page, SessionInfo},
};

/// How much of a transcript is held at once while walking it.
const WALK_BYTES: usize = 4 * MIB;
/// A whole transcript has no pages, so it needs a bound of its own.
const TRANSCRIPT_BYTES: usize = 128 * MIB;
const TRANSCRIPT_TOO_LARGE: &str =
    "the transcript is larger than 128 MiB; page through it with read_messages.";

impl Sessions {
    /// A session's title, dates and length.
    pub fn info(&self, id: SessionId) -> Result<SessionInfo> {
        Ok(self.head(id)?.info)
    }

    /// Up to `limit` messages from the index `from` on. The page ends before it would pass
    /// `max_bytes`, but never before its first message.
    ///
    /// A file that a crash left with a torn end is mended.
    pub fn read(&self, id: SessionId, from: u64, limit: u64, max_bytes: usize) -> Result<Page> {
        let span = Span { may_mend: true, ..Span::starting(from, limit, max_bytes) };
        self.read_span(id, &span)
    }

    /// As [`read`](Self::read), but it mends nothing. This suits a pass over many sessions, such as
    /// an export, because a file that is still being copied in looks torn too.
    pub fn peek(&self, id: SessionId, from: u64, limit: u64, max_bytes: usize) -> Result<Page> {
        self.read_span(id, &Span::starting(from, limit, max_bytes))
    }

    /// The whole conversation, without tool traffic, summaries and what was retracted.
    pub fn transcript(&self, id: SessionId) -> Result<Vec<PlainMessage>> {
        let page = self.read(id, 0, u64::MAX, TRANSCRIPT_BYTES)?;
        if (page.messages.len() as u64) < page.count {
            return Err(Error::Invalid(TRANSCRIPT_TOO_LARGE.into()));
        }
        Ok(view::plain(page.messages).into_iter().map(plain_message).collect())
    }

    pub(crate) fn head(&self, id: SessionId) -> Result<Head> {
        self.store().head(&self.user, id)
    }

    pub(crate) fn read_span(&self, id: SessionId, span: &Span) -> Result<Page> {
        self.store().read(&self.user, id, span)
    }

    /// Hands over the first `count` messages, a page at a time.
    pub(crate) fn walk(
        &self,
        id: SessionId,
        count: u64,
        mut visit: impl FnMut(Vec<Entry>) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        loop {
            let limit = (count - from).min(BATCH_MESSAGES as u64);
            let page = self.peek(id, from, limit, WALK_BYTES)?;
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
