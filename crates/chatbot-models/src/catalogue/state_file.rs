//! What earlier runs learned about each model.

use crate::learned_limits::LearnedLimits;
use chatbot_env::files;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

const FILE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Learned {
    #[serde(rename = "lessons")]
    pub learned_limits: LearnedLimits,
    /// Real tokens for each estimated one.
    pub ratio: Option<f64>,
}

/// One model's entry in a file that may be deleted at any time, so trouble with it is no error.
pub(super) struct ModelStateFile {
    pub path: PathBuf,
    pub key: String,
}

impl ModelStateFile {
    pub fn read(&self) -> Learned {
        self.read_all().remove(&self.key).unwrap_or_default()
    }

    pub fn write(&self, learned: Learned) {
        let mut all = self.read_all();
        all.insert(self.key.clone(), learned);
        let json = format!("{:#}\n", serde_json::json!(all));
        if let Err(error) = files::replace(&self.path, json.as_bytes()) {
            tracing::debug!("cannot write {}: {error}", self.path.display());
        }
    }

    fn read_all(&self) -> BTreeMap<String, Learned> {
        let Ok(Some(json)) = files::read_text(&self.path, FILE_BYTES) else {
            return BTreeMap::new();
        };
        serde_json::from_str(&json).unwrap_or_default()
    }
}
