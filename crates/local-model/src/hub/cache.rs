//! The cache: each file is a blob named by its hash, and a link to it in its commit's snapshot.

use super::{download::is_plain_name, environment, request::Resource};
use crate::{
    error::{Error, Result, file_error},
    progress::Watcher,
};
use hf_hub::{Cache, Repo};
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

pub fn cached(repo: &str, file: &str) -> Option<PathBuf> {
    if !is_plain_path(repo) || !is_plain_path(file) {
        return None;
    }
    cache().model(repo.into()).get(file)
}

/// The file's path, after downloading it if need be. With no watcher nothing is downloaded.
pub fn fetch(repo: &str, file: &str, watcher: Option<Watcher>) -> Result<PathBuf> {
    if let Some(path) = cached(repo, file) {
        return Ok(path);
    }
    if !is_plain_path(repo) || !is_plain_path(file) {
        return Err(Error::NotFound(repo.into()));
    }

    match watcher {
        Some(watcher) if !environment::is_offline() => add_to_cache(repo, file, watcher),
        _ => Err(Error::Offline(format!("{repo}/{file}"))),
    }
}

fn add_to_cache(repo: &str, file: &str, watcher: Watcher) -> Result<PathBuf> {
    let download = Resource::file(repo, file, watcher)?;
    let description = download.describe()?;

    let folder = folder_of(repo);
    let blob = folder.join("blobs").join(&description.hash);
    let link = folder.join("snapshots").join(&description.commit).join(file);
    create_parent(&blob)?;
    create_parent(&link)?;

    let lock = lock_blob(&blob).map_err(file_error(&blob))?;
    if !blob.exists() {
        let partial = blob.with_added_extension("incomplete");
        download.complete(&partial, &description)?;
        fs::rename(&partial, &blob).map_err(file_error(&blob))?;
    }
    if !link.exists() {
        // One that leads nowhere may be in the way.
        let _ = fs::remove_file(&link);
        link_to_blob(&link, file, &blob).map_err(file_error(&link))?;
    }
    drop(lock);

    cache().model(repo.into()).create_ref(&description.commit).map_err(file_error(&folder))?;
    Ok(link)
}

/// The folder with the files of the commit that was fetched last.
pub fn snapshot(repo: &str) -> Option<PathBuf> {
    let folder = is_plain_path(repo).then(|| folder_of(repo))?;
    let commit = fs::read_to_string(folder.join("refs/main")).ok()?;
    Some(folder.join("snapshots").join(commit.trim()))
}

fn folder_of(repo: &str) -> PathBuf {
    cache().path().join(Repo::model(repo.into()).folder_name())
}

fn cache() -> Cache {
    Cache::new(environment::cache_folder())
}

pub fn is_plain_path(path: &str) -> bool {
    path.split('/').all(is_plain_name)
}

fn create_parent(path: &Path) -> Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::create_dir_all(folder).map_err(file_error(folder))
}

/// Keeps two processes from downloading into one file.
fn lock_blob(blob: &Path) -> io::Result<File> {
    let lock = File::create(blob.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// The link is relative, as other clients make it.
#[cfg(unix)]
fn link_to_blob(link: &Path, file: &str, blob: &Path) -> io::Result<()> {
    let depth = 2 + file.matches('/').count();
    let blobs = Path::new(&"../".repeat(depth)).join("blobs");
    std::os::unix::fs::symlink(blobs.join(blob.file_name().unwrap_or_default()), link)
}

#[cfg(not(unix))]
fn link_to_blob(link: &Path, _file: &str, blob: &Path) -> io::Result<()> {
    fs::hard_link(blob, link)
}
