//! Makes many sessions with one sync: all are written in a staging folder, made durable together, and only
//! then given their names.

use super::{file, folder::Folder, labels::Labels};
use crate::{
    error::{At, Result, unless_gone},
    store::records::WholeSession,
};
use chatbot_env::files;
use session_core::SessionId;
use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};
use tempfile::TempPath;

/// Syncing a whole file system also waits for what others have written, so it must save much.
#[cfg(target_os = "linux")]
const MOST_SYNCED_ONE_BY_ONE: usize = 32;

/// A session's files, under names that nobody reads. They are removed if it is dropped.
struct Staged {
    transcript: TempPath,
    /// Where its labels lie, unless another writer's were there first.
    labels: Option<PathBuf>,
}

pub(super) fn create_all(folder: &Folder, sessions: &[WholeSession]) -> Result<Vec<bool>> {
    folder.create_if_missing()?;
    for path in [folder.staging(), folder.all_labels()] {
        files::create_dir(&path).at(&path)?;
    }
    remove_abandoned(folder)?;
    let lock = open_lock(folder)?;
    lock.lock_shared().at(&folder.path)?;

    let staged: Vec<Staged> =
        sessions.iter().map(|whole| stage(folder, whole)).collect::<Result<_>>()?;
    sync_all(folder, &staged).at(&folder.path)?;

    let mut created = Vec::new();
    for (WholeSession { session, .. }, staged) in sessions.iter().zip(staged) {
        let path = folder.transcript_path(session.id);
        if staged.labels.is_none() && !path.exists() {
            // Those are what a crash left.
            Labels::of(session).save(&folder.labels_path(session.id))?;
        }
        if let Some(parent) = session.parent {
            unless_gone(folder.change_labels(parent, |labels| labels.children.push(session.id)))?;
        }
        match staged.transcript.persist_noclobber(&path) {
            Ok(()) => created.push(true),
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => created.push(false),
            Err(failure) => return Err(failure.error).at(&path),
        }
    }
    files::sync_parent(&folder.transcript_path(SessionId::MEMORIES)).at(&folder.path)?;
    Ok(created)
}

/// Removes what killed processes have staged. While any import is at work, it does nothing.
pub(super) fn remove_abandoned(folder: &Folder) -> Result<()> {
    let staging = folder.staging();
    if !staging.exists() {
        return Ok(());
    }
    let lock = open_lock(folder)?;
    if lock.try_lock().is_ok() {
        for path in files::paths_in(&staging).at(&staging)? {
            files::if_found(fs::remove_file(&path)).at(&path)?;
        }
    }
    Ok(())
}

fn open_lock(folder: &Folder) -> Result<File> {
    let path = folder.staging().with_extension("lock");
    files::options().create(true).open(&path).at(&path)
}

fn stage(folder: &Folder, whole: &WholeSession) -> Result<Staged> {
    let mut text = "[".to_owned();
    for (place, message) in whole.messages.iter().enumerate() {
        text.push_str(if place == 0 { "\n" } else { ",\n" });
        text.push_str(&message.to_json());
    }
    text.push_str(if whole.messages.is_empty() { "]" } else { "\n]" });

    let draft = folder.staging().join(SessionId::random().to_string());
    let transcript = TempPath::try_from_path(&draft).at(&draft)?;
    let file = write_new(&draft, text.as_bytes()).at(&draft)?;
    let _ = file::set_modified(&file, whole.session.last_use());

    // Without its transcript, a file of labels is never looked at.
    let path = folder.labels_path(whole.session.id);
    let json =
        serde_json::to_vec(&Labels::of(&whole.session)).map_err(io::Error::from).at(&path)?;
    match write_new(&path, &json) {
        Ok(_) => Ok(Staged { transcript, labels: Some(path) }),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Ok(Staged { transcript, labels: None })
        }
        Err(error) => Err(error).at(&path),
    }
}

fn write_new(path: &Path, content: &[u8]) -> io::Result<File> {
    let mut file = files::options().create_new(true).open(path)?;
    file.write_all(content)?;
    Ok(file)
}

fn sync_all(folder: &Folder, staged: &[Staged]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if staged.len() > MOST_SYNCED_ONE_BY_ONE {
        return Ok(rustix::fs::syncfs(File::open(&folder.path)?)?);
    }
    for Staged { transcript, labels } in staged {
        for path in labels.as_deref().into_iter().chain([&**transcript]) {
            files::options().open(path)?.sync_all()?;
        }
    }
    files::sync_parent(&folder.labels_path(SessionId::MEMORIES))
}
