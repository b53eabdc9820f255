//! What is needed to carry a session on, at a cost that does not follow its length.

use super::handle::Sessions;
use crate::{
    error::Result,
    store::{Kind, Span, StoredMessage},
};
use serde_json::value::{RawValue, to_raw_value};
use session_core::{Entry, Role, SessionId, view, wire::Context};
use std::collections::HashSet;

/// The keys of the messages that were taken back.
type Retracted = HashSet<String>;

impl Sessions {
    /// The notes, the latest summary, and about `max_bytes` of the newest messages that lie between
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

        let retractions = self.read_span(id, &Span::of_kind(Kind::Retraction, count))?.messages;
        let retracted = view::retracted(&retractions);

        let mut notes = self.read_span(id, &Span::of_kind(Kind::Note, count))?.messages;
        notes.retain(|note| !is_retracted(note, &retracted));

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
