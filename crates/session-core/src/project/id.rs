//! What tells one project from another.

use crate::{SessionId, SessionKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The id of the session that holds a project's settings, or `none`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
pub struct ProjectId(Option<SessionId>);

impl ProjectId {
    /// Where all is that is in no project. It has walls like any project.
    pub const NONE: Self = Self(None);

    /// The same id for the same `origin`, on any machine.
    pub fn derived_from(origin: &str) -> Self {
        Self::beginning_as(SessionId::derived_from(origin).with_flag(false))
    }

    pub fn random() -> Self {
        Self::beginning_as(SessionId::random().with_flag(false))
    }

    pub(super) fn of_end_user(name: &str) -> Self {
        Self::beginning_as(SessionId::derived_from(name).with_flag(true))
    }

    fn beginning_as(id: SessionId) -> Self {
        Self(Some(id.as_part(SessionKind::Project)))
    }

    /// A desk has thousands of these, and a list of the owner's own passes over them unread.
    pub fn is_end_users(self) -> bool {
        self.0.is_some_and(SessionId::has_flag)
    }

    /// `root` is a repository's top folder, or a folder that is in no repository.
    pub fn of_folder(root: &str) -> Self {
        Self::derived_from(&format!("folder:{}", root.trim_end_matches(['/', '\\'])))
    }

    /// The project whose settings or memories a session holds, if it is of such a kind.
    pub fn of_part(session: SessionId) -> Option<Self> {
        match session.kind() {
            SessionKind::Memories if session == SessionId::MEMORIES => Some(Self::NONE),
            SessionKind::Memories | SessionKind::Project => Some(Self::beginning_as(session)),
            SessionKind::Chat | SessionKind::File | SessionKind::Picture | SessionKind::Facts => {
                None
            }
        }
    }

    /// The session that has its name for a title, and its settings for messages.
    pub fn session(self) -> Option<SessionId> {
        self.0
    }

    /// The id of one version of its file `name`. All versions have the same [stem](SessionId::stem).
    pub fn file_version(self, name: &str, version: SessionId, kind: SessionKind) -> SessionId {
        SessionId::derived_from(&format!("{self} {name}")).joined_with(version).as_part(kind)
    }

    /// The session that holds its memories.
    pub fn memories(self) -> SessionId {
        self.0.map_or(SessionId::MEMORIES, |id| id.as_part(SessionKind::Memories))
    }
}

impl FromStr for ProjectId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<SessionId>() {
            Ok(id) if id.kind() == SessionKind::Project => Ok(Self(Some(id))),
            _ if text.eq_ignore_ascii_case("none") => Ok(Self::NONE),
            _ => Err("a project's id is none, or as list_projects gives it"),
        }
    }
}

impl TryFrom<String> for ProjectId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<ProjectId> for String {
    fn from(id: ProjectId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for ProjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(id) => id.fmt(f),
            None => f.write_str("none"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_project_are_known_by_their_ids() {
        for project in [ProjectId::NONE, ProjectId::random(), ProjectId::of_folder("/code/shop")] {
            assert_eq!(project.to_string().parse(), Ok(project));
            assert!(project.memories().is_memories());
            assert_eq!(ProjectId::of_part(project.memories()), Some(project));
        }
        let with_the_same_ending: SessionId =
            "1b9d6bcd-bbfd-4b2d-9b5d-ab8d70726f6a".parse().unwrap();
        assert!(with_the_same_ending.is_chat());
        assert_eq!(ProjectId::of_folder("/code/shop/"), ProjectId::of_folder("/code/shop"));
        assert_ne!(ProjectId::of_folder("/code/shop"), ProjectId::of_folder("/work/shop"));
    }
}
