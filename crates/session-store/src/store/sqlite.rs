//! `sqlite:PATH`: one connection that writes, and as many as are needed that read.

use super::sql::{AppendState, Cell, Database, NewRow, Row, Run};
use crate::{
    db::{schema, sqlite},
    error::{Error, Result},
};
use parking_lot::FairMutex;
use rusqlite::{Connection, types::ValueRef};
use session_core::{SessionId, UserId, wire::AppendReceipt};
use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

const PAGE_SIZE: u32 = 4096;
const MOST_IDLE_READERS: usize = 8;

const FIND_SESSION: &str =
    "SELECT no, count, revision FROM chatbot_sessions WHERE owner = $1 AND id = $2";
const FIND_MESSAGE_ID: &str = "SELECT id FROM chatbot_messages WHERE session = $1 AND id = $2";
const ADD_MESSAGE: &str = "INSERT INTO chatbot_messages VALUES ($1, $2, $3, $4, $5, $6)";
const GROW_SESSION: &str = "
    UPDATE chatbot_sessions SET count = $2, updated_at = $3, first_line = coalesce(first_line, $4)
    WHERE no = $1";

pub(crate) struct Sqlite {
    path: PathBuf,
    /// Fair, so that a job of many transactions lets the others in after each.
    writer: FairMutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let writer = match open_writer(path) {
            Ok(writer) => FairMutex::new(writer),
            Err(Error::Sqlite(cause)) => {
                let path = path.display();
                let advice = cause.advice();
                return Err(Error::Invalid(format!(
                    "cannot open {path} as a store: {cause}. {advice}"
                )));
            }
            Err(error) => return Err(error),
        };
        Ok(Self { path: path.to_owned(), writer, idle_readers: Mutex::default() })
    }

    fn idle_readers(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Database for Sqlite {
    const CLOCK: &str = "SELECT now + 1 FROM chatbot_clock";

    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
        let idle = self.idle_readers().pop();
        let reader = match idle {
            Some(reader) => reader,
            None => sqlite::connect(&self.path, PAGE_SIZE)?,
        };
        let rows = run_statement(&reader, sql, params);

        let mut idle = self.idle_readers();
        if idle.len() < MOST_IDLE_READERS {
            idle.push(reader);
        }
        rows
    }

    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T> {
        let writer = self.writer.lock();
        let transaction = sqlite::begin_writing(&writer)?;
        let outcome = work(&|sql, params| run_statement(&writer, sql, params))?;
        transaction.commit()?;
        Ok(outcome)
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        rows: Vec<NewRow>,
        at: i64,
    ) -> Result<AppendReceipt> {
        self.transaction(|run| {
            let Some(session) = run(FIND_SESSION, &[user.into(), id.into()])?.pop() else {
                return Err(Error::missing(id));
            };

            let mut state =
                AppendState::new(session.number(0), session.number(1), session.number(2));
            for row in rows {
                add_unless_known(run, &mut state, row, at)?;
            }

            let receipt = state.receipt();
            let AppendState { number, count, first_line, updated_at, .. } = state;
            if let Some(at) = updated_at {
                run(GROW_SESSION, &[number.into(), count.into(), at.into(), first_line.into()])?;
            }
            Ok(receipt)
        })
    }

    fn scrub(&self) -> Result<Option<String>> {
        // This does the copying while others go on writing.
        self.query("PRAGMA wal_checkpoint(PASSIVE)", &[])?;
        let is_emptied = sqlite::empty_log(&self.writer.lock())?;
        Ok((!is_emptied).then(|| sqlite::log_in_use(&self.path)))
    }

    fn integrity(&self) -> Result<Vec<String>> {
        let rows = self.query("PRAGMA integrity_check", &[])?;
        let verdicts = rows.iter().filter_map(|row| row.parsed(0));
        Ok(verdicts.filter(|verdict| verdict != "ok").collect())
    }
}

fn open_writer(path: &Path) -> Result<Connection> {
    let db = sqlite::connect(path, PAGE_SIZE)?;
    // `fullfsync` is what makes a sync reach the disk on macOS.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    migrate(&db)?;
    Ok(db)
}

fn migrate(db: &Connection) -> Result<()> {
    let migrations = schema::sqlite_migrations();
    let latest = migrations.len() as i64;
    if sqlite::schema_version(db)? == latest {
        return Ok(());
    }

    // Read again under the lock, since another process may have been quicker.
    let transaction = sqlite::begin_writing(db)?;
    for step in schema::steps_after(sqlite::schema_version(db)?, &migrations)? {
        db.execute_batch(step)?;
    }
    db.pragma_update(None, "user_version", latest)?;
    Ok(transaction.commit()?)
}

fn add_unless_known(run: Run, state: &mut AppendState, row: NewRow, at: i64) -> Result<()> {
    let known = run(FIND_MESSAGE_ID, &[state.number.into(), row.id.clone().into()])?;
    if !known.is_empty() {
        return Ok(());
    }
    let Some(index) = state.admit(&row, at) else {
        return Ok(());
    };

    let size = row.body.len() as i64;
    let values = [
        state.number.into(),
        index.into(),
        row.id.into(),
        row.kind.into(),
        size.into(),
        Some(row.body).into(),
    ];
    run(ADD_MESSAGE, &values)?;
    Ok(())
}

fn run_statement(db: &Connection, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
    // SQLite numbers `$2` by where it first appears, and `?2` by its digit.
    let mut statement = db.prepare_cached(&sql.replace('$', "?"))?;
    for (place, param) in (1_usize..).zip(params) {
        match param {
            Cell::Number(number) => statement.raw_bind_parameter(place, number)?,
            Cell::Text(text) => statement.raw_bind_parameter(place, text)?,
        }
    }

    let columns = statement.column_count();
    let mut found = statement.raw_query();
    let mut rows = Vec::new();
    while let Some(row) = found.next()? {
        let mut cells = Vec::with_capacity(columns);
        for column in 0..columns {
            cells.push(cell_of(row.get_ref(column)?));
        }
        rows.push(Row(cells));
    }
    Ok(rows)
}

fn cell_of(value: ValueRef) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Number(number),
        ValueRef::Text(text) => Cell::Text(Some(String::from_utf8_lossy(text).into_owned())),
        _ => Cell::Text(None),
    }
}
