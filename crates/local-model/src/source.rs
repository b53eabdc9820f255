//! The files of a model in Hugging Face's own layout, wherever they are.

use crate::{
    error::{Error, Result, file_error},
    hub, json,
    progress::Watcher,
};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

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
        path.metadata().map_err(file_error(&path))?;
        Ok(path)
    }

    pub fn optional_file(&self, file: &str) -> Result<Option<PathBuf>> {
        match self.file(file) {
            Ok(path) => Ok(Some(path)),
            Err(Error::NotFound(_) | Error::Offline(_)) => Ok(None),
            Err(Error::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn json(&self, file: &str) -> Result<Value> {
        json::read(&self.file(file)?)
    }

    /// The one file of weights, or all of its shards.
    pub fn weights(&self) -> Result<Vec<PathBuf>> {
        let single_file_error = match self.file("model.safetensors") {
            Ok(path) => return Ok(vec![path]),
            Err(error) => error,
        };

        match self.optional_file("model.safetensors.index.json") {
            Ok(Some(index)) => self.shards(&index),
            _ => Err(single_file_error),
        }
    }

    fn shards(&self, index: &Path) -> Result<Vec<PathBuf>> {
        let index = json::read(index)?;
        let Some(shard_by_tensor) = index["weight_map"].as_object() else { return Ok(Vec::new()) };

        let shards: BTreeSet<&str> = shard_by_tensor.values().filter_map(Value::as_str).collect();
        shards.into_iter().map(|shard| self.file(shard)).collect()
    }
}
