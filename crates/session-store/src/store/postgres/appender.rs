//! Appends that arrive together share two statements, and so one sync.
//!
//! The first reads their sessions. The second writes those that are unchanged and that nobody has
//! locked, and commits by itself. So this replica holds no lock that it could freeze with, and waits
//! for none. An append that was passed over is tried again by its own caller.

use crate::{
    db::postgres::{Connection, Params, Pool},
    error::{Error, Result},
    store::sql::{AppendState, NewRow},
};
use session_core::{SessionId, UserId, limits::MIB, wire::AppendReceipt};
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};
use tokio::sync::{mpsc::UnboundedReceiver, oneshot};

const GROUP_BYTES: usize = MIB;

/// A row for each message that is offered, with its id if the session has it already.
const READ: &str = "
    SELECT u.place, s.no, s.count, s.revision,
        (SELECT id FROM chatbot_messages WHERE session = s.no AND id = u.message)
    FROM unnest($1, $2, $3, $4) AS u (place, owner, id, message),
    LATERAL (
        SELECT no, count, revision FROM chatbot_sessions WHERE owner = u.owner AND id = u.id LIMIT 1) s";
const WRITE: &str = "
    WITH free AS (
        SELECT u.* FROM unnest($6, $7, $8, $9, $10, $11) AS u (no, was, revision, count, at, line),
        LATERAL (
            SELECT FROM chatbot_sessions WHERE no = u.no AND count = u.was AND revision = u.revision
            FOR UPDATE SKIP LOCKED) s),
    added AS (
        INSERT INTO chatbot_messages SELECT session, idx, id, kind, octet_length(body), body
        FROM unnest($1, $2, $3, $4, $5) AS u (session, idx, id, kind, body)
        WHERE session = ANY (ARRAY(SELECT no FROM free)))
    UPDATE chatbot_sessions s
    SET count = free.count, updated_at = free.at, first_line = coalesce(s.first_line, free.line)
    FROM free WHERE s.no = free.no AND s.no = ANY ($6)
    RETURNING s.no, CASE WHEN current_setting('synchronous_commit') = 'off'
        THEN set_config('synchronous_commit', 'on', true) END";

/// One caller's append.
pub(super) struct Append {
    pub user: UserId,
    pub id: SessionId,
    pub rows: Vec<NewRow>,
    pub at: i64,
}

impl Append {
    pub fn bytes(&self) -> usize {
        self.rows.iter().map(|row| row.body.len()).sum()
    }
}

pub(super) struct Queued {
    pub append: Arc<Append>,
    pub done: oneshot::Sender<Result<Attempt>>,
}

#[derive(Clone)]
pub(super) enum Attempt {
    Done(AppendReceipt),
    NoSession,
    /// Someone else holds the session, or has just changed it.
    Busy,
}

/// Runs until the store is dropped.
pub(super) async fn run(pool: Arc<Pool>, mut waiting: UnboundedReceiver<Queued>) {
    // It is kept, so that appends never wait for a connection behind someone's slow reads.
    let mut connection = None;
    while let Some(group) = next_group(&mut waiting).await {
        let appends: Vec<&Append> = group.iter().map(|queued| &*queued.append).collect();
        let committed = commit_on_kept(&pool, &mut connection, &appends).await;

        for (place, queued) in group.into_iter().enumerate() {
            let outcome = match &committed {
                Ok(attempts) => Ok(attempts[place].clone()),
                Err(Error::Unavailable(cause)) => Err(Error::Unavailable(cause.clone())),
                Err(other) => Err(Error::Database(other.to_string())),
            };
            let _ = queued.done.send(outcome);
        }
    }
}

/// Waits for one append, and takes those that are already behind it.
async fn next_group(waiting: &mut UnboundedReceiver<Queued>) -> Option<Vec<Queued>> {
    let first = waiting.recv().await?;
    let mut bytes = first.append.bytes();
    let mut group = vec![first];

    while bytes < GROUP_BYTES
        && let Ok(queued) = waiting.try_recv()
    {
        bytes += queued.append.bytes();
        group.push(queued);
    }
    Some(group)
}

async fn commit_on_kept<'a>(
    pool: &'a Pool,
    kept: &mut Option<Connection<'a>>,
    group: &[&Append],
) -> Result<Vec<Attempt>> {
    let db = match kept.take().filter(Connection::is_open) {
        Some(db) => db,
        None => pool.connection().await?,
    };
    let attempts = commit(&db, group).await?;
    *kept = Some(db);
    Ok(attempts)
}

/// What came of each append.
pub(super) async fn commit(db: &Connection<'_>, group: &[&Append]) -> Result<Vec<Attempt>> {
    let GroupSessions { numbers, mut sessions } = GroupSessions::read(db, group).await?;

    let mut added = AddedMessages::default();
    let mut attempts = Vec::with_capacity(group.len());
    for (append, number) in group.iter().zip(&numbers) {
        attempts.push(match number.and_then(|number| sessions.get_mut(&number)) {
            Some(session) => Attempt::Done(added.admit(append, &mut session.state)),
            None => Attempt::NoSession,
        });
    }

    let passed_over = write(db, &added, sessions).await?;
    for (attempt, number) in attempts.iter_mut().zip(numbers) {
        if number.is_some_and(|number| passed_over.contains(&number)) {
            *attempt = Attempt::Busy;
        }
    }
    Ok(attempts)
}

/// The sessions of a group. Several of its appends may be for the same one.
struct GroupSessions {
    /// The number of each append's session, or `None` if that is unknown.
    numbers: Vec<Option<i64>>,
    sessions: HashMap<i64, ReadSession>,
}

struct ReadSession {
    count_when_read: i64,
    state: AppendState,
}

impl GroupSessions {
    async fn read(db: &Connection<'_>, group: &[&Append]) -> Result<Self> {
        let mut places = Vec::new();
        let mut owners = Vec::new();
        let mut ids = Vec::new();
        let mut offered = Vec::new();
        for (place, append) in (0_i64..).zip(group) {
            for row in 0..append.rows.len().max(1) {
                places.push(place);
                owners.push(append.user.as_str());
                ids.push(append.id.to_string());
                offered.push(append.rows.get(row).and_then(|row| row.id.as_deref()));
            }
        }

        let mut read = Self { numbers: vec![None; group.len()], sessions: HashMap::new() };
        for row in db.query(READ, &[&places, &owners, &ids, &offered]).await? {
            let place: i64 = row.get(0);
            let number = row.get(1);
            let count = row.get(2);
            read.numbers[place as usize] = Some(number);

            let session = read.sessions.entry(number).or_insert_with(|| ReadSession {
                count_when_read: count,
                state: AppendState::new(number, count, row.get(3)),
            });
            session.state.known_ids.extend(row.get::<_, Option<String>>(4));
        }
        Ok(read)
    }
}

/// The new rows of `chatbot_messages`, as an array for each column.
#[derive(Default)]
struct AddedMessages<'a> {
    sessions: Vec<i64>,
    indexes: Vec<i64>,
    ids: Vec<Option<&'a str>>,
    kinds: Vec<i64>,
    bodies: Vec<&'a str>,
}

impl<'a> AddedMessages<'a> {
    /// Takes the rows that the session lacks.
    fn admit(&mut self, append: &'a Append, state: &mut AppendState) -> AppendReceipt {
        for row in &append.rows {
            let Some(index) = state.admit(row, append.at) else {
                continue;
            };
            self.sessions.push(state.number);
            self.indexes.push(index);
            self.ids.push(row.id.as_deref());
            self.kinds.push(row.kind);
            self.bodies.push(&row.body);
        }
        state.receipt()
    }
}

/// Returns the numbers of the sessions that it had to pass over.
async fn write(
    db: &Connection<'_>,
    added: &AddedMessages<'_>,
    read: HashMap<i64, ReadSession>,
) -> Result<HashSet<i64>> {
    let mut numbers = Vec::new();
    let mut old_counts = Vec::new();
    let mut revisions = Vec::new();
    let mut counts = Vec::new();
    let mut times = Vec::new();
    let mut first_lines = Vec::new();
    for ReadSession { count_when_read, state } in read.into_values() {
        let Some(updated_at) = state.updated_at else {
            continue;
        };
        numbers.push(state.number);
        old_counts.push(count_when_read);
        revisions.push(state.revision);
        counts.push(state.count);
        times.push(updated_at);
        first_lines.push(state.first_line);
    }

    let AddedMessages { sessions, indexes, ids, kinds, bodies } = added;
    let params: Params = &[
        sessions,
        indexes,
        ids,
        kinds,
        bodies,
        &numbers,
        &old_counts,
        &revisions,
        &counts,
        &times,
        &first_lines,
    ];
    let written = db.query(WRITE, params).await?;

    let mut passed_over = HashSet::from_iter(numbers);
    for row in written {
        passed_over.remove(&row.get(0));
    }
    Ok(passed_over)
}
