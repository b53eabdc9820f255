//! The results of the server's tools, and how they fail.

use crate::{
    id::SessionId,
    message::{Entry, Role},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::error_code::{ERASED_MEANWHILE, ErrorCode, not_found};

/// The name of a store that is only in its server's memory.
pub const UNSAVED_STORE: &str = "sqlite::unsaved:";

/// What is known of a session apart from its messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub session_id: SessionId,
    /// The given title or else the start of the first user message.
    pub title: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When it was last used.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    #[serde(default)]
    pub count: u64,
    /// The agent that carries it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session whose agent delegated this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
    /// Why the session cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
}

/// From `append_messages`: what a caller needs to update its own copy of the session without reading
/// it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppendReceipt {
    /// The session's new length.
    pub count: u64,
    /// As in [`Page::revision`], at the moment of the append.
    pub revision: String,
    /// The name with which the server signed the messages, as by
    /// [`Message::sign`](crate::Message::sign).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

impl AppendReceipt {
    /// The receipt for messages that were not signed.
    pub fn new(count: u64, revision: String) -> Self {
        Self { count, revision, author: None }
    }
}

/// From `read_messages`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Page<M = Entry> {
    /// Oldest first. There may be fewer than were asked for.
    pub messages: Vec<M>,
    pub count: u64,
    /// Changes when stored messages change, as by a forget or an edit of the file.
    pub revision: String,
}

/// From `read_context`: what a model needs of a session, however long it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Context<M = Entry> {
    pub session: SessionInfo,
    /// As [`Page::revision`].
    pub revision: String,
    /// The system notes in force, oldest first.
    pub notes: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Entry>,
    /// The newest messages that the summary does not cover, without system and retracted ones.
    pub messages: Vec<M>,
    /// The index from which `messages` were taken.
    pub start: u64,
    /// Messages before this index are in the summary.
    /// Read up to it by passing `start` as `before`.
    pub summarised: u64,
}

/// From the tools that make, change or remove a session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRef {
    pub session_id: SessionId,
}

/// One message that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub session_id: SessionId,
    /// The message's place there, counted from 0.
    pub index: u64,
    /// The message's [`Entry::key`].
    pub id: String,
    pub role: Role,
    pub content: String,
    /// When it was made, in RFC 3339.
    pub created_at: String,
    /// Higher is better. Scores compare only within one search.
    pub score: f64,
    /// How much of the query's weight the message itself holds, from 0 to 1.
    /// Stop words weigh nothing.
    pub coverage: f64,
    /// The best part of the message, with matching words between `«` and `»`.
    pub snippet: String,
    /// The sentence of the best match, in bytes of the message's content and then its files.
    #[serde(default)]
    pub sentence: std::ops::Range<usize>,
    pub title: String,
    /// The message has attachments, or other text from outside the conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
    /// The speaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// From `search_messages`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hits {
    /// Best first.
    pub hits: Vec<Hit>,
    /// How many there are on all pages. Of each word, only the newest 1,000 passages count.
    pub total: u64,
    /// How many messages of people, and not of the assistant or a tool, hold all of the query's words.
    pub typed_with_all_words: u64,
    /// The offset of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<u64>,
}

/// What a caller with one project is told when it asks for more.
pub const ONE_PROJECT_ONLY: &str = "this connection keeps to one project, and cannot do that; \
    use a token or a server that has all projects.";
