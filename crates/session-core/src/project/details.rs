//! Projects, as the server tells of them.

use super::id::ProjectId;
use crate::{SessionId, noticing::Learn};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A project, with all that its chats are given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Project {
    pub id: ProjectId,
    /// It is empty for no project.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The label of the only model that gets its words unasked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The address that the label meant when it was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// It also sees the memories that are in no project.
    pub personal: bool,
    /// Its end user is the owner, so what the API gets under that name does not come here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub me: bool,
    /// Whether its chats are read in the background. Absent if it leaves that to the config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learn: Option<Learn>,
    /// Whether its chats may search the web. Absent if it leaves that to the agent and the config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web: Option<bool>,
    /// By name.
    pub files: Vec<ProjectFile>,
}

impl Project {
    pub fn is_none(&self) -> bool {
        self.id == ProjectId::NONE
    }
}

/// A standing file, or a folder of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectFile {
    /// The session whose only message has it attached. Each version has its own.
    pub id: SessionId,
    pub name: String,
    /// About how many it takes as it is stored.
    pub bytes: u64,
    /// When the file that it was read from was last changed.
    #[schemars(with = "String")]
    pub modified_at: Timestamp,
}

/// Where a chat stands, or where a new one would.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub project: Project,
    /// No model is given the chat in another.
    pub private: bool,
}

/// A project in the list of all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedProject {
    /// It names this project and no other.
    pub name: String,
    pub chats: u64,
    pub id: ProjectId,
}
