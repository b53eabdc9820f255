//! Each call on a store, as SQL.

use super::{
    append::NewRow,
    database::Database,
    deletion::{self, Deletion},
    messages::MessageRows,
    placed::{self, read_listed},
    row::{Cell, Row, nanoseconds, new_revision},
    whole,
};
use crate::{
    error::{Error, Result, unless_gone},
    store::{
        interface::Store,
        placement::{Among, PlacedSession, Placement},
        records::{
            Book, Changes, Finding, Head, Label, ListedSession, MOST_CHANGES, NewSession,
            WholeSession,
        },
        span::Span,
        stored_message::StoredMessage,
    },
    token::{Token, TokenHash},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, UserId,
    limits::MIB,
    wire::{AppendReceipt, Page, SessionInfo},
};

use std::collections::HashSet;

const CHECKED_PAGE_BYTES: usize = 4 * MIB;
/// SQLite has one writer, so no transaction may be long.
const OVERWRITTEN_AT_ONCE: usize = 32;
const CREATED_AT_ONCE_BYTES: usize = 128 * 1024;

const CREATE: &str = "
    INSERT INTO chatbot_sessions
        (owner, id, title, agent, parent, created_at, updated_at, count, revision, filing, project)
    VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9, $10) ON CONFLICT DO NOTHING RETURNING no";
const LIST: &str = "SELECT id, updated_at, revision + count FROM chatbot_sessions WHERE owner = $1";
const CHANGED: &str =
    "SELECT id FROM chatbot_sessions WHERE owner = $1 AND changed >= $2 ORDER BY changed LIMIT $3";
const HEAD: &str = "
    SELECT title, first_line, agent, parent, created_at, updated_at, count, revision, filing
    FROM chatbot_sessions WHERE owner = $1 AND id = $2";
const EXTENT: &str =
    "SELECT no, count, revision FROM chatbot_sessions WHERE owner = $1 AND id = $2";
const POSITION: &str = "
    SELECT idx FROM chatbot_messages
    WHERE session = (SELECT no FROM chatbot_sessions WHERE owner = $1 AND id = $2) AND id = $3";
const CHILDREN: &str = "SELECT id FROM chatbot_sessions WHERE owner = $1 AND parent = $2";
const USERS: &str = "SELECT DISTINCT owner FROM chatbot_sessions";

/// Setting `filing` has SQLite's trigger note the change.
const SET_TITLE: &str = "
    UPDATE chatbot_sessions SET title = $3, filing = filing WHERE owner = $1 AND id = $2 RETURNING no";
const SET_AGENT: &str =
    "UPDATE chatbot_sessions SET agent = $3 WHERE owner = $1 AND id = $2 RETURNING no";
const SET_FILING: &str = "
    UPDATE chatbot_sessions SET filing = $3, project = $4 WHERE owner = $1 AND id = $2 RETURNING no";
const SET_REVISION: &str =
    "UPDATE chatbot_sessions SET revision = $3 WHERE owner = $1 AND id = $2 RETURNING no, count";
const SET_FIRST_LINE: &str = "UPDATE chatbot_sessions SET first_line = $2 WHERE no = $1";
const PUBLISH: &str = "
    UPDATE chatbot_sessions
    SET id = $2, title = $3, agent = $4, parent = $5, created_at = $6, updated_at = $7, revision = $8,
        filing = $9,
        project = $10
    WHERE owner = $1 AND id = $11
        AND NOT EXISTS (SELECT 1 FROM chatbot_sessions WHERE owner = $1 AND id = $2)
    RETURNING no";

const SIZE: &str =
    "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM chatbot_messages WHERE session = $1";
const TOTAL_SIZE: &str = "
    SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM chatbot_messages
    WHERE session IN (SELECT no FROM chatbot_sessions WHERE owner = $1)";
const DRAFTS: &str = "
    SELECT id, updated_at, revision FROM chatbot_sessions
    WHERE owner = $1 AND id BETWEEN '64726166' AND '64726167'";

const RECORDS: &str = "SELECT name, value FROM chatbot_ledger WHERE book = $1";
const RECORD_NAMES: &str = "SELECT name FROM chatbot_ledger WHERE book = $1";
const ONE_RECORD: &str = "SELECT value FROM chatbot_ledger WHERE book = $1 AND name = $2";
const PUT_RECORD: &str = "
    INSERT INTO chatbot_ledger VALUES ($1, $2, $3)
    ON CONFLICT (book, name) DO UPDATE SET value = excluded.value";
const ADD_RECORD: &str =
    "INSERT INTO chatbot_ledger VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING name";
const SWAP_RECORD: &str = "
    UPDATE chatbot_ledger SET value = $3 WHERE book = $1 AND name = $2 AND value = $4 RETURNING name";
const REMOVE_RECORD: &str = "DELETE FROM chatbot_ledger WHERE book = $1 AND name = $2";

const ALL_TOKENS: &str = "SELECT name, owner, hash, created_at FROM chatbot_tokens";
const ONE_TOKEN: &str = "
    SELECT name, owner, hash, created_at FROM chatbot_tokens WHERE hash = $1 OR hash LIKE '%:' || $1";
const ADD_TOKEN: &str =
    "INSERT INTO chatbot_tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING name";
const REVOKE_TOKEN: &str = "DELETE FROM chatbot_tokens WHERE name = $1 RETURNING name";

const SETTING: &str = "SELECT value FROM chatbot_settings WHERE name = $1";
const SET_SETTING: &str = "
    INSERT INTO chatbot_settings VALUES ($1, $2)
    ON CONFLICT (name) DO UPDATE SET value = excluded.value";

pub(crate) struct SqlStore<D> {
    database: D,
}

impl<D: Database> SqlStore<D> {
    pub fn new(database: D) -> Self {
        Self { database }
    }

    /// Runs a query for one session's row.
    fn session_row(&self, sql: &str, user: &UserId, id: SessionId) -> Result<Row> {
        let mut rows = self.database.query(sql, &[user.into(), id.into()])?;
        rows.pop().ok_or_else(|| Error::missing(id))
    }

    /// Says whether the statement, which must return its rows, touched any.
    fn change(&self, sql: &str, params: &[Cell]) -> Result<bool> {
        let touched = self.database.transaction(|run| run(sql, params))?;
        Ok(!touched.is_empty())
    }

    fn sum(&self, sql: &str, of: Cell) -> Result<u64> {
        Ok(self.database.query(sql, &[of])?.first().map_or(0, |row| row.number(0) as u64))
    }

    /// The first thing that is wrong with a session.
    fn find_damage(&self, user: &UserId, id: SessionId) -> Result<Option<String>> {
        let mut next = 0;
        loop {
            let span = Span::starting(next, u64::MAX, CHECKED_PAGE_BYTES);
            let page = match self.read(user, id, &span) {
                Ok(page) => page,
                Err(Error::NotFound(_)) => return Ok(None),
                Err(error @ Error::Damaged { .. }) => return Ok(Some(error.to_string())),
                Err(error) => return Err(error),
            };
            if next >= page.count {
                return Ok(None);
            }

            let end = next + page.messages.len() as u64;
            let has_no_gap = page.messages.last().is_some_and(|last| last.index + 1 == end);
            if !has_no_gap {
                return Ok(Some(format!(
                    "session {id} lacks a message at or after {next}. Restore it from a backup."
                )));
            }
            next = end;
        }
    }
}

impl<D: Database> Store for SqlStore<D> {
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool> {
        self.change(CREATE, &values_of(user, session))
    }

    fn publish(&self, user: &UserId, draft: SessionId, session: &NewSession) -> Result<bool> {
        let mut values = values_of(user, session);
        values.push(draft.into());
        let published = self.change(PUBLISH, &values);
        if matches!(published, Ok(true)) {
            return published;
        }

        // Another replica may have taken the id at the same moment, which is then an error.
        if unless_gone(self.session_row(EXTENT, user, session.id))?.is_some() {
            return Ok(false);
        }
        published.and(Err(Error::missing(draft)))
    }

    fn create_all(&self, user: &UserId, sessions: &[WholeSession]) -> Result<Vec<bool>> {
        let mut created = Vec::new();
        while created.len() < sessions.len() {
            self.database.transaction(|run| {
                let mut bytes = 0;
                while bytes < CREATED_AT_ONCE_BYTES
                    && let Some(WholeSession { session, messages }) = sessions.get(created.len())
                {
                    let made = run(CREATE, &values_of(user, session))?.pop();
                    if let Some(row) = &made {
                        bytes += whole::fill(run, row.number(0), messages)?;
                    }
                    created.push(made.is_some());
                }
                Ok(())
            })?;
        }
        Ok(created)
    }

    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        let rows = self.database.query(LIST, &[user.into()])?;
        Ok(rows.iter().filter_map(read_listed).filter(|listed| !listed.id.is_draft()).collect())
    }

    fn drafts(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        let rows = self.database.query(DRAFTS, &[user.into()])?;
        Ok(rows.iter().filter_map(read_listed).filter(|listed| listed.id.is_draft()).collect())
    }

    fn changes(&self, user: &UserId, since: Option<&str>) -> Result<Changes> {
        let now = self.database.query(D::CLOCK, &[])?.first().map_or(0, |row| row.number(0));
        let mut changes = Changes { mark: Some(now.to_string()), sessions: None };

        // A mark from the future is that of a database which has been put back from a backup.
        if let Some(since) =
            since.and_then(|mark| mark.parse::<i64>().ok()).filter(|since| *since <= now)
        {
            let rows = self
                .database
                .query(CHANGED, &[user.into(), since.into(), (MOST_CHANGES as i64 + 1).into()])?;
            let ids = rows
                .iter()
                .filter_map(|row| row.parsed::<SessionId>(0))
                .filter(|id| !id.is_draft());
            changes.sessions = (rows.len() <= MOST_CHANGES).then(|| ids.collect());
        }
        Ok(changes)
    }

    fn placed(
        &self,
        user: &UserId,
        among: Among,
        is_wanted: fn(SessionId) -> bool,
    ) -> Result<Vec<PlacedSession>> {
        placed::list(&self.database, user, among, is_wanted)
    }

    fn placements(&self, user: &UserId, ids: &[SessionId]) -> Result<Vec<(SessionId, Placement)>> {
        placed::find(&self.database, user, ids)
    }

    fn size(&self, user: &UserId, id: SessionId) -> Result<u64> {
        self.sum(SIZE, self.session_row(EXTENT, user, id)?.number(0).into())
    }

    fn total_size(&self, user: &UserId) -> Result<u64> {
        self.sum(TOTAL_SIZE, user.into())
    }

    fn head(&self, user: &UserId, id: SessionId) -> Result<Head> {
        let row = self.session_row(HEAD, user, id)?;
        let given_title = row.text(0);
        let first_line = row.text(1);
        let count = row.number(6);
        let revision = row.number(7);

        let info = SessionInfo {
            session_id: id,
            title: given_title.or(first_line).unwrap_or_default().to_owned(),
            agent: row.parsed(2),
            parent: row.parsed(3),
            created_at: row.time(4),
            updated_at: row.time(5),
            count: count as u64,
            damage: None,
        };
        Ok(Head {
            info,
            filing: placed::filing_in(&row, 8),
            is_titled: given_title.is_some(),
            version: revision + count,
            revision: revision.to_string(),
        })
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<AppendReceipt> {
        let rows = messages.iter().map(NewRow::of).collect();
        self.database.append(user, id, rows, nanoseconds(at))
    }

    fn read_stored(
        &self,
        user: &UserId,
        id: SessionId,
        span: &Span,
    ) -> Result<Page<StoredMessage>> {
        let session = self.session_row(EXTENT, user, id)?;
        let rows = MessageRows { id, number: session.number(0), count: session.number(1) };
        Ok(Page {
            messages: rows.read(&self.database, span)?,
            count: rows.count as u64,
            revision: session.number(2).to_string(),
        })
    }

    fn position(&self, user: &UserId, id: SessionId, message_id: &str) -> Result<Option<u64>> {
        let rows = self.database.query(POSITION, &[user.into(), id.into(), message_id.into()])?;
        Ok(rows.first().map(|row| row.number(0) as u64))
    }

    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()> {
        let mut values = vec![user.into(), id.into()];
        let (sql, new) = match label {
            Label::Title(title) => (SET_TITLE, vec![title.into()]),
            Label::Agent(agent) => (SET_AGENT, vec![agent.into()]),
            Label::Filing(filing) => (SET_FILING, placed::cells_of(id, &filing).to_vec()),
        };
        values.extend::<Vec<Cell>>(new);
        if !self.change(sql, &values)? {
            return Err(Error::missing(id));
        }
        self.database.scrub()?;
        Ok(())
    }

    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()> {
        let mut parts = entries.chunks(OVERWRITTEN_AT_ONCE).peekable();
        while let Some(part) = parts.next() {
            let is_last = parts.peek().is_none();
            self.database.transaction(|run| {
                let revised = run(SET_REVISION, &[user.into(), id.into(), new_revision().into()])?;
                let Some(session) = revised.first() else {
                    return Err(Error::missing(id));
                };

                let rows = MessageRows { id, number: session.number(0), count: session.number(1) };
                for entry in part {
                    rows.overwrite(run, entry)?;
                }
                if is_last {
                    run(SET_FIRST_LINE, &[rows.number.into(), rows.first_line(run)?.into()])?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>> {
        let rows = self.database.query(CHILDREN, &[user.into(), id.into()])?;
        Ok(rows.iter().filter_map(|row| row.parsed(0)).collect())
    }

    /// It vanishes at once, as a draft, whose rows then go in short transactions.
    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool> {
        let deletion = self.database.transaction(|run| deletion::begin(run, user, id, at_most))?;
        if deletion == Deletion::Refused {
            // It is too long or, if this fails, unknown.
            self.session_row(EXTENT, user, id)?;
            return Ok(false);
        }
        deletion::finish(&self.database, deletion)?;
        Ok(true)
    }

    fn delete_all(&self, user: &UserId, sessions: &[(SessionId, u64)]) -> Result<Vec<SessionId>> {
        let mut kept = Vec::new();
        // Two transactions that lock in the same order cannot deadlock.
        let mut in_order = sessions.to_vec();
        in_order.sort_unstable();
        let mut rest = in_order.as_slice();
        while !rest.is_empty() {
            let begun = self.database.transaction(|run| deletion::begin_some(run, user, rest))?;
            let done;
            (done, rest) = rest.split_at(begun.len());

            for (&(id, _), deletion) in done.iter().zip(begun) {
                if deletion == Deletion::Refused
                    && unless_gone(self.session_row(EXTENT, user, id))?.is_some()
                {
                    kept.push(id);
                }
                deletion::finish(&self.database, deletion)?;
            }
        }
        Ok(kept)
    }

    fn scrub(&self, _user: &UserId) -> Result<Option<String>> {
        self.database.scrub()
    }

    fn out_of_reach(&self) -> Option<&'static str> {
        D::OUT_OF_REACH
    }

    fn check(&self, user: &UserId) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for session in self.list(user)? {
            if let Some(damage) = self.find_damage(user, session.id)? {
                findings.push(Finding::damage(damage));
            }
        }
        Ok(findings)
    }

    fn check_whole(&self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for fault in self.database.integrity()? {
            findings.push(Finding::damage(format!("{fault}. Restore the database from a backup.")));
        }
        Ok(findings)
    }

    fn users(&self) -> Result<Vec<UserId>> {
        let rows = self.database.query(USERS, &[])?;
        Ok(rows.iter().filter_map(|row| row.parsed(0)).collect())
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        let rows = self.database.query(ALL_TOKENS, &[])?;
        Ok(rows.iter().filter_map(read_token).collect())
    }

    fn token(&self, hash: &TokenHash) -> Result<Option<Token>> {
        let rows = self.database.query(ONE_TOKEN, &[hash.0.as_str().into()])?;
        Ok(rows.first().and_then(read_token))
    }

    fn add_token(&self, token: &Token) -> Result<bool> {
        let Token { name, user, created_at, .. } = token;
        let stored_hash = Some(token.stored_hash());
        let values = [name.into(), user.into(), stored_hash.into(), Cell::from(*created_at)];
        self.change(ADD_TOKEN, &values)
    }

    fn revoke_token(&self, name: &UserId) -> Result<bool> {
        self.change(REVOKE_TOKEN, &[name.into()])
    }

    fn setting(&self, name: &'static str) -> Result<Option<String>> {
        let rows = self.database.query(SETTING, &[name.into()])?;
        Ok(rows.first().and_then(|row| row.parsed(0)))
    }

    fn set_setting(&self, name: &'static str, value: &str) -> Result<()> {
        self.change(SET_SETTING, &[name.into(), value.into()])?;
        Ok(())
    }

    fn records(&self, book: Book) -> Result<Vec<(String, String)>> {
        let rows = self.database.query(RECORDS, &[book.name().as_str().into()])?;
        Ok(rows.iter().filter_map(|row| row.parsed(0).zip(row.parsed(1))).collect())
    }

    fn record_names(&self, book: Book) -> Result<Vec<String>> {
        let rows = self.database.query(RECORD_NAMES, &[book.name().as_str().into()])?;
        Ok(rows.iter().filter_map(|row| row.parsed(0)).collect())
    }

    fn records_named(&self, book: Book, names: &[String]) -> Result<Vec<(String, String)>> {
        let [name] = names else {
            let wanted: HashSet<&String> = names.iter().collect();
            return Ok(self
                .records(book)?
                .into_iter()
                .filter(|(name, _)| wanted.contains(name))
                .collect());
        };
        let rows = self
            .database
            .query(ONE_RECORD, &[book.name().as_str().into(), name.as_str().into()])?;
        Ok(rows.iter().filter_map(|row| Some((name.clone(), row.parsed(0)?))).collect())
    }

    fn put_record(&self, book: Book, name: &str, value: &str) -> Result<()> {
        self.change(PUT_RECORD, &[book.name().as_str().into(), name.into(), value.into()])?;
        Ok(())
    }

    fn swap_record(&self, book: Book, name: &str, old: Option<&str>, new: &str) -> Result<bool> {
        let book = book.name();
        let values = Vec::from_iter([&book, name, new].into_iter().chain(old).map(Cell::from));

        self.change(if old.is_some() { SWAP_RECORD } else { ADD_RECORD }, &values)
    }

    fn remove_record(&self, book: Book, name: &str) -> Result<()> {
        self.change(REMOVE_RECORD, &[book.name().as_str().into(), name.into()])?;
        Ok(())
    }

    /// It goes the way of every append, to a session that does not exist.
    fn ping(&self) -> Result<()> {
        unless_gone(self.database.append(&UserId::default(), SessionId::random(), Vec::new(), 0))?;
        Ok(())
    }
}

/// The parameters of [`CREATE`].
fn values_of(user: &UserId, session: &NewSession) -> Vec<Cell> {
    let created_at = session.created_at.unwrap_or_else(Timestamp::now);
    let updated_at = session.updated_at.unwrap_or(created_at);
    let [filing, project] = placed::cells_of(session.id, &session.filing);
    vec![
        user.into(),
        session.id.into(),
        session.title.clone().into(),
        session.agent.clone().into(),
        session.parent.map(String::from).into(),
        created_at.into(),
        updated_at.into(),
        new_revision().into(),
        filing,
        project,
    ]
}

fn read_token(row: &Row) -> Option<Token> {
    Token::from_stored(row.parsed(0)?, row.parsed(1)?, row.text(2)?, row.time(3))
}
