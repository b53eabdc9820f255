//! Appends that arrive together share one transaction, and so one round of statements and one sync.

use crate::{
    db::postgres::{Connection, Params, Pool},
    error::{Error, Result},
    store::sql::{AppendState, NewRow},
};
use session_core::{SessionId, UserId, limits::MIB, wire::AppendReceipt};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::{mpsc::UnboundedReceiver, oneshot};

const GROUP_BYTES: usize = 4 * MIB;

/// Replicas lock sessions in one order, so they cannot deadlock. `place` counts from 1.
const LOCK_SESSIONS: &str = "
    SELECT s.no, s.count, j.place, s.revision
    FROM (
        SELECT * FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS u (owner, id, place)
        ORDER BY owner, id) j,
    LATERAL (
        SELECT no, count, revision FROM chatbot_sessions
        WHERE owner = j.owner AND id = j.id FOR UPDATE) s";
const KNOWN_IDS: &str = "
    SELECT u.session, u.id FROM unnest($1::bigint[], $2::text[]) AS u (session, id),
    LATERAL (SELECT FROM chatbot_messages WHERE session = u.session AND id = u.id LIMIT 1) m";
const WRITE: &str = "
    WITH added AS (
        INSERT INTO chatbot_messages SELECT session, idx, id, kind, octet_length(body), body
        FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::text[])
            AS u (session, idx, id, kind, body))
    UPDATE chatbot_sessions s
    SET count = u.count, updated_at = u.at, first_line = coalesce(s.first_line, u.line)
    FROM unnest($6::bigint[], $7::bigint[], $8::bigint[], $9::text[]) AS u (no, count, at, line)
    WHERE s.no = u.no AND s.no = ANY ($6)";

/// One caller's append, and where its receipt is to be sent.
pub(super) struct Append {
    pub user: UserId,
    pub id: SessionId,
    pub rows: Vec<NewRow>,
    pub at: i64,
    pub done: oneshot::Sender<Result<AppendReceipt>>,
}

impl Append {
    fn bytes(&self) -> usize {
        self.rows.iter().map(|row| row.body.len()).sum()
    }
}

/// Runs until the store is dropped.
pub(super) async fn run(pool: Arc<Pool>, mut waiting: UnboundedReceiver<Append>) {
    while let Some(group) = next_group(&mut waiting).await {
        let committed = commit(&pool, &group).await;

        for (place, append) in group.into_iter().enumerate() {
            let outcome = match &committed {
                Ok(receipts) => receipts[place].clone().ok_or_else(|| Error::missing(append.id)),
                Err(Error::Unavailable(cause)) => Err(Error::Unavailable(cause.clone())),
                Err(other) => Err(Error::Database(other.to_string())),
            };
            let _ = append.done.send(outcome);
        }
    }
}

/// Waits for one append, and takes those that are already behind it.
async fn next_group(waiting: &mut UnboundedReceiver<Append>) -> Option<Vec<Append>> {
    let first = waiting.recv().await?;
    let mut bytes = first.bytes();
    let mut group = vec![first];

    while bytes < GROUP_BYTES
        && let Ok(append) = waiting.try_recv()
    {
        bytes += append.bytes();
        group.push(append);
    }
    Some(group)
}

/// Each append's receipt, or `None` if its session is unknown.
async fn commit(pool: &Pool, group: &[Append]) -> Result<Vec<Option<AppendReceipt>>> {
    let db = pool.connection().await?;
    db.batch("BEGIN").await?;

    let mut locked = LockedSessions::lock(&db, group).await?;
    locked.find_known_ids(&db, group).await?;

    let mut added = AddedMessages::default();
    let mut receipts = Vec::with_capacity(group.len());
    for (place, append) in group.iter().enumerate() {
        let state = locked.state_for(place);
        receipts.push(state.map(|state| added.admit(append, state)));
    }
    write(&db, &added, locked).await?;

    db.batch("COMMIT").await?;
    db.release();
    Ok(receipts)
}

/// The sessions of a group. Several of its appends may be for the same one.
struct LockedSessions {
    /// The number of each append's session, or `None` if that is unknown.
    numbers: Vec<Option<i64>>,
    states: HashMap<i64, AppendState>,
}

impl LockedSessions {
    async fn lock(db: &Connection<'_>, group: &[Append]) -> Result<Self> {
        let owners: Vec<&str> = group.iter().map(|append| append.user.as_str()).collect();
        let ids: Vec<String> = group.iter().map(|append| append.id.to_string()).collect();

        let mut locked = Self { numbers: vec![None; group.len()], states: HashMap::new() };
        for row in db.query(LOCK_SESSIONS, &[&owners, &ids]).await? {
            let number: i64 = row.get(0);
            let place: i64 = row.get(2);
            locked.numbers[place as usize - 1] = Some(number);
            locked.states.insert(number, AppendState::new(number, row.get(1), row.get(3)));
        }
        Ok(locked)
    }

    async fn find_known_ids(&mut self, db: &Connection<'_>, group: &[Append]) -> Result<()> {
        let mut sessions = Vec::new();
        let mut offered = Vec::new();
        for (append, number) in group.iter().zip(&self.numbers) {
            let Some(number) = *number else {
                continue;
            };
            for id in append.rows.iter().filter_map(|row| row.id.as_deref()) {
                sessions.push(number);
                offered.push(id);
            }
        }

        for row in db.query(KNOWN_IDS, &[&sessions, &offered]).await? {
            if let Some(state) = self.states.get_mut(&row.get(0)) {
                state.known_ids.insert(row.get(1));
            }
        }
        Ok(())
    }

    /// The session of the append at `place` in the group.
    fn state_for(&mut self, place: usize) -> Option<&mut AppendState> {
        let number = self.numbers[place]?;
        self.states.get_mut(&number)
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

async fn write(
    db: &Connection<'_>,
    added: &AddedMessages<'_>,
    locked: LockedSessions,
) -> Result<()> {
    let mut numbers = Vec::new();
    let mut counts = Vec::new();
    let mut times = Vec::new();
    let mut first_lines = Vec::new();
    for state in locked.states.into_values() {
        let Some(updated_at) = state.updated_at else {
            continue;
        };
        numbers.push(state.number);
        counts.push(state.count);
        times.push(updated_at);
        first_lines.push(state.first_line);
    }

    let AddedMessages { sessions, indexes, ids, kinds, bodies } = added;
    let params: Params =
        &[sessions, indexes, ids, kinds, bodies, &numbers, &counts, &times, &first_lines];
    db.query(WRITE, params).await?;
    Ok(())
}
