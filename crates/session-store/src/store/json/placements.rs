//! Lists a folder's sessions by their projects. The catalog only says where to look. Each session that
//! is listed has its label file checked, so a stale catalog never lets one through a wall.

use super::{
    file,
    folder::{Folder, entries, session_in, session_named},
    labels::Labels,
    placement_cache::{self, KnownPlacement},
};
use crate::{
    error::Result,
    store::{
        placement::{Among, PlacedSession, Placement},
        records::ListedSession,
    },
};
use session_core::{SessionId, project::ProjectId};
use std::collections::{HashMap, HashSet};

/// One look at some labels.
struct Look<'a> {
    folder: &'a Folder,
    known: HashMap<SessionId, KnownPlacement>,
    changed: Vec<(SessionId, KnownPlacement)>,
}

pub(super) fn list(
    folder: &Folder,
    among: Among,
    is_wanted: fn(SessionId) -> bool,
) -> Result<Vec<PlacedSession>> {
    let mut look;
    let mut listed = Vec::new();
    // A session with no labels is in no project, and only the folder itself knows of those.
    if matches!(among, Among::All | Among::Project(ProjectId::NONE)) {
        look = Look::new(folder, Among::All)?;
        for entry in entries(&folder.path)? {
            let Some(id) = entry.file_name().to_str().and_then(session_named) else { continue };
            if is_wanted(id)
                && look.known.get(&id).is_none_or(|known| among.admits(&known.placement))
            {
                listed.extend(session_in(&entry));
            }
        }
    } else {
        look = Look::new(folder, among)?;
        listed.extend(
            look.known.keys().filter(|id| is_wanted(**id)).filter_map(|id| find(folder, *id)),
        );
    }

    let mut placed = Vec::with_capacity(listed.len());
    for listed in listed {
        let placement = look.placement_of(listed.id);
        placed.extend(among.admits(&placement).then_some(PlacedSession { listed, placement }));
    }
    look.finish(None)?;
    Ok(placed)
}

/// `None` if there is no such session.
pub(super) fn placement_of(folder: &Folder, id: SessionId) -> Option<Placement> {
    find(folder, id).map(|_| read(folder, id))
}

fn find(folder: &Folder, id: SessionId) -> Option<ListedSession> {
    // Its name may be in upper case.
    let stat =
        folder.transcript_path(id).metadata().ok().or_else(|| Some(folder.lock(id).ok()?.stat))?;
    Some(ListedSession { id, updated_at: file::modified(&stat), version: file::version(&stat) })
}

fn read(folder: &Folder, id: SessionId) -> Placement {
    folder.labels(id).map_or(Placement::UNKNOWN, |labels| labels.placement(id))
}

impl<'a> Look<'a> {
    fn new(folder: &'a Folder, among: Among) -> Result<Self> {
        let mut look = Self { folder, known: HashMap::new(), changed: Vec::new() };
        let version = file::version_at(&folder.all_labels());
        if version == 0 {
            return Ok(look);
        }
        if folder.catalog.with(placement_cache::seen_version)? != Some(version) {
            look.catch_up()?;
            look.finish(Some(version))?;
        }
        look.known = folder.catalog.with(|db| placement_cache::known(db, among))?;
        Ok(look)
    }

    fn catch_up(&mut self) -> Result<()> {
        self.known = self.folder.catalog.with(|db| placement_cache::known(db, Among::All))?;
        let files = entries(&self.folder.all_labels())?;
        let ids = files.iter().filter_map(|file| file.file_name().to_str()?.parse().ok());
        for id in HashSet::<SessionId>::from_iter(ids.chain(self.known.keys().copied())) {
            self.placement_of(id);
        }
        Ok(())
    }

    fn placement_of(&mut self, id: SessionId) -> Placement {
        let version = file::version_at(&self.folder.labels_path(id));
        match self.known.get(&id) {
            Some(known) if known.version == version => known.placement,
            None if version == 0 => Labels::default().placement(id),
            _ => {
                let placement = read(self.folder, id);
                self.changed.push((id, KnownPlacement { version, placement }));
                placement
            }
        }
    }

    fn finish(&mut self, seen: Option<i64>) -> Result<()> {
        let changed = std::mem::take(&mut self.changed);
        if changed.is_empty() && seen.is_none() {
            return Ok(());
        }
        self.folder.catalog.with(|db| placement_cache::update(db, &changed, seen))
    }
}
