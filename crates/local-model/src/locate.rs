//! From a chat model's name to its GGUF file.

use crate::{
    convert,
    error::{Error, Result},
    hub,
    models::{DEFAULT_CHAT_MODEL, SMALLER_CHAT_MODEL},
    progress::Watcher,
    published::Published,
};
use chatbot_env::expand_tilde;
use sha2::{Digest, Sha256};
use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// The model for a user who names none. Whoever has the smaller one alone is not made to download another.
pub fn default_chat_model() -> &'static str {
    let has_smaller_alone =
        on_disk(DEFAULT_CHAT_MODEL).is_none() && on_disk(SMALLER_CHAT_MODEL).is_some();
    if has_smaller_alone { SMALLER_CHAT_MODEL } else { DEFAULT_CHAT_MODEL }
}

/// The chat model's file, if it can be used without downloading or converting anything.
pub fn on_disk(name: &str) -> Option<PathBuf> {
    for path in [expand_tilde(name), converted_path(name)] {
        if path.is_file() {
            return Some(path);
        }
    }
    Published::named(name).cached()
}

/// The model as a GGUF file: the publisher's if there is one, and otherwise one that we make, once.
pub fn gguf(name: &str, watcher: Watcher) -> Result<PathBuf> {
    if let Some(path) = on_disk(name) {
        return Ok(path);
    }

    if is_path(name) {
        if !expand_tilde(name).exists() {
            return Err(Error::NotFound(name.into()));
        }
    } else if let Some(path) = fetch_published(name, watcher)? {
        return Ok(path);
    }

    let target = converted_path(name);
    convert::to_gguf(name, &target, watcher)?;
    Ok(target)
}

/// Whether the name cannot be meant as one on the hub.
fn is_path(name: &str) -> bool {
    let path = Path::new(name);
    path.is_absolute() || name.starts_with(['.', '~']) || path.exists() || !name.contains('/')
}

/// `None` means that converting is the way left to try.
fn fetch_published(name: &str, watcher: Watcher) -> Result<Option<PathBuf>> {
    let can_be_converted = !name.ends_with(".gguf") && !name.contains(':');
    // Weights that are already here can be converted without the network.
    let has_weights = || hub::cached_files(name).iter().any(|file| file.ends_with(".safetensors"));

    match Published::named(name).fetch(watcher) {
        Ok(path) => Ok(Some(path)),
        Err(Error::NotFound(_) | Error::Offline(_)) if can_be_converted => Ok(None),
        Err(Error::NoSuchQuantisation { repo, .. }) if can_be_converted && repo != name => Ok(None),
        Err(Error::Download { .. }) if has_weights() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Where the quantised copy of a repository or a folder is kept. A folder's changes with its files.
fn converted_path(name: &str) -> PathBuf {
    let folder = expand_tilde(name);
    let stamps = file_stamps(&folder);
    let identity = if stamps.is_empty() { name.to_owned() } else { format!("{stamps:?}") };
    kept_path(&folder, &identity, "gguf")
}

/// Where something is kept that is made from one of a model's files. It changes with that file.
pub(crate) fn derived_path(file: &Path, extension: &str) -> PathBuf {
    kept_path(file, &format!("{:?}", stamp(file)), extension)
}

fn kept_path(origin: &Path, identity: &str, extension: &str) -> PathBuf {
    let digest = session_core::text::hex(&Sha256::digest(identity)[..4]);
    let name = origin.file_name().unwrap_or_default().display();

    hub::home().join("chatbot").join(format!("{name}-{digest}.{extension}"))
}

/// Each file's real path and when it was changed. How these print decides the names of the copies
/// that users already have.
fn file_stamps(folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };

    let mut stamps: Vec<_> = entries.flatten().filter_map(|file| stamp(&file.path())).collect();
    stamps.sort();
    stamps
}

fn stamp(path: &Path) -> Option<(PathBuf, SystemTime)> {
    let real_path = path.canonicalize().ok()?;
    let modified = path.metadata().ok()?.modified().ok()?;
    Some((real_path, modified))
}
