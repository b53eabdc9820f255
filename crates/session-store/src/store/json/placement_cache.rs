//! The catalog's copy of what each label file says of its session's place.

use crate::{
    db::sqlite,
    error::Result,
    store::placement::{Among, Placement},
};
use rusqlite::{Connection, OptionalExtension, params_from_iter};
use session_core::SessionId;
use std::{collections::HashMap, ops::Range};

const ALL: &str = "SELECT id, version, placement FROM placements";
const OF_PROJECT: &str = "SELECT id, version, placement FROM placements WHERE project IS ?";
const PUT: &str = "INSERT OR REPLACE INTO placements VALUES (?, ?, ?, ?)";
const REMOVE: &str = "DELETE FROM placements WHERE id = ?";
const SEEN: &str = "SELECT version FROM labels_seen";
const SET_SEEN: &str = "INSERT OR REPLACE INTO labels_seen VALUES (0, ?)";
const ADVANCE_SEEN: &str = "UPDATE labels_seen SET version = ?2 WHERE version = ?1";

#[derive(Clone, Copy)]
pub(super) struct KnownPlacement {
    /// Of the label file. It is 0 if there is none.
    pub version: i64,
    pub placement: Placement,
}

pub(super) fn known(db: &Connection, among: Among) -> Result<HashMap<SessionId, KnownPlacement>> {
    let (sql, project) = match among {
        Among::All => (ALL, None),
        Among::Project(project) => (OF_PROJECT, Some(Some(project.to_string()))),
        Among::Unplaced => (OF_PROJECT, Some(None)),
    };
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(params_from_iter(project))?;
    let mut known = HashMap::new();
    while let Some(row) = rows.next()? {
        let text = |column| row.get_ref(column).ok()?.as_str().ok();
        if let Some(id) = text(0).and_then(|id| id.parse().ok())
            && let Some(placement) = text(2).and_then(|json| serde_json::from_str(json).ok())
        {
            known.insert(id, KnownPlacement { version: row.get(1)?, placement });
        }
    }
    Ok(known)
}

/// The version that the folder of labels had when all of them were last known.
pub(super) fn seen_version(db: &Connection) -> Result<Option<i64>> {
    Ok(db.prepare_cached(SEEN)?.query_row([], |row| row.get(0)).optional()?)
}

/// `seen` is given if no other label has changed up to that version of their folder.
pub(super) fn update(
    db: &Connection,
    changed: &[(SessionId, KnownPlacement)],
    seen: Option<i64>,
) -> Result<()> {
    let transaction = sqlite::begin_writing(db)?;
    for (id, known) in changed {
        put(db, *id, *known)?;
    }
    if let Some(version) = seen {
        db.prepare_cached(SET_SEEN)?.execute([version])?;
    }
    Ok(transaction.commit()?)
}

/// For a label that we have written, which took their folder from one version to another.
pub(super) fn note_change(
    db: &Connection,
    id: SessionId,
    known: KnownPlacement,
    versions: Range<i64>,
) -> Result<()> {
    let transaction = sqlite::begin_writing(db)?;
    put(db, id, known)?;
    db.prepare_cached(ADVANCE_SEEN)?.execute([versions.start, versions.end])?;
    Ok(transaction.commit()?)
}

fn put(
    db: &Connection,
    id: SessionId,
    KnownPlacement { version, placement }: KnownPlacement,
) -> Result<()> {
    if version == 0 {
        db.prepare_cached(REMOVE)?.execute([id.to_string()])?;
    } else {
        let json = serde_json::json!(placement).to_string();
        db.prepare_cached(PUT)?.execute((
            id.to_string(),
            version,
            placement.project.map(String::from),
            json,
        ))?;
    }
    Ok(())
}
