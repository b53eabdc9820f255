//! One session of the JSON store: its locked file, kept in step with the catalog.

use super::{
    catalog::{self, FileRecord, Place},
    file::{self, LockedFile},
    folder::Folder,
    scan::Scan,
};
use crate::{
    db::sqlite,
    error::{At, Error, Result},
    store::{span::Span, stored_message::StoredMessage},
};
use chatbot_env::files;
use jiff::Timestamp;
use rusqlite::Connection;
use session_core::{
    Entry, Message, SessionId,
    wire::{AppendReceipt, Page},
};
use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, Metadata},
    io::{self, Write},
    ops::Range,
};

/// After a scan of this many messages, the catalog's log is too long to leave for the next start.
const LARGE_SCAN: u64 = 2_000;

pub(super) struct Transcript<'a> {
    folder: &'a Folder,
    id: SessionId,
    file: LockedFile,
}

/// What to do about a file that stops before its closing bracket.
#[derive(Clone, Copy, PartialEq)]
enum TornEnd {
    Repair,
    /// A file that is still being copied in looks torn too, so listing and searching leave it
    /// alone.
    Leave,
}

/// New JSON for a stretch of the file.
struct Replacement {
    bytes: Range<u64>,
    json: String,
}

impl<'a> Transcript<'a> {
    pub fn open(folder: &'a Folder, id: SessionId) -> Result<Self> {
        Ok(Self { folder, id, file: folder.lock(id)? })
    }

    /// What is known of a session. A file that is as the catalog has it need not be opened.
    pub fn glance(folder: &'a Folder, id: SessionId) -> Result<(Metadata, FileRecord)> {
        if let Ok(stat) = folder.transcript_path(id).metadata()
            && let Some(record) = folder.catalog.with(|db| FileRecord::find(db, id))?
            && record.version == file::version(&stat)
        {
            return Ok((stat, record));
        }

        let mut transcript = Self::open(folder, id)?;
        let record = transcript.record()?;
        Ok((transcript.file.stat, record))
    }

    pub fn record(&mut self) -> Result<FileRecord> {
        self.folder.catalog.with(|db| self.current_record(db, TornEnd::Leave))
    }

    /// The index of the message with that id.
    pub fn position(&mut self, message_id: &str) -> Result<Option<u64>> {
        self.folder.catalog.with(|db| {
            let record = self.current_record(db, TornEnd::Leave)?;
            record.position(db, message_id)
        })
    }

    /// Writes over the closing bracket only, so the cost does not depend on the length.
    pub fn append(&mut self, messages: &[Message], at: Timestamp) -> Result<AppendReceipt> {
        let (mut record, unseen) = self.folder.catalog.with(|db| {
            let mut record = self.current_record(db, TornEnd::Repair)?;
            if !self.file.has_only_its_ending_after(record.end, record.count)? {
                record = self.scan(db, TornEnd::Repair)?;
            }
            let unseen = unseen_messages(db, &record, messages)?;
            Ok((record, unseen))
        })?;
        if unseen.is_empty() {
            // Their first writer may have died before its sync, and we are about to acknowledge
            // them.
            self.file.sync()?;
            return Ok(AppendReceipt::new(record.count, record.revision));
        }

        let offset = record.end;
        let mut text = String::new();
        let mut added = Vec::new();
        for message in unseen {
            text.push_str(if record.count == 0 { "\n" } else { ",\n" });
            let start = offset + text.len() as u64;
            text.push_str(&message.to_json());
            let end = offset + text.len() as u64;
            added.push(record.push(start..end, message));
        }
        text.push_str("\n]");
        self.file.replace_from(offset, text.as_bytes(), at)?;

        // The messages are safe. A catalog that missed them has a stale version, and scans again.
        record.version = file::version(&self.file.stat);
        let _ = self.folder.catalog.with(|db| record.extend(db, &added));
        Ok(AppendReceipt::new(record.count, record.revision))
    }

    pub fn read(&mut self, span: &Span) -> Result<Page<StoredMessage>> {
        let torn_end =
            if span.may_repair && self.file.is_writable { TornEnd::Repair } else { TornEnd::Leave };
        if let Some(page) = self.read_as_catalogued(span, torn_end)? {
            return Ok(page);
        }
        self.folder.catalog.with(|db| self.scan(db, torn_end))?;
        self.read_as_catalogued(span, torn_end)?.ok_or_else(|| self.being_written())
    }

    /// `None` if the messages are not where the catalog has them.
    fn read_as_catalogued(
        &mut self,
        span: &Span,
        torn_end: TornEnd,
    ) -> Result<Option<Page<StoredMessage>>> {
        let (record, places) = self.folder.catalog.with(|db| {
            let record = self.current_record(db, torn_end)?;
            let places = record.locate(db, span)?;
            Ok((record, places))
        })?;
        let is_in_order = places.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start);
        if !is_in_order || places.last().is_some_and(|last| last.bytes.end > self.file.stat.len()) {
            return Ok(None);
        }

        let mut messages = Vec::with_capacity(places.len());
        for adjacent in places.chunk_by(|a, b| a.index.wrapping_add(1) == b.index) {
            self.read_adjacent(adjacent, &mut messages)?;
        }
        let is_object = |stored: &StoredMessage| matches!(stored.json[..], [b'{', .., b'}']);
        if !messages.iter().all(is_object) {
            return Ok(None);
        }
        Ok(Some(Page { messages, count: record.count, revision: record.revision }))
    }

    /// How many messages the file itself holds.
    fn count(&self) -> Result<u64> {
        let mut count = 0;
        self.file.scan(|_, _| count += 1)?;
        Ok(count)
    }

    /// Writes a new file with `entries` in place of the old messages, and swaps it in.
    pub fn overwrite(&mut self, entries: &[Entry]) -> Result<()> {
        self.folder.catalog.with(|db| self.current_record(db, TornEnd::Repair))?;
        let replacements = self.replacements_for(entries)?;
        self.remove_torn_writes()?;
        // It holds the start of the first message.
        self.folder.catalog.with(|db| catalog::remove(db, &[self.id]))?;

        // If the transcript is a link, the old text is in the file that it leads to.
        let path = self.file.path.canonicalize().at(&self.file.path)?;
        let folder = path.parent().unwrap_or(&path);
        if self.file.path.is_symlink() {
            files::remove_abandoned(folder).at(folder)?;
        }
        files::replace_with(&path, |new| self.copy_replacing(&replacements, new)).at(&path)
    }

    /// Says whether it did. The caller syncs the folder, and takes it out of the catalog.
    pub fn delete_unless_longer(self, at_most: u64) -> Result<bool> {
        // Without a bound there is no need to read it, so a damaged session can be deleted.
        if at_most < u64::MAX && self.count()? > at_most {
            return Ok(false);
        }
        self.folder.remove_labels(self.id)?;
        self.remove_torn_writes()?;

        // The transcript goes last, so that after a crash there is still something to delete.
        fs::remove_file(&self.file.path).at(&self.file.path)?;
        Ok(true)
    }

    /// Gives this draft the name of a session, unless that is taken. Says whether it did.
    pub fn publish(mut self, id: SessionId, last_used: Timestamp) -> Result<bool> {
        self.record()?;
        if !self.file.rename(&self.folder.transcript_path(id), last_used)? {
            return Ok(false);
        }
        // Without this, the next reader scans the file.
        let version = file::version(&self.file.stat);
        let _ = self.folder.catalog.with(|db| catalog::rename(db, self.id, id, version));
        Ok(true)
    }

    /// In the order of the file, and from the file itself.
    fn replacements_for(&self, entries: &[Entry]) -> Result<Vec<Replacement>> {
        let new: HashMap<u64, &Message> =
            entries.iter().map(|entry| (entry.index, &entry.message)).collect();
        let mut replacements = Vec::new();
        let mut index = 0;
        self.file.scan(|bytes, _| {
            if let Some(message) = new.get(&index) {
                replacements.push(Replacement { bytes, json: message.to_json() });
            }
            index += 1;
        })?;
        Ok(replacements)
    }

    fn being_written(&self) -> Error {
        let name = self.file.path.display();
        Error::Invalid(format!("another program is writing {name}; try again when it is done"))
    }

    /// The catalog's record of this file, which is scanned first if someone else changed it.
    fn current_record(&mut self, db: &Connection, torn_end: TornEnd) -> Result<FileRecord> {
        if let Some(record) = FileRecord::find(db, self.id)? {
            let is_current = record.version == file::version(&self.file.stat);
            let needs_repairing = record.is_torn && torn_end == TornEnd::Repair;
            if is_current && !needs_repairing {
                return Ok(record);
            }
        }
        self.scan(db, torn_end)
    }

    fn scan(&mut self, db: &Connection, torn_end: TornEnd) -> Result<FileRecord> {
        let mut record = FileRecord::default();
        let mut messages = Vec::new();
        let Scan { end, is_torn } =
            self.file.scan(|bytes, message| messages.push(record.push(bytes, &message)))?;

        if is_torn {
            match torn_end {
                TornEnd::Repair => self.repair(end as u64)?,
                TornEnd::Leave => record.is_torn = true,
            }
        }

        // Even a file that lacked its `[` has one by the time that a message is added.
        record.end = end.max(1) as u64;
        record.version = file::version(&self.file.stat);
        record.revision = SessionId::random().to_string();
        record.insert(db, self.id, &messages)?;
        if record.count > LARGE_SCAN {
            sqlite::empty_log(db)?;
        }
        Ok(record)
    }

    /// Closes the array at `end`, after its last whole message, keeping a copy of what followed.
    fn repair(&mut self, end: u64) -> Result<()> {
        let name = self.file.path.display();
        let tail = self.file.read(end..self.file.stat.len())?;
        if tail.contains(&b'{') {
            let now = Timestamp::now().as_microsecond();
            let aside = self.folder.torn_writes_of(self.id).join(now.to_string());
            files::replace(&aside, &tail).at(&aside)?;
            tracing::warn!(
                "{name} ended in a torn write; every whole message is kept, and the rest is in {}",
                aside.display()
            );
        } else if end > 0 {
            tracing::warn!("{name} ended in a torn write; every message is kept");
        }

        if self.file.has_changed()? {
            return Err(self.being_written());
        }
        let closing = if end == 0 { "[]" } else { "\n]" };
        self.file.replace_from(end, closing.as_bytes(), file::modified(&self.file.stat))
    }

    /// Messages that follow one another take one read. There must be at least one.
    fn read_adjacent(&self, places: &[Place], messages: &mut Vec<StoredMessage>) -> Result<()> {
        let first = &places[0];
        let last = &places[places.len() - 1];
        let bytes = self.file.read(first.bytes.start..last.bytes.end)?;

        for place in places {
            let start = (place.bytes.start - first.bytes.start) as usize;
            let json = bytes[start..start + place.size()].to_vec();
            messages.push(StoredMessage { index: place.index, json });
        }
        Ok(())
    }

    fn copy_replacing(&self, replacements: &[Replacement], new: &mut File) -> io::Result<()> {
        let mut copied = 0;
        for Replacement { bytes, json } in replacements {
            self.file.copy(copied..bytes.start, new)?;
            new.write_all(json.as_bytes())?;
            copied = bytes.end;
        }
        self.file.copy(copied..self.file.stat.len(), new)?;
        file::set_modified(new, file::modified(&self.file.stat))
    }

    fn remove_torn_writes(&self) -> Result<()> {
        let torn_writes = self.folder.torn_writes_of(self.id);
        files::if_found(fs::remove_dir_all(&torn_writes)).at(&torn_writes)?;
        Ok(())
    }
}

/// The messages of a batch that neither the session nor an earlier part of the batch holds.
fn unseen_messages<'m>(
    db: &Connection,
    record: &FileRecord,
    batch: &'m [Message],
) -> Result<Vec<&'m Message>> {
    let mut ids_in_batch = HashSet::new();
    let mut unseen = Vec::new();
    for message in batch {
        if let Some(id) = &message.id {
            let is_repeated = !ids_in_batch.insert(id);
            if is_repeated || record.position(db, id)?.is_some() {
                continue;
            }
        }
        unseen.push(message);
    }
    Ok(unseen)
}
