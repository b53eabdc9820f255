//! PostgreSQL as the database of the SQL store.

use super::appender::{self, Append, Attempt, Queued};
use crate::{
    db::postgres::{Connection, Param, Pool},
    error::{Error, Result},
    store::sql::{Cell, Database, NewRow, Row, Run},
};
use session_core::{InvalidMessage, SessionId, UserId, wire::AppendReceipt};
use std::{
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::types::Type;

/// What an entry of a B-tree index is sure to hold.
const INDEXED_ID_BYTES: usize = 2_000;

/// A larger append goes on a connection of its own, so that the small ones do not wait for it.
const LARGE_APPEND_BYTES: usize = 128 * 1024;
/// Twice as long as a frozen replica can hold a lock.
const BUSY_TIME: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

const ORPHANED_MESSAGES: &str = "
    SELECT DISTINCT session FROM chatbot_messages
    WHERE NOT EXISTS (SELECT FROM chatbot_sessions WHERE no = session)";

pub(crate) struct Postgres {
    pool: Arc<Pool>,
    appends: mpsc::UnboundedSender<Queued>,
}

impl Postgres {
    pub fn new(pool: Arc<Pool>) -> Self {
        let (appends, waiting) = mpsc::unbounded_channel();
        pool.runtime.spawn(appender::run(pool.clone(), waiting));
        Self { pool, appends }
    }

    fn attempt(&self, append: &Arc<Append>) -> Result<Attempt> {
        if append.bytes() > LARGE_APPEND_BYTES {
            let attempts = self.pool.with(async |db| appender::commit(db, &[append]).await);
            return attempts?.pop().ok_or_else(|| self.pool.no_answer());
        }

        let (done, outcome) = oneshot::channel();
        // If the appender is gone, `done` is dropped with the error, and the wait ends at once.
        let _ = self.appends.send(Queued { append: append.clone(), done });
        outcome.blocking_recv().unwrap_or_else(|_| Err(self.pool.no_answer()))
    }
}

impl Database for Postgres {
    const CLOCK: &str = "SELECT txid_snapshot_xmin(txid_current_snapshot())";

    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
        self.pool.with(async |db| run_statement(db, sql, params).await)
    }

    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T> {
        let runtime = self.pool.runtime;
        let db = runtime.block_on(self.pool.connection())?;

        runtime.block_on(db.begin())?;
        let outcome = work(&|sql, params| runtime.block_on(run_statement(&db, sql, params)))?;
        runtime.block_on(db.batch("COMMIT"))?;

        db.release();
        Ok(outcome)
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        rows: Vec<NewRow>,
        at: i64,
    ) -> Result<AppendReceipt> {
        // One append that PostgreSQL refuses would fail the others in its group.
        if rows.iter().any(has_unstorable_id) {
            return Err(Error::Invalid(InvalidMessage::Id.to_string()));
        }

        let append = Arc::new(Append { user: user.clone(), id, rows, at });
        let started = Instant::now();
        loop {
            match self.attempt(&append)? {
                Attempt::Done(receipt) => return Ok(receipt),
                Attempt::NoSession => return Err(Error::missing(id)),
                Attempt::Busy if started.elapsed() > BUSY_TIME => {
                    return Err(Error::Unavailable("another writer holds this session".into()));
                }
                Attempt::Busy => std::thread::sleep((started.elapsed() / 4).min(LONGEST_PAUSE)),
            }
        }
    }

    fn scrub(&self) -> Result<Option<String>> {
        Ok(None)
    }

    const OUT_OF_REACH: Option<&str> = Some(
        "PostgreSQL's own files keep old rows until it vacuums, and its WAL until it is reused",
    );

    fn integrity(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for row in self.query(ORPHANED_MESSAGES, &[])? {
            let number = row.number(0);
            faults.push(format!("messages belong to session number {number}, which is missing"));
        }
        Ok(faults)
    }
}

fn has_unstorable_id(row: &NewRow) -> bool {
    row.id.as_ref().is_some_and(|id| id.contains('\0') || id.len() > INDEXED_ID_BYTES)
}

async fn run_statement(db: &Connection<'_>, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
    let owned: Vec<_> = params.iter().map(parameter_of).collect();
    let borrowed: Vec<_> = owned.iter().map(Box::as_ref).collect();

    let rows = db.query(sql, &borrowed).await?;
    Ok(rows.iter().map(read_row).collect())
}

fn parameter_of(cell: &Cell) -> Box<dyn Param> {
    match cell {
        Cell::Number(number) => Box::new(*number),
        // Nothing stored holds NUL, which PostgreSQL refuses, but something looked up may.
        Cell::Text(text) => Box::new(text.as_ref().map(|text| text.replace('\0', "\u{fffd}"))),
    }
}

fn read_row(row: &tokio_postgres::Row) -> Row {
    let mut cells = Vec::with_capacity(row.len());
    for (place, column) in row.columns().iter().enumerate() {
        if *column.type_() == Type::INT8 {
            cells.push(Cell::Number(row.try_get(place).unwrap_or_default()));
        } else {
            cells.push(Cell::Text(row.try_get(place).unwrap_or_default()));
        }
    }
    Row(cells)
}
