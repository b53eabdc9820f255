//! Conversations that were held elsewhere, as `import_sessions` takes them.

use crate::{filing::Filing, id::SessionId, message::Message};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A session with its messages, or with those that it has gained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// The same whenever the same conversation is imported.
    pub id: SessionId,
    /// Without one, the title follows the first user message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session that delegated it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    #[serde(flatten)]
    pub filing: Filing,
    /// What its project is called, if that has to be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_name: Option<String>,
    /// Oldest first.
    pub messages: Vec<Message>,
}

impl Conversation {
    pub fn new(id: SessionId, created_at: Timestamp) -> Self {
        Self {
            id,
            title: None,
            agent: None,
            parent: None,
            created_at,
            updated_at: created_at,
            filing: Filing::default(),
            project_name: None,
            messages: Vec::new(),
        }
    }
}

/// What an import does with what the user has erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Erased {
    /// It stays out.
    #[default]
    Skip,
    /// It comes back, and is no longer kept out.
    Restore,
}

/// What came of one [`Conversation`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Imported {
    /// How many messages were new. `None` if it was left alone, because the session is there and
    /// a message has no id by which to tell whether it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    /// How many stayed out because the user had erased them.
    pub erased: u64,
    /// Why its session cannot be added to. The others are not held up by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
}
