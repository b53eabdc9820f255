//! What cannot be rebuilt from a transcript: one small file for each session that has any of it.

use crate::{
    error::{At, Error, Result},
    store::{placement::Placement, records::NewSession},
};
use chatbot_env::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::{SessionId, erasure::ErasureRecord, filing::Filing, limits::MIB};
use std::{io, path::Path};

const LABELS_BYTES: usize = 64 * MIB;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<SessionId>,
    #[serde(flatten)]
    pub filing: Filing,
}

impl Labels {
    pub fn of(session: &NewSession) -> Self {
        let NewSession { title, agent, parent, filing, created_at, .. } = session.clone();
        Self { title, agent, parent, created_at, children: Vec::new(), filing }
    }

    /// Adds what another machine's version has. Where a label was erased, one of the two may be from
    /// before that, so only what both have stays.
    pub fn merge(&mut self, other: Self, id: SessionId, erased: &ErasureRecord) {
        self.title = if erased.titles.contains_key(&id) {
            self.title.take().filter(|title| other.title.as_ref() == Some(title))
        } else {
            self.title.take().or(other.title)
        };
        let filing = &mut self.filing;
        filing.merge_place(&other.filing);
        if erased.unfiled.contains(&id) {
            filing.tags.retain(|tag| other.filing.tags.contains(tag));
            if filing.folder != other.filing.folder {
                filing.forget_folder();
            }
        } else {
            filing.tags.extend(other.filing.tags);
        }

        self.agent = self.agent.take().or(other.agent);
        self.created_at = self.created_at.or(other.created_at);
        self.children.extend(other.children);
        self.children.sort();
        self.children.dedup();
    }

    pub fn placement(&self, id: SessionId) -> Placement {
        Placement::of(id, self.parent, &self.filing)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let Some(text) = files::read_text(path, LABELS_BYTES).at(path)? else {
            return Ok(Self::default());
        };
        serde_json::from_str(&text)
            .map_err(|error| Error::Damaged { path: path.to_owned(), cause: error.to_string() })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(io::Error::from).at(path)?;
        files::replace(path, &json).at(path)
    }
}
