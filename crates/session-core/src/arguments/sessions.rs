//! The tools that list, label, copy and delete sessions.

use super::tool::ToolArguments;
use crate::{
    conversation::{Conversation, Erased},
    erasure::Shown,
    filing::{Filing, SessionFilter},
    id::SessionId,
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Lists sessions, last used first. The answer is a [`SessionList`](crate::wire::SessionList).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BrowseSessions {
    /// The most sessions to return. Default 50, at most 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// The `next_cursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// Also list the sessions in which delegated agents worked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delegated: bool,
    /// Only the sessions with this tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// Only the sessions from this program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Only the sessions of this project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Only the chat in which the caller's token last wrote, if there is one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last_own: bool,
}

impl BrowseSessions {
    /// The arguments, with no option set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only the sessions that `filter` admits.
    #[must_use]
    pub fn within(self, filter: SessionFilter) -> Self {
        let SessionFilter { tag, source, project } = filter;
        Self { tag, source, project, ..self }
    }
}

impl ToolArguments for BrowseSessions {
    const TOOL: &'static str = "browse_sessions";
}

/// Gives a session a new title. The answer is a [`SessionRef`](crate::wire::SessionRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RenameSession {
    /// The session.
    pub session_id: SessionId,
    /// The new title.
    pub title: String,
}

impl RenameSession {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId, title: impl Into<String>) -> Self {
        Self { session_id, title: title.into() }
    }
}

impl ToolArguments for RenameSession {
    const TOOL: &'static str = "rename_session";
}

/// Changes a session's tags or origin. The answer is its [`Filing`](crate::filing::Filing).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FileSession {
    /// The session.
    pub session_id: SessionId,
    /// A tag to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// A tag to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untag: Option<String>,
    /// For an import: the session that it was forked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<SessionId>,
    /// How many of that one's messages it began with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at: Option<u64>,
    /// For an import: the program that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// For an import: the folder in which that program worked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// For the API: what tells its caller from others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
}

impl FileSession {
    /// The arguments, with no change set.
    pub fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            tag: None,
            untag: None,
            forked_from: None,
            forked_at: None,
            source: None,
            project: None,
            api: None,
        }
    }

    /// The calls that give a session all of `filing`.
    pub fn all_of(session_id: SessionId, filing: &Filing) -> Vec<Self> {
        let origin = Self {
            forked_from: filing.forked_from,
            forked_at: filing.forked_at,
            source: filing.source.clone(),
            project: filing.project.clone(),
            api: filing.api.clone(),
            ..Self::new(session_id)
        };
        let tags =
            filing.tags.iter().map(|tag| Self { tag: Some(tag.clone()), ..Self::new(session_id) });
        tags.chain([origin]).filter(|change| *change != Self::new(session_id)).collect()
    }
}

impl ToolArguments for FileSession {
    const TOOL: &'static str = "file_session";
}

/// Records which agent carries a session on.
/// The answer is a [`SessionRef`](crate::wire::SessionRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SetSessionAgent {
    /// The session.
    pub session_id: SessionId,
    /// The agent's name. Without one, the session has no agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

impl SetSessionAgent {
    /// The arguments, with no option set.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, agent: None }
    }
}

impl ToolArguments for SetSessionAgent {
    const TOOL: &'static str = "set_session_agent";
}

/// Copies a session, or its start, into a new one.
/// The answer is the copy's [`SessionRef`](crate::wire::SessionRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ForkSession {
    /// The session.
    pub session_id: SessionId,
    /// How many messages to copy. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

impl ForkSession {
    /// The arguments, with no option set.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, count: None }
    }
}

impl ToolArguments for ForkSession {
    const TOOL: &'static str = "fork_session";
}

/// Makes an empty session under a given id, unless there is one already.
/// The answer is its length, as [`Appended`](crate::wire::Appended).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImportSession {
    /// The id that the session gets.
    pub id: SessionId,
    /// Without one, the first user message gives the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The name of the agent that holds the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
    /// When the conversation began. Default: now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    /// When it was last used. Default: when it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
    /// A draft from [`StartDraft`], whose messages the session is made with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft_id: Option<SessionId>,
}

impl ImportSession {
    /// The arguments, with no option set.
    pub fn new(id: SessionId) -> Self {
        Self {
            id,
            title: None,
            agent: None,
            parent: None,
            created_at: None,
            updated_at: None,
            draft_id: None,
        }
    }
}

impl ToolArguments for ImportSession {
    const TOOL: &'static str = "import_session";
}

/// Adds many conversations at once. The answer has an [`Imported`](crate::conversation::Imported)
/// for each, under `imported`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImportSessions<'a> {
    /// Up to 1,000.
    pub sessions: Cow<'a, [Conversation]>,
    /// Whether what the user has erased may come back.
    #[serde(default)]
    pub erased: Erased,
}

impl<'a> ImportSessions<'a> {
    /// The arguments.
    pub fn new(sessions: &'a [Conversation], erased: Erased) -> Self {
        Self { sessions: sessions.into(), erased }
    }
}

impl ToolArguments for ImportSessions<'_> {
    const TOOL: &'static str = "import_sessions";
}

/// Starts a draft: a session that takes appends, and is in no listing until [`ImportSession`] names
/// it. The answer has its id under `draftId`, unless the session is there already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StartDraft {
    /// The id that the session is to get.
    pub id: SessionId,
}

impl StartDraft {
    /// The arguments, all of which are required.
    pub fn new(id: SessionId) -> Self {
        Self { id }
    }
}

impl ToolArguments for StartDraft {
    const TOOL: &'static str = "start_draft";
}

/// Deletes a session for good, with the sessions that it delegated.
/// The answer is a [`SessionRef`](crate::wire::SessionRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DeleteSession {
    /// The session.
    pub session_id: SessionId,
    /// Refuse if the session has any message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_if_empty: bool,
    /// From a [`Preview`](crate::erasure::Preview). With it, what was written since then stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
}

impl DeleteSession {
    /// The arguments, with no option set.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, only_if_empty: false, shown: None }
    }
}

impl ToolArguments for DeleteSession {
    const TOOL: &'static str = "delete_session";
}
