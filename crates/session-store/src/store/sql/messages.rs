//! Reading and overwriting the rows of one session's messages.

use super::{
    append::NewRow,
    database::{Database, Run},
    row::Row,
};
use crate::{
    error::{Error, Result},
    store::{span::Span, stored_message::StoredMessage},
};
use session_core::{Entry, SessionId, view};
use std::ops::Range;

/// Rows are fetched this many at a time, with their bodies if those are small.
const CHUNK_ROWS: usize = 512;
const SMALL_BODY_BYTES: usize = 8 * 1024;

const ONE_BODY: &str = "SELECT body FROM chatbot_messages WHERE session = $1 AND idx = $2";
const OVERWRITE: &str =
    "UPDATE chatbot_messages SET kind = $3, size = $4, body = $5 WHERE session = $1 AND idx = $2";

const FIRST_SIZES: &str =
    "SELECT idx, size FROM chatbot_messages WHERE session = $1 ORDER BY idx LIMIT 500";
const DELETE_MESSAGES: &str = "DELETE FROM chatbot_messages WHERE session = $1 AND idx <= $2";
const HAS_MESSAGES: &str = "SELECT idx FROM chatbot_messages WHERE session = $1 LIMIT 1";
const DELETE_SESSION: &str = "DELETE FROM chatbot_sessions WHERE no = $1";
const DELETED_AT_ONCE_BYTES: i64 = 256 * 1024;

/// Where a session's messages are in `chatbot_messages`.
pub(super) struct MessageRows {
    pub id: SessionId,
    /// The session's key in the tables.
    pub number: i64,
    pub count: i64,
}

impl MessageRows {
    pub fn read(&self, database: &impl Database, span: &Span) -> Result<Vec<StoredMessage>> {
        let rows = span.fill(Chunks::new(database, self, span), |row| row.number(1) as usize)?;

        let mut messages = Vec::with_capacity(rows.len());
        for row in rows {
            let index = row.number(0);
            let json = match row.text(2) {
                Some(body) => body.into(),
                None => self.large_body(database, index)?,
            };
            messages.push(StoredMessage { index: index as u64, json });
        }
        Ok(messages)
    }

    pub fn overwrite(&self, run: Run, entry: &Entry) -> Result<()> {
        let NewRow { kind, body, .. } = NewRow::of(&entry.message);
        let index = entry.index as i64;
        let size = body.len() as i64;

        let values =
            [self.number.into(), index.into(), kind.into(), size.into(), Some(body).into()];
        run(OVERWRITE, &values)?;
        Ok(())
    }

    /// The title that the messages give their session.
    pub fn first_line(&self, run: Run) -> Result<Option<String>> {
        for index in 0..self.count {
            let rows = run(ONE_BODY, &[self.number.into(), index.into()])?;
            if let Some(title) = rows.first().and_then(title_in) {
                return Ok(Some(title));
            }
        }
        Ok(None)
    }

    fn large_body(&self, database: &impl Database, index: i64) -> Result<Vec<u8>> {
        let Some(row) = database.query(ONE_BODY, &[self.number.into(), index.into()])?.pop() else {
            return Err(Error::missing(self.id));
        };
        Ok(row.text(0).unwrap_or_default().into())
    }
}

/// Deletes the first messages of the session with that number and, after its last, the session. Says
/// whether that is gone.
pub(super) fn delete_some(run: Run, session: i64) -> Result<bool> {
    let mut last = -1;
    let mut bytes = 0;
    for row in run(FIRST_SIZES, &[session.into()])? {
        last = row.number(0);
        bytes += row.number(1);
        if bytes >= DELETED_AT_ONCE_BYTES {
            break;
        }
    }
    run(DELETE_MESSAGES, &[session.into(), last.into()])?;

    let is_empty = run(HAS_MESSAGES, &[session.into()])?.is_empty();
    if is_empty {
        run(DELETE_SESSION, &[session.into()])?;
    }
    Ok(is_empty)
}

fn title_in(row: &Row) -> Option<String> {
    let message = serde_json::from_str(row.text(0)?).ok()?;
    view::title_from(&message)
}

/// The index, size and small body of each message in a span, fetched only as they are needed.
struct Chunks<'a, D> {
    database: &'a D,
    sql: String,
    session: i64,
    newest_first: bool,
    unfetched: Range<i64>,
    fetched: std::vec::IntoIter<Row>,
}

impl<'a, D: Database> Chunks<'a, D> {
    fn new(database: &'a D, session: &MessageRows, span: &Span) -> Self {
        let limit = if span.max_bytes == 0 { 1 } else { CHUNK_ROWS };
        let sql = format!(
            "SELECT idx, size, CASE WHEN size <= {SMALL_BODY_BYTES} THEN body END
             FROM chatbot_messages WHERE session = $1 AND {} LIMIT {limit}",
            span.sql()
        );
        let end = session.count.min(span.range.end as i64);
        Self {
            database,
            sql,
            session: session.number,
            newest_first: span.newest_first,
            unfetched: span.range.start as i64..end,
            fetched: Vec::new().into_iter(),
        }
    }

    fn fetch(&mut self) -> Result<()> {
        let Range { start, end } = self.unfetched;
        let rows =
            self.database.query(&self.sql, &[self.session.into(), start.into(), end.into()])?;

        // Only a full chunk can have more behind it.
        self.unfetched = match rows.get(CHUNK_ROWS - 1) {
            Some(last) if self.newest_first => start..last.number(0),
            Some(last) => last.number(0) + 1..end,
            None => 0..0,
        };
        self.fetched = rows.into_iter();
        Ok(())
    }
}

impl<D: Database> Iterator for Chunks<'_, D> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let needs_more = self.fetched.len() == 0 && !self.unfetched.is_empty();
        if needs_more && let Err(error) = self.fetch() {
            return Some(Err(error));
        }
        self.fetched.next().map(Ok)
    }
}
