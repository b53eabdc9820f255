//! The search index in PostgreSQL, so that all replicas share it.
//!
//! Terms are an array under GIN, which unlike a `tsvector` has no limit on size. Each carries a tag
//! of its user, so a search never walks another user's entries.

use super::{
    document::Document,
    interface::{Batch, Index, IndexedSession, Indexes, Posting, Similar, Terms, Tier},
    key::Key,
    scope::Scope,
};
use crate::{
    db::postgres::{Connection, Params, Pool},
    error::{Error, Result},
};
use session_core::{SessionId, UserId};
use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};
use tokio_postgres::Row;

/// Made only when embeddings are turned on, so that other stores need no pgvector.
const VECTOR_TABLES: &str = "
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE IF NOT EXISTS chatbot_index_cursors (
        owner TEXT, id TEXT, session BIGINT NOT NULL, model TEXT, tier BIGINT, next BIGINT NOT NULL,
        PRIMARY KEY (owner, id, model, tier),
        FOREIGN KEY (owner, id) REFERENCES chatbot_index_covered ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS chatbot_index_passage_vectors (
        owner TEXT, key BIGINT, model TEXT, time BIGINT NOT NULL, embedding vector NOT NULL,
        PRIMARY KEY (owner, key, model),
        FOREIGN KEY (owner, key) REFERENCES chatbot_index_passages ON DELETE CASCADE)";
const NEEDS_PGVECTOR: &str =
    "Embeddings need pgvector: install it, and run CREATE EXTENSION vector as a superuser.";

/// One with no revision has only its number so far.
const SESSIONS: &str = "
    SELECT no, id, version, revision, count, passages, family FROM chatbot_index_covered
    WHERE owner = $1 AND revision != ''";
const ADD_SESSION: &str = "
    INSERT INTO chatbot_index_covered AS c (owner, id, version, revision, count, passages, family)
    VALUES ($1, $2, 0, $3, 0, 0, 0) ON CONFLICT (owner, id) DO UPDATE SET revision = $3 WHERE c.revision = ''";
const RESERVE: &str = "
    INSERT INTO chatbot_index_covered (owner, id, version, revision, count, passages, family)
    SELECT $1, id, 0, '', 0, 0, 0 FROM unnest($2::text[]) WITH ORDINALITY AS u (id, place) ORDER BY place
    ON CONFLICT DO NOTHING";
const NOTE: &str = "SELECT value FROM chatbot_index_notes WHERE owner = $1 AND name = $2";
const ADD_NOTE: &str = "INSERT INTO chatbot_index_notes VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
const SWAP_NOTE: &str =
    "UPDATE chatbot_index_notes SET value = $3 WHERE owner = $1 AND name = $2 AND value = $4";
const REMOVE_NOTES: &str = "DELETE FROM chatbot_index_notes WHERE owner = $1";
const ADVANCE_SESSION: &str = "
    UPDATE chatbot_index_covered
    SET version = $5, count = $6, passages = passages + $7,
        family = CASE WHEN count = 0 THEN $8 ELSE family END
    WHERE owner = $1 AND id = $2 AND revision = $3 AND count = $4 RETURNING no";
const REMOVE_SESSION: &str =
    "DELETE FROM chatbot_index_covered WHERE owner = $1 AND id = $2 RETURNING no";

const ADD_PASSAGES: &str = "
    INSERT INTO chatbot_index_passages
    SELECT $1, key, string_to_array(terms, ' '), speaker, time, form, voice, start, stop, parts
    FROM unnest(
        $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::bigint[],
        $8::bigint[], $9::bigint[], $10::bigint[])
        AS u (key, terms, speaker, time, form, voice, start, stop, parts)";
const REMOVE_PASSAGES: &str =
    "DELETE FROM chatbot_index_passages WHERE owner = $1 AND key BETWEEN $2 AND $3";
const DOCUMENTS: &str = "
    SELECT key, voice, array_to_string(terms, ' '), speaker, time, form, start, stop, parts
    FROM chatbot_index_passages WHERE owner = $1 AND key = ANY ($2)";
/// A GIN index of arrays knows no prefixes, so only the newest passages are looked through.
const COMPLETIONS: &str = "
    SELECT DISTINCT term
    FROM (SELECT terms FROM chatbot_index_passages WHERE owner = $1 ORDER BY key DESC LIMIT 5000) AS p,
        unnest(terms) AS term
    WHERE starts_with(term, $2) AND term != $2 ORDER BY term LIMIT $3";
const PASSAGES_OF_TIER: &str = "
    SELECT key, voice, array_to_string(terms, ' '), speaker, time, form, start, stop, parts
    FROM chatbot_index_passages
    WHERE owner = $1 AND key BETWEEN $2 AND $3 AND least(voice, 1) = $4 ORDER BY key LIMIT $5";
/// `OFFSET 0` is a fence that keeps the planner on the GIN index, whose cost follows this user's
/// matches alone. `$4` are the edges of the scope's ranges, so a key in an odd bucket is within one.
const HOLDING: &str = "
    SELECT key, voice
    FROM (SELECT owner, key, voice, time FROM chatbot_index_passages WHERE terms @> $2 AND terms && $3 OFFSET 0) found
    WHERE owner = $1 AND width_bucket(key, $4) % 2 = 1 AND time BETWEEN $5 AND $6
    ORDER BY key DESC LIMIT $7";
/// This fence keeps it on the keys, whose cost follows the scope alone.
const HOLDING_AMONG_FEW: &str = "
    SELECT key, voice
    FROM generate_series(1, cardinality($4), 2) edge, LATERAL (
        SELECT key, voice, time, terms FROM chatbot_index_passages
        WHERE owner = $1 AND key >= $4[edge] AND key < $4[edge + 1] OFFSET 0) found
    WHERE terms @> $2 AND terms && $3 AND time BETWEEN $5 AND $6
    ORDER BY key DESC LIMIT $7";
const NEWEST: &str = "
    SELECT key, voice FROM chatbot_index_passages
    WHERE owner = $1 AND start = 0 AND width_bucket(key, $2) % 2 = 1 AND time BETWEEN $3 AND $4
    ORDER BY time DESC, key DESC LIMIT $5";
const NEWEST_AMONG_FEW: &str = "
    SELECT key, voice
    FROM generate_series(1, cardinality($2), 2) edge, LATERAL (
        SELECT key, voice, time, start FROM chatbot_index_passages
        WHERE owner = $1 AND key >= $2[edge] AND key < $2[edge + 1] OFFSET 0) found
    WHERE start = 0 AND time BETWEEN $3 AND $4
    ORDER BY time DESC, key DESC LIMIT $5";

const CURSORS: &str = "
    SELECT session, next FROM chatbot_index_cursors WHERE owner = $1 AND model = $2 AND tier = $3 AND id = ANY ($4)";
const ADD_VECTORS: &str = "
    WITH added AS (
        INSERT INTO chatbot_index_passage_vectors SELECT owner, key, $2, time, embedding::vector
        FROM unnest($6::bigint[], $7::text[]) AS u (key, embedding)
        JOIN chatbot_index_passages USING (key)
        WHERE owner = $1 AND key = ANY ($6) ON CONFLICT DO NOTHING)
    INSERT INTO chatbot_index_cursors
    SELECT owner, id, no, $2, $4, $5 FROM chatbot_index_covered WHERE owner = $1 AND no = $3
    ON CONFLICT (owner, id, model, tier)
    DO UPDATE SET next = greatest(chatbot_index_cursors.next, $5)";
const NEAREST: &str = "
    SELECT key, -(embedding <#> (SELECT $3::text::vector)) AS cosine
    FROM generate_series(1, cardinality($4), 2) edge, LATERAL (
        SELECT key, embedding, time FROM chatbot_index_passage_vectors
        WHERE owner = $1 AND model = $2 AND key >= $4[edge] AND key < $4[edge + 1] OFFSET 0) found
    WHERE time BETWEEN $5 AND $6
    ORDER BY cosine DESC, key DESC LIMIT $7";

pub(crate) struct PostgresIndexes {
    pool: Arc<Pool>,
}

impl PostgresIndexes {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool }
    }
}

impl Indexes for PostgresIndexes {
    fn of(&self, user: &UserId) -> Arc<dyn Index> {
        let hash = SessionId::derived_from(user.as_str()).to_string();
        let tag = format!("{hash:.6}:");
        Arc::new(PostgresIndex { pool: self.pool.clone(), owner: user.to_string(), tag })
    }

    fn enable_vectors(&self) -> Result<()> {
        match self.pool.with(async |db| db.batch(VECTOR_TABLES).await) {
            Err(Error::Database(cause)) => {
                Err(Error::Database(format!("{cause}. {NEEDS_PGVECTOR}")))
            }
            outcome => outcome,
        }
    }
}

struct PostgresIndex {
    pool: Arc<Pool>,
    owner: String,
    /// What each of the owner's terms starts with.
    tag: String,
}

impl PostgresIndex {
    /// Counts the batch in, and returns its session's number. `None` if the batch does not follow
    /// on.
    async fn advance_session(&self, db: &Connection<'_>, batch: &Batch) -> Result<Option<i64>> {
        let id = batch.id.to_string();
        if batch.from == 0 {
            db.query(ADD_SESSION, &[&self.owner, &id, &batch.revision]).await?;
        }

        let from = batch.from as i64;
        let to = batch.to as i64;
        let passages = batch.documents.len() as i64;
        let Batch { revision, version, family, .. } = batch;
        let params: Params = &[&self.owner, &id, revision, &from, version, &to, &passages, family];
        let rows = db.query(ADVANCE_SESSION, params).await?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    async fn add_passages(&self, db: &Connection<'_>, session: i64, batch: &Batch) -> Result<()> {
        let documents: Vec<&Document> =
            batch.documents.iter().map(|(_, passage)| passage).collect();
        let numbers = |of: fn(&Document) -> i64| Vec::from_iter(documents.iter().copied().map(of));
        let separator = format!(" {}", self.tag);

        let mut keys = Vec::new();
        let mut terms = Vec::new();
        let mut speakers = Vec::new();
        for (key, document) in batch.documents_in(session) {
            keys.push(key.0);
            terms.push(format!("{}{}", self.tag, document.terms.replace(' ', &separator)));
            speakers.push(&document.speaker);
        }

        let params: Params = &[
            &self.owner,
            &keys,
            &terms,
            &speakers,
            &numbers(|document| document.time),
            &numbers(|document| document.form as i64),
            &numbers(|document| document.voice as i64),
            &numbers(|document| document.bytes.start as i64),
            &numbers(|document| document.bytes.end as i64),
            &numbers(|document| document.parts as i64),
        ];
        db.query(ADD_PASSAGES, params).await?;
        Ok(())
    }

    fn sessions_where(&self, condition: &str, params: Params) -> Result<Vec<IndexedSession>> {
        let rows = self.pool.query(&format!("{SESSIONS} AND {condition}"), params)?;

        Ok(rows.iter().filter_map(read_session).collect())
    }

    fn read_passage(&self, row: &Row) -> (Key, Document) {
        let size = |column| row.get::<_, i64>(column) as usize;
        let document = Document {
            voice: row.get::<_, i64>(1).into(),
            terms: row.get::<_, &str>(2).replace(&self.tag, ""),
            speaker: row.get(3),
            time: row.get(4),
            form: row.get::<_, i64>(5).into(),
            bytes: size(6)..size(7),
            parts: size(8),
        };
        (Key(row.get(0)), document)
    }

    fn tagged(&self, terms: &[&str]) -> Vec<String> {
        terms.iter().map(|term| format!("{}{term}", self.tag)).collect()
    }
}

impl Index for PostgresIndex {
    fn sessions(&self, only: Option<&[SessionId]>) -> Result<Vec<IndexedSession>> {
        match only {
            Some(ids) => self.sessions_where("id = ANY ($2)", &[&self.owner, &as_texts(ids)]),
            None => self.sessions_where("true", &[&self.owner]),
        }
    }

    fn numbered(&self, numbers: &[i64]) -> Result<Vec<IndexedSession>> {
        self.sessions_where("no = ANY ($2)", &[&self.owner, &numbers.to_vec()])
    }

    fn of_family(&self, family: i64) -> Result<Vec<IndexedSession>> {
        self.sessions_where("family = $2", &[&self.owner, &family])
    }

    fn reserve(&self, ids: &[SessionId]) -> Result<()> {
        self.pool.query(RESERVE, &[&self.owner, &as_texts(ids)]).map(drop)
    }

    fn note(&self, name: &str) -> Result<Option<String>> {
        Ok(self.pool.query(NOTE, &[&self.owner, &name])?.first().map(|row| row.get(0)))
    }

    fn swap_note(&self, name: &str, old: Option<&str>, new: &str) -> Result<()> {
        match old {
            Some(old) => self.pool.query(SWAP_NOTE, &[&self.owner, &name, &new, &old])?,
            None => self.pool.query(ADD_NOTE, &[&self.owner, &name, &new])?,
        };
        Ok(())
    }

    fn extend(&self, batches: &[Batch]) -> Result<()> {
        self.pool.with(async |db| {
            for batch in batches {
                db.begin().await?;
                if let Some(session) = self.advance_session(db, batch).await? {
                    self.add_passages(db, session, batch).await?;
                    for index in &batch.retracted {
                        let keys = Key::new(session, *index).all_of_message();
                        db.query(REMOVE_PASSAGES, &[&self.owner, keys.start(), keys.end()]).await?;
                    }
                }
                db.batch("COMMIT").await?;
            }
            Ok(())
        })
    }

    fn remove(&self, ids: &[SessionId]) -> Result<()> {
        self.pool.with(async |db| {
            for id in ids {
                db.begin().await?;
                let removed = db.query(REMOVE_SESSION, &[&self.owner, &id.to_string()]).await?;
                if let Some(session) = removed.first() {
                    let keys = Key::all_of(session.get(0));
                    db.query(REMOVE_NOTES, &[&self.owner]).await?;
                    db.query(REMOVE_PASSAGES, &[&self.owner, keys.start(), keys.end()]).await?;
                }
                db.batch("COMMIT").await?;
            }
            Ok(())
        })
    }

    fn clear(&self) -> Result<()> {
        self.remove(&Vec::from_iter(self.sessions(None)?.iter().map(|session| session.id)))
    }

    fn tidy(&self) -> Result<()> {
        self.pool.with(async |db| db.batch("ANALYZE chatbot_index_passages").await)
    }

    fn completions(&self, start: &str, limit: usize) -> Result<Vec<String>> {
        let start = format!("{}{start}", self.tag);
        let rows = self.pool.query(COMPLETIONS, &[&self.owner, &start, &(limit as i64)])?;
        Ok(rows.iter().map(|row| row.get::<_, &str>(0)[self.tag.len()..].to_owned()).collect())
    }

    fn holding(&self, terms: &Terms, scope: &Scope, limit: usize) -> Result<Vec<Posting>> {
        let all = self.tagged(&terms.all);
        // No passage has one of no terms, but one that has all of them has one of them.
        let any = self.tagged(if terms.any.is_empty() { &terms.all } else { &terms.any });
        let edges = edges_of(scope);
        let (since, until) = scope.times_or_all().into_inner();
        let limit = limit as i64;

        let params: Params = &[&self.owner, &all, &any, &edges, &since, &until, &limit];
        let sql = if scope.is_small() { HOLDING_AMONG_FEW } else { HOLDING };
        Ok(self.pool.query(sql, params)?.iter().map(read_posting).collect())
    }

    fn newest(&self, scope: &Scope, limit: usize) -> Result<Vec<Posting>> {
        let edges = edges_of(scope);
        let (since, until) = scope.times_or_all().into_inner();
        let limit = limit as i64;

        let params: Params = &[&self.owner, &edges, &since, &until, &limit];
        let sql = if scope.is_small() { NEWEST_AMONG_FEW } else { NEWEST };
        Ok(self.pool.query(sql, params)?.iter().map(read_posting).collect())
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        let keys: Vec<i64> = keys.iter().map(|key| key.0).collect();
        let rows = self.pool.query(DOCUMENTS, &[&self.owner, &keys])?;
        Ok(rows.iter().map(|row| self.read_passage(row)).collect())
    }

    fn passages(
        &self,
        keys: RangeInclusive<i64>,
        tier: Tier,
        limit: usize,
    ) -> Result<Vec<(Key, Document)>> {
        let tier = tier as i64;
        let limit = limit as i64;
        let params: Params = &[&self.owner, keys.start(), keys.end(), &tier, &limit];
        let rows = self.pool.query(PASSAGES_OF_TIER, params)?;
        Ok(rows.iter().map(|row| self.read_passage(row)).collect())
    }

    fn embedded(
        &self,
        model: &str,
        tier: Tier,
        sessions: &[IndexedSession],
    ) -> Result<HashMap<i64, Key>> {
        let ids = Vec::from_iter(sessions.iter().map(|session| session.id.to_string()));
        let rows = self.pool.query(CURSORS, &[&self.owner, &model, &(tier as i64), &ids])?;
        Ok(rows.iter().map(|row| (row.get(0), Key(row.get(1)))).collect())
    }

    fn add_vectors(
        &self,
        model: &str,
        tier: Tier,
        next: Key,
        vectors: &[(Key, Vec<f32>)],
    ) -> Result<()> {
        let keys: Vec<_> = vectors.iter().map(|(key, _)| key.0).collect();
        let vectors: Vec<_> = vectors.iter().map(|(_, vector)| as_pgvector(vector)).collect();
        let session = next.session();
        let tier = tier as i64;

        let params: Params = &[&self.owner, &model, &session, &tier, &next.0, &keys, &vectors];
        self.pool.query(ADD_VECTORS, params)?;
        Ok(())
    }

    fn nearest(
        &self,
        model: &str,
        vector: &[f32],
        scope: &Scope,
        limit: usize,
    ) -> Result<Vec<Similar>> {
        let vector = as_pgvector(vector);
        let edges = edges_of(scope);
        let (since, until) = scope.times_or_all().into_inner();
        let limit = limit as i64;

        let params: Params = &[&self.owner, &model, &vector, &edges, &since, &until, &limit];
        let rows = self.pool.query(NEAREST, params)?;
        Ok(rows.iter().map(|row| Similar { key: Key(row.get(0)), cosine: row.get(1) }).collect())
    }
}

/// The first key of each range, and the key after its last.
fn edges_of(scope: &Scope) -> Vec<i64> {
    scope.keys().iter().flat_map(|keys| [*keys.start(), *keys.end() + 1]).collect()
}

fn read_session(row: &Row) -> Option<IndexedSession> {
    Some(IndexedSession {
        number: row.get(0),
        id: row.get::<_, &str>(1).parse().ok()?,
        version: row.get(2),
        revision: row.get(3),
        count: row.get::<_, i64>(4) as u64,
        passages: row.get::<_, i64>(5) as u64,
        family: row.get(6),
    })
}

fn read_posting(row: &Row) -> Posting {
    Posting { key: Key(row.get(0)), tier: Tier::of(row.get::<_, i64>(1).into()) }
}

/// pgvector reads `[0.5, 0.25]`, which is how Rust prints a slice.
fn as_pgvector(vector: &[f32]) -> String {
    format!("{vector:?}")
}

fn as_texts(ids: &[SessionId]) -> Vec<String> {
    ids.iter().map(SessionId::to_string).collect()
}
