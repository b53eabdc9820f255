//! The search index in PostgreSQL, so that all replicas share it.
//!
//! Terms are an array under GIN, which unlike a `tsvector` has no limit on size. Each carries a tag
//! of its user, so a search never walks another user's entries.

use super::interface::{Batch, Document, Index, IndexedSession, Indexes, Key, Scope, Similar};
use crate::{
    db::postgres::{Connection, Params, Pool},
    error::{Error, Result},
};
use session_core::{SessionId, UserId};
use std::{collections::HashMap, sync::Arc};
use tokio_postgres::Row;

/// Made only when embeddings are turned on, so that other stores need no pgvector.
const VECTOR_TABLES: &str = "
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE IF NOT EXISTS chatbot_index_embedded (
        owner TEXT, id TEXT, session BIGINT NOT NULL, model TEXT, count BIGINT NOT NULL,
        PRIMARY KEY (owner, id, model), \
        FOREIGN KEY (owner, id) REFERENCES chatbot_index_sessions ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS chatbot_index_vectors (
        owner TEXT, key BIGINT, model TEXT, time BIGINT NOT NULL, embedding vector NOT NULL,
        PRIMARY KEY (owner, key, model), \
        FOREIGN KEY (owner, key) REFERENCES chatbot_index_words ON DELETE CASCADE)";
const NEEDS_PGVECTOR: &str =
    "Embeddings need pgvector: install it, and run CREATE EXTENSION vector as a superuser.";

const ALL_SESSIONS: &str =
    "SELECT no, id, version, revision, count FROM chatbot_index_sessions WHERE owner = $1";
const ONE_SESSION: &str = "
    SELECT no, id, version, revision, count FROM chatbot_index_sessions
    WHERE owner = $1 AND id = $2";
const ADD_SESSION: &str = "
    INSERT INTO chatbot_index_sessions (owner, id, version, revision, count)
    VALUES ($1, $2, 0, $3, 0) ON CONFLICT DO NOTHING";
const ADVANCE_SESSION: &str = "
    UPDATE chatbot_index_sessions SET version = $5, count = $6
    WHERE owner = $1 AND id = $2 AND revision = $3 AND count = $4 RETURNING no";
const REMOVE_SESSION: &str =
    "DELETE FROM chatbot_index_sessions WHERE owner = $1 AND id = $2 RETURNING no";

const ADD_DOCUMENTS: &str = "
    INSERT INTO chatbot_index_words
    SELECT $1, key, string_to_array(terms, ' '), speaker, time, form
    FROM unnest($2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::bigint[])
        AS u (key, terms, speaker, time, form)";
const REMOVE_DOCUMENTS: &str =
    "DELETE FROM chatbot_index_words WHERE owner = $1 AND key = ANY ($2)";
const REMOVE_DOCUMENTS_BETWEEN: &str =
    "DELETE FROM chatbot_index_words WHERE owner = $1 AND key BETWEEN $2 AND $3";
const DOCUMENTS: &str = "
    SELECT key, array_to_string(terms, ' '), speaker, time, form FROM chatbot_index_words
    WHERE owner = $1 AND key = ANY ($2)";
/// `OFFSET 0` is a fence that keeps the planner on the GIN index, whose cost follows this user's
/// matches alone.
const HOLDING: &str = "
    SELECT key
    FROM (SELECT owner, key, time FROM chatbot_index_words WHERE terms @> $2 OFFSET 0) found
    WHERE owner = $1 AND key BETWEEN $3 AND $4 AND time BETWEEN $5 AND $6
    ORDER BY key DESC LIMIT $7";

const EMBEDDED_COUNTS: &str =
    "SELECT session, count FROM chatbot_index_embedded WHERE owner = $1 AND model = $2";
const ADD_VECTORS: &str = "
    WITH added AS (
        INSERT INTO chatbot_index_vectors SELECT owner, key, $2, time, embedding::vector
        FROM unnest($5::bigint[], $6::text[]) AS u (key, embedding)
        JOIN chatbot_index_words USING (key)
        WHERE owner = $1 AND key = ANY ($5) ON CONFLICT DO NOTHING)
    INSERT INTO chatbot_index_embedded
    SELECT owner, id, no, $2, $4 FROM chatbot_index_sessions WHERE owner = $1 AND no = $3
    ON CONFLICT (owner, id, model)
    DO UPDATE SET count = greatest(chatbot_index_embedded.count, $4)";
const NEAREST: &str = "
    SELECT key, -(embedding <#> (SELECT $3::text::vector)) AS cosine FROM chatbot_index_vectors
    WHERE owner = $1 AND model = $2 AND key BETWEEN $4 AND $5 AND time BETWEEN $6 AND $7
    ORDER BY cosine DESC LIMIT $8";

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
        let params: Params = &[&self.owner, &id, &batch.revision, &from, &batch.version, &to];
        let rows = db.query(ADVANCE_SESSION, params).await?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    async fn add_documents(&self, db: &Connection<'_>, session: i64, batch: &Batch) -> Result<()> {
        let separator = format!(" {}", self.tag);
        let mut keys = Vec::new();
        let mut terms = Vec::new();
        let mut speakers = Vec::new();
        let mut times = Vec::new();
        let mut forms = Vec::new();
        for (index, document) in &batch.documents {
            keys.push(Key::new(session, *index).0);
            terms.push(format!("{}{}", self.tag, document.terms.replace(' ', &separator)));
            speakers.push(&document.speaker);
            times.push(document.time);
            forms.push(document.form as i64);
        }

        db.query(ADD_DOCUMENTS, &[&self.owner, &keys, &terms, &speakers, &times, &forms]).await?;
        Ok(())
    }

    fn read_document(&self, row: &Row) -> Document {
        Document {
            terms: row.get::<_, &str>(1).replace(&self.tag, ""),
            speaker: row.get(2),
            time: row.get(3),
            form: row.get::<_, i64>(4).into(),
        }
    }
}

impl Index for PostgresIndex {
    fn sessions(&self, only: Option<SessionId>) -> Result<Vec<IndexedSession>> {
        let rows = match only {
            Some(id) => self.pool.query(ONE_SESSION, &[&self.owner, &id.to_string()])?,
            None => self.pool.query(ALL_SESSIONS, &[&self.owner])?,
        };
        Ok(rows.iter().filter_map(read_session).collect())
    }

    fn extend(&self, batch: &Batch) -> Result<()> {
        self.pool.with(async |db| {
            db.batch("BEGIN").await?;
            if let Some(session) = self.advance_session(db, batch).await? {
                self.add_documents(db, session, batch).await?;

                let retracted: Vec<i64> =
                    batch.retracted.iter().map(|index| Key::new(session, *index).0).collect();
                db.query(REMOVE_DOCUMENTS, &[&self.owner, &retracted]).await?;
            }
            db.batch("COMMIT").await
        })
    }

    fn remove(&self, id: SessionId) -> Result<()> {
        self.pool.with(async |db| {
            db.batch("BEGIN").await?;
            let removed = db.query(REMOVE_SESSION, &[&self.owner, &id.to_string()]).await?;
            if let Some(session) = removed.first() {
                let keys = Key::all_of(session.get(0));
                db.query(REMOVE_DOCUMENTS_BETWEEN, &[&self.owner, keys.start(), keys.end()])
                    .await?;
            }
            db.batch("COMMIT").await
        })
    }

    fn clear(&self) -> Result<()> {
        for session in self.sessions(None)? {
            self.remove(session.id)?;
        }
        Ok(())
    }

    fn tidy(&self) -> Result<()> {
        self.pool.with(async |db| db.batch("ANALYZE chatbot_index_words").await)
    }

    fn holding(&self, terms: &[&str], scope: &Scope, limit: usize) -> Result<Vec<Key>> {
        let terms: Vec<_> = terms.iter().map(|term| format!("{}{term}", self.tag)).collect();
        let (first, last) = scope.keys.clone().into_inner();
        let (since, until) = scope.times_or_all().into_inner();
        let limit = limit as i64;

        let params: Params = &[&self.owner, &terms, &first, &last, &since, &until, &limit];
        let rows = self.pool.query(HOLDING, params)?;
        Ok(rows.iter().map(|row| Key(row.get(0))).collect())
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        let keys: Vec<i64> = keys.iter().map(|key| key.0).collect();
        let rows = self.pool.query(DOCUMENTS, &[&self.owner, &keys])?;
        Ok(rows.iter().map(|row| (Key(row.get(0)), self.read_document(row))).collect())
    }

    fn embedded(&self, model: &str) -> Result<HashMap<i64, u64>> {
        let rows = self.pool.query(EMBEDDED_COUNTS, &[&self.owner, &model])?;
        Ok(rows.iter().map(|row| (row.get(0), row.get::<_, i64>(1) as u64)).collect())
    }

    fn add_vectors(&self, model: &str, up_to: Key, vectors: &[(Key, Vec<f32>)]) -> Result<()> {
        let keys: Vec<_> = vectors.iter().map(|(key, _)| key.0).collect();
        let vectors: Vec<_> = vectors.iter().map(|(_, vector)| as_pgvector(vector)).collect();
        let session = up_to.session();
        let count = up_to.index() as i64;

        self.pool.query(ADD_VECTORS, &[&self.owner, &model, &session, &count, &keys, &vectors])?;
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
        let (first, last) = scope.keys.clone().into_inner();
        let (since, until) = scope.times_or_all().into_inner();
        let limit = limit as i64;

        let params: Params = &[&self.owner, &model, &vector, &first, &last, &since, &until, &limit];
        let rows = self.pool.query(NEAREST, params)?;
        Ok(rows.iter().map(|row| Similar { key: Key(row.get(0)), cosine: row.get(1) }).collect())
    }
}

fn read_session(row: &Row) -> Option<IndexedSession> {
    Some(IndexedSession {
        number: row.get(0),
        id: row.get::<_, &str>(1).parse().ok()?,
        version: row.get(2),
        revision: row.get(3),
        count: row.get::<_, i64>(4) as u64,
    })
}

/// pgvector reads `[0.5, 0.25]`, which is how Rust prints a slice.
fn as_pgvector(vector: &[f32]) -> String {
    format!("{vector:?}")
}
