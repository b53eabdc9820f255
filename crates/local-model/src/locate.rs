//! From a model's name to its files.

use crate::{Error, Result, Watcher, at, convert, hub, read_json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// A folder, or a repository on the hub.
pub struct Source<'a> {
    pub name: &'a str,
    /// With none, nothing is downloaded.
    pub watcher: Option<Watcher<'a>>,
}

impl Source<'_> {
    pub fn file(&self, file: &str) -> Result<PathBuf> {
        let folder = chatbot_env::expand_tilde(self.name);
        if !folder.is_dir() {
            return hub::fetch(self.name, file, self.watcher);
        }
        let path = folder.join(file);
        path.metadata().map_err(at(&path)).map(|_| path.clone())
    }

    pub fn optional_file(&self, file: &str) -> Result<Option<PathBuf>> {
        match self.file(file) {
            Err(Error::NotFound(_) | Error::Offline(_)) => Ok(None),
            Err(Error::File { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => {
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    pub fn weights(&self) -> Result<Vec<PathBuf>> {
        let single = self.file("model.safetensors");
        let Some(index) = single
            .is_err()
            .then(|| self.optional_file("model.safetensors.index.json").ok())
            .flatten()
            .flatten()
        else {
            return Ok(vec![single?]);
        };
        let index = read_json(&index)?;
        let shards: std::collections::BTreeSet<_> = index["weight_map"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, shard)| shard.as_str())
            .collect();
        shards.into_iter().map(|shard| self.file(shard)).collect()
    }
}

/// Where the quantised copy of a repository or a folder is kept. A folder's changes with its files.
fn converted(name: &str) -> PathBuf {
    let folder = chatbot_env::expand_tilde(name);
    let files = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut stamps: Vec<_> = files
        .filter_map(|file| {
            Some((file.path().canonicalize().ok()?, file.path().metadata().ok()?.modified().ok()?))
        })
        .collect();
    stamps.sort();
    let source = if stamps.is_empty() { name.to_owned() } else { format!("{stamps:?}") };
    let mark = session_core::text::hex(&Sha256::digest(source)[..4]);
    hub::home()
        .join("chatbot")
        .join(format!("{}-{mark}.gguf", folder.file_name().unwrap_or_default().display()))
}

/// The GGUF files on the hub that the name may mean: `OWNER/REPO/FILE.gguf`, or the publisher's usual ones.
fn published(name: &str) -> Vec<(String, String)> {
    match name.trim_end_matches("-GGUF").splitn(3, '/').collect::<Vec<_>>()[..] {
        [owner, repo, file] => vec![(format!("{owner}/{repo}"), file.to_owned())],
        [owner, model] => {
            [format!("{}-q4_k_m.gguf", model.to_lowercase()), format!("{model}-Q4_K_M.gguf")]
                .map(|file| (format!("{owner}/{model}-GGUF"), file))
                .into()
        }
        _ => Vec::new(),
    }
}

/// The chat model's file, if it can be used without downloading or converting anything.
pub fn on_disk(name: &str) -> Option<PathBuf> {
    let own =
        [chatbot_env::expand_tilde(name), converted(name)].into_iter().find(|path| path.is_file());
    own.or_else(|| published(name).iter().find_map(|(repo, file)| hub::cached(repo, file)))
}

/// The model as a GGUF file: the publisher's if there is one, and otherwise one that we make, once.
pub fn gguf(name: &str, watcher: Watcher) -> Result<PathBuf> {
    if let Some(path) = on_disk(name) {
        return Ok(path);
    }
    let is_local = Path::new(name).is_absolute()
        || name.starts_with(['.', '~'])
        || Path::new(name).exists()
        || !name.contains('/');
    let path = chatbot_env::expand_tilde(name);
    if is_local && !path.exists() {
        return Err(Error::NotFound(name.into()));
    }
    let mut refusal = None;
    for (repo, file) in published(name).iter().filter(|_| !is_local) {
        match hub::fetch(repo, file, Some(watcher)) {
            Err(error @ (Error::NotFound(_) | Error::Offline(_))) => refusal = Some(error),
            Err(Error::Download { .. }) if hub::cached(name, "model.safetensors").is_some() => {}
            outcome => return outcome,
        }
    }
    if let Some(error) = refusal.filter(|_| name.ends_with(".gguf")) {
        return Err(error);
    }
    let target = converted(name);
    convert::to_gguf(&Source { name, watcher: Some(watcher) }, &target, watcher)?;
    Ok(target)
}
