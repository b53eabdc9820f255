//! An agent: a system prompt with its own model, tools and settings.

use chatbot_models::Sampling;
use serde::{Deserialize, Serialize};
use session_core::noticing::Learn;

/// What recall draws on, and what the model's search may reach. A wider scope compares as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recall {
    /// Nothing is quoted, and the model cannot search.
    Off,
    /// This session.
    #[default]
    Session,
    /// All of the user's sessions.
    All,
}

/// One entry under `agents` in `config.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Agent {
    /// Its key in the file.
    #[serde(skip)]
    pub name: String,
    /// What it is for, as people and the agents that delegate to it are told.
    pub description: Option<String>,
    pub(crate) system: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) servers: Vec<String>,
    pub(crate) delegates: Vec<String>,
    pub(crate) recall: Option<Recall>,
    pub(crate) learn: Option<Learn>,
    pub(crate) web: Option<bool>,
    #[serde(flatten)]
    pub(crate) sampling: Sampling,
}
