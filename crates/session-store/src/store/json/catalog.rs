//! Where each message lies in its file, so that no call has to read a whole transcript. All of it
//! is derived, and a row counts only while its `version` matches the file's.

use crate::{
    db::sqlite::begin_writing,
    error::Result,
    store::{Kind, Span},
};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use session_core::{Message, SessionId, view};
use std::ops::Range;

pub(super) const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS files (
        no INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, version INTEGER NOT NULL, revision TEXT NOT NULL,
        count INTEGER NOT NULL, end_offset INTEGER NOT NULL, first_at TEXT, title TEXT, torn INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS places (
        file INTEGER, idx INTEGER, start INTEGER NOT NULL, size INTEGER NOT NULL, kind INTEGER NOT NULL, id TEXT,
        PRIMARY KEY (file, idx)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS places_by_id ON places (file, id) WHERE id IS NOT NULL;
    CREATE INDEX IF NOT EXISTS places_by_kind ON places (file, kind, idx) WHERE kind > 0";

/// What the catalog knows of one file.
#[derive(Clone, Default)]
pub(super) struct Row {
    no: i64,
    pub version: i64,
    pub revision: String,
    pub count: u64,
    /// Where the next message goes.
    pub end: u64,
    pub first_at: Option<Timestamp>,
    pub title: Option<String>,
    /// The file stops before its closing bracket.
    pub torn: bool,
}

pub(super) struct Place {
    index: u64,
    bytes: Range<u64>,
    kind: Kind,
    id: Option<String>,
}

impl Row {
    /// Counts in a message that lies at `bytes`.
    pub fn push(&mut self, bytes: Range<u64>, message: &Message) -> Place {
        self.first_at = self.first_at.or_else(|| message.time());
        self.title = self.title.take().or_else(|| view::title_from(message));
        self.end = bytes.end;
        self.count += 1;
        Place { index: self.count - 1, bytes, kind: Kind::of(message), id: message.id.clone() }
    }

    pub fn find(db: &Connection, id: SessionId) -> Result<Option<Self>> {
        let sql = "SELECT no, version, revision, count, end_offset, first_at, title, torn FROM files WHERE id = ?";
        let row = db.prepare_cached(sql)?.query_row([id.to_string()], |row| {
            Ok(Self {
                no: row.get(0)?,
                version: row.get(1)?,
                revision: row.get(2)?,
                count: row.get::<_, i64>(3)? as u64,
                end: row.get::<_, i64>(4)? as u64,
                first_at: row.get::<_, Option<String>>(5)?.and_then(|time| time.parse().ok()),
                title: row.get(6)?,
                torn: row.get(7)?,
            })
        });
        Ok(row.optional()?)
    }

    /// Replaces all that is known of the file.
    pub fn insert(&mut self, db: &Connection, id: SessionId, places: &[Place]) -> Result<()> {
        let transaction = begin_writing(db)?;
        remove(db, id)?;
        db.prepare_cached(
            "INSERT INTO files (id, version, revision, count, end_offset, torn) VALUES (?, 0, ?, 0, 0, ?)",
        )?
        .execute((id.to_string(), &self.revision, self.torn))?;
        self.no = db.last_insert_rowid();
        self.write(db, places)?;
        Ok(transaction.commit()?)
    }

    /// Records an append.
    pub fn extend(&self, db: &Connection, places: &[Place]) -> Result<()> {
        let transaction = begin_writing(db)?;
        self.write(db, places)?;
        Ok(transaction.commit()?)
    }

    fn write(&self, db: &Connection, places: &[Place]) -> Result<()> {
        let sql = "UPDATE files SET version = ?, count = ?, end_offset = ?, first_at = ?, title = ?
                   WHERE no = ? AND revision = ?";
        let first_at = self.first_at.map(|time| time.to_string());
        let (count, end) = (self.count as i64, self.end as i64);
        let values =
            params![self.version, count, end, first_at, self.title, self.no, self.revision];
        // No row means that the catalog was made anew meanwhile; the next reader scans the file.
        if db.prepare_cached(sql)?.execute(values)? == 0 {
            return Ok(());
        }
        let mut insert = db.prepare_cached("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)")?;
        for Place { index, bytes, kind, id } in places {
            let size = (bytes.end - bytes.start) as i64;
            insert.execute((self.no, *index as i64, bytes.start as i64, size, *kind as u8, id))?;
        }
        Ok(())
    }

    pub fn position(&self, db: &Connection, id: &str) -> Result<Option<u64>> {
        let mut query = db.prepare_cached(
            "SELECT idx FROM places INDEXED BY places_by_id WHERE file = ? AND id = ?",
        )?;
        let index = query.query_row((self.no, id), |row| row.get::<_, i64>(0)).optional()?;
        Ok(index.map(|index| index as u64))
    }

    /// The index and the bytes of each message in the span.
    pub fn locate(&self, db: &Connection, span: &Span) -> Result<Vec<(u64, Range<u64>)>> {
        let by_kind = if span.kind.is_some() { "INDEXED BY places_by_kind" } else { "" };
        let sql = format!(
            "SELECT idx, start, size FROM places {by_kind} WHERE file = $1 AND {}",
            span.sql()
        );
        let mut query = db.prepare_cached(&sql)?;
        let rows =
            query.query_map([self.no, span.range.start as i64, span.range.end as i64], |row| {
                let number = |column| row.get::<_, i64>(column).map(|number| number as u64);
                let (index, start, size) = (number(0)?, number(1)?, number(2)?);
                Ok((size as usize, (index, start..start + size)))
            })?;
        Ok(span.fill(rows)?)
    }
}

pub(super) fn remove(db: &Connection, id: SessionId) -> Result<()> {
    let id = [id.to_string()];
    db.prepare_cached("DELETE FROM places WHERE file = (SELECT no FROM files WHERE id = ?)")?
        .execute(id.clone())?;
    db.prepare_cached("DELETE FROM files WHERE id = ?")?.execute(id)?;
    Ok(())
}
