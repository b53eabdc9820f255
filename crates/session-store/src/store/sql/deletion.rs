//! Deletes sessions in steps. SQLite has one writer, so no transaction may be long.

use super::{
    database::{Database, Run},
    messages::delete_some,
    row::new_revision,
};
use crate::error::Result;
use session_core::{SessionId, UserId};
use std::time::{Duration, Instant};

/// For so long, further sessions join a transaction and share its sync.
const SHARING_TIME: Duration = Duration::from_millis(10);
const TURN_INTO_DRAFT: &str = "
    UPDATE chatbot_sessions SET id = $4, revision = $5, parent = NULL
    WHERE owner = $1 AND id = $2 AND count <= $3 RETURNING no";

/// How far the first step has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Deletion {
    /// The session is too long, or is not there.
    Refused,
    /// Nobody sees the session with this number any more, but some of its messages are left.
    Begun(i64),
    Done,
}

/// The first step, unless the session has more than `at_most` messages.
pub(super) fn begin(run: Run, user: &UserId, id: SessionId, at_most: u64) -> Result<Deletion> {
    let at_most = i64::try_from(at_most).unwrap_or(i64::MAX);
    let draft = SessionId::random_draft();
    let values = [user.into(), id.into(), at_most.into(), draft.into(), new_revision().into()];
    let Some(session) = run(TURN_INTO_DRAFT, &values)?.pop() else {
        return Ok(Deletion::Refused);
    };

    let number = session.number(0);
    Ok(if delete_some(run, number)? { Deletion::Done } else { Deletion::Begun(number) })
}

/// The same for the first of these sessions, and for as many more as there is time for.
pub(super) fn begin_some(
    run: Run,
    user: &UserId,
    sessions: &[(SessionId, u64)],
) -> Result<Vec<Deletion>> {
    let started = Instant::now();
    let mut begun = Vec::new();
    for &(id, at_most) in sessions {
        begun.push(begin(run, user, id, at_most)?);
        if started.elapsed() > SHARING_TIME {
            break;
        }
    }
    Ok(begun)
}

pub(super) fn finish(database: &impl Database, deletion: Deletion) -> Result<()> {
    if let Deletion::Begun(number) = deletion {
        while !database.transaction(|run| delete_some(run, number))? {}
    }
    Ok(())
}
