//! Connections, each of which finds the schema up to date, and errors that hold no password.

use super::{options::ConnectionOptions, tls};
use crate::{
    db::schema,
    error::{Error, Result},
};
use deadpool_postgres::{Manager, Object};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Row, types::ToSql};

const CONNECTIONS: usize = 16;
/// For a connection, which a database that is up gives at once.
const CONNECT_TIME: Duration = Duration::from_secs(5);
/// For a statement. The slowest delete a whole session.
pub(crate) const STATEMENT_TIME: Duration = Duration::from_secs(60);
/// Any number that no other program locks.
const MIGRATION_LOCK: i64 = 0x0063_6861_7462_6f74;
/// Every query has an index, though a plan made while a table was small would ignore it.
const SESSION_SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(crate) struct Pool {
    connections: deadpool_postgres::Pool,
    place: String,
    is_migrated: AtomicBool,
    /// The store's callers block, so the driver runs on a thread of its own, which lives as long as the process.
    pub runtime: &'static Runtime,
}

impl Pool {
    /// A database that is down is no error yet: each call says so, until it is back.
    pub fn open(options: &ConnectionOptions) -> Result<Self> {
        let pool = Self::new(options)?;
        match pool.with(async |_| Ok(())) {
            Ok(()) => {}
            Err(down @ Error::Unavailable(_)) => {
                tracing::info!(target: crate::log::TARGET, "{down}")
            }
            Err(error) => return Err(error),
        }
        Ok(pool)
    }

    fn new(options: &ConnectionOptions) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| Error::Database(error.to_string());
        let manager = Manager::new(
            options.driver_config()?,
            tokio_postgres_rustls::MakeRustlsConnect::new(tls::config(options)?),
        );
        let connections = deadpool_postgres::Pool::builder(manager)
            .max_size(CONNECTIONS)
            .runtime(deadpool_postgres::Runtime::Tokio1)
            .create_timeout(Some(CONNECT_TIME));
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| failed(&error))?;
        let connections = connections.build().map_err(|error| failed(&error))?;
        Ok(Self {
            connections,
            place: options.place(),
            is_migrated: AtomicBool::new(false),
            runtime: Box::leak(Box::new(runtime)),
        })
    }

    pub fn failure(&self, error: tokio_postgres::Error) -> Error {
        let place = &self.place;
        let root =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
                .last()
                .map(ToString::to_string)
                .unwrap_or_default();
        match error.as_db_error() {
            // Connections, resources, shutdowns, deadlocks and a standby that is read-only for now.
            Some(refusal)
                if ["08", "53300", "57P", "40", "25006"]
                    .iter()
                    .any(|class| refusal.code().code().starts_with(class)) =>
            {
                Error::Unavailable(format!("{place}: {}", refusal.message()))
            }
            // Only the message: the detail may quote a row.
            Some(refusal) => Error::Database(format!("{place}: {}", refusal.message())),
            None if error.to_string().contains("TLS") || root.contains("password") => {
                Error::Database(format!(
                    "{place}: {root}; check the URL's password, sslmode and sslrootcert"
                ))
            }
            None => Error::Unavailable(format!("{place}: {root}")),
        }
    }

    pub fn silence(&self) -> Error {
        Error::Unavailable(format!("{}: it does not answer", self.place))
    }

    pub async fn connection(&self) -> Result<Connection<'_>> {
        let object = self.connections.get().await.map_err(|error| match error {
            deadpool_postgres::PoolError::Backend(error) => self.failure(error),
            _ => self.silence(),
        })?;
        let is_new = Object::metrics(&object).recycle_count == 0;
        let connection = Connection { pool: self, object: Some(object), is_clean: false };
        if is_new {
            connection.batch(SESSION_SETTINGS).await?;
        }
        if !self.is_migrated.load(Ordering::Acquire) {
            migrate(&connection).await?;
            self.is_migrated.store(true, Ordering::Release);
        }
        Ok(connection)
    }

    /// Runs `work` on a connection, from a thread that may block.
    pub fn with<T>(&self, work: impl AsyncFnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.runtime.block_on(async {
            let connection = self.connection().await?;
            let outcome = work(&connection).await?;
            connection.release();
            Ok(outcome)
        })
    }
}

/// Unless it is released, it is closed, which also rolls back whatever it had begun.
pub(crate) struct Connection<'a> {
    pool: &'a Pool,
    object: Option<Object>,
    is_clean: bool,
}

impl Connection<'_> {
    pub fn release(mut self) {
        self.is_clean = true;
    }

    async fn run<T>(
        &self,
        work: impl AsyncFnOnce(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let object = self.object.as_ref().ok_or_else(|| self.pool.silence())?;
        tokio::time::timeout(STATEMENT_TIME, work(object))
            .await
            .map_err(|_| self.pool.silence())?
            .map_err(|error| self.pool.failure(error))
    }

    pub async fn batch(&self, sql: &str) -> Result<()> {
        self.run(async |object| object.batch_execute(sql).await).await
    }

    pub async fn query(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.run(async |object| object.query(&object.prepare_cached(sql).await?, params).await)
            .await
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        drop(self.object.take_if(|_| !self.is_clean).map(Object::take));
    }
}

async fn migrate(db: &Connection<'_>) -> Result<()> {
    let steps = schema::postgres_migrations();
    let known = steps.len() as i64;
    db.batch(&format!("BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")).await?;
    // A role that may not create tables can still use a schema that is up to date.
    if db
        .query(
            "SELECT 1 FROM pg_class WHERE relname = 'chatbot_schema' AND pg_table_is_visible(oid)",
            &[],
        )
        .await?
        .is_empty()
    {
        db.batch("CREATE TABLE chatbot_schema (version BIGINT NOT NULL); INSERT INTO chatbot_schema VALUES (0)").await?;
    }
    let found: i64 =
        db.query("SELECT coalesce(max(version), 0) FROM chatbot_schema", &[]).await?[0].get(0);
    for step in steps.get(found as usize..).ok_or(Error::NewerFormat { found, known })? {
        db.batch(&format!("{step}; UPDATE chatbot_schema SET version = version + 1")).await?;
    }
    db.batch("COMMIT").await
}
