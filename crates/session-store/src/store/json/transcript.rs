//! One session of the JSON store: its locked file, kept in step with the catalog.

use super::{
    Folder,
    catalog::{self, Row},
    file::{self, LockedFile},
    scan::Scan,
};
use crate::{
    db::sqlite,
    error::{At, Error, Result},
    store::{Span, StoredMessage, unseen},
};
use chatbot_env::files;
use jiff::Timestamp;
use rusqlite::Connection;
use session_core::{Entry, Message, SessionId, wire::Page};
use std::{fs::Metadata, io::Write};

/// After a scan of this many messages, the catalog's log is too long to leave for the next start.
const LARGE_SCAN: u64 = 2_000;

pub(super) struct Transcript<'a> {
    folder: &'a Folder,
    id: SessionId,
    pub file: LockedFile,
    /// Whether a torn end is mended. A file that is still being copied in looks torn too, so
    /// listing and searching leave it alone.
    mends: bool,
}

impl<'a> Transcript<'a> {
    pub fn open(folder: &'a Folder, id: SessionId) -> Result<Self> {
        Ok(Self { folder, id, file: LockedFile::open(&folder.path, id)?, mends: false })
    }

    /// What is known of a session. A file that is as the catalog has it need not be opened.
    pub fn glance(folder: &'a Folder, id: SessionId) -> Result<(Metadata, Row)> {
        if let Ok(stat) = folder.path.join(format!("{id}.json")).metadata()
            && let Some(row) = folder.catalog.with(|db| Row::find(db, id))?
            && row.version == file::version(&stat)
        {
            return Ok((stat, row));
        }
        let mut transcript = Self::open(folder, id)?;
        let (row, ()) = transcript.query(|_, _| Ok(()))?;
        Ok((transcript.file.stat, row))
    }

    /// Asks the catalog about this file, scanning it first if someone else changed it.
    pub fn query<T>(&mut self, ask: impl Fn(&Connection, &Row) -> Result<T>) -> Result<(Row, T)> {
        self.folder.catalog.with(|db| {
            let known = Row::find(db, self.id)?.filter(|row| {
                row.version == file::version(&self.file.stat) && !(row.torn && self.mends)
            });
            let row = known.map_or_else(|| self.scan(db), Ok)?;
            let answer = ask(db, &row)?;
            Ok((row, answer))
        })
    }

    fn scan(&mut self, db: &Connection) -> Result<Row> {
        let mut row = Row::default();
        let mut places = Vec::new();
        let Scan { end, torn } =
            self.file.scan(|at, message| places.push(row.push(at, &message)))?;
        row.torn = torn && !self.mends;
        if torn && self.mends {
            self.mend(end, &self.file.read(end as u64..self.file.stat.len())?)?;
        }
        row.end = end.max(1) as u64;
        row.version = file::version(&self.file.stat);
        row.revision = SessionId::random().to_string();
        row.insert(db, self.id, &places)?;
        if row.count > LARGE_SCAN {
            sqlite::empty_log(db)?;
        }
        Ok(row)
    }

    /// Closes the array after its last whole message, keeping a copy of what followed.
    fn mend(&mut self, end: usize, tail: &[u8]) -> Result<()> {
        let name = self.file.path.display().to_string();
        if tail.contains(&b'{') {
            let aside = self
                .folder
                .torn_folder(self.id)
                .join(Timestamp::now().as_microsecond().to_string());
            files::replace(&aside, tail).at(&aside)?;
            tracing::warn!(
                "{name} ended in a torn write; every whole message is kept, and the rest is in {}",
                aside.display()
            );
        } else if end > 0 {
            tracing::warn!("{name} ended in a torn write; every message is kept");
        }
        if self.file.has_changed()? {
            return Err(Error::Invalid(format!(
                "another program is writing {name}; try again when it is done"
            )));
        }
        let closing: &[u8] = if end == 0 { b"[]" } else { b"\n]" };
        self.file.replace_from(end as u64, closing, file::modified(&self.file.stat))
    }

    /// Writes over the closing bracket only, so the cost does not depend on the length.
    pub fn append(&mut self, messages: &[Message], at: Timestamp) -> Result<u64> {
        self.mends = true;
        let (mut row, fresh) =
            self.query(|db, row| unseen(messages, |id| Ok(row.position(db, id)?.is_some())))?;
        let offset = row.end;
        let mut bytes = Vec::new();
        let mut places = Vec::new();
        for message in fresh {
            bytes.extend(if row.count == 0 { "\n" } else { ",\n" }.bytes());
            let start = offset + bytes.len() as u64;
            bytes.extend(message.to_json().bytes());
            places.push(row.push(start..offset + bytes.len() as u64, message));
        }
        if places.is_empty() {
            // The first writer of these may have died before its sync, and we are about to acknowledge them.
            self.file.sync()?;
            return Ok(row.count);
        }
        bytes.extend(b"\n]");
        self.file.replace_from(offset, &bytes, at)?;
        row.version = file::version(&self.file.stat);
        // The messages are safe. A catalog that missed them has a stale version, and scans again.
        let _ = self.folder.catalog.with(|db| row.extend(db, &places));
        Ok(row.count)
    }

    pub fn read(&mut self, span: &Span) -> Result<Page<StoredMessage>> {
        self.mends = span.may_mend && self.file.writable;
        let (row, places) = self.query(|db, row| row.locate(db, span))?;
        let mut messages = Vec::with_capacity(places.len());
        for run in places.chunk_by(|a, b| a.0 + 1 == b.0) {
            let start = run[0].1.start;
            let bytes = self.file.read(start..run[run.len() - 1].1.end)?;
            for (index, at) in run {
                let json = &bytes[(at.start - start) as usize..(at.end - start) as usize];
                messages.push(StoredMessage { index: *index, json: json.to_vec() });
            }
        }
        Ok(Page { messages, count: row.count, revision: row.revision })
    }

    /// Writes a new file with `entries` in place of the old messages, and swaps it in.
    pub fn overwrite(&mut self, entries: &[Entry]) -> Result<()> {
        self.mends = true;
        let (_, mut places) = self.query(|db, row| {
            let place = |entry: &Entry| {
                Ok(row
                    .locate(db, &Span::starting(entry.index, 1, 0))?
                    .pop()
                    .map(|(_, at)| (at, entry.message.to_json())))
            };
            entries.iter().filter_map(|entry| place(entry).transpose()).collect::<Result<Vec<_>>>()
        })?;
        places.sort_by_key(|(at, _)| at.start);
        let path = &self.file.path.canonicalize().at(&self.file.path)?;
        let written = files::replace_with(path, |new| {
            let mut copied = 0;
            for (at, json) in &places {
                self.file.copy(copied..at.start, new)?;
                new.write_all(json.as_bytes())?;
                copied = at.end;
            }
            self.file.copy(copied..self.file.stat.len(), new)?;
            file::set_modified(new, file::modified(&self.file.stat))
        });
        written.at(path)?;
        self.drop_traces()
    }

    /// Removes the text that is kept outside the file: the title in the catalog, and torn writes.
    pub fn drop_traces(&self) -> Result<()> {
        let torn = self.folder.torn_folder(self.id);
        files::if_found(std::fs::remove_dir_all(&torn)).at(&torn)?;
        self.folder.catalog.with(|db| {
            let had_text = Row::find(db, self.id)?.is_some_and(|row| row.title.is_some());
            let transaction = sqlite::begin_writing(db)?;
            catalog::remove(db, self.id)?;
            transaction.commit()?;
            if had_text { self.folder.catalog.scrub(db) } else { Ok(()) }
        })
    }
}
