//! The store as SQL that SQLite and PostgreSQL both run. Each supplies a [`Database`].

mod growth;

pub(super) use growth::{Growth, NewRow};

use super::{Finding, Head, Label, ListedSession, NewSession, Span, Store, StoredMessage};
use crate::{
    error::{Error, Result, unless_gone},
    token::{Token, TokenHash},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, UserId,
    limits::MIB,
    view,
    wire::{Page, SessionInfo},
};

/// Rows are fetched this many at a time, with their bodies if those are small.
const CHUNK: usize = 512;
const SMALL_BODY: usize = 8 * 1024;

/// A parameter or a column.
#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Number(i64),
    Text(Option<String>),
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

impl From<SessionId> for Cell {
    fn from(id: SessionId) -> Self {
        Self::Text(Some(id.to_string()))
    }
}

impl From<&UserId> for Cell {
    fn from(user: &UserId) -> Self {
        user.as_str().into()
    }
}

pub(crate) struct Row(pub Vec<Cell>);

impl Row {
    pub fn number(&self, column: usize) -> i64 {
        if let Some(Cell::Number(number)) = self.0.get(column) { *number } else { 0 }
    }

    pub fn text(&self, column: usize) -> Option<&str> {
        if let Some(Cell::Text(text)) = self.0.get(column) { text.as_deref() } else { None }
    }

    pub fn parsed<T: std::str::FromStr>(&self, column: usize) -> Option<T> {
        self.text(column)?.parse().ok()
    }

    fn time(&self, column: usize) -> Timestamp {
        Timestamp::from_nanosecond(self.number(column).into()).unwrap_or_default()
    }
}

pub(super) fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// Runs one statement, whose parameters are `$1`, `$2` and so on.
pub(super) type Run<'a> = &'a dyn Fn(&str, &[Cell]) -> Result<Vec<Row>>;

pub(crate) trait Database: Send + Sync {
    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>>;
    /// Runs `work` in one transaction, which is durable when this returns.
    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T>;
    /// As [`Store::append`]. It is the hot path, so each database does it in its own best way.
    fn append(&self, user: &UserId, id: SessionId, rows: Vec<NewRow>, at: i64) -> Result<u64>;
    /// Removes, as far as the database allows, what deleted rows left on disk.
    fn scrub(&self) -> Result<()>;
    /// Faults below the level of rows.
    fn integrity(&self) -> Result<Vec<String>>;
}

pub(crate) struct SqlStore<D>(D);

impl<D> SqlStore<D> {
    pub fn new(database: D) -> Self {
        Self(database)
    }
}

fn new_revision() -> i64 {
    (uuid::Uuid::new_v4().as_u64_pair().1 << 2 >> 2) as i64
}

impl<D: Database> SqlStore<D> {
    fn session(&self, user: &UserId, id: SessionId, columns: &str) -> Result<Row> {
        let sql = format!("SELECT {columns} FROM chatbot_sessions WHERE owner = $1 AND id = $2");
        self.0.query(&sql, &[user.into(), id.into()])?.pop().ok_or_else(|| Error::missing(id))
    }

    /// Says whether the statement, which must return its rows, touched any.
    fn change(&self, sql: &str, params: &[Cell]) -> Result<bool> {
        Ok(!self.0.transaction(|run| run(sql, params))?.is_empty())
    }

    fn tokens_where(&self, condition: &str, params: &[Cell]) -> Result<Vec<Token>> {
        let rows = self.0.query(
            &format!("SELECT name, owner, hash, created_at FROM chatbot_tokens {condition}"),
            params,
        )?;
        let token = |row: &Row| {
            Some(Token {
                name: row.parsed(0)?,
                user: row.parsed(1)?,
                hash: TokenHash(row.parsed(2)?),
                created_at: row.time(3),
            })
        };
        Ok(rows.iter().filter_map(token).collect())
    }
}

impl<D: Database> Store for SqlStore<D> {
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool> {
        let NewSession { id, title, agent, parent, created_at, updated_at } = session.clone();
        let created = created_at.unwrap_or_else(Timestamp::now);
        let updated = updated_at.unwrap_or(created);
        let sql = "INSERT INTO chatbot_sessions (owner, id, title, agent, parent, created_at, updated_at, count, revision)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8) ON CONFLICT DO NOTHING RETURNING no";
        let (parent, times) =
            (parent.map(String::from).into(), [created, updated].map(nanoseconds));
        self.change(
            sql,
            &[
                user.into(),
                id.into(),
                title.into(),
                agent.into(),
                parent,
                times[0].into(),
                times[1].into(),
                new_revision().into(),
            ],
        )
    }

    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        let rows = self.0.query(
            "SELECT id, updated_at, revision + count FROM chatbot_sessions WHERE owner = $1",
            &[user.into()],
        )?;
        Ok(rows
            .iter()
            .filter_map(|row| {
                Some(ListedSession {
                    id: row.parsed(0)?,
                    updated_at: row.time(1),
                    version: row.number(2),
                })
            })
            .collect())
    }

    fn head(&self, user: &UserId, id: SessionId) -> Result<Head> {
        let row = self.session(
            user,
            id,
            "title, first_line, agent, parent, created_at, updated_at, count, revision",
        )?;
        let info = SessionInfo {
            session_id: id,
            title: row.text(0).or(row.text(1)).unwrap_or_default().to_owned(),
            agent: row.parsed(2),
            parent: row.parsed(3),
            created_at: row.time(4),
            updated_at: row.time(5),
            count: row.number(6) as u64,
            damage: None,
        };
        Ok(Head {
            info,
            titled: row.text(0).is_some(),
            version: row.number(7) + row.number(6),
            revision: row.number(7).to_string(),
        })
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<u64> {
        self.0.append(user, id, messages.iter().map(NewRow::of).collect(), nanoseconds(at))
    }

    fn read_stored(
        &self,
        user: &UserId,
        id: SessionId,
        span: &Span,
    ) -> Result<Page<StoredMessage>> {
        let session = self.session(user, id, "no, count, revision")?;
        let (number, count) = (session.number(0), session.number(1));
        let mut range = span.range.start as i64..(span.range.end as i64).min(count);
        let limit = if span.max_bytes == 0 { 1 } else { CHUNK };
        let sql = format!(
            "SELECT idx, size, CASE WHEN size <= {SMALL_BODY} THEN body END FROM chatbot_messages WHERE session = $1 AND {} LIMIT {limit}",
            span.sql()
        );
        let mut chunk = Vec::new().into_iter();
        let rows = std::iter::from_fn(|| {
            if chunk.len() == 0 && !range.is_empty() {
                let rows = match self
                    .0
                    .query(&sql, &[number.into(), range.start.into(), range.end.into()])
                {
                    Ok(rows) => rows,
                    Err(error) => return Some(Err(error)),
                };
                range = match rows.get(CHUNK - 1).map(|last| last.number(0)) {
                    Some(last) if span.newest_first => range.start..last,
                    Some(last) => last + 1..range.end,
                    None => 0..0,
                };
                chunk = rows.into_iter();
            }
            chunk.next().map(|row: Row| Ok((row.number(1) as usize, row)))
        });
        let stored = |row: Row| {
            let index = row.number(0);
            let large = || {
                self.0.query(
                    "SELECT idx, size, body FROM chatbot_messages WHERE session = $1 AND idx = $2",
                    &[number.into(), index.into()],
                )
            };
            let row = if row.text(2).is_some() {
                row
            } else {
                large()?.pop().ok_or_else(|| Error::missing(id))?
            };
            Ok(StoredMessage { index: index as u64, json: row.text(2).unwrap_or_default().into() })
        };
        let messages = span.fill(rows)?.into_iter().map(stored).collect::<Result<_>>()?;
        Ok(Page { messages, count: count as u64, revision: session.number(2).to_string() })
    }

    fn position(&self, user: &UserId, id: SessionId, message_id: &str) -> Result<Option<u64>> {
        let sql = "SELECT idx FROM chatbot_messages WHERE session = (SELECT no FROM chatbot_sessions WHERE owner = $1 AND id = $2) AND id = $3";
        Ok(self
            .0
            .query(sql, &[user.into(), id.into(), message_id.into()])?
            .first()
            .map(|row| row.number(0) as u64))
    }

    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()> {
        let (column, value) = match label {
            Label::Title(title) => ("title", title),
            Label::Agent(agent) => ("agent", agent),
        };
        let sql = format!(
            "UPDATE chatbot_sessions SET {column} = $3 WHERE owner = $1 AND id = $2 RETURNING no"
        );
        self.change(&sql, &[user.into(), id.into(), value.into()])?
            .then_some(())
            .ok_or_else(|| Error::missing(id))?;
        self.0.scrub()
    }

    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()> {
        self.0.transaction(|run| {
            let sql = "UPDATE chatbot_sessions SET revision = $3 WHERE owner = $1 AND id = $2 RETURNING no, count";
            let session = run(sql, &[user.into(), id.into(), new_revision().into()])?.pop().ok_or_else(|| Error::missing(id))?;
            let number = Cell::from(session.number(0));
            for Entry { index, message } in entries {
                let NewRow { kind, body, .. } = NewRow::of(message);
                let values = [number.clone(), (*index as i64).into(), kind.into(), (body.len() as i64).into(), Some(body).into()];
                run("UPDATE chatbot_messages SET kind = $3, size = $4, body = $5 WHERE session = $1 AND idx = $2", &values)?;
            }
            let mut first_line = None;
            for index in 0..session.number(1) {
                let row = run("SELECT body FROM chatbot_messages WHERE session = $1 AND idx = $2", &[number.clone(), index.into()])?.pop();
                first_line = row.and_then(|row| view::title_from(&serde_json::from_str(row.text(0)?).ok()?));
                if first_line.is_some() {
                    break;
                }
            }
            run("UPDATE chatbot_sessions SET first_line = $2 WHERE no = $1", &[number, first_line.into()])
        })?;
        self.0.scrub()
    }

    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>> {
        let rows = self.0.query(
            "SELECT id FROM chatbot_sessions WHERE owner = $1 AND parent = $2",
            &[user.into(), id.into()],
        )?;
        Ok(rows.iter().filter_map(|row| row.parsed(0)).collect())
    }

    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool> {
        let deleted = self.0.transaction(|run| {
            let sql = "DELETE FROM chatbot_sessions WHERE owner = $1 AND id = $2 AND count <= $3 RETURNING no";
            let deleted = run(sql, &[user.into(), id.into(), i64::try_from(at_most).unwrap_or(i64::MAX).into()])?.pop();
            deleted.map(|row| run("DELETE FROM chatbot_messages WHERE session = $1", &[row.number(0).into()])).transpose()
        })?;
        match deleted {
            Some(_) => self.0.scrub().map(|()| true),
            None => self.session(user, id, "no").map(|_| false),
        }
    }

    fn check(&self, user: &UserId) -> Result<Vec<Finding>> {
        let mut faults = Vec::new();
        for ListedSession { id, .. } in self.list(user)? {
            let mut next = 0;
            loop {
                match unless_gone(self.read(user, id, &Span::starting(next, u64::MAX, 4 * MIB))) {
                    Ok(Some(page)) if next < page.count => match page.messages.last() {
                        Some(last) if last.index + 1 == next + page.messages.len() as u64 => next = last.index + 1,
                        _ => break faults.push(format!("session {id} lacks a message at or after {next}. Restore it from a backup.")),
                    },
                    Err(error @ Error::Damaged { .. }) => break faults.push(error.to_string()),
                    done => break drop(done?),
                }
            }
        }
        Ok(faults.into_iter().map(|text| Finding { is_damage: true, text }).collect())
    }

    fn check_whole(&self) -> Result<Vec<Finding>> {
        Ok(self
            .0
            .integrity()?
            .into_iter()
            .map(|fault| Finding {
                is_damage: true,
                text: format!("{fault}. Restore the database from a backup."),
            })
            .collect())
    }

    fn users(&self) -> Result<Vec<UserId>> {
        Ok(self
            .0
            .query("SELECT DISTINCT owner FROM chatbot_sessions", &[])?
            .iter()
            .filter_map(|row| row.parsed(0))
            .collect())
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        self.tokens_where("", &[])
    }

    fn token(&self, hash: &TokenHash) -> Result<Option<Token>> {
        Ok(self.tokens_where("WHERE hash = $1", &[hash.0.as_str().into()])?.pop())
    }

    fn add_token(&self, token: &Token) -> Result<bool> {
        let values = [
            (&token.name).into(),
            (&token.user).into(),
            token.hash.0.as_str().into(),
            nanoseconds(token.created_at).into(),
        ];
        self.change("INSERT INTO chatbot_tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING name", &values)
    }

    fn revoke_token(&self, name: &UserId) -> Result<bool> {
        self.change("DELETE FROM chatbot_tokens WHERE name = $1 RETURNING name", &[name.into()])
    }

    fn setting(&self, name: &'static str) -> Result<Option<String>> {
        Ok(self
            .0
            .query("SELECT value FROM chatbot_settings WHERE name = $1", &[name.into()])?
            .first()
            .and_then(|row| row.parsed(0)))
    }

    fn set_setting(&self, name: &'static str, value: &str) -> Result<()> {
        let sql = "INSERT INTO chatbot_settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.change(sql, &[name.into(), value.into()]).map(drop)
    }
}
