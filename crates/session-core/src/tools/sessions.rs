//! The tools that list, label and copy sessions.

use super::tool::{Effect, Tool};
use crate::{
    filing::{Filing, SessionFilter, SessionList},
    id::{AnySessionId, SessionId},
    noticing::ReadingCost,
    wire::SessionRef,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List sessions with their titles, dates and lengths, last used first. Pass nextCursor as cursor
/// for the next page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrowseSessions {
    /// The most sessions to return. Default 50, at most 1,000.
    #[schemars(range(min = 1))]
    pub limit: Option<u64>,
    /// The nextCursor of the page before.
    pub cursor: Option<String>,
    /// Also list the sessions in which delegated agents worked.
    #[serde(default)]
    pub delegated: bool,
    /// Only the sessions with this tag.
    pub tag: Option<String>,
    /// Only chats from this program, such as claude-code, codex or gemini.
    pub source: Option<String>,
    /// Only chats of this project, or held in this folder, by its path or its name.
    pub project: Option<String>,
    /// Only the chat in which this token last wrote, if any.
    #[serde(default)]
    pub last_own: bool,
    /// For an export: list every session, also those that hold memories, projects and their files.
    #[serde(default)]
    pub parts: bool,
    /// For a model: the chat in which it asks. Only what that chat may see is reached.
    pub asking_session: Option<SessionId>,
}

impl Tool for BrowseSessions {
    const NAME: &'static str = "browse_sessions";
    const EFFECT: Effect = Effect::Reads;
    type Answer = SessionList;
}

impl BrowseSessions {
    /// A listing of the sessions that `filter` admits.
    pub fn within(filter: SessionFilter) -> Self {
        let SessionFilter { tag, source, project } = filter;
        Self { tag, source, project, ..Self::default() }
    }
}

/// Find chats by the words of their titles and tags, last used first. After its first call, this is
/// quick however many there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindSessions {
    /// Each of these words must be part of the title or of a tag. Default: any chat.
    pub words: Option<String>,
    /// Only the chats with this tag.
    pub tag: Option<String>,
    /// Only chats from this program, such as claude-code, codex or gemini.
    pub source: Option<String>,
    /// Only chats of this project, or held in this folder, by its path or its name.
    pub project: Option<String>,
    /// Only this chat and its other branches.
    pub branches_of: Option<SessionId>,
    /// The most chats to return. Default 50, at most 1,000.
    #[schemars(range(min = 1))]
    pub limit: Option<u64>,
    /// How many to pass over.
    pub offset: Option<u64>,
}

impl Tool for FindSessions {
    const NAME: &'static str = "find_sessions";
    const EFFECT: Effect = Effect::Searches;
    type Answer = SessionList;
}

impl FindSessions {
    /// A search of the chats that `filter` admits.
    pub fn within(filter: SessionFilter) -> Self {
        let SessionFilter { tag, source, project } = filter;
        Self { tag, source, project, ..Self::default() }
    }
}

/// Give a chat the title that a model wrote from its first message, unless a person has named it.
/// Erasing that message erases the title too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SuggestTitle {
    pub session_id: SessionId,
    /// Absent if the model gave none that is of use.
    pub title: Option<String>,
    /// What the request took.
    pub cost: Option<ReadingCost>,
}

impl Tool for SuggestTitle {
    const NAME: &'static str = "suggest_title";
    const EFFECT: Effect = Effect::Adds;
    type Answer = SessionRef;
}

/// Tell whose connection this is, on a shared server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DescribeCaller {}

impl Tool for DescribeCaller {
    const NAME: &'static str = "describe_caller";
    const EFFECT: Effect = Effect::Reads;
    const NEEDS_RECONCILING: bool = false;
    type Answer = Identity;
}

/// From [`DescribeCaller`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// The name of the caller's token, if they have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The user whose sessions they reach.
    pub user: String,
}

/// Give a session a new title.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RenameSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The new title.
    pub title: String,
}

impl Tool for RenameSession {
    const NAME: &'static str = "rename_session";
    const EFFECT: Effect = Effect::Adds;
    type Answer = SessionRef;
}

/// Add a tag to a session, or remove one. Returns its tags.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// A tag to add.
    pub tag: Option<String>,
    /// A tag to remove.
    pub untag: Option<String>,
    /// For an import: the session that it was forked from.
    #[schemars(with = "Option<AnySessionId>")]
    pub forked_from: Option<SessionId>,
    /// How many of that one's messages it began with.
    pub forked_at: Option<u64>,
    /// For an import: the program that it came from.
    pub source: Option<String>,
    /// For an import: the folder in which that program worked.
    pub project: Option<String>,
    /// For our API: a salted hash of its caller's system prompt.
    pub api: Option<String>,
}

impl Tool for FileSession {
    const NAME: &'static str = "file_session";
    const EFFECT: Effect = Effect::Adds;
    const NEEDS_RECONCILING: bool = false;
    type Answer = Filing;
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
            project: filing.folder.clone(),
            api: filing.api.clone(),
            ..Self::new(session_id)
        };
        let tags =
            filing.tags.iter().map(|tag| Self { tag: Some(tag.clone()), ..Self::new(session_id) });
        tags.chain([origin]).filter(|change| *change != Self::new(session_id)).collect()
    }
}

/// Record which agent carries a session on. Leave agent out for none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetSessionAgent {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The name of the agent that holds the conversation.
    pub agent: Option<String>,
}

impl Tool for SetSessionAgent {
    const NAME: &'static str = "set_session_agent";
    const EFFECT: Effect = Effect::Adds;
    type Answer = SessionRef;
}

/// Copy a session, or its start, into a new one that can go another way. The original does not
/// change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForkSession {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// How many messages to copy. Default: all.
    pub count: Option<u64>,
}

impl Tool for ForkSession {
    const NAME: &'static str = "fork_session";
    const EFFECT: Effect = Effect::Adds;
    const IS_SLOW: bool = true;
    type Answer = SessionRef;
}
