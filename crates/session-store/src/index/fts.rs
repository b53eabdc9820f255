//! The index of the JSON and SQLite stores: one FTS5 file for each user.

use super::interface::{Batch, Document, Index, IndexedSession, Indexes, Key, Scope, Similar};
use crate::{
    db::{
        derived::{self, Derived, writing},
        per_user::PerUser,
    },
    error::Result,
};
use rusqlite::{Connection, OptionalExtension, params};
use session_core::{SessionId, UserId};
use std::{collections::HashMap, path::PathBuf, sync::Arc};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS sessions (
        no INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        version INTEGER NOT NULL, revision TEXT NOT NULL, count INTEGER NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        terms, speaker UNINDEXED, time UNINDEXED, form UNINDEXED,
        tokenize = \"ascii tokenchars '+#'\", detail = none, columnsize = 0);
    CREATE TABLE IF NOT EXISTS embedded (session INTEGER PRIMARY KEY, model TEXT NOT NULL, count INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, time INTEGER NOT NULL, scale REAL NOT NULL, bytes BLOB NOT NULL)";

/// Up to here, erasing each word in place is quicker than writing the index anew.
const ERASE_IN_PLACE: i64 = 2_000;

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
        self.open.get(user, || FtsIndex(Derived::new((self.path_of)(user), 4096, SCHEMA)))
    }
}

struct FtsIndex(Derived);

fn erase_in_place(db: &Connection, on: bool) -> Result<()> {
    db.execute("INSERT INTO words (words, rank) VALUES ('secure-delete', ?)", [on])?;
    Ok(())
}

fn drop_vectors(db: &Connection, session: i64) -> Result<()> {
    db.execute("DELETE FROM vectors WHERE key BETWEEN ? AND ?", Key::all_of(session).into_inner())?;
    db.execute("DELETE FROM embedded WHERE session = ?", [session])?;
    Ok(())
}

/// A byte for each number, and what one unit of it stands for. It is a quarter of the size, and ranks alike.
fn quantise(vector: &[f32]) -> (f32, Vec<u8>) {
    let scale =
        vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs())) / 127.0;
    (scale, vector.iter().map(|value| (value / scale).round() as i8 as u8).collect())
}

fn merge_all(db: &Connection) -> Result<()> {
    Ok(db.execute_batch("INSERT INTO words (words) VALUES ('optimize')")?)
}

impl Index for FtsIndex {
    fn sessions(&self, only: Option<SessionId>) -> Result<Vec<IndexedSession>> {
        let filter = if only.is_some() { "WHERE id = ?" } else { "" };
        self.0.with(|db| {
            let mut query = db.prepare_cached(&format!(
                "SELECT no, id, version, revision, count FROM sessions {filter}"
            ))?;
            let mut rows = query.query(rusqlite::params_from_iter(only.map(String::from)))?;
            let mut all = Vec::new();
            while let Some(row) = rows.next()? {
                let Ok(id) = row.get::<_, String>(1)?.parse() else { continue };
                let count = row.get::<_, i64>(4)? as u64;
                all.push(IndexedSession {
                    number: row.get(0)?,
                    id,
                    version: row.get(2)?,
                    revision: row.get(3)?,
                    count,
                });
            }
            Ok(all)
        })
    }

    fn extend(&self, batch: &Batch) -> Result<()> {
        self.0.with(|db| {
            let transaction = writing(db)?;
            let id = batch.id.to_string();
            if batch.from == 0 {
                db.prepare_cached("INSERT OR IGNORE INTO sessions (id, version, revision, count) VALUES (?, 0, ?, 0)")?
                    .execute((&id, &batch.revision))?;
            }
            let advance = "UPDATE sessions SET version = ?, count = ? WHERE id = ? AND revision = ? AND count = ? RETURNING no";
            let values = params![batch.version, batch.to as i64, id, batch.revision, batch.from as i64];
            let Some(session) = db.prepare_cached(advance)?.query_row(values, |row| row.get(0)).optional()? else { return Ok(()) };
            let mut insert = db.prepare_cached("INSERT INTO words (rowid, terms, speaker, time, form) VALUES (?, ?, ?, ?, ?)")?;
            for (index, Document { terms, speaker, time, form }) in &batch.documents {
                insert.execute(params![Key::new(session, *index).0, terms, speaker, time, *form as u8])?;
            }
            for index in &batch.retracted {
                erase_in_place(db, true)?;
                for table in ["words", "vectors"] {
db.execute(&format!("DELETE FROM {table} WHERE rowid = ?"), [Key::new(session, *index).0])?;
}
            }
            Ok(transaction.commit()?)
        })
    }

    fn remove(&self, id: SessionId) -> Result<()> {
        if !self.0.exists() {
            return Ok(());
        }
        self.0.with(|db| {
            let transaction = writing(db)?;
            let sql = "DELETE FROM sessions WHERE id = ? RETURNING no, count";
            let row =
                db.query_row(sql, [id.to_string()], |row| Ok((row.get(0)?, row.get::<_, i64>(1)?)));
            let Some((session, count)) = row.optional()? else { return Ok(()) };
            erase_in_place(db, count <= ERASE_IN_PLACE)?;
            db.execute(
                "DELETE FROM words WHERE rowid BETWEEN ? AND ?",
                Key::all_of(session).into_inner(),
            )?;
            drop_vectors(db, session)?;
            if count > ERASE_IN_PLACE {
                merge_all(db)?;
            }
            transaction.commit()?;
            self.0.scrub(db)
        })
    }

    fn clear(&self) -> Result<()> {
        self.0.with(|db| {
            let transaction = writing(db)?;
            db.execute_batch(&format!("DELETE FROM sessions; DELETE FROM embedded; DELETE FROM vectors; DROP TABLE words; {SCHEMA}"))?;
            transaction.commit()?;
            self.0.scrub(db)
        })
    }

    fn tidy(&self) -> Result<()> {
        self.0.with(|db| merge_all(db).and_then(|()| derived::empty_log(db)))
    }

    fn holding(&self, terms: &[&str], scope: &Scope, limit: usize) -> Result<Vec<Key>> {
        let quoted: Vec<_> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        // Looking at the time means reading the row, so it is left out unless it is asked for.
        let times = scope
            .times
            .as_ref()
            .map(|times| format!("AND time BETWEEN {} AND {}", times.start(), times.end()));
        let sql = format!(
            "SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? {} ORDER BY rowid DESC",
            times.unwrap_or_default()
        );
        self.0.with(|db| {
            let mut query = db.prepare_cached(&sql)?;
            let values = params![quoted.join(" AND "), scope.keys.start(), scope.keys.end()];
            // With a LIMIT, SQLite would prepare the statement anew each time.
            Ok(query
                .query_map(values, |row| row.get(0).map(Key))?
                .take(limit)
                .collect::<Result<_, _>>()?)
        })
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        self.0.with(|db| {
            let _snapshot = db.unchecked_transaction()?;
            // FTS5's own table of rows, which is several times quicker to read directly.
            let mut query =
                db.prepare_cached("SELECT c0, c1, c2, c3 FROM words_content WHERE id = ?")?;
            let mut found = Vec::with_capacity(keys.len());
            for &key in keys {
                let document = query.query_row([key.0], |row| {
                    Ok(Document {
                        terms: row.get(0)?,
                        speaker: row.get(1)?,
                        time: row.get(2)?,
                        form: row.get::<_, i64>(3)?.into(),
                    })
                });
                found.extend(document.optional()?.map(|document| (key, document)));
            }
            Ok(found)
        })
    }

    fn embedded(&self, model: &str) -> Result<HashMap<i64, u64>> {
        self.0.with(|db| {
            let mut query =
                db.prepare_cached("SELECT session, count FROM embedded WHERE model = ?")?;
            Ok(query
                .query_map([model], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?
                .collect::<Result<_, _>>()?)
        })
    }

    fn add_vectors(&self, model: &str, upto: Key, vectors: &[(Key, Vec<f32>)]) -> Result<()> {
        self.0.with(|db| {
            let transaction = writing(db)?;
            if db.prepare_cached("SELECT 1 FROM embedded WHERE session = ? AND model != ?")?.exists((upto.session(), model))? {
                drop_vectors(db, upto.session())?;
            }
            let advance = "INSERT INTO embedded SELECT no, ?2, ?3 FROM sessions WHERE no = ?1 ON CONFLICT DO UPDATE SET count = max(count, ?3)";
            db.prepare_cached(advance)?.execute((upto.session(), model, upto.index() as i64))?;
            for (key, vector) in vectors {
                let (scale, bytes) = quantise(vector);
                db.prepare_cached("INSERT OR REPLACE INTO vectors SELECT id, c2, ?2, ?3 FROM words_content WHERE id = ?1")?.execute((key.0, scale, bytes))?;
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
        let (scale, wanted) = quantise(vector);
        let (since, until) = scope.time_bounds();
        let sql = "SELECT key, scale, bytes FROM vectors WHERE key BETWEEN ? AND ? AND time BETWEEN ? AND ?
                   AND key >> 32 IN (SELECT session FROM embedded WHERE model = ?)";
        let mut all: Vec<Similar> = self.0.with(|db| {
            let cosine = |row: &rusqlite::Row| {
                let product: i32 = row
                    .get_ref(2)?
                    .as_bytes()?
                    .iter()
                    .zip(&wanted)
                    .map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8))
                    .sum();
                Ok(Similar {
                    key: Key(row.get(0)?),
                    cosine: f64::from(product) * f64::from(scale) * row.get::<_, f64>(1)?,
                })
            };
            Ok(db
                .prepare_cached(sql)?
                .query_map(
                    params![scope.keys.start(), scope.keys.end(), since, until, model],
                    cosine,
                )?
                .collect::<Result<_, _>>()?)
        })?;
        all.sort_unstable_by(|a, b| b.cosine.total_cmp(&a.cosine));
        all.truncate(limit);
        Ok(all)
    }
}
