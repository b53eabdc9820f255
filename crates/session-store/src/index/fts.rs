//! The index of the JSON and SQLite stores: one FTS5 file for each user.

use super::interface::{Batch, Document, Index, IndexedSession, Indexes, Key, Scope, Similar};
use crate::{
    db::{derived::DerivedDatabase, per_user::PerUser, sqlite},
    error::Result,
};
use rusqlite::{Connection, OptionalExtension, Row, params};
use session_core::{SessionId, UserId};
use std::{collections::HashMap, path::PathBuf, sync::Arc};

const PAGE_SIZE: u32 = 4096;
/// Up to this many messages, erasing each word in place is quicker than writing the index anew.
const MOST_ERASED_IN_PLACE: i64 = 2_000;

/// SQLite keeps this text as it is written, so its long lines are broken only with `\`.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS sessions (
        no INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        version INTEGER NOT NULL, revision TEXT NOT NULL, count INTEGER NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        terms, speaker UNINDEXED, time UNINDEXED, form UNINDEXED,
        tokenize = \"ascii tokenchars '+#'\", detail = none, columnsize = 0);
    CREATE TABLE IF NOT EXISTS embedded (session INTEGER PRIMARY KEY, \
        model TEXT NOT NULL, count INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, \
        time INTEGER NOT NULL, scale REAL NOT NULL, bytes BLOB NOT NULL)";

const ALL_SESSIONS: &str = "SELECT no, id, version, revision, count FROM sessions";
const ONE_SESSION: &str = "SELECT no, id, version, revision, count FROM sessions WHERE id = ?";
const ADD_SESSION: &str =
    "INSERT OR IGNORE INTO sessions (id, version, revision, count) VALUES (?, 0, ?, 0)";
const ADVANCE_SESSION: &str = "
    UPDATE sessions SET version = ?, count = ?
    WHERE id = ? AND revision = ? AND count = ? RETURNING no";
const REMOVE_SESSION: &str = "DELETE FROM sessions WHERE id = ? RETURNING no, count";
const REMOVE_ALL: &str =
    "DELETE FROM sessions; DELETE FROM embedded; DELETE FROM vectors; DROP TABLE words";

const ADD_DOCUMENT: &str =
    "INSERT INTO words (rowid, terms, speaker, time, form) VALUES (?, ?, ?, ?, ?)";
/// `words_content` is FTS5's own table of rows, which is several times quicker to read directly.
const ONE_DOCUMENT: &str = "SELECT c0, c1, c2, c3 FROM words_content WHERE id = ?";
const ERASE_IN_PLACE: &str = "INSERT INTO words (words, rank) VALUES ('secure-delete', 1)";
const ERASE_BY_MERGING: &str = "INSERT INTO words (words, rank) VALUES ('secure-delete', 0)";
const MERGE_ALL: &str = "INSERT INTO words (words) VALUES ('optimize')";

const EMBEDDED_COUNTS: &str = "SELECT session, count FROM embedded WHERE model = ?";
const HAS_OTHER_MODEL: &str = "SELECT 1 FROM embedded WHERE session = ? AND model != ?";
const ADVANCE_EMBEDDED: &str = "
    INSERT INTO embedded SELECT no, ?2, ?3 FROM sessions WHERE no = ?1
    ON CONFLICT DO UPDATE SET count = max(count, ?3)";
const ADD_VECTOR: &str =
    "INSERT OR REPLACE INTO vectors SELECT id, c2, ?2, ?3 FROM words_content WHERE id = ?1";
const VECTORS_IN_SCOPE: &str = "
    SELECT key, scale, bytes FROM vectors
    WHERE key BETWEEN ? AND ? AND time BETWEEN ? AND ?
    AND key >> 32 IN (SELECT session FROM embedded WHERE model = ?)";

pub(crate) struct FtsIndexes {
    path_of: Box<dyn Fn(&UserId) -> PathBuf + Send + Sync>,
    open: PerUser<FtsIndex>,
}

impl FtsIndexes {
    /// `path_of` says where each user's file lies.
    pub fn new(path_of: impl Fn(&UserId) -> PathBuf + Send + Sync + 'static) -> Self {
        Self { path_of: Box::new(path_of), open: PerUser::default() }
    }
}

impl Indexes for FtsIndexes {
    fn of(&self, user: &UserId) -> Arc<dyn Index> {
        self.open.get(user, || {
            let path = (self.path_of)(user);
            FtsIndex { file: DerivedDatabase::new(path, PAGE_SIZE, SCHEMA) }
        })
    }
}

struct FtsIndex {
    file: DerivedDatabase,
}

impl Index for FtsIndex {
    fn sessions(&self, only: Option<SessionId>) -> Result<Vec<IndexedSession>> {
        let sql = if only.is_some() { ONE_SESSION } else { ALL_SESSIONS };
        self.file.with(|db| {
            let mut statement = db.prepare_cached(sql)?;
            let mut rows = statement.query(rusqlite::params_from_iter(only.map(String::from)))?;

            let mut sessions = Vec::new();
            while let Some(row) = rows.next()? {
                let Ok(id) = row.get::<_, String>(1)?.parse() else {
                    continue;
                };
                sessions.push(IndexedSession {
                    number: row.get(0)?,
                    id,
                    version: row.get(2)?,
                    revision: row.get(3)?,
                    count: row.get::<_, i64>(4)? as u64,
                });
            }
            Ok(sessions)
        })
    }

    fn extend(&self, batch: &Batch) -> Result<()> {
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            let Some(session) = advance_session(db, batch)? else {
                return Ok(());
            };

            let mut add = db.prepare_cached(ADD_DOCUMENT)?;
            for (index, Document { terms, speaker, time, form }) in &batch.documents {
                let key = Key::new(session, *index);
                add.execute(params![key.0, terms, speaker, time, *form as u8])?;
            }

            for index in &batch.retracted {
                let key = Key::new(session, *index);
                db.execute(ERASE_IN_PLACE, [])?;
                db.execute("DELETE FROM words WHERE rowid = ?", [key.0])?;
                db.execute("DELETE FROM vectors WHERE rowid = ?", [key.0])?;
            }
            Ok(transaction.commit()?)
        })
    }

    fn remove(&self, id: SessionId) -> Result<()> {
        if !self.file.exists() {
            return Ok(());
        }
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            let removed = db.query_row(REMOVE_SESSION, [id.to_string()], |row| row.try_into());
            let Some((session, count)) = removed.optional()? else {
                return Ok(());
            };

            remove_words(db, session, count)?;
            remove_vectors(db, session)?;
            transaction.commit()?;
            self.file.scrub(db)
        })
    }

    fn clear(&self) -> Result<()> {
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            db.execute_batch(REMOVE_ALL)?;
            db.execute_batch(SCHEMA)?;
            transaction.commit()?;
            self.file.scrub(db)
        })
    }

    fn tidy(&self) -> Result<()> {
        self.file.with(|db| {
            db.execute_batch(MERGE_ALL)?;
            sqlite::empty_log(db)
        })
    }

    fn holding(&self, terms: &[&str], scope: &Scope, limit: usize) -> Result<Vec<Key>> {
        let quoted: Vec<_> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        let all_terms = quoted.join(" AND ");

        // Looking at the time means reading the row, so it is left out unless it is asked for.
        let in_time = match &scope.times {
            Some(times) => format!("AND time BETWEEN {} AND {}", times.start(), times.end()),
            None => String::new(),
        };
        // With a LIMIT, SQLite would prepare the statement anew each time.
        let sql = format!(
            "SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? {in_time}
             ORDER BY rowid DESC"
        );

        self.file.with(|db| {
            let mut statement = db.prepare_cached(&sql)?;
            let values = params![all_terms, scope.keys.start(), scope.keys.end()];
            let keys = statement.query_map(values, |row| row.get(0).map(Key))?;
            Ok(keys.take(limit).collect::<Result<_, _>>()?)
        })
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        self.file.with(|db| {
            let _snapshot = db.unchecked_transaction()?;
            let mut statement = db.prepare_cached(ONE_DOCUMENT)?;

            let mut documents = Vec::with_capacity(keys.len());
            for &key in keys {
                if let Some(document) = statement.query_row([key.0], read_document).optional()? {
                    documents.push((key, document));
                }
            }
            Ok(documents)
        })
    }

    fn embedded(&self, model: &str) -> Result<HashMap<i64, u64>> {
        self.file.with(|db| {
            let mut statement = db.prepare_cached(EMBEDDED_COUNTS)?;
            let mut rows = statement.query([model])?;

            let mut counts = HashMap::new();
            while let Some(row) = rows.next()? {
                counts.insert(row.get(0)?, row.get::<_, i64>(1)? as u64);
            }
            Ok(counts)
        })
    }

    fn add_vectors(&self, model: &str, up_to: Key, vectors: &[(Key, Vec<f32>)]) -> Result<()> {
        let session = up_to.session();
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            if db.prepare_cached(HAS_OTHER_MODEL)?.exists((session, model))? {
                remove_vectors(db, session)?;
            }
            db.prepare_cached(ADVANCE_EMBEDDED)?.execute((session, model, up_to.index() as i64))?;

            for (key, vector) in vectors {
                let Quantised { scale, bytes } = Quantised::of(vector);
                db.prepare_cached(ADD_VECTOR)?.execute((key.0, scale, bytes))?;
            }
            Ok(transaction.commit()?)
        })
    }

    fn nearest(
        &self,
        model: &str,
        vector: &[f32],
        scope: &Scope,
        limit: usize,
    ) -> Result<Vec<Similar>> {
        let wanted = Quantised::of(vector);
        let keys = &scope.keys;
        let times = scope.times_or_all();

        let mut all: Vec<Similar> = self.file.with(|db| {
            let mut statement = db.prepare_cached(VECTORS_IN_SCOPE)?;
            let values = params![keys.start(), keys.end(), times.start(), times.end(), model];
            let rows = statement.query_map(values, |row| {
                let cosine = wanted.cosine_with(row.get(1)?, row.get_ref(2)?.as_bytes()?);
                Ok(Similar { key: Key(row.get(0)?), cosine })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;

        all.sort_unstable_by(|a, b| b.cosine.total_cmp(&a.cosine));
        all.truncate(limit);
        Ok(all)
    }
}

/// Counts the batch in, and returns its session's number. `None` if the batch does not follow on.
fn advance_session(db: &Connection, batch: &Batch) -> Result<Option<i64>> {
    let id = batch.id.to_string();
    if batch.from == 0 {
        db.prepare_cached(ADD_SESSION)?.execute((&id, &batch.revision))?;
    }

    let values = params![batch.version, batch.to as i64, id, batch.revision, batch.from as i64];
    let number = db.prepare_cached(ADVANCE_SESSION)?.query_row(values, |row| row.get(0));
    Ok(number.optional()?)
}

fn read_document(row: &Row) -> rusqlite::Result<Document> {
    Ok(Document {
        terms: row.get(0)?,
        speaker: row.get(1)?,
        time: row.get(2)?,
        form: row.get::<_, i64>(3)?.into(),
    })
}

fn remove_words(db: &Connection, session: i64, message_count: i64) -> Result<()> {
    let is_large = message_count > MOST_ERASED_IN_PLACE;
    db.execute(if is_large { ERASE_BY_MERGING } else { ERASE_IN_PLACE }, [])?;
    db.execute("DELETE FROM words WHERE rowid BETWEEN ? AND ?", Key::all_of(session).into_inner())?;
    if is_large {
        db.execute_batch(MERGE_ALL)?;
    }
    Ok(())
}

fn remove_vectors(db: &Connection, session: i64) -> Result<()> {
    db.execute("DELETE FROM vectors WHERE key BETWEEN ? AND ?", Key::all_of(session).into_inner())?;
    db.execute("DELETE FROM embedded WHERE session = ?", [session])?;
    Ok(())
}

/// A vector with a signed byte for each number. It is a quarter of the size, and ranks alike.
struct Quantised {
    /// What one unit of a byte stands for.
    scale: f32,
    bytes: Vec<u8>,
}

impl Quantised {
    fn of(vector: &[f32]) -> Self {
        let largest = vector.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let scale = largest / 127.0;
        let bytes = vector.iter().map(|value| (value / scale).round() as i8 as u8).collect();
        Self { scale, bytes }
    }

    /// The other vector is borrowed from its row, since a search goes through all of them.
    fn cosine_with(&self, scale: f64, bytes: &[u8]) -> f64 {
        let pairs = bytes.iter().zip(&self.bytes);
        let product: i32 = pairs.map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8)).sum();
        f64::from(product) * f64::from(self.scale) * scale
    }
}
