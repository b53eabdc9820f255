//! Where a session stands among the others: its project, its tags, its original, and where it was held.

use crate::{agents::Program, id::SessionId, project::ProjectId, wire::SessionInfo};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A chat is pinned by this tag, so that the pin goes wherever tags do.
pub const PINNED: &str = "pinned";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Filing {
    /// In the form that [`tag_named`] gives.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
    /// The session that it was forked from, which may be gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<SessionId>,
    /// How many of that one's messages it began with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at: Option<u64>,
    /// The program that it was imported from, such as `codex`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The folder in which that program worked.
    #[serde(rename = "project", skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Present if the API began it: a salted hash of its caller's system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    /// The session from which all of its branches come. It outlasts the deletion of any of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<SessionId>,
    /// Absent if nobody has put it anywhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<ProjectId>,
    /// Whether models are kept from it in other chats. Absent if nobody has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<bool>,
    /// When either of those was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub placed_at: Option<Timestamp>,
    /// A model wrote its title from its first message, so the title is erased with that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub title_is_derived: bool,
}

impl Filing {
    pub fn is_pinned(&self) -> bool {
        self.tags.contains(PINNED)
    }

    pub fn is_private(&self) -> bool {
        self.private == Some(true)
    }

    /// `None` for a log whose folder has yet to be traced to its repository.
    pub fn project(&self) -> Option<ProjectId> {
        self.project_id.or(self.folder.is_none().then_some(ProjectId::NONE))
    }

    /// Removes the folder's name. The session stays in that folder's project.
    pub fn forget_folder(&mut self) {
        let folder = self.folder.take();
        self.project_id = self.project_id.or(folder.as_deref().map(ProjectId::of_folder));
    }

    /// Takes its project, its family and whether it is private from `other`.
    pub fn take_place_of(&mut self, other: &Self) {
        (self.project_id, self.private) = (other.project_id, other.private);
        (self.family, self.placed_at) = (other.family, other.placed_at);
    }

    /// Takes in where another copy of the session stands. The later change holds, and what only one
    /// of the two says is kept.
    pub fn merge_place(&mut self, other: &Self) {
        let (later, earlier) =
            if other.placed_at > self.placed_at { (other, &*self) } else { (&*self, other) };
        (self.project_id, self.private, self.family, self.placed_at) = (
            later.project_id.or(earlier.project_id),
            later.private.or(earlier.private),
            later.family.or(earlier.family),
            later.placed_at,
        );
    }

    /// The coding agent whose log the session is, if it is one.
    pub fn program(&self) -> Option<Program> {
        Program::with_source(self.source.as_deref()?)
    }
}

/// Which sessions to list or search. The default admits all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionFilter {
    /// Only those with this tag.
    pub tag: Option<String>,
    /// Only those from this program. `chatbot` means those that name none.
    pub source: Option<String>,
    /// Only those of this project, or held in this folder or below it. A name that is no whole path
    /// may be any part of the folder.
    pub project: Option<String>,
}

impl SessionFilter {
    pub fn of_project(project: ProjectId) -> Self {
        Self { project: Some(project.to_string()), ..Self::default() }
    }

    pub fn tagged(tag: Option<&str>) -> Self {
        Self { tag: tag.map(str::to_owned), ..Self::default() }
    }

    /// `named` is the project that the filter names, if there is one.
    pub fn admits(&self, filing: &Filing, named: Option<ProjectId>) -> bool {
        if let Some(tag) = &self.tag
            && !filing.tags.contains(&tag_named(tag))
        {
            return false;
        }
        if let Some(source) = &self.source
            && !source.eq_ignore_ascii_case(filing.source.as_deref().unwrap_or("chatbot"))
        {
            return false;
        }
        let Some(wanted) = &self.project else { return true };
        let is_in_folder =
            |folder: &String| named != Some(ProjectId::NONE) && is_within(folder, wanted);
        (named.is_some() && filing.project() == named)
            || filing.folder.as_ref().is_some_and(is_in_folder)
    }
}

/// The paths may be another system's, so they are compared as text.
fn is_within(project: &str, wanted: &str) -> bool {
    let project = format!("{}/", project.replace('\\', "/"));
    let wanted = format!("{}/", wanted.replace('\\', "/").trim_end_matches('/'));
    project.starts_with(&wanted) || project.contains(&format!("/{wanted}"))
}

/// A session as `browse_sessions` lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FiledSession {
    #[serde(flatten)]
    pub info: SessionInfo,
    #[serde(flatten)]
    pub filing: Filing,
    /// On a shared server, the token that wrote its last message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_author: Option<String>,
    /// The name of its project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_name: Option<String>,
}

impl FiledSession {
    pub fn new(info: SessionInfo, filing: Filing) -> Self {
        Self { info, filing, last_author: None, project_name: None }
    }
}

/// From `browse_sessions`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionList {
    /// Last used first.
    pub sessions: Vec<FiledSession>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// The tag that someone means by `name`: letter case and a leading `#` do not count.
pub fn tag_named(name: &str) -> String {
    crate::text::one_line(name.trim().trim_start_matches('#'), name.len()).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_is_named_by_its_path_a_folder_above_it_or_a_part() {
        for wanted in ["/home/ada/shop", "/home/ada/shop/", "/home", "/", "shop", "ada/shop"] {
            assert!(is_within("/home/ada/shop", wanted), "{wanted}");
        }
        for other in ["/home/ada/sho", "/ada", "hop", "/home/ada/shop/src"] {
            assert!(!is_within("/home/ada/shop", other), "{other}");
        }
        assert!(is_within(r"C:\code\shop", "C:/code"));
    }
}
