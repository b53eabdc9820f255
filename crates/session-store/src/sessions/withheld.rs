//! The words that are no longer quoted, because what was made of them has been corrected or dropped.

use super::{Sessions, outdated::Outdated};
use crate::{
    error::{Error, Result},
    store::NewSession,
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, memory::Purpose, project::ProjectId, text::SENTENCE_ENDS,
    words::is_stop_word,
};
use std::{collections::HashSet, ops::Range};

/// Words that start alike are taken for forms of one.
const WORD_START_CHARS: usize = 4;

/// A part of one message, by its place alone.
pub struct Withheld {
    chat: SessionId,
    key: String,
    said_at: Option<Timestamp>,
    /// `None` for all of its content.
    span: Option<Range<usize>>,
}

impl Withheld {
    /// `entries` are those of a session of memories, oldest first.
    pub(super) fn among(entries: &[&Entry]) -> Vec<Self> {
        let replaced = Outdated::among(entries.iter().copied()).replaced;
        let is_corrected = |entry: &Entry| {
            !entry.message.derived_from.is_empty() && replaced.contains(entry.key().as_ref())
        };
        let naming = entries.iter().filter(|entry| {
            is_corrected(entry) || entry.message.purpose() == Some(Purpose::Withhold)
        });

        let read = |Entry { message, .. }: &&Entry| {
            Some(Self {
                chat: message.origin()?,
                key: source_key(message),
                said_at: message.time(),
                span: message.source_span(),
            })
        };
        naming.filter_map(read).collect()
    }

    /// The bytes that it withholds of a message, if it names that one or its original.
    pub fn span_in(&self, chat: SessionId, entry: &Entry) -> Option<Range<usize>> {
        let message = &entry.message;
        let has_key = entry.key() == self.key || message.restores() == Some(&self.key);
        let in_milliseconds = |time: Option<Timestamp>| time.map(Timestamp::as_millisecond);
        // A fork's copy keeps the id and the time.
        let is_copy = || {
            message.id.is_some() && in_milliseconds(message.time()) == in_milliseconds(self.said_at)
        };

        (has_key && (chat == self.chat || is_copy()))
            .then(|| self.span.clone().unwrap_or(0..message.content.len()))
    }
}

/// The key of the message that a memory or a noticed fact came from.
pub(super) fn source_key(derived: &Message) -> String {
    let by_index = || Entry::key_for(derived.derived_from.first().map_or(0, |source| source.index));

    derived.source_id().map_or_else(by_index, str::to_owned)
}

/// From the first to the last sentence of `said` that shares a word with `memory`.
pub(super) fn span_like(memory: &str, said: &str) -> Option<Range<usize>> {
    let wanted = word_starts(memory);
    let mut span: Option<Range<usize>> = None;
    let mut start = 0;

    for sentence in said.split_inclusive(SENTENCE_ENDS) {
        let end = start + sentence.len();
        if !word_starts(sentence).is_disjoint(&wanted) {
            span = Some(span.map_or(start, |span| span.start)..end);
        }
        start = end;
    }
    span
}

fn word_starts(text: &str) -> HashSet<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
    let telling = words.filter(|word| word.len() > 1 && !is_stop_word(word));

    telling.map(|word| word.chars().take(WORD_START_CHARS).collect()).collect()
}

impl Sessions {
    /// Records the sources of memories or facts that are about to be erased. It holds no text.
    pub(super) fn withhold_sources(&self, project: ProjectId, dropped: &[Message]) -> Result<()> {
        let mut records = Vec::new();
        for old in dropped {
            let Some(source) = old.derived_from.first() else { continue };
            let mut record =
                Message { created_at: old.created_at.clone(), ..Message::retraction(Vec::new()) };
            record.set_purpose(Purpose::Withhold);
            record.set_saved_in(source.session_id);
            record.set_source_id(&source_key(old));
            if let Some(span) = old.source_span() {
                record.set_source_span(span);
            }
            records.push(record.stamped(Timestamp::now()));
        }
        if records.is_empty() {
            return Ok(());
        }

        let made = self.store().create(&self.user, &NewSession::memories_of(project));
        match made.and_then(|_| {
            self.store().append(&self.user, project.memories(), &records, Timestamp::now())
        }) {
            // Erasing must work on a full disk too.
            Err(error @ (Error::File { .. } | Error::Sqlite(_))) => {
                tracing::warn!("the words that it came from may still be quoted: {error}");
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memory_is_traced_to_the_sentences_that_share_its_words() {
        let said = "Hello there. I live in Boston now. Any running routes?";

        assert_eq!(
            span_like("Lives in Boston", said).map(|span| &said[span]),
            Some(" I live in Boston now.")
        );
        assert_eq!(span_like("Is at home in Massachusetts", said), None);
    }
}
