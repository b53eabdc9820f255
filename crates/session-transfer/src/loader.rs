//! Feeds one conversation after another to an archive, in batches, adding only what is new.

use crate::{
    archive::{Archive, Header},
    error::Error,
    report::{EMPTY_CONVERSATIONS, Report, UNSTORABLE},
};
use session_core::{
    Message, SessionId,
    filing::Filing,
    limits::{BATCH_MESSAGES, MIB, TITLE_CHARS},
    text,
};

const BATCH_BYTES: usize = 4 * MIB;

pub(crate) struct Loader<'a> {
    archive: &'a dyn Archive,
    pub report: Report,
    open: Option<OpenSession>,
}

impl<'a> Loader<'a> {
    pub fn new(archive: &'a dyn Archive) -> Self {
        Self { archive, report: Report::default(), open: None }
    }

    /// Whether a conversation was begun and is not finished.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Loads a conversation that was read whole, even one with no messages.
    pub fn load(&mut self, header: Header, messages: Vec<Message>) -> Result<(), Error> {
        self.begin(header)?;
        for message in messages {
            self.push(message)?;
        }
        self.finish()
    }

    pub fn load_unless_empty(
        &mut self,
        header: Header,
        messages: Vec<Message>,
    ) -> Result<(), Error> {
        if messages.is_empty() {
            self.report.skip(EMPTY_CONVERSATIONS, 1);
            return Ok(());
        }
        self.load(header, messages)
    }

    /// Finishes the open conversation, and opens another.
    pub fn begin(&mut self, mut header: Header) -> Result<(), Error> {
        self.finish()?;

        header.title = header.title.map(|title| text::one_line(&title, TITLE_CHARS));
        let draft = self.archive.start_draft(&header).map_err(Error::Archive)?;
        let mut length = 0;
        if draft.is_none() {
            length = self.archive.begin(&header).map_err(Error::Archive)?;
            // It may have been carried on here, and must not then look old enough to prune.
            if let Some(last_used) = self.archive.last_used(header.id).map_err(Error::Archive)? {
                header.updated_at = header.updated_at.max(last_used);
            }
        }
        self.open = Some(OpenSession {
            header,
            draft,
            length_before: length,
            length,
            offered: 0,
            unnamed_left: None,
            batch: Vec::new(),
            batch_bytes: 0,
        });
        Ok(())
    }

    pub fn push(&mut self, message: Message) -> Result<(), Error> {
        if message.validate().is_err() {
            self.report.skip(UNSTORABLE, 1);
            return Ok(());
        }
        let Some(open) = &mut self.open else { return Ok(()) };

        let bytes = message.to_json().len();
        if open.batch.len() == BATCH_MESSAGES || open.batch_bytes + bytes > BATCH_BYTES {
            open.flush(self.archive)?;
        }

        open.offered += 1;
        if message.id.is_some() || !open.has_next_unnamed(self.archive)? {
            open.batch_bytes += bytes;
            open.batch.push(message);
        }
        Ok(())
    }

    /// For a session that is stored by now.
    pub fn file(&self, id: SessionId, filing: &Filing) -> Result<(), Error> {
        if *filing == Filing::default() {
            return Ok(());
        }
        self.archive.file(id, filing).map_err(Error::Archive)
    }

    /// Stores and counts the open conversation, if there is one.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(mut open) = self.open.take() else { return Ok(()) };
        open.flush(self.archive)?;
        if let Some(draft) = open.draft {
            open.length = self.archive.publish(&open.header, draft).map_err(Error::Archive)?;
        }

        let added = open.length.saturating_sub(open.length_before);
        self.report.conversations += 1;
        if added > 0 {
            self.report.changed += 1;
        }
        self.report.added += added;
        self.report.already_there += open.offered.saturating_sub(added);
        Ok(())
    }

    /// Ends a file. A bad one does not stop the others, and what it held before the fault is kept.
    pub fn finish_file(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        match outcome {
            Ok(()) => {}
            Err(Error::Input { path, cause }) => {
                self.report.problems.push(format!("{}: {cause}", path.display()));
            }
            Err(error) => return Err(error),
        }
        self.finish()
    }
}

struct OpenSession {
    header: Header,
    /// Where a new conversation is gathered, so that it appears whole or not at all.
    draft: Option<SessionId>,
    length_before: u64,
    length: u64,
    /// How many storable messages the input has had, new or not.
    offered: u64,
    /// How many of its stored messages with no id the input has not yet repeated, once counted.
    unnamed_left: Option<u64>,
    batch: Vec<Message>,
    batch_bytes: usize,
}

impl OpenSession {
    /// A message with no id is known by its place among those. What was said here since has ids.
    fn has_next_unnamed(&mut self, archive: &dyn Archive) -> Result<bool, Error> {
        let left = match self.unnamed_left {
            Some(left) => left,
            None => self.count_unnamed(archive)?,
        };
        self.unnamed_left = Some(left.saturating_sub(1));
        Ok(left > 0)
    }

    fn count_unnamed(&self, archive: &dyn Archive) -> Result<u64, Error> {
        if !archive.holds_live_chats() {
            return Ok(self.length_before);
        }
        let mut count = 0;
        let mut from = 0;
        while from < self.length_before {
            let entries = archive.page(self.header.id, from).map_err(Error::Archive)?.messages;
            from = entries.last().map_or(u64::MAX, |last| last.index + 1);
            count += entries.iter().filter(|entry| entry.message.id.is_none()).count() as u64;
        }
        Ok(count)
    }

    fn flush(&mut self, archive: &dyn Archive) -> Result<(), Error> {
        if self.batch.is_empty() {
            return Ok(());
        }

        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let target = Header { id: self.draft.unwrap_or(self.header.id), ..self.header.clone() };
        self.length = archive.add(&target, batch).map_err(Error::Archive)?;
        Ok(())
    }
}
