//! Memories: short standing facts and wishes of one user.
//!
//! They are the messages of a [reserved session](crate::project::ProjectId::memories) for each
//! project, so whatever stores, copies or exports sessions carries them too.

use crate::{
    id::SessionId,
    message::{Message, Source},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub(crate) const SOURCE_ID: &str = "sourceId";
pub(crate) const SAVED_IN: &str = "savedIn";
pub(crate) const SOURCE_SPAN: &str = "sourceSpan";
pub(crate) const PURPOSE: &str = "purpose";

/// Why a message that is no memory stands among them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// The words that it names are no longer quoted.
    Withhold,
    /// The memories that it retracts were saved in a turn that is taken back. What they replaced holds again.
    Undo,
}

impl Message {
    /// For a memory, the id of the message that it came from. That outlasts the index in
    /// [`derived_from`](Self::derived_from), which a merge of two machines' files may shift.
    pub fn source_id(&self) -> Option<&str> {
        self.extra.get(SOURCE_ID)?.as_str()
    }

    /// For a memory, the chat that it came from or was typed in.
    pub fn origin(&self) -> Option<SessionId> {
        let typed_in = || self.extra.get(SAVED_IN)?.as_str()?.parse().ok();
        self.derived_from.first().map(|source| source.session_id).or_else(typed_in)
    }

    /// It then goes where that chat goes, but is not erased with it.
    pub fn set_saved_in(&mut self, chat: SessionId) {
        self.extra.insert(SAVED_IN.to_owned(), chat.to_string().into());
    }

    pub fn set_source_id(&mut self, id: &str) {
        self.extra.insert(SOURCE_ID.to_owned(), id.into());
    }

    /// For a memory or a noticed fact, the bytes of its source's content that it came from, if not all.
    pub fn source_span(&self) -> Option<Range<usize>> {
        let (start, end) = Deserialize::deserialize(self.extra.get(SOURCE_SPAN)?).ok()?;
        Some(start..end)
    }

    pub fn set_source_span(&mut self, span: Range<usize>) {
        self.extra.insert(SOURCE_SPAN.to_owned(), serde_json::json!([span.start, span.end]));
    }

    pub fn purpose(&self) -> Option<Purpose> {
        Purpose::deserialize(self.extra.get(PURPOSE)?).ok()
    }

    pub fn set_purpose(&mut self, purpose: Purpose) {
        self.extra.insert(PURPOSE.to_owned(), serde_json::json!(purpose));
    }
}

/// One fact or wish that is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// Short, and unique among its user's memories.
    pub id: String,
    /// One line.
    pub text: String,
    /// When it was said, in RFC 3339.
    pub created_at: String,
    /// The messages that it came from. There are none if someone gave it directly.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// On a shared server, the token whose holder said it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// It came from a private chat, so no other chat is given it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    /// There is no room to send it in every turn, so it comes only when it bears on a message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_view: bool,
}

impl Memory {
    pub fn new(id: String, text: String, created_at: String) -> Self {
        Self {
            id,
            text,
            created_at,
            sources: Vec::new(),
            speaker: None,
            private: false,
            out_of_view: false,
        }
    }

    /// When it was said, in Unix milliseconds. It is 0 if that is not known.
    pub fn millisecond(&self) -> i64 {
        self.created_at.parse().map_or(0, Timestamp::as_millisecond)
    }
}
