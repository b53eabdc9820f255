//! `sqlite:PATH`.

use super::sql::{Cell, Database, Growth, NewRow, Row, Run};
use crate::{
    db::{schema, sqlite},
    error::{Error, Result},
};
use rusqlite::{Connection, types::ValueRef};
use session_core::{SessionId, UserId};
use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

const IDLE_READERS: usize = 8;

pub(crate) struct Sqlite {
    path: PathBuf,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = |error| match error {
            Error::Sqlite(cause) => {
                Error::Invalid(format!("cannot open {} as a store: {cause}", path.display()))
            }
            other => other,
        };
        let writer = sqlite::connect(path, 4096).and_then(migrate).map_err(unusable)?;
        Ok(Self { path: path.to_owned(), writer: Mutex::new(writer), readers: Mutex::default() })
    }
}

fn migrate(db: Connection) -> Result<Connection> {
    // `fullfsync` is what makes a sync reach the disk on macOS.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    let steps = schema::sqlite_migrations();
    let version = || db.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0));
    if version()? != steps.len() as i64 {
        let transaction = sqlite::begin_writing(&db)?;
        let found = version()?;
        for step in steps
            .get(found as usize..)
            .ok_or(Error::NewerFormat { found, known: steps.len() as i64 })?
        {
            db.execute_batch(step)?;
        }
        db.pragma_update(None, "user_version", steps.len() as i64)?;
        transaction.commit()?;
    }
    Ok(db)
}

fn run(db: &Connection, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
    // SQLite numbers `$2` by where it first appears, and `?2` by its digit.
    let mut statement = db.prepare_cached(&sql.replace('$', "?"))?;
    for (place, param) in (1_usize..).zip(params) {
        match param {
            Cell::Number(number) => statement.raw_bind_parameter(place, number)?,
            Cell::Text(text) => statement.raw_bind_parameter(place, text)?,
        }
    }
    let columns = statement.column_count();
    let (mut rows, mut found) = (Vec::new(), statement.raw_query());
    while let Some(row) = found.next()? {
        let mut cells = Vec::with_capacity(columns);
        for column in 0..columns {
            cells.push(match row.get_ref(column)? {
                ValueRef::Integer(number) => Cell::Number(number),
                ValueRef::Text(text) => {
                    Cell::Text(Some(String::from_utf8_lossy(text).into_owned()))
                }
                _ => Cell::Text(None),
            });
        }
        rows.push(Row(cells));
    }
    Ok(rows)
}

impl Database for Sqlite {
    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>> {
        let idle = || self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = idle().pop();
        let reader = reader.map_or_else(|| sqlite::connect(&self.path, 4096), Ok)?;
        let rows = run(&reader, sql, params);
        let mut idle = idle();
        if idle.len() < IDLE_READERS {
            idle.push(reader);
        }
        rows
    }

    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T> {
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = sqlite::begin_writing(&writer)?;
        let outcome = work(&|sql, params| run(&writer, sql, params))?;
        transaction.commit()?;
        Ok(outcome)
    }

    fn append(&self, user: &UserId, id: SessionId, rows: Vec<NewRow>, at: i64) -> Result<u64> {
        self.transaction(|run| {
            let session = run("SELECT no, count FROM chatbot_sessions WHERE owner = $1 AND id = $2", &[user.into(), id.into()])?.pop();
            let session = session.ok_or_else(|| Error::missing(id))?;
            let mut growth = Growth { number: session.number(0), count: session.number(1), ..Growth::default() };
            let number = Cell::from(growth.number);
            for row in rows {
                let known = run("SELECT id FROM chatbot_messages WHERE session = $1 AND id = $2", &[number.clone(), row.id.clone().into()])?;
                growth.known.extend(known.first().and_then(|known| known.parsed(0)));
                if let Some(index) = growth.admit(&row, at) {
                    let values = [number.clone(), index.into(), row.id.into(), row.kind.into(), (row.body.len() as i64).into(), Some(row.body).into()];
                    run("INSERT INTO chatbot_messages VALUES ($1, $2, $3, $4, $5, $6)", &values)?;
                }
            }
            if let Some(at) = growth.updated_at {
                let sql = "UPDATE chatbot_sessions SET count = $2, updated_at = $3, first_line = coalesce(first_line, $4) WHERE no = $1";
                run(sql, &[number, growth.count.into(), at.into(), growth.first_line.into()])?;
            }
            Ok(growth.count as u64)
        })
    }

    fn scrub(&self) -> Result<()> {
        sqlite::empty_log(&self.writer.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn integrity(&self) -> Result<Vec<String>> {
        Ok(self
            .query("PRAGMA integrity_check", &[])?
            .iter()
            .filter_map(|row| row.parsed(0))
            .filter(|verdict| verdict != "ok")
            .collect())
    }
}
