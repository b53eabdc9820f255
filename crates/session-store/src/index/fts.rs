//! The index of the JSON and SQLite stores: one FTS5 file for each user.

use super::{
    document::Document,
    interface::{Batch, Index, IndexedSession, Indexes, Posting, Similar, Terms, Tier},
    key::Key,
    nearest,
    quantised::Quantised,
    scope::Scope,
};
use crate::{
    db::{
        derived::{DerivedDatabase, Locate, Schema, at_path},
        per_user::PerUser,
        sqlite,
    },
    error::Result,
};
use rusqlite::{Connection, OptionalExtension, Row, params};
use session_core::{SessionId, UserId};
use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    sync::Arc,
};

const PAGE_SIZE: u32 = 4096;
/// Up to this many passages, erasing each word in place is quicker than writing the index anew.
const MOST_ERASED_IN_PLACE: i64 = 2_000;

/// After this many postings in a row that are out of scope, it is quicker to ask again from further on.
const MOST_PASSED_OVER: usize = 64;
/// Up to this many sessions are looked up one by one.
const MOST_LOOKED_UP: usize = 2_000;

/// Version 1 indexed whole messages, in the tables that are dropped here.
///
/// A passage's `id` is twice its key plus its tier, so that a term's postings tell the tier too.
const SCHEMA: Schema = Schema {
    version: 3,
    sql: "
    DROP TABLE IF EXISTS words; DROP TABLE IF EXISTS sessions;
    DROP TABLE IF EXISTS embedded; DROP TABLE IF EXISTS vectors;
    CREATE TABLE IF NOT EXISTS covered (
        no INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        version INTEGER NOT NULL, revision TEXT NOT NULL, count INTEGER NOT NULL,
        passages INTEGER NOT NULL, family INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS covered_by_family ON covered (family);
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, time INTEGER NOT NULL, form INTEGER NOT NULL,
        voice INTEGER NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL,
        parts INTEGER NOT NULL, speaker TEXT NOT NULL, terms TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS passages_by_time ON passages (time) WHERE start = 0;
    CREATE VIRTUAL TABLE IF NOT EXISTS postings USING fts5(
        terms, time UNINDEXED, content = passages, content_rowid = id,
        tokenize = \"ascii tokenchars '+#'\", detail = none, columnsize = 0);
    CREATE TABLE IF NOT EXISTS cursors (
        session INTEGER, tier INTEGER, model TEXT NOT NULL, next INTEGER NOT NULL,
        PRIMARY KEY (session, tier)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS passage_vectors (
        key INTEGER PRIMARY KEY, time INTEGER NOT NULL, scale REAL NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS sketches (
        last INTEGER PRIMARY KEY, first INTEGER NOT NULL, entries BLOB NOT NULL)",
};

/// One with no revision has only its number so far.
const SESSIONS: &str =
    "SELECT no, id, version, revision, count, passages, family FROM covered WHERE revision != ''";
const ADD_SESSION: &str = "
    INSERT INTO covered (id, version, revision, count, passages, family) VALUES (?1, 0, ?2, 0, 0, 0)
    ON CONFLICT (id) DO UPDATE SET revision = ?2 WHERE revision = ''";
const NOTE: &str = "SELECT value FROM notes WHERE name = ?";
const ADD_NOTE: &str = "INSERT OR IGNORE INTO notes VALUES (?, ?)";
const SWAP_NOTE: &str = "UPDATE notes SET value = ?2 WHERE name = ?1 AND value = ?3";
const ADVANCE_SESSION: &str = "
    UPDATE covered
    SET version = ?, count = ?, passages = passages + ?, family = iif(count = 0, ?, family)
    WHERE id = ? AND revision = ? AND count = ? RETURNING no";
const REMOVE_SESSION: &str = "DELETE FROM covered WHERE id = ? RETURNING no, passages";
const REMOVE_ALL: &str = "
    DELETE FROM covered; DELETE FROM notes; DELETE FROM cursors; DELETE FROM passage_vectors;
    DELETE FROM sketches; DROP TABLE postings; DROP TABLE passages";

const ADD_PASSAGE: &str = "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
const ADD_POSTINGS: &str = "INSERT INTO postings (rowid, terms) VALUES (?, ?)";
const ONE_PASSAGE: &str = "SELECT * FROM passages WHERE id BETWEEN ?1 * 2 AND ?1 * 2 + 1";
const PASSAGES_OF_TIER: &str =
    "SELECT * FROM passages WHERE id BETWEEN ? AND ? AND id % 2 = ? ORDER BY id";
/// For a small scope, whose neighbours may have any number of newer messages.
const FIRST_PASSAGES: &str = "
    SELECT id, time FROM passages NOT INDEXED WHERE start = 0 AND id BETWEEN ? AND ? AND time BETWEEN ? AND ?";
/// A table of rows would count all of a term's passages before it gave the term.
const VOCABULARY: &str =
    "CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, postings, instance)";
const NEXT_TERM: &str = "SELECT term FROM temp.vocabulary WHERE term >= ?";
const TERMS_IN_SCOPE: &str = "
    SELECT id, terms FROM passages WHERE id BETWEEN ? AND ? AND time BETWEEN ? AND ? ORDER BY id DESC";
const NEWEST: &str = "
    SELECT id FROM passages INDEXED BY passages_by_time
    WHERE start = 0 AND id BETWEEN ? AND ? AND time BETWEEN ? AND ? ORDER BY time DESC, id DESC";
const ERASE_IN_PLACE: &str = "INSERT INTO postings (postings, rank) VALUES ('secure-delete', 1)";
const ERASE_BY_MERGING: &str = "INSERT INTO postings (postings, rank) VALUES ('secure-delete', 0)";
const MERGE_ALL: &str = "INSERT INTO postings (postings) VALUES ('optimize')";
/// Otherwise FTS5 writes a segment for each megabyte, and spends its time merging them.
const GATHER_MORE: &str = "INSERT INTO postings (postings, rank) VALUES ('hashsize', 16000000)";
const REBUILD: &str = "INSERT INTO postings (postings) VALUES ('rebuild')";
const PASSAGES_LEFT: &str = "SELECT coalesce(sum(passages), 0) FROM covered";
const REMOVE_POSTINGS: &str = "DELETE FROM postings WHERE rowid BETWEEN ? AND ?";
const REMOVE_CURSORS: &str = "DELETE FROM cursors WHERE session BETWEEN ? AND ?";
const REMOVE_VECTORS: &str = "DELETE FROM passage_vectors WHERE key BETWEEN ? AND ?";

const CURSORS: &str =
    "SELECT session, next FROM cursors WHERE model = ? AND tier = ? AND session BETWEEN ? AND ?";
const HAS_OTHER_MODEL: &str = "SELECT 1 FROM cursors WHERE session = ? AND model != ?";
const ADVANCE_CURSOR: &str = "
    INSERT INTO cursors SELECT no, ?2, ?3, ?4 FROM covered WHERE no = ?1
    ON CONFLICT DO UPDATE SET next = max(next, ?4)";
const ADD_VECTOR: &str = "
    INSERT OR REPLACE INTO passage_vectors
    SELECT ?1, time, ?2, ?3 FROM passages WHERE id BETWEEN ?1 * 2 AND ?1 * 2 + 1";

pub(crate) struct FtsIndexes {
    path_of: Box<dyn Fn(&UserId) -> Locate + Send + Sync>,
    open: PerUser<FtsIndex>,
}

impl FtsIndexes {
    /// `path_of` says where each user's file lies.
    pub fn new(path_of: impl Fn(&UserId) -> Locate + Send + Sync + 'static) -> Self {
        Self { path_of: Box::new(path_of), open: PerUser::default() }
    }
}

/// An empty one that ends when it is dropped.
pub fn in_memory() -> Arc<dyn Index> {
    Arc::new(FtsIndex {
        file: DerivedDatabase::new(at_path(sqlite::new_in_memory()), PAGE_SIZE, SCHEMA),
    })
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

impl FtsIndex {
    /// Those that meet the condition with any one of the values.
    fn sessions_where(
        &self,
        condition: &str,
        values: &[impl rusqlite::ToSql],
    ) -> Result<Vec<IndexedSession>> {
        self.file.with(|db| {
            let _snapshot = db.unchecked_transaction()?;
            let mut statement = db.prepare_cached(&format!("{SESSIONS} AND {condition}"))?;

            let mut sessions = Vec::new();
            for value in values {
                for session in statement.query_map([value], read_session)? {
                    sessions.extend(session?);
                }
            }
            Ok(sessions)
        })
    }
}

impl Index for FtsIndex {
    fn exists(&self) -> bool {
        self.file.exists()
    }

    fn sessions(&self, only: Option<&[SessionId]>) -> Result<Vec<IndexedSession>> {
        if let Some(ids) = only.filter(|ids| ids.len() <= MOST_LOOKED_UP) {
            return self
                .sessions_where("id = ?", &Vec::from_iter(ids.iter().map(SessionId::to_string)));
        }

        let mut all = self.sessions_where("no > ?", &[0])?;
        if let Some(wanted) = only.map(HashSet::<&SessionId>::from_iter) {
            all.retain(|session| wanted.contains(&session.id));
        }
        Ok(all)
    }

    fn numbered(&self, numbers: &[i64]) -> Result<Vec<IndexedSession>> {
        self.sessions_where("no = ?", numbers)
    }

    fn of_family(&self, family: i64) -> Result<Vec<IndexedSession>> {
        self.sessions_where("family = ?", &[family])
    }

    fn reserve(&self, ids: &[SessionId]) -> Result<()> {
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            for id in ids {
                db.prepare_cached(ADD_SESSION)?.execute((id.to_string(), ""))?;
            }
            Ok(transaction.commit()?)
        })
    }

    fn note(&self, name: &str) -> Result<Option<String>> {
        self.file.with(|db| {
            Ok(db.prepare_cached(NOTE)?.query_row([name], |row| row.get(0)).optional()?)
        })
    }

    fn swap_note(&self, name: &str, old: Option<&str>, new: &str) -> Result<()> {
        self.file.with(|db| {
            match old {
                Some(old) => db.prepare_cached(SWAP_NOTE)?.execute([name, new, old])?,
                None => db.prepare_cached(ADD_NOTE)?.execute([name, new])?,
            };
            Ok(())
        })
    }

    fn extend(&self, batches: &[Batch]) -> Result<()> {
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            // FTS5 writes out what it has gathered at each such statement, so these come first.
            let mut numbered = Vec::new();
            for batch in batches {
                numbered.extend(advance_session(db, batch)?.map(|session| (session, batch)));
            }

            if batches.len() > 1 {
                db.execute(GATHER_MORE, [])?;
            }
            for (session, batch) in numbered {
                for (key, document) in batch.documents_in(session) {
                    add_passage(db, key, document)?;
                }
                for index in &batch.retracted {
                    db.execute(ERASE_IN_PLACE, [])?;
                    remove_passages(db, &Key::new(session, *index).all_of_message())?;
                }
            }
            Ok(transaction.commit()?)
        })
    }

    fn remove(&self, ids: &[SessionId]) -> Result<()> {
        if ids.is_empty() || !self.file.exists() {
            return Ok(());
        }
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            let mut sessions = Vec::new();
            let mut passage_count = 0;
            for id in ids {
                let mut statement = db.prepare_cached(REMOVE_SESSION)?;
                let removed =
                    statement.query_row([id.to_string()], |row| <(i64, i64)>::try_from(row));
                if let Some((session, passages)) = removed.optional()? {
                    sessions.push(session);
                    passage_count += passages;
                }
            }
            if !sessions.is_empty() {
                db.execute("DELETE FROM notes", [])?;
                sessions.sort_unstable();
                remove_sessions(db, &sessions, passage_count)?;
            }
            Ok(transaction.commit()?)
        })
    }

    fn clear(&self) -> Result<()> {
        if !self.file.exists() {
            return Ok(());
        }
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            db.execute_batch(REMOVE_ALL)?;
            db.execute_batch(SCHEMA.sql)?;
            Ok(transaction.commit()?)
        })
    }

    fn scrub(&self) -> Result<Option<String>> {
        self.file.scrub()
    }

    fn tidy(&self) -> Result<()> {
        self.file.with(|db| {
            db.execute_batch(MERGE_ALL)?;
            sqlite::empty_log(db)?;
            Ok(())
        })
    }

    fn completions(&self, start: &str, limit: usize) -> Result<Vec<String>> {
        self.file.with(|db| {
            db.execute_batch(VOCABULARY)?;
            let mut next_term = db.prepare_cached(NEXT_TERM)?;
            let mut terms = Vec::new();
            // No term has a space, so this sorts before all that are longer.
            let mut after = format!("{start} ");
            while terms.len() < limit
                && let Some(term) =
                    next_term.query_row([&after], |row| row.get::<_, String>(0)).optional()?
                && term.starts_with(start)
            {
                after = format!("{term} ");
                terms.push(term);
            }
            Ok(terms)
        })
    }

    fn holding(&self, terms: &Terms, scope: &Scope, limit: usize) -> Result<Vec<Posting>> {
        if scope.is_tiny() {
            return self.file.with(|db| look_through(db, terms, scope, limit));
        }
        // Looking at the time means reading the row, so it is left out unless it is asked for.
        let in_time = match &scope.times {
            Some(times) => format!("AND time BETWEEN {} AND {}", times.start(), times.end()),
            None => String::new(),
        };
        // With a LIMIT, SQLite would prepare the statement anew each time.
        let sql = format!(
            "SELECT rowid FROM postings WHERE postings MATCH ? AND rowid BETWEEN ? AND ? {in_time}
             ORDER BY rowid DESC"
        );
        let expression = match_expression(terms);
        self.file.with(|db| {
            let mut statement = db.prepare_cached(&sql)?;
            let mut found = Vec::new();
            let mut rest = scope.bounds();
            while let Some(keys) = rest.take() {
                let (first, last) = ids_of(&keys);
                let mut passed_over = 0;
                for posting in
                    statement.query_map(params![expression, first, last], read_posting)?
                {
                    let posting = posting?;
                    passed_over = if scope.contains(posting.key) { 0 } else { passed_over + 1 };
                    found.extend((passed_over == 0).then_some(posting));
                    if passed_over == MOST_PASSED_OVER {
                        rest =
                            scope.range_up_to(posting.key).map(|next| *keys.start()..=*next.end());
                    }
                    if found.len() >= limit || passed_over == MOST_PASSED_OVER {
                        break;
                    }
                }
            }
            found.truncate(limit);
            Ok(found)
        })
    }

    fn newest(&self, scope: &Scope, limit: usize) -> Result<Vec<Posting>> {
        let Some((first, last)) = scope.bounds().as_ref().map(ids_of) else {
            return Ok(Vec::new());
        };
        let (since, until) = scope.times_or_all().into_inner();
        self.file.with(|db| {
            if !scope.is_small() {
                let mut statement = db.prepare_cached(NEWEST)?;
                let postings = statement.query_map([first, last, since, until], read_posting)?;
                let in_scope = postings
                    .filter(|found| found.as_ref().map_or(true, |found| scope.contains(found.key)));
                return Ok(in_scope.take(limit).collect::<Result<_, _>>()?);
            }
            let mut statement = db.prepare_cached(FIRST_PASSAGES)?;
            let mut all: Vec<(i64, Posting)> = Vec::new();
            for (first, last) in scope.keys().iter().map(ids_of) {
                let timed = |row: &Row| Ok((row.get(1)?, read_posting(row)?));
                all.extend(
                    statement
                        .query_map([first, last, since, until], timed)?
                        .collect::<Result<Vec<_>, _>>()?,
                );
            }
            all.sort_unstable_by_key(|(time, posting)| (*time, posting.key));
            Ok(all.into_iter().rev().take(limit).map(|(_, posting)| posting).collect())
        })
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        self.file.with(|db| {
            let _snapshot = db.unchecked_transaction()?;
            let mut statement = db.prepare_cached(ONE_PASSAGE)?;

            let mut documents = Vec::with_capacity(keys.len());
            for key in keys {
                documents.extend(statement.query_row([key.0], read_passage).optional()?);
            }
            Ok(documents)
        })
    }

    fn passages(
        &self,
        keys: RangeInclusive<i64>,
        tier: Tier,
        limit: usize,
    ) -> Result<Vec<(Key, Document)>> {
        let (first, last) = ids_of(&keys);
        self.file.with(|db| {
            let mut statement = db.prepare_cached(PASSAGES_OF_TIER)?;
            let passages = statement.query_map([first, last, tier as i64], read_passage)?;
            Ok(passages.take(limit).collect::<Result<_, _>>()?)
        })
    }

    fn embedded(
        &self,
        model: &str,
        tier: Tier,
        sessions: &[IndexedSession],
    ) -> Result<HashMap<i64, Key>> {
        self.file.with(|db| {
            let _snapshot = db.unchecked_transaction()?;
            let mut statement = db.prepare_cached(CURSORS)?;
            let mut cursors = HashMap::new();
            for run in sessions.chunk_by(|session, next| session.number + 1 == next.number) {
                let values = (model, tier as u8, run[0].number, run[run.len() - 1].number);
                let rows =
                    statement.query_map(values, |row| Ok((row.get(0)?, Key(row.get(1)?))))?;
                cursors.extend(rows.collect::<Result<Vec<(i64, Key)>, _>>()?);
            }
            Ok(cursors)
        })
    }

    fn add_vectors(
        &self,
        model: &str,
        tier: Tier,
        next: Key,
        vectors: &[(Key, Vec<f32>)],
    ) -> Result<()> {
        let session = next.session();
        self.file.with(|db| {
            let transaction = sqlite::begin_writing(db)?;
            if db.prepare_cached(HAS_OTHER_MODEL)?.exists((session, model))? {
                remove_vectors(db, &Key::all_of(session))?;
                db.execute("DELETE FROM cursors WHERE session = ?", [session])?;
            }
            db.prepare_cached(ADVANCE_CURSOR)?.execute((session, tier as u8, model, next.0))?;

            for (key, vector) in vectors {
                let Quantised { scale, bytes } = Quantised::of(vector);
                nearest::remove_sketches(db, &(key.0..=key.0))?;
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
        self.file.with(|db| nearest::nearest(db, model, vector, scope, limit))
    }
}

fn match_expression(terms: &Terms) -> String {
    let mut conditions: Vec<_> = terms.all.iter().map(|term| format!("\"{term}\"")).collect();
    if !terms.any.is_empty() {
        conditions.push(format!("(\"{}\")", terms.any.join("\" OR \"")));
    }
    conditions.join(" AND ")
}

/// Finds what the postings would, in the same order.
fn look_through(
    db: &Connection,
    terms: &Terms,
    scope: &Scope,
    limit: usize,
) -> Result<Vec<Posting>> {
    let (since, until) = scope.times_or_all().into_inner();
    let mut statement = db.prepare_cached(TERMS_IN_SCOPE)?;
    let mut found = Vec::new();
    for (first, last) in scope.keys().iter().rev().map(ids_of) {
        let mut rows = statement.query([first, last, since, until])?;
        while let Some(row) = rows.next()? {
            if row.get_ref(1)?.as_str().is_ok_and(|own| terms.are_in(own)) {
                found.push(read_posting(row)?);
            }
        }
    }
    found.truncate(limit);
    Ok(found)
}

/// The lowest and the highest `id` that a passage with one of these keys can have.
fn ids_of(keys: &RangeInclusive<i64>) -> (i64, i64) {
    (keys.start() * 2, keys.end() * 2 + 1)
}

/// Counts the batch in, and returns its session's number. `None` if the batch does not follow on.
fn advance_session(db: &Connection, batch: &Batch) -> Result<Option<i64>> {
    let id = batch.id.to_string();
    if batch.from == 0 {
        db.prepare_cached(ADD_SESSION)?.execute((&id, &batch.revision))?;
    }

    let Batch { version, family, revision, .. } = batch;
    let passages = batch.documents.len() as i64;
    let values =
        params![version, batch.to as i64, passages, family, id, revision, batch.from as i64];
    let number = db.prepare_cached(ADVANCE_SESSION)?.query_row(values, |row| row.get(0));
    Ok(number.optional()?)
}

fn add_passage(db: &Connection, key: Key, document: &Document) -> Result<()> {
    let Document { terms, speaker, time, form, voice, bytes, parts } = document;
    let id = key.0 * 2 + Tier::of(*voice) as i64;
    let start = bytes.start as i64;
    let stop = bytes.end as i64;

    let row = (id, time, *form as u8, *voice as u8, start, stop, *parts as i64, speaker, terms);
    db.prepare_cached(ADD_PASSAGE)?.execute(row)?;
    db.prepare_cached(ADD_POSTINGS)?.execute((id, terms))?;
    Ok(())
}

fn read_session(row: &Row) -> rusqlite::Result<Option<IndexedSession>> {
    let Ok(id) = row.get::<_, String>(1)?.parse() else { return Ok(None) };
    Ok(Some(IndexedSession {
        number: row.get(0)?,
        id,
        version: row.get(2)?,
        revision: row.get(3)?,
        count: row.get::<_, i64>(4)? as u64,
        passages: row.get::<_, i64>(5)? as u64,
        family: row.get(6)?,
    }))
}

fn read_posting(row: &Row) -> rusqlite::Result<Posting> {
    let id: i64 = row.get(0)?;
    let tier = if id % 2 == 0 { Tier::People } else { Tier::Others };
    Ok(Posting { key: Key(id / 2), tier })
}

fn read_passage(row: &Row) -> rusqlite::Result<(Key, Document)> {
    let size = |column| row.get::<_, u32>(column).map(|number| number as usize);
    let document = Document {
        time: row.get(1)?,
        form: row.get::<_, i64>(2)?.into(),
        voice: row.get::<_, i64>(3)?.into(),
        bytes: size(4)?..size(5)?,
        parts: size(6)?,
        speaker: row.get(7)?,
        terms: row.get(8)?,
    };
    Ok((read_posting(row)?.key, document))
}

/// `sessions` are in order, and have `passage_count` passages.
fn remove_sessions(db: &Connection, sessions: &[i64], passage_count: i64) -> Result<()> {
    let is_large = passage_count > MOST_ERASED_IN_PLACE;
    let is_most = is_large && passage_count > db.query_row(PASSAGES_LEFT, [], |row| row.get(0))?;
    db.execute(if is_large { ERASE_BY_MERGING } else { ERASE_IN_PLACE }, [])?;

    for run in sessions.chunk_by(|session, next| session + 1 == *next) {
        let (first, last) = (run[0], run[run.len() - 1]);
        let keys = *Key::all_of(first).start()..=*Key::all_of(last).end();
        if !is_most {
            db.prepare_cached(REMOVE_POSTINGS)?.execute(ids_of(&keys))?;
        }
        remove_rows(db, &keys)?;
        db.prepare_cached(REMOVE_CURSORS)?.execute([first, last])?;
    }
    if is_large {
        db.execute_batch(if is_most { REBUILD } else { MERGE_ALL })?;
    }
    Ok(())
}

/// FTS5 reads a passage to learn which postings are its own, so those go first.
fn remove_passages(db: &Connection, keys: &RangeInclusive<i64>) -> Result<()> {
    db.prepare_cached(REMOVE_POSTINGS)?.execute(ids_of(keys))?;
    remove_rows(db, keys)
}

fn remove_rows(db: &Connection, keys: &RangeInclusive<i64>) -> Result<()> {
    db.prepare_cached("DELETE FROM passages WHERE id BETWEEN ? AND ?")?.execute(ids_of(keys))?;
    remove_vectors(db, keys)
}

fn remove_vectors(db: &Connection, keys: &RangeInclusive<i64>) -> Result<()> {
    db.prepare_cached(REMOVE_VECTORS)?.execute([keys.start(), keys.end()])?;
    nearest::remove_sketches(db, keys)
}
