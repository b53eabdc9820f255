//! Lists sessions by their projects.

use super::{
    database::Database,
    row::{Cell, Row},
};
use crate::{
    error::Result,
    store::{
        placement::{Among, PlacedSession, Placement},
        records::ListedSession,
    },
};
use session_core::{SessionId, UserId, filing::Filing};

const PLACED: &str = "SELECT id, updated_at, revision + count, parent, filing FROM chatbot_sessions WHERE owner = $1";
const IDS_AT_ONCE: usize = 200;

pub(super) fn list(
    database: &impl Database,
    user: &UserId,
    among: Among,
    is_wanted: fn(SessionId) -> bool,
) -> Result<Vec<PlacedSession>> {
    let rows = match among {
        Among::All => database.query(PLACED, &[user.into()])?,
        Among::Unplaced => {
            database.query(&format!("{PLACED} AND project IS NULL"), &[user.into()])?
        }
        Among::Project(project) => database.query(
            &format!("{PLACED} AND project = $2"),
            &[user.into(), Some(project.to_string()).into()],
        )?,
    };
    let placed = rows.iter().filter_map(|row| read_placed(row, is_wanted));
    // The column only finds them. A replica that is not upgraded yet does not fill it.
    Ok(placed
        .filter(|session| among == Among::Unplaced || among.admits(&session.placement))
        .collect())
}

pub(super) fn find(
    database: &impl Database,
    user: &UserId,
    ids: &[SessionId],
) -> Result<Vec<(SessionId, Placement)>> {
    let mut found = Vec::new();
    for ids in ids.chunks(IDS_AT_ONCE) {
        let places = Vec::from_iter((2..ids.len() + 2).map(|place| format!("${place}")));
        let values =
            Vec::from_iter([user.into()].into_iter().chain(ids.iter().map(|id| Cell::from(*id))));
        let rows =
            database.query(&format!("{PLACED} AND id IN ({})", places.join(",")), &values)?;
        let placed = rows.iter().filter_map(|row| read_placed(row, |_| true));
        found.extend(placed.map(|session| (session.listed.id, session.placement)));
    }
    Ok(found)
}

/// The values of the columns `filing` and `project`.
pub(super) fn cells_of(id: SessionId, filing: &Filing) -> [Cell; 2] {
    let json = (*filing != Filing::default()).then(|| serde_json::json!(filing).to_string());
    [json.into(), Placement::of(id, None, filing).project.map(String::from).into()]
}

pub(super) fn filing_in(row: &Row, column: usize) -> Filing {
    row.text(column).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

pub(super) fn read_listed(row: &Row) -> Option<ListedSession> {
    Some(ListedSession { id: row.parsed(0)?, updated_at: row.time(1), version: row.number(2) })
}

fn read_placed(row: &Row, is_wanted: fn(SessionId) -> bool) -> Option<PlacedSession> {
    let listed = read_listed(row).filter(|listed| !listed.id.is_draft() && is_wanted(listed.id))?;
    Some(PlacedSession {
        listed,
        placement: Placement::of(listed.id, row.parsed(3), &filing_in(row, 4)),
    })
}
