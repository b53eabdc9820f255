//! `postgres://…`. Nothing is held here that another replica lacks.

mod appender;

use super::sql::{Cell, Database, NewRow, Row, Run};
use crate::{
    db::postgres::{Connection, Pool},
    error::{Error, Result},
};
use session_core::{SessionId, UserId};
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::types::ToSql;

pub(crate) struct Postgres {
    pool: Arc<Pool>,
    appends: mpsc::UnboundedSender<appender::Job>,
}

impl Postgres {
    pub fn new(pool: Arc<Pool>) -> Self {
        let (appends, jobs) = mpsc::unbounded_channel();
        pool.runtime.spawn(appender::run(pool.clone(), jobs));
        Self { pool, appends }
    }
}

async fn run(db: &Connection<'_>, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
    let param = |cell: &Cell| -> Box<dyn ToSql + Sync> {
        match cell {
            Cell::Number(number) => Box::new(*number),
            // Nothing stored holds NUL, which PostgreSQL refuses, but something looked up may.
            Cell::Text(text) => Box::new(text.as_ref().map(|text| text.replace('\0', "\u{fffd}"))),
        }
    };
    let params: Vec<_> = params.iter().map(param).collect();
    let rows = db.query(sql, &params.iter().map(Box::as_ref).collect::<Vec<_>>()).await?;
    let cell = |row: &tokio_postgres::Row, column: usize| match *row.columns()[column].type_()
        == tokio_postgres::types::Type::INT8
    {
        true => Cell::Number(row.try_get(column).unwrap_or_default()),
        false => Cell::Text(row.try_get(column).unwrap_or_default()),
    };
    Ok(rows
        .iter()
        .map(|row| Row((0..row.len()).map(|column| cell(row, column)).collect()))
        .collect())
}

impl Database for Postgres {
    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
        self.pool.with(async |db| run(db, sql, params).await)
    }

    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T> {
        let runtime = self.pool.runtime;
        let db = runtime.block_on(self.pool.connection())?;
        runtime.block_on(db.batch("BEGIN"))?;
        let outcome = work(&|sql, params| runtime.block_on(run(&db, sql, params)))?;
        runtime.block_on(db.batch("COMMIT"))?;
        db.release();
        Ok(outcome)
    }

    fn append(&self, user: &UserId, id: SessionId, rows: Vec<NewRow>, at: i64) -> Result<u64> {
        // One append that PostgreSQL refuses would fail the others in its group.
        if rows
            .iter()
            .any(|row| row.id.as_ref().is_some_and(|id| id.contains('\0') || id.len() > 2_000))
        {
            return Err(Error::Invalid(session_core::InvalidMessage::Id.to_string()));
        }
        let (done, outcome) = oneshot::channel();
        let _ = self.appends.send(appender::Job { user: user.clone(), id, rows, at, done });
        outcome.blocking_recv().unwrap_or_else(|_| Err(self.pool.no_answer()))
    }

    /// PostgreSQL's own vacuum does this, in its own time.
    fn scrub(&self) -> Result<()> {
        Ok(())
    }

    fn integrity(&self) -> Result<Vec<String>> {
        let rows = self.query("SELECT DISTINCT session FROM chatbot_messages WHERE NOT EXISTS (SELECT FROM chatbot_sessions WHERE no = session)", &[])?;
        Ok(rows
            .iter()
            .map(|row| {
                format!("messages belong to session number {}, which is missing", row.number(0))
            })
            .collect())
    }
}
