//! What can be erased, and what comes of it.

use crate::{
    id::SessionId,
    message::{Role, Source},
};
use serde::{Deserialize, Serialize};

/// What a user asks to have erased. Whatever was derived from it goes too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// One message.
    Message(Source),
    /// A session.
    Session(SessionId),
    /// The memory with this id, and those that it superseded.
    Memory(String),
    /// Every message that holds this text, in any letter case.
    Text(String),
}

/// What an erasure did. It holds none of the erased text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Erasure {
    /// How many messages were emptied, or lost the arguments of their calls.
    pub messages: u64,
    /// How many memories went.
    pub memories: u64,
    /// How many sessions were deleted.
    pub sessions: u64,
    /// The user's own copies, which stay: one in each fork, and memories that they gave directly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<Source>,
    /// Files of ours that still hold the text, and why. While there is one, it is not erased.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<String>,
    /// Places that may hold the text, and that we do not or cannot change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub out_of_reach: Vec<String>,
}

/// From `preview_erasure`: what an erasure would take.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Preview {
    /// Its counts and copies.
    pub erasure: Erasure,
    /// The first of the messages that hold a [`Target::Text`].
    pub found: Vec<Found>,
    /// What a client should remove from its own files first.
    pub typed: Typed,
}

/// A message that holds the text that is to be erased.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    /// Where it is.
    pub source: Source,
    /// Who it is from.
    pub role: Role,
    /// One line from around the text.
    pub excerpt: String,
}

impl Found {
    /// All of its fields are required.
    pub fn new(source: Source, role: Role, excerpt: String) -> Self {
        Self { source, role, excerpt }
    }
}

/// What the user typed of all that an erasure takes. Their input history holds it too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Typed {
    /// Whatever holds this goes, however short it is. It is in lower case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<String>,
    /// Whole messages, notes, memories and titles, in lower case.
    pub texts: Vec<String>,
    /// The sessions that are deleted.
    pub sessions: Vec<SessionId>,
}

impl Typed {
    /// For the erasure of a [`Target::Text`].
    pub fn of_phrase(text: &str) -> Self {
        Self { phrase: Some(text.trim().to_lowercase()), ..Self::default() }
    }
}
