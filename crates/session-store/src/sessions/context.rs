//! What is needed to carry a session on, at a cost that does not follow its length.

use super::handle::Sessions;
use crate::{
    error::Result,
    store::{Kind, Span, StoredMessage},
};
use serde_json::value::{RawValue, to_raw_value};
use session_core::{Entry, Role, SessionId, limits::MIB, wire::Context};
use std::collections::HashSet;

/// Older notes are left out once the newer ones take this much, which is more than a request holds.
const NOTES_BYTES: usize = 2 * MIB;
const NOTES_PAGE_BYTES: usize = MIB / 4;

/// The keys of the messages that were taken back.
type Retracted = HashSet<String>;

impl Sessions {
    /// The newest notes, the latest summary, and about `max_bytes` of the newest messages that lie between
    /// it and the index `before`. Each of those messages is the JSON of an [`Entry`].
    pub fn context(
        &self,
        id: SessionId,
        max_bytes: usize,
        before: u64,
    ) -> Result<Context<Box<RawValue>>> {
        let head = self.head(id)?;
        // Every read stops at this length, so that a concurrent writer cannot make them disagree.
        let count = head.info.count;

        let retracted = self.retracted(id, count)?;
        let notes = self.newest_notes(id, count, &retracted)?;
        let summary = self.latest_summary(id, count, &retracted)?;
        let summarised = match &summary {
            Some(summary) => self.first_kept(id, summary)?,
            None => 0,
        };

        let range = summarised..count.min(before);
        let span = Span { range, max_bytes, newest_first: true, ..Span::ALL };
        let tail = self.store().read_stored(&self.user, id, &span)?.messages;
        let start = tail.first().map_or(summarised, |first| first.index);
        let messages = conversation_in(tail, id, &retracted)?;

        Ok(Context {
            session: head.info,
            revision: head.revision,
            notes,
            summary,
            messages,
            start,
            summarised,
        })
    }

    /// Those in force before the index `end`, oldest first. They are bounded, so that no number of
    /// notes makes a session too large to open.
    fn newest_notes(&self, id: SessionId, end: u64, retracted: &Retracted) -> Result<Vec<Entry>> {
        let mut span = Span {
            max_bytes: NOTES_PAGE_BYTES,
            newest_first: true,
            ..Span::of_kind(Kind::Note, end)
        };
        let mut notes = Vec::new();
        let mut bytes = 0;
        while bytes < NOTES_BYTES {
            let page = self.store().read_stored(&self.user, id, &span)?.messages;
            let Some(oldest) = page.first() else { break };
            span.range.end = oldest.index;

            for stored in page.iter().rev() {
                let note = stored.parse(id)?;
                if !is_retracted(&note, retracted) {
                    bytes += stored.json.len();
                    notes.push(note);
                }
            }
        }
        notes.reverse();
        Ok(notes)
    }

    /// The last summary before the index `end` that still stands.
    fn latest_summary(
        &self,
        id: SessionId,
        mut end: u64,
        retracted: &Retracted,
    ) -> Result<Option<Entry>> {
        loop {
            let span =
                Span { max_bytes: 0, newest_first: true, ..Span::of_kind(Kind::Summary, end) };
            let Some(summary) = self.read_span(id, &span)?.messages.pop() else {
                return Ok(None);
            };
            if !is_retracted(&summary, retracted) {
                return Ok(Some(summary));
            }
            end = summary.index;
        }
    }
}

fn is_retracted(entry: &Entry, retracted: &Retracted) -> bool {
    retracted.contains(entry.key().as_ref())
}

/// The messages as JSON, without system and retracted ones. Most need not be parsed for that.
fn conversation_in(
    tail: Vec<StoredMessage>,
    id: SessionId,
    retracted: &Retracted,
) -> Result<Vec<Box<RawValue>>> {
    let mut messages = Vec::with_capacity(tail.len());
    for stored in tail {
        let verbatim = stored.as_verbatim_entry();
        if retracted.is_empty()
            && let Some(json) = verbatim
        {
            messages.push(json);
            continue;
        }

        let entry = stored.parse(id)?;
        if entry.message.role == Role::System || is_retracted(&entry, retracted) {
            continue;
        }
        if let Some(json) = verbatim.or_else(|| to_raw_value(&entry).ok()) {
            messages.push(json);
        }
    }
    Ok(messages)
}
