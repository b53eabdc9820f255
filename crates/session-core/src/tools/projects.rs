//! The tools that make, change and read projects, and that move chats between them.

use super::tool::{Effect, Tool};
use crate::{
    Attachment, SessionId,
    project::{ListedProject, Place, Project},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List the projects by name, each with its id and how many chats it has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListProjects {
    /// For a menu: only this many of the newest that are no end user's, with their chats uncounted.
    #[schemars(range(min = 1))]
    pub latest: Option<u64>,
}

impl Tool for ListProjects {
    const NAME: &'static str = "list_projects";
    const EFFECT: Effect = Effect::Reads;
    type Answer = ProjectList;
}

/// From [`ListProjects`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectList {
    pub projects: Vec<ListedProject>,
}

/// Get a project's instructions, model and standing files, or those of the project that a chat is in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadProject {
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
    /// A chat, in place of that. The answer also says whether it is private.
    pub session_id: Option<SessionId>,
}

impl Tool for ReadProject {
    const NAME: &'static str = "read_project";
    const EFFECT: Effect = Effect::Reads;
    const NEEDS_RECONCILING: bool = false;
    type Answer = Place;
}

/// Make a project, or change one. What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SaveProject {
    /// The project, by its name, its id or its folder's path.
    pub project: String,
    /// Make it, and refuse if the name is taken.
    #[serde(default)]
    pub create: bool,
    /// A new name.
    pub name: Option<String>,
    /// What steers every reply in it. A space alone removes them.
    pub instructions: Option<String>,
    /// The label of the only model that gets its words unasked. A space alone removes it.
    pub model: Option<String>,
    /// The address at which that model is reached.
    pub endpoint: Option<String>,
    /// Whether it also sees the memories that are in no project.
    pub personal: Option<bool>,
    /// For an end user's project: whether that person is the owner.
    pub me: Option<bool>,
    /// Whether its chats are read for facts in the background: auto, off, or none for what the config says.
    pub learn: Option<String>,
    /// Whether its chats may search the web: true, false, or none for what the agent or the config says.
    pub web: Option<String>,
}

impl SaveProject {
    /// The arguments, with no change set.
    pub fn new(project: impl Into<String>) -> Self {
        Self { project: project.into(), ..Self::default() }
    }
}

impl Tool for SaveProject {
    const NAME: &'static str = "save_project";
    const EFFECT: Effect = Effect::Adds;
    type Answer = Project;
}

/// Give a project a standing file, in place of any that has the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttachFile {
    /// The project, by its name, its id or its folder's path.
    pub project: String,
    /// The name of the file or the folder.
    pub name: String,
    /// What it holds, as {name, mediaType, text or data} for each file.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub attachments: Vec<Attachment>,
    /// When the file was last changed. Default: now.
    pub modified_at: Option<String>,
}

impl Tool for AttachFile {
    const NAME: &'static str = "attach_file";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const IS_SLOW: bool = true;
    type Answer = Project;
}

/// Move a chat to a project, with its branches, its delegates and their memories, or say whether
/// it is private. Use only when the user asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlaceSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The project, by its name, its id or its folder's path, or none.
    pub project: Option<String>,
    /// Whether models are kept from it in other chats.
    pub private: Option<bool>,
    /// Leave its other branches as they are. By default they are moved, or made private, with it.
    #[serde(default)]
    pub alone: bool,
}

impl Tool for PlaceSession {
    const NAME: &'static str = "place_session";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const NEEDS_RECONCILING: bool = false;
    type Answer = Place;
}
