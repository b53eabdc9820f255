//! The words that are no longer quoted, because the user has said so, or because what was made of them
//! has been corrected or dropped.

use super::{Sessions, outdated::Outdated};
use crate::{
    error::{Error, Result},
    store::NewSession,
    token::TokenRole,
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, Source, memory::Purpose, project::ProjectId, text::SENTENCE_ENDS,
    words::is_stop_word,
};
use std::{collections::HashSet, ops::Range};

/// Words that start alike are taken for forms of one.
const WORD_START_CHARS: usize = 4;

/// A part of one message, by its place alone.
pub struct Withheld {
    /// The key of the message that records it, unless that is a corrected memory.
    record: Option<String>,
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
            let is_undone = replaced.contains(entry.key().as_ref());
            is_corrected(entry)
                || (entry.message.purpose() == Some(Purpose::Withhold) && !is_undone)
        });

        let read = |entry: &&Entry| {
            let message = &entry.message;
            Some(Self {
                record: (message.purpose() == Some(Purpose::Withhold))
                    .then(|| entry.key().into_owned()),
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

const NO_SUCH_WORDS: &str = "that message has no such words; it may have been erased.";
const NOT_AN_OWNER: &str = "only an owner can keep what another wrote from being quoted.";

impl Sessions {
    /// The bytes of a message's full text that are no longer quoted.
    pub fn withheld_in(&self, source: &Source) -> Result<Vec<Range<usize>>> {
        let Some(said) = self.store().entry(&self.user, source.session_id, source.index)? else {
            return Ok(Vec::new());
        };
        let all = self.withheld_beside(source.session_id)?;
        Ok(all.iter().filter_map(|one| one.span_in(source.session_id, &said)).collect())
    }

    /// Keeps some bytes of a message's full text from being quoted.
    pub fn withhold(&self, source: &Source, span: Range<usize>) -> Result<()> {
        let said = self.withholdable(source, &span)?;
        let mut like_a_fact = Message { created_at: said.message.created_at, ..Message::default() };
        self.set_source(&mut like_a_fact, source.clone())?;
        like_a_fact.set_source_span(span);
        self.add_records(self.project_of(source.session_id)?, &withholding(&[like_a_fact]))
    }

    /// Takes back each withholding that overlaps these bytes.
    pub fn quote_again(&self, source: &Source, span: Range<usize>) -> Result<()> {
        let said = self.withholdable(source, &span)?;
        let mut all = self.withheld_beside(source.session_id)?;
        all.retain(|one| {
            let own = one.span_in(source.session_id, &said);
            own.is_some_and(|own| own.start < span.end && span.start < own.end)
        });

        let mut undoing =
            Message::retraction(all.into_iter().filter_map(|one| one.record).collect());
        if undoing.retracts.is_empty() {
            return Ok(());
        }
        undoing.set_saved_in(source.session_id);
        self.add_records(self.project_of(source.session_id)?, &[undoing.stamped(Timestamp::now())])
    }

    fn withholdable(&self, source: &Source, span: &Range<usize>) -> Result<Entry> {
        let said = self.store().entry(&self.user, source.session_id, source.index)?;
        let has_words =
            |said: &Entry| !span.is_empty() && span.end <= said.message.full_text().len();
        let said = said.filter(has_words).ok_or_else(|| Error::Invalid(NO_SUCH_WORDS.into()))?;
        if self.role < TokenRole::Owner && said.message.author != self.author {
            return Err(Error::Invalid(NOT_AN_OWNER.into()));
        }
        Ok(said)
    }

    fn withheld_beside(&self, session: SessionId) -> Result<Vec<Withheld>> {
        let entries = self.memory_entries(self.project_of(session)?.memories())?;
        Ok(Withheld::among(&Vec::from_iter(&entries)))
    }

    /// Records the sources of memories or facts that are about to be erased. It holds no text.
    pub(super) fn withhold_sources(&self, project: ProjectId, dropped: &[Message]) -> Result<()> {
        let records = withholding(dropped);
        if records.is_empty() {
            return Ok(());
        }
        match self.add_records(project, &records) {
            // Erasing must work on a full disk too.
            Err(error @ (Error::File { .. } | Error::Sqlite(_))) => {
                tracing::warn!("the words that it came from may still be quoted: {error}");
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn add_records(&self, project: ProjectId, records: &[Message]) -> Result<()> {
        self.store().create(&self.user, &NewSession::memories_of(project))?;
        self.store().append(&self.user, project.memories(), records, Timestamp::now()).map(drop)
    }
}

/// A record for the source of each that has one.
fn withholding(derived: &[Message]) -> Vec<Message> {
    let mut records = Vec::new();
    for old in derived {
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
    records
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
