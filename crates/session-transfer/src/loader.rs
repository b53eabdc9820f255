//! Feeds one conversation after another to an archive, in batches, adding only what is new.

use crate::{Archive, Error, Header, Report};
use session_core::{
    Message,
    limits::{BATCH_MESSAGES, MIB, TITLE_CHARS},
    text,
};

const BATCH_BYTES: usize = 4 * MIB;

pub(crate) struct Loader<'a> {
    archive: &'a dyn Archive,
    pub report: Report,
    open: Option<Open>,
}

struct Open {
    header: Header,
    length_before: u64,
    length: u64,
    offered: u64,
    batch: Vec<Message>,
    bytes: usize,
}

impl<'a> Loader<'a> {
    pub fn new(archive: &'a dyn Archive) -> Self {
        Self { archive, report: Report::default(), open: None }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn begin(&mut self, mut header: Header) -> Result<(), Error> {
        self.finish()?;
        header.title = header.title.map(|title| text::one_line(&title, TITLE_CHARS));
        let length = self.archive.begin(&header).map_err(Error::Archive)?;
        self.open = Some(Open {
            header,
            length_before: length,
            length,
            offered: 0,
            batch: Vec::new(),
            bytes: 0,
        });
        Ok(())
    }

    pub fn push(&mut self, message: Message) -> Result<(), Error> {
        if message.validate().is_err() {
            self.report.skip("messages over 6 MiB, or with an unusable id, date or tool call", 1);
            return Ok(());
        }
        let bytes = message.to_json().len();
        if self.open.as_ref().is_some_and(|open| {
            open.batch.len() == BATCH_MESSAGES || open.bytes + bytes > BATCH_BYTES
        }) {
            self.flush()?;
        }
        let Some(open) = &mut self.open else { return Ok(()) };
        open.offered += 1;
        // A message with no id is known by its place.
        if message.id.is_some() || open.offered > open.length_before {
            open.bytes += bytes;
            open.batch.push(message);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if let Some(open) = self.open.as_mut().filter(|open| !open.batch.is_empty()) {
            open.length = self
                .archive
                .add(&open.header, std::mem::take(&mut open.batch))
                .map_err(Error::Archive)?;
            open.bytes = 0;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.flush()?;
        if let Some(open) = self.open.take() {
            let added = open.length.saturating_sub(open.length_before);
            self.report.conversations += 1;
            self.report.changed += u64::from(added > 0);
            self.report.added += added;
            self.report.already_there += open.offered.saturating_sub(added);
        }
        Ok(())
    }

    /// Loads a conversation that was read whole.
    pub fn load(&mut self, header: Header, messages: Vec<Message>) -> Result<(), Error> {
        if messages.is_empty() {
            self.report.skip("conversations with no text", 1);
            return Ok(());
        }
        self.begin(header)?;
        messages.into_iter().try_for_each(|message| self.push(message))?;
        self.finish()
    }
}
