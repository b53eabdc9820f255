//! The search index in PostgreSQL, so that all replicas share it.
//!
//! Terms are an array under GIN, which unlike a `tsvector` has no limit on size. Each carries a tag
//! of its user, so a search never walks another user's entries.

use super::interface::{Batch, Document, Index, IndexedSession, Indexes, Key, Scope, Similar};
use crate::{
    db::postgres::Pool,
    error::{Error, Result},
};
use session_core::{SessionId, UserId};
use std::{collections::HashMap, sync::Arc};

/// Made only when embeddings are turned on, so that other stores need no pgvector.
const VECTOR_TABLES: &str = "
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE IF NOT EXISTS chatbot_index_embedded (
        owner TEXT, id TEXT, session BIGINT NOT NULL, model TEXT, count BIGINT NOT NULL,
        PRIMARY KEY (owner, id, model), FOREIGN KEY (owner, id) REFERENCES chatbot_index_sessions ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS chatbot_index_vectors (
        owner TEXT, key BIGINT, model TEXT, time BIGINT NOT NULL, embedding vector NOT NULL,
        PRIMARY KEY (owner, key, model), FOREIGN KEY (owner, key) REFERENCES chatbot_index_words ON DELETE CASCADE)";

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
        Arc::new(PostgresIndex::new(self.pool.clone(), user))
    }

    fn enable_vectors(&self) -> Result<()> {
        self.pool.with(async |db| db.batch(VECTOR_TABLES).await).map_err(|error| match error {
            Error::Database(cause) => Error::Database(format!("{cause}. Embeddings need pgvector: install it, and run CREATE EXTENSION vector as a superuser.")),
            other => other,
        })
    }
}

struct PostgresIndex {
    pool: Arc<Pool>,
    owner: String,
    tag: String,
}

impl PostgresIndex {
    pub fn new(pool: Arc<Pool>, user: &UserId) -> Self {
        Self {
            pool,
            owner: user.to_string(),
            tag: format!("{:.6}:", SessionId::derived_from(user.as_str()).to_string()),
        }
    }
}

impl Index for PostgresIndex {
    fn sessions(&self, only: Option<SessionId>) -> Result<Vec<IndexedSession>> {
        let sql =
            "SELECT no, id, version, revision, count FROM chatbot_index_sessions WHERE owner = $1";
        let rows = self.pool.with(async |db| match only {
            Some(id) => {
                db.query(&format!("{sql} AND id = $2"), &[&self.owner, &id.to_string()]).await
            }
            None => db.query(sql, &[&self.owner]).await,
        })?;
        let progress = |row: &tokio_postgres::Row| {
            let id = row.get::<_, &str>(1).parse().ok()?;
            Some(IndexedSession {
                number: row.get(0),
                id,
                version: row.get(2),
                revision: row.get(3),
                count: row.get::<_, i64>(4) as u64,
            })
        };
        Ok(rows.iter().filter_map(progress).collect())
    }

    fn extend(&self, batch: &Batch) -> Result<()> {
        let (owner, id) = (&self.owner, &batch.id.to_string());
        self.pool.with(async |db| {
            db.batch("BEGIN").await?;
            if batch.from == 0 {
                let sql = "INSERT INTO chatbot_index_sessions (owner, id, version, revision, count) VALUES ($1, $2, 0, $3, 0) ON CONFLICT DO NOTHING";
                db.query(sql, &[owner, id, &batch.revision]).await?;
            }
            let advance = "UPDATE chatbot_index_sessions SET version = $5, count = $6 WHERE owner = $1 AND id = $2 AND revision = $3 AND count = $4 RETURNING no";
            if let Some(row) = db.query(advance, &[owner, id, &batch.revision, &(batch.from as i64), &batch.version, &(batch.to as i64)]).await?.pop() {
                let key = |index: &u64| Key::new(row.get(0), *index).0;
                let columns = batch.documents.iter().map(|(index, document)| {
                    let tagged = format!("{}{}", self.tag, document.terms.replace(' ', &format!(" {}", self.tag)));
                    (key(index), tagged, &document.speaker, document.time, document.form as i64)
                });
                let (keys, terms, speakers, times, forms): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns.collect();
                let insert = "INSERT INTO chatbot_index_words SELECT $1, key, string_to_array(terms, ' '), speaker, time, form
                              FROM unnest($2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::bigint[]) AS u (key, terms, speaker, time, form)";
                db.query(insert, &[owner, &keys, &terms, &speakers, &times, &forms]).await?;
                let retracted: Vec<i64> = batch.retracted.iter().map(key).collect();
                db.query("DELETE FROM chatbot_index_words WHERE owner = $1 AND key = ANY ($2)", &[owner, &retracted]).await?;
            }
            db.batch("COMMIT").await
        })
    }

    fn remove(&self, id: SessionId) -> Result<()> {
        self.pool.with(async |db| {
            db.batch("BEGIN").await?;
            for row in db
                .query(
                    "DELETE FROM chatbot_index_sessions WHERE owner = $1 AND id = $2 RETURNING no",
                    &[&self.owner, &id.to_string()],
                )
                .await?
            {
                let keys = Key::all_of(row.get(0));
                db.query(
                    "DELETE FROM chatbot_index_words WHERE owner = $1 AND key BETWEEN $2 AND $3",
                    &[&self.owner, keys.start(), keys.end()],
                )
                .await?;
            }
            db.batch("COMMIT").await
        })
    }

    fn clear(&self) -> Result<()> {
        self.sessions(None)?.into_iter().try_for_each(|session| self.remove(session.id))
    }

    fn tidy(&self) -> Result<()> {
        self.pool.with(async |db| db.batch("ANALYZE chatbot_index_words").await)
    }

    fn holding(&self, terms: &[&str], scope: &Scope, limit: usize) -> Result<Vec<Key>> {
        let terms: Vec<_> = terms.iter().map(|term| format!("{}{term}", self.tag)).collect();
        let (since, until) = scope.time_bounds();
        // The fence keeps the planner on the GIN index, whose cost follows this user's matches alone.
        let sql = "SELECT key FROM (SELECT owner, key, time FROM chatbot_index_words WHERE terms @> $2 OFFSET 0) found
                   WHERE owner = $1 AND key BETWEEN $3 AND $4 AND time BETWEEN $5 AND $6 ORDER BY key DESC LIMIT $7";
        let rows = self.pool.with(async |db| {
            db.query(
                sql,
                &[
                    &self.owner,
                    &terms,
                    scope.keys.start(),
                    scope.keys.end(),
                    &since,
                    &until,
                    &(limit as i64),
                ],
            )
            .await
        })?;
        Ok(rows.iter().map(|row| Key(row.get(0))).collect())
    }

    fn documents(&self, keys: &[Key]) -> Result<Vec<(Key, Document)>> {
        let keys: Vec<i64> = keys.iter().map(|key| key.0).collect();
        let sql = "SELECT key, array_to_string(terms, ' '), speaker, time, form FROM chatbot_index_words WHERE owner = $1 AND key = ANY ($2)";
        let rows = self.pool.with(async |db| db.query(sql, &[&self.owner, &keys]).await)?;
        let document = |row: &tokio_postgres::Row| Document {
            terms: row.get::<_, &str>(1).replace(&self.tag, ""),
            speaker: row.get(2),
            time: row.get(3),
            form: row.get::<_, i64>(4).into(),
        };
        Ok(rows.iter().map(|row| (Key(row.get(0)), document(row))).collect())
    }

    fn embedded(&self, model: &str) -> Result<HashMap<i64, u64>> {
        let sql =
            "SELECT session, count FROM chatbot_index_embedded WHERE owner = $1 AND model = $2";
        let rows = self.pool.with(async |db| db.query(sql, &[&self.owner, &model]).await)?;
        Ok(rows.iter().map(|row| (row.get(0), row.get::<_, i64>(1) as u64)).collect())
    }

    fn add_vectors(&self, model: &str, upto: Key, vectors: &[(Key, Vec<f32>)]) -> Result<()> {
        let (keys, vectors): (Vec<i64>, Vec<String>) =
            vectors.iter().map(|(key, vector)| (key.0, format!("{vector:?}"))).unzip();
        let sql = "WITH added AS (
                       INSERT INTO chatbot_index_vectors SELECT owner, key, $2, time, embedding::vector
                       FROM unnest($5::bigint[], $6::text[]) AS u (key, embedding) JOIN chatbot_index_words USING (key)
                       WHERE owner = $1 AND key = ANY ($5) ON CONFLICT DO NOTHING)
                   INSERT INTO chatbot_index_embedded SELECT owner, id, no, $2, $4 FROM chatbot_index_sessions WHERE owner = $1 AND no = $3
                   ON CONFLICT (owner, id, model) DO UPDATE SET count = greatest(chatbot_index_embedded.count, $4)";
        self.pool
            .with(async |db| {
                db.query(
                    sql,
                    &[
                        &self.owner,
                        &model,
                        &upto.session(),
                        &(upto.index() as i64),
                        &keys,
                        &vectors,
                    ],
                )
                .await
            })
            .map(drop)
    }

    fn nearest(
        &self,
        model: &str,
        vector: &[f32],
        scope: &Scope,
        limit: usize,
    ) -> Result<Vec<Similar>> {
        let ((since, until), vector) = (scope.time_bounds(), format!("{vector:?}"));
        let sql = "SELECT key, -(embedding <#> (SELECT $3::text::vector)) AS cosine FROM chatbot_index_vectors
                   WHERE owner = $1 AND model = $2 AND key BETWEEN $4 AND $5 AND time BETWEEN $6 AND $7 ORDER BY cosine DESC LIMIT $8";
        let rows = self.pool.with(async |db| {
            db.query(
                sql,
                &[
                    &self.owner,
                    &model,
                    &vector,
                    scope.keys.start(),
                    scope.keys.end(),
                    &since,
                    &until,
                    &(limit as i64),
                ],
            )
            .await
        })?;
        Ok(rows.iter().map(|row| Similar { key: Key(row.get(0)), cosine: row.get(1) }).collect())
    }
}
