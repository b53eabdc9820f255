//! Where a session stands among the others: its tags, its original, and where it was held.

use crate::{agents::Program, id::SessionId, wire::SessionInfo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Present if the API began it: salted hashes of its caller's `user` and system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
}

impl Filing {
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
    /// Only those held in this folder or below it. A name that is no whole path may be any part.
    pub project: Option<String>,
}

impl SessionFilter {
    pub fn tagged(tag: Option<&str>) -> Self {
        Self { tag: tag.map(str::to_owned), ..Self::default() }
    }

    pub fn admits(&self, filing: &Filing) -> bool {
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
        match (&self.project, &filing.project) {
            (Some(wanted), Some(project)) => is_within(project, wanted),
            (wanted, _) => wanted.is_none(),
        }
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
}

impl FiledSession {
    pub fn new(info: SessionInfo, filing: Filing) -> Self {
        Self { info, filing, last_author: None }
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
