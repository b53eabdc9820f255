//! Connections, each of which finds the schema up to date, and errors that hold no password.
//!
//! Nothing is left on a connection between transactions, neither a setting nor a prepared statement,
//! since a pooler such as PgBouncer hands it to its other clients.

use super::{connect::Connector, options::ConnectionOptions, param::Params, tls};
use crate::{
    db::schema,
    error::{Error, Result},
};
use deadpool_postgres::{Manager, ManagerConfig, Object, PoolError};
use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Row, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

const CONNECTIONS: usize = 16;
/// For a statement, and for a free connection.
const STATEMENT_TIME: Duration = Duration::from_secs(60);
/// Any number that no other program locks.
const MIGRATION_LOCK: i64 = 0x0063_6861_7462_6f74;
/// How the codes of the refusals that pass begin: connections, resources, shutdowns, deadlocks, a
/// standby that is read-only for now, and the two timeouts of [`BEGIN`].
const PASSING_REFUSALS: [&str; 7] = ["08", "53300", "57P", "40", "25006", "25P03", "55P03"];

/// If this process freezes, the server soon ends the transaction and frees its locks.
const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SET LOCAL lock_timeout = '20s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'";
const FIND_VERSION_TABLE: &str =
    "SELECT 1 FROM pg_class WHERE relname = 'chatbot_schema' AND pg_table_is_visible(oid)";
const CREATE_VERSION_TABLE: &str =
    "CREATE TABLE chatbot_schema (version BIGINT NOT NULL); INSERT INTO chatbot_schema VALUES (0)";

pub(crate) struct Pool {
    connections: deadpool_postgres::Pool,
    place: String,
    is_migrated: AtomicBool,
    /// The store's callers block, so the driver runs on a thread of its own, which lives as long as
    /// the process.
    pub runtime: &'static Runtime,
}

impl Pool {
    /// A database that is down is no error yet: each call says so, until it is back.
    pub fn open(options: &ConnectionOptions) -> Result<Self> {
        let pool = Self::new(options)?;
        match pool.with(async |_| Ok(())) {
            Ok(()) => {}
            Err(down @ Error::Unavailable(_)) => tracing::info!("{down}"),
            Err(error) => return Err(error),
        }
        Ok(pool)
    }

    fn new(options: &ConnectionOptions) -> Result<Self> {
        let config = options.driver_config()?;
        let tls = MakeRustlsConnect::new(tls::config(options)?);
        let connector = Connector { tls, second_mode: options.second_sslmode() };
        let manager = Manager::from_connect(config, connector, ManagerConfig::default());
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| Error::Database(error.to_string()))?;
        let connections = deadpool_postgres::Pool::builder(manager)
            .max_size(CONNECTIONS)
            .runtime(deadpool_postgres::Runtime::Tokio1)
            .create_timeout(Some(options.connect_time()))
            .wait_timeout(Some(STATEMENT_TIME))
            .build()
            .map_err(|error| Error::Database(error.to_string()))?;

        Ok(Self {
            connections,
            place: options.place(),
            is_migrated: AtomicBool::new(false),
            runtime: Box::leak(Box::new(runtime)),
        })
    }

    pub async fn connection(&self) -> Result<Connection<'_>> {
        let object = match self.connections.get().await {
            Ok(object) => object,
            Err(PoolError::Backend(error)) => return Err(self.explain(error)),
            Err(_) => return Err(self.no_answer()),
        };
        let connection = Connection { pool: self, object: Some(object) };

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

    /// Runs one statement, from a thread that may block.
    pub fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        self.with(async |db| db.query(sql, params).await)
    }

    pub fn no_answer(&self) -> Error {
        Error::Unavailable(format!("{}: it does not answer", self.place))
    }

    fn explain(&self, error: tokio_postgres::Error) -> Error {
        let place = &self.place;
        if let Some(refusal) = error.as_db_error() {
            // Only the message: the detail may quote a row.
            let text = format!("{place}: {}", refusal.message());
            let code = refusal.code().code();
            if PASSING_REFUSALS.iter().any(|start| code.starts_with(start)) {
                return Error::Unavailable(text);
            }
            return Error::Database(text);
        }

        let cause = root_cause(&error);
        if error.to_string().contains("TLS") || cause.contains("password") {
            return Error::Database(format!(
                "{place}: {cause}; check the URL's password, sslmode and sslrootcert"
            ));
        }
        Error::Unavailable(format!("{place}: {cause}"))
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Unless it is released, it is closed, which also rolls back whatever it had begun.
pub(crate) struct Connection<'a> {
    pool: &'a Pool,
    /// `None` once it is released.
    object: Option<Object>,
}

impl Connection<'_> {
    /// Gives it back to the pool. It must not be in a transaction.
    pub fn release(mut self) {
        self.object = None;
    }

    pub fn is_open(&self) -> bool {
        self.object.as_ref().is_some_and(|object| !object.is_closed())
    }

    pub async fn begin(&self) -> Result<()> {
        self.batch(BEGIN).await
    }

    pub async fn batch(&self, sql: &str) -> Result<()> {
        self.in_time(async |object| object.batch_execute(sql).await).await
    }

    pub async fn query(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.in_time(async |object| {
            let typed: Vec<(&(dyn ToSql + Sync), _)> =
                params.iter().map(|&param| (param as _, param.sql_type())).collect();
            object.query_typed(sql, &typed).await
        })
        .await
    }

    async fn in_time<T>(
        &self,
        work: impl AsyncFnOnce(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let Some(object) = &self.object else {
            return Err(self.pool.no_answer());
        };
        match tokio::time::timeout(STATEMENT_TIME, work(object)).await {
            Ok(Ok(outcome)) => Ok(outcome),
            Ok(Err(error)) => Err(self.pool.explain(error)),
            Err(_) => Err(self.pool.no_answer()),
        }
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if let Some(object) = self.object.take() {
            let out_of_the_pool = Object::take(object);
            drop(out_of_the_pool);
        }
    }
}

async fn migrate(db: &Connection<'_>) -> Result<()> {
    // No lock is taken where there is nothing to do, so a frozen replica keeps no other from starting.
    let migrations = schema::postgres_migrations();
    if schema::steps_after(schema_version(db).await?.unwrap_or(0), &migrations)?.is_empty() {
        return Ok(());
    }

    db.begin().await?;
    db.batch(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")).await?;
    let found = schema_version(db).await?;
    if found.is_none() {
        db.batch(CREATE_VERSION_TABLE).await?;
    }
    for step in schema::steps_after(found.unwrap_or(0), &migrations)? {
        db.batch(&format!("{step}; UPDATE chatbot_schema SET version = version + 1")).await?;
    }
    db.batch("COMMIT").await
}

/// `None` in a database that has no table of ours.
async fn schema_version(db: &Connection<'_>) -> Result<Option<i64>> {
    if db.query(FIND_VERSION_TABLE, &[]).await?.is_empty() {
        return Ok(None);
    }
    let rows = db.query("SELECT coalesce(max(version), 0) FROM chatbot_schema", &[]).await?;
    Ok(rows.first().map(|row| row.get(0)))
}
