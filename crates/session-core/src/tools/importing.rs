//! The tools that bring in conversations that were held elsewhere.

use super::tool::{Effect, Tool};
use crate::{
    conversation::{Conversation, Erased, Imported},
    id::{AnySessionId, SessionId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Make an empty session under a given id and dates, for a conversation that was held elsewhere. A
/// session that already has the id is left as it is. Returns its length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportSession {
    /// A UUID for the session.
    #[schemars(with = "AnySessionId")]
    pub id: SessionId,
    /// A title. Without one, the first user message gives it.
    pub title: Option<String>,
    /// The name of the agent that holds the conversation.
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    pub parent: Option<SessionId>,
    /// When the conversation began.
    pub created_at: Option<String>,
    /// When it was last used.
    pub updated_at: Option<String>,
    /// A draft from start_draft, which holds its messages.
    pub draft_id: Option<SessionId>,
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
    /// The name of that project, if it is given by its id and is yet to be made.
    pub project_name: Option<String>,
    /// Keep it from models in other chats.
    pub private: Option<bool>,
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
            project: None,
            project_name: None,
            private: None,
        }
    }
}

impl Tool for ImportSession {
    const NAME: &'static str = "import_session";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    type Answer = SessionLength;
}

/// From [`ImportSession`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionLength {
    /// How many messages the session has.
    pub count: u64,
}

/// Import up to 1,000 conversations at once. A new one is made whole or not at all. One that is
/// there gains the messages whose ids are new; if a message has no id, it is left alone and its
/// result has no count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImportSessions<'a> {
    /// The conversations, each with its messages.
    pub sessions: Cow<'a, [Conversation]>,
    /// With restore, what the user has erased comes back. Default: skip.
    #[serde(default)]
    pub erased: Erased,
}

impl Tool for ImportSessions<'_> {
    const NAME: &'static str = "import_sessions";
    const EFFECT: Effect = Effect::Adds;
    type Answer = ImportedSessions;
}

/// From [`ImportSessions`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ImportedSessions {
    /// What came of each, in order.
    pub imported: Vec<Imported>,
}

/// For importing a conversation whole or not at all: start a draft, which takes append_messages and
/// is in no listing until import_session names it. Returns no draftId if the session is there
/// already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartDraft {
    /// The UUID that the session is to have.
    #[schemars(with = "AnySessionId")]
    pub id: SessionId,
}

impl Tool for StartDraft {
    const NAME: &'static str = "start_draft";
    const EFFECT: Effect = Effect::Adds;
    type Answer = StartedDraft;
}

/// From [`StartDraft`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StartedDraft {
    /// `None` if the session is there already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft_id: Option<SessionId>,
}
