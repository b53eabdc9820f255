//! What can be erased, and what comes of it.

use crate::{id::SessionId, message::Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a user asks to have erased. Whatever was derived from it goes too.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Message(Source),
    Session(SessionId),
    /// The memory with this id, and those that it superseded.
    Memory(String),
    /// The title that was given to a session.
    Title(SessionId),
    /// Everything that holds this text, as a [`Phrase`](super::Phrase) finds it.
    Text(String),
}

/// What an erasure did. It holds none of the erased text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Erasure {
    /// How many messages were emptied, or lost the arguments of their calls.
    pub messages: u64,
    pub memories: u64,
    /// How many noticed facts were erased, apart from those of deleted chats.
    #[serde(default)]
    pub facts: u64,
    pub sessions: u64,
    /// How many messages would have gone too, and stay because they came after the preview.
    pub newer: u64,
    /// The messages and memories that repeat its words, and stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<Source>,
    /// Files of ours that still hold the text, and why. While there is one, it is not erased.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<String>,
    /// Places that may hold the text, and that we do not or cannot change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub out_of_reach: Vec<String>,
}

impl Erasure {
    /// What to tell the user if any messages are [`newer`](Self::newer).
    pub fn newer_in_words(&self) -> Option<String> {
        let what = match self.newer {
            0 => return None,
            1 => "1 message was written after the preview, and stays".to_owned(),
            count => format!("{count} messages were written after the preview, and stay"),
        };
        Some(format!("{what}; ask again to erase what is new too"))
    }
}
