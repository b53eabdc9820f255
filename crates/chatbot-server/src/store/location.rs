//! The value of `--store`, and the store that it names.

use super::{Store, json::JsonStore};
use crate::error::{At, Result};
use chatbot_env::expand_tilde;
use std::{
    path::{PathBuf, absolute},
    sync::Arc,
};

#[derive(Clone, PartialEq)]
pub(crate) enum Location {
    Folder(PathBuf),
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let path = expand_tilde(text);
        Ok(Self::Folder(absolute(&path).at(&path)?))
    }

    pub fn open(&self) -> Result<Arc<dyn Store>> {
        match self {
            Self::Folder(path) => Ok(Arc::new(JsonStore::open(path)?)),
        }
    }

    /// A value of `--store` that means the same from any working folder.
    pub fn argument(&self) -> String {
        match self {
            Self::Folder(path) => path.display().to_string(),
        }
    }
}
