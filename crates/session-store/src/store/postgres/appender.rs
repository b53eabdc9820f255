//! Appends that arrive together share one transaction, and so one round of statements and one sync.

use crate::{
    db::postgres::{Connection, Pool},
    error::{Error, Result},
    store::sql::{Growth, NewRow},
};
use session_core::{SessionId, UserId, limits::MIB};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::{mpsc, oneshot};

const GROUP_BYTES: usize = 4 * MIB;

pub(super) struct Job {
    pub user: UserId,
    pub id: SessionId,
    pub rows: Vec<NewRow>,
    pub at: i64,
    pub done: oneshot::Sender<Result<u64>>,
}

pub(super) async fn run(pool: Arc<Pool>, mut jobs: mpsc::UnboundedReceiver<Job>) {
    while let Some(first) = jobs.recv().await {
        let size = |job: &Job| job.rows.iter().map(|row| row.body.len()).sum::<usize>();
        let (mut bytes, mut group) = (size(&first), vec![first]);
        while bytes < GROUP_BYTES
            && let Ok(job) = jobs.try_recv()
        {
            bytes += size(&job);
            group.push(job);
        }
        let committed = async {
            let db = pool.connection().await?;
            let counts = commit(&db, &group).await?;
            db.release();
            Ok::<_, Error>(counts)
        };
        let committed = committed.await;
        for (place, job) in group.into_iter().enumerate() {
            let _ = job.done.send(match &committed {
                Ok(counts) => counts[place].ok_or_else(|| Error::missing(job.id)),
                Err(Error::Unavailable(cause)) => Err(Error::Unavailable(cause.clone())),
                Err(other) => Err(Error::Database(other.to_string())),
            });
        }
    }
}

/// Each job's new length, or `None` if its session is unknown.
async fn commit(db: &Connection<'_>, group: &[Job]) -> Result<Vec<Option<u64>>> {
    let (owners, ids): (Vec<&str>, Vec<String>) =
        group.iter().map(|job| (job.user.as_str(), job.id.to_string())).unzip();
    // Replicas lock sessions in one order, so they cannot deadlock.
    let lock = "SELECT s.no, s.count, j.place FROM (SELECT * FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS u (owner, id, place) ORDER BY owner, id) j,
                LATERAL (SELECT no, count FROM chatbot_sessions WHERE owner = j.owner AND id = j.id FOR UPDATE) s";
    db.batch("BEGIN").await?;
    let (mut sessions, mut numbers) = (HashMap::new(), vec![None; group.len()]);
    for row in db.query(lock, &[&owners, &ids]).await? {
        let number: i64 = row.get(0);
        numbers[row.get::<_, i64>(2) as usize - 1] = Some(number);
        sessions.insert(number, Growth { number, count: row.get(1), ..Growth::default() });
    }

    let offered = group
        .iter()
        .zip(&numbers)
        .flat_map(|(job, number)| job.rows.iter().filter_map(|row| number.zip(row.id.as_deref())));
    let (in_session, offered): (Vec<i64>, Vec<&str>) = offered.unzip();
    let known = "SELECT u.session, u.id FROM unnest($1::bigint[], $2::text[]) AS u (session, id),
                 LATERAL (SELECT FROM chatbot_messages WHERE session = u.session AND id = u.id LIMIT 1) m";
    for row in db.query(known, &[&in_session, &offered]).await? {
        sessions.entry(row.get(0)).and_modify(|growth| _ = growth.known.insert(row.get(1)));
    }

    let (mut counts, mut added) = (Vec::new(), Vec::new());
    for (job, number) in group.iter().zip(numbers) {
        counts.push(number.and_then(|number| sessions.get_mut(&number)).map(|growth| {
            added.extend(job.rows.iter().filter_map(|row| {
                Some((
                    growth.number,
                    growth.admit(row, job.at)?,
                    row.id.as_deref(),
                    row.kind,
                    row.body.as_str(),
                ))
            }));
            growth.count as u64
        }));
    }
    let (session, index, id, kind, body): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        added.into_iter().collect();
    let grown = sessions.into_values().filter_map(|growth| {
        Some((growth.number, growth.count, growth.updated_at?, growth.first_line))
    });
    let (number, count, at, first_line): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = grown.collect();
    let write = "WITH added AS (INSERT INTO chatbot_messages SELECT session, idx, id, kind, octet_length(body), body
                     FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::text[]) AS u (session, idx, id, kind, body))
                 UPDATE chatbot_sessions s SET count = u.count, updated_at = u.at, first_line = coalesce(s.first_line, u.line)
                 FROM unnest($6::bigint[], $7::bigint[], $8::bigint[], $9::text[]) AS u (no, count, at, line) WHERE s.no = u.no AND s.no = ANY ($6)";
    db.query(write, &[&session, &index, &id, &kind, &body, &number, &count, &at, &first_line])
        .await?;
    db.batch("COMMIT").await?;
    Ok(counts)
}
