//! What in a user's folder may hold a message's text, beside the transcripts.

use super::{
    bulk, catalog,
    folder::{Folder, entries, session_in},
};
use crate::{
    error::{At, Result},
    store::records::Stray,
};
use chatbot_env::files;
use session_core::SessionId;
use std::collections::HashMap;

/// Removes the half-written files of killed processes, and what the catalog has of files that have
/// changed or gone.
pub(super) fn scrub(folder: &Folder) -> Result<Option<String>> {
    for path in [&folder.path, &folder.all_labels()] {
        files::remove_abandoned(path).at(path)?;
    }
    bulk::remove_abandoned(folder)?;
    if folder.catalog.exists() {
        let versions = versions_in(folder)?;
        let is_stale = |id, version| versions.get(&id) != Some(&version);
        folder.catalog.with(|db| catalog::purge(db, &is_stale))?;
    }
    folder.catalog.scrub()
}

pub(super) fn strays(folder: &Folder) -> Result<Vec<Stray>> {
    let mut strays = Vec::new();
    for entry in entries(&folder.path)? {
        let path = entry.path();
        if session_in(&entry).is_none() && path.is_file() && !files::is_draft(&path) {
            strays.push(Stray::Foreign(path));
        }
    }
    for session in entries(&folder.torn_writes())? {
        let ends = entries(&session.path()).unwrap_or_default();
        strays.extend(ends.into_iter().map(|end| Stray::Leftover(end.path())));
    }

    let sessions = versions_in(folder)?;
    for labels in entries(&folder.all_labels())? {
        let id = labels.file_name().to_str().and_then(|name| name.parse().ok());
        if id.is_some_and(|id| !sessions.contains_key(&id)) {
            strays.push(Stray::Leftover(labels.path()));
        }
    }
    Ok(strays)
}

fn versions_in(folder: &Folder) -> Result<HashMap<SessionId, i64>> {
    Ok(folder.list()?.into_iter().map(|session| (session.id, session.version)).collect())
}
