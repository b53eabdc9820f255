//! Where each message lies in its file, so that no call has to read a whole transcript. All of it
//! is derived, and a record counts only while its `version` matches the file's. Even then it never
//! decides what is overwritten: the file itself is looked at first.

use crate::{
    db::{derived::Schema, sqlite},
    error::Result,
    store::span::{Kind, Span},
};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use session_core::{Message, SessionId, view};
use std::{collections::HashMap, ops::Range};

pub(super) const SCHEMA: Schema = Schema { version: 2, sql: TABLES };
/// SQLite keeps this text as it is written, so its long lines are broken only with `\`.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS files (
        no INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, \
        version INTEGER NOT NULL, revision TEXT NOT NULL,
        count INTEGER NOT NULL, end_offset INTEGER NOT NULL, \
        first_at TEXT, title TEXT, torn INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS places (
        file INTEGER, idx INTEGER, start INTEGER NOT NULL, size INTEGER NOT NULL, \
        kind INTEGER NOT NULL, id TEXT,
        PRIMARY KEY (file, idx)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS places_by_id ON places (file, id) WHERE id IS NOT NULL;
    CREATE INDEX IF NOT EXISTS places_by_kind ON places (file, kind, idx) WHERE kind > 0;
    CREATE TABLE IF NOT EXISTS placements (
        id TEXT PRIMARY KEY, version INTEGER NOT NULL, project TEXT, placement TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS placements_by_project ON placements (project);
    CREATE TABLE IF NOT EXISTS labels_seen (only INTEGER PRIMARY KEY, version INTEGER NOT NULL)";

const FIND_FILE: &str = "
    SELECT no, version, revision, count, end_offset, first_at, title, torn FROM files WHERE id = ?";
const ADD_FILE: &str =
    "INSERT INTO files (id, version, revision, count, end_offset, torn) VALUES (?, 0, ?, 0, 0, ?)";
const UPDATE_FILE: &str = "
    UPDATE files SET version = ?, count = ?, end_offset = ?, first_at = ?, title = ?
    WHERE no = ? AND revision = ?";
const ALL_FILES: &str = "SELECT id, version FROM files";
const RENAME_FILE: &str = "UPDATE files SET id = ?, version = ? WHERE id = ?";
const REMOVE_FILE: &str = "DELETE FROM files WHERE id = ?";
const FIND_PLACE: &str = "SELECT idx FROM places INDEXED BY places_by_id WHERE file = ? AND id = ?";
const ADD_PLACE: &str = "INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)";
const REMOVE_PLACES: &str = "DELETE FROM places WHERE file = (SELECT no FROM files WHERE id = ?)";

/// What the catalog knows of one file.
#[derive(Clone, Default)]
pub(super) struct FileRecord {
    number: i64,
    pub version: i64,
    pub revision: String,
    pub count: u64,
    /// Where the next message goes.
    pub end: u64,
    /// The time of the first message that has one.
    pub first_at: Option<Timestamp>,
    /// The title that its messages give it.
    pub title: Option<String>,
    /// The file stops before its closing bracket.
    pub is_torn: bool,
}

/// Where one message lies in its file.
pub(super) struct Place {
    pub index: u64,
    pub bytes: Range<u64>,
}

/// What the catalog is to know of one message.
pub(super) struct MessageRecord {
    place: Place,
    kind: Kind,
    id: Option<String>,
}

impl FileRecord {
    pub fn find(db: &Connection, id: SessionId) -> Result<Option<Self>> {
        let found = db.prepare_cached(FIND_FILE)?.query_row([id.to_string()], read_file_record);
        Ok(found.optional()?)
    }

    /// The records of those that have one.
    pub fn find_all(db: &Connection, ids: &[SessionId]) -> Result<HashMap<SessionId, Self>> {
        let _snapshot = db.unchecked_transaction()?;
        let mut records = HashMap::with_capacity(ids.len());
        for &id in ids {
            records.extend(Self::find(db, id)?.map(|record| (id, record)));
        }
        Ok(records)
    }

    /// Counts in a message that lies at `bytes`.
    pub fn push(&mut self, bytes: Range<u64>, message: &Message) -> MessageRecord {
        if self.first_at.is_none() {
            self.first_at = message.time();
        }
        if self.title.is_none() {
            self.title = view::title_from(message);
        }

        let place = Place { index: self.count, bytes };
        self.end = place.bytes.end;
        self.count += 1;
        MessageRecord { place, kind: Kind::of(message), id: message.id.clone() }
    }

    /// Replaces all that is known of the file.
    pub fn insert(
        &mut self,
        db: &Connection,
        id: SessionId,
        messages: &[MessageRecord],
    ) -> Result<()> {
        let transaction = sqlite::begin_writing(db)?;
        remove_rows(db, id)?;

        db.prepare_cached(ADD_FILE)?.execute((id.to_string(), &self.revision, self.is_torn))?;
        self.number = db.last_insert_rowid();
        self.write(db, messages)?;
        Ok(transaction.commit()?)
    }

    /// Records an append.
    pub fn extend(&self, db: &Connection, messages: &[MessageRecord]) -> Result<()> {
        let transaction = sqlite::begin_writing(db)?;
        self.write(db, messages)?;
        Ok(transaction.commit()?)
    }

    /// The index of the message with that id.
    pub fn position(&self, db: &Connection, message_id: &str) -> Result<Option<u64>> {
        let mut statement = db.prepare_cached(FIND_PLACE)?;
        let index = statement.query_row((self.number, message_id), |row| unsigned(row, 0));
        Ok(index.optional()?)
    }

    /// The place of each message in the span.
    pub fn locate(&self, db: &Connection, span: &Span) -> Result<Vec<Place>> {
        let by_kind = if span.kind.is_some() { "INDEXED BY places_by_kind" } else { "" };
        let in_span = span.sql();
        let sql =
            format!("SELECT idx, start, size FROM places {by_kind} WHERE file = $1 AND {in_span}");

        let mut statement = db.prepare_cached(&sql)?;
        let values = [self.number, span.range.start as i64, span.range.end as i64];
        let places = statement.query_map(values, read_place)?;
        Ok(span.fill(places, Place::size)?)
    }

    fn write(&self, db: &Connection, messages: &[MessageRecord]) -> Result<()> {
        let first_at = self.first_at.map(|time| time.to_string());
        let count = self.count as i64;
        let end = self.end as i64;
        let values =
            params![self.version, count, end, first_at, self.title, self.number, self.revision];

        // No row means that the catalog was made anew meanwhile; the next reader scans the file.
        if db.prepare_cached(UPDATE_FILE)?.execute(values)? == 0 {
            return Ok(());
        }

        let mut add = db.prepare_cached(ADD_PLACE)?;
        for MessageRecord { place, kind, id } in messages {
            let index = place.index as i64;
            let start = place.bytes.start as i64;
            add.execute((self.number, index, start, place.size() as i64, *kind as u8, id))?;
        }
        Ok(())
    }
}

impl Place {
    pub fn size(&self) -> usize {
        self.bytes.end.saturating_sub(self.bytes.start) as usize
    }
}

/// Removes all that is known of these files.
pub(super) fn remove(db: &Connection, ids: &[SessionId]) -> Result<()> {
    let transaction = sqlite::begin_writing(db)?;
    for id in ids {
        remove_rows(db, *id)?;
    }
    Ok(transaction.commit()?)
}

/// Removes the files for whose id and version `is_stale` holds. Says whether there were any.
pub(super) fn purge(db: &Connection, is_stale: &dyn Fn(SessionId, i64) -> bool) -> Result<bool> {
    let mut stale = Vec::new();
    let mut statement = db.prepare_cached(ALL_FILES)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if let Ok(id) = row.get::<_, String>(0)?.parse()
            && is_stale(id, row.get(1)?)
        {
            stale.push(id);
        }
    }
    drop(rows);

    if !stale.is_empty() {
        remove(db, &stale)?;
    }
    Ok(!stale.is_empty())
}

/// Records that the file of `old` has a new name, and with it a new version.
pub(super) fn rename(db: &Connection, old: SessionId, new: SessionId, version: i64) -> Result<()> {
    let transaction = sqlite::begin_writing(db)?;
    remove_rows(db, new)?;
    db.prepare_cached(RENAME_FILE)?.execute((new.to_string(), version, old.to_string()))?;
    Ok(transaction.commit()?)
}

fn remove_rows(db: &Connection, id: SessionId) -> Result<()> {
    let id = id.to_string();
    db.prepare_cached(REMOVE_PLACES)?.execute([&id])?;
    db.prepare_cached(REMOVE_FILE)?.execute([&id])?;
    Ok(())
}

fn read_file_record(row: &Row) -> rusqlite::Result<FileRecord> {
    let first_at: Option<String> = row.get(5)?;
    Ok(FileRecord {
        number: row.get(0)?,
        version: row.get(1)?,
        revision: row.get(2)?,
        count: unsigned(row, 3)?,
        end: unsigned(row, 4)?,
        first_at: first_at.and_then(|time| time.parse().ok()),
        title: row.get(6)?,
        is_torn: row.get(7)?,
    })
}

fn read_place(row: &Row) -> rusqlite::Result<Place> {
    let start = unsigned(row, 1)?;
    let size = unsigned(row, 2)?;
    Ok(Place { index: unsigned(row, 0)?, bytes: start..start.saturating_add(size) })
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)? as u64)
}
