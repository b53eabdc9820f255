//! The tools that save and list memories, that recall, and that prepare the index.

use super::tool::{Effect, Tool};
use crate::{id::SessionId, memory::Memory, project::ProjectId, recall::Recollection};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Save a short, lasting fact about the user, or a wish of theirs, so that all later chats of the
/// project know it.
/// Returns the memory's id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Remember {
    /// One sentence that makes sense alone.
    pub text: String,
    /// The id of a memory that this one makes outdated.
    pub replaces: Option<String>,
    /// The chat in which it is saved, whose project it then has.
    pub session_id: Option<SessionId>,
    /// The message of that chat that it came from, and with which it is erased.
    pub index: Option<u64>,
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
}

impl Remember {
    /// A memory that replaces none, and has no source.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Tool for Remember {
    const NAME: &'static str = "remember";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    type Answer = MemoryRef;
}

/// From [`Remember`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryRef {
    /// The memory that was saved.
    pub id: String,
}

/// List the user's memories, oldest first, with the messages that they came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListMemories {
    /// The maxBytes with which recall is called, which decides how many are out of view.
    #[schemars(range(min = 1))]
    pub max_bytes: Option<u64>,
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
}

impl Tool for ListMemories {
    const NAME: &'static str = "list_memories";
    const EFFECT: Effect = Effect::Reads;
    type Answer = MemoryList;
}

/// From [`ListMemories`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryList {
    /// Oldest first.
    pub memories: Vec<Memory>,
}

/// Get what is known of the user that bears on their message: their memories, and dated quotations
/// from the chats and files of a project. The text is ready to go before a prompt, and is empty if nothing is
/// known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recall {
    /// The user's message, in their words.
    pub query: String,
    /// The most bytes of text to recall. Default 8,800, at most 1 MiB.
    #[schemars(range(min = 1))]
    pub max_bytes: Option<u64>,
    /// The user's time and zone, in which dates are meant, such as 2026-03-01T09:30:00+01:00.
    pub now: Option<String>,
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
}

impl Tool for Recall {
    const NAME: &'static str = "recall";
    const EFFECT: Effect = Effect::Searches;
    type Answer = String;
}

/// For programs that keep their chats here: what recall gives, as JSON, with the source of each
/// item and the reason for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecallDetails {
    /// The user's message. Without one, only the memories.
    pub query: Option<String>,
    /// The most bytes of text to recall. Default 8,800, at most 1 MiB.
    #[schemars(range(min = 1))]
    pub max_bytes: Option<u64>,
    /// The most further bytes for the files, pages, sheets or slides that the query names. Default 0, at most 1 MiB.
    pub named_bytes: Option<u64>,
    /// The user's time and zone, in which dates are meant, such as 2026-03-01T09:30:00+01:00.
    pub now: Option<String>,
    /// The session that asks. Its last turns explain a follow-up, and its forks are left out.
    pub session_id: Option<SessionId>,
    /// The model sees that session's messages from this index on. Default 0.
    pub in_view_from: Option<u64>,
    /// The index of a message that the model sees only cut short, to quote from first.
    pub cut_message: Option<u64>,
    /// Recall from that session and its project's files alone, and no memory.
    #[serde(default)]
    pub only_session: bool,
    /// A project, by its name, its id or its folder's path, or none. Default: that session's.
    pub project: Option<String>,
    /// A further project, whose standing files count too.
    pub files_of: Option<ProjectId>,
    /// The standing files that the model sees whole, and that are not quoted.
    #[serde(default)]
    pub files_in_view: Vec<SessionId>,
    /// The most quotations, apart from those that frame or update them.
    pub max_quotations: Option<u64>,
}

impl Tool for RecallDetails {
    const NAME: &'static str = "recall_details";
    const EFFECT: Effect = Effect::Searches;
    type Answer = Recollection;
}

/// After an import: index new messages for about a second, so that the next search need not. Call
/// it again until remaining is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IndexMessages {}

impl Tool for IndexMessages {
    const NAME: &'static str = "index_messages";
    const EFFECT: Effect = Effect::Searches;
    type Answer = IndexingState;
}

/// From [`IndexMessages`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct IndexingState {
    /// How many sessions are left.
    pub remaining: u64,
}

/// After an import: embed new messages for about a second, if the store searches by meaning. Call
/// it again until remaining is 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EmbedMessages {}

impl Tool for EmbedMessages {
    const NAME: &'static str = "embed_messages";
    const EFFECT: Effect = Effect::Searches;
    type Answer = EmbeddingState;
}

/// From [`EmbedMessages`].
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EmbeddingState {
    /// Whether the store searches by meaning at all.
    pub enabled: bool,
    /// How much work is left, in a unit that suits a progress bar. At 0, all is embedded.
    pub remaining: u64,
}

/// Tell how the store searches by meaning, and whether the user writes in another language than English.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DescribeMeaning {}

impl Tool for DescribeMeaning {
    const NAME: &'static str = "describe_meaning";
    const EFFECT: Effect = Effect::Searches;
    type Answer = Meaning;
}

/// From [`DescribeMeaning`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meaning {
    /// The embedding model's label, or off. Absent if nobody has chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Whether a fair share of their latest messages is not in English.
    pub has_other_languages: bool,
}

/// Stop quoting some words of a message in recall, because the user asks for that, or quote them again.
/// They stay stored, and a search still finds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WithholdWords {
    pub session_id: SessionId,
    /// The message's place there, counted from 0.
    pub index: u64,
    /// Where the words begin, in bytes of the message's content and then its files.
    pub offset: u64,
    /// Their length in bytes.
    pub length: u64,
    /// Quote them again.
    #[serde(default)]
    pub undo: bool,
}

impl Tool for WithholdWords {
    const NAME: &'static str = "withhold_words";
    const EFFECT: Effect = Effect::Adds;
    type Answer = super::Done;
}

/// List the parts of a message that recall no longer quotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListWithheld {
    pub session_id: SessionId,
    /// The message's place there, counted from 0.
    pub index: u64,
}

impl Tool for ListWithheld {
    const NAME: &'static str = "list_withheld";
    const EFFECT: Effect = Effect::Reads;
    type Answer = WithheldSpans;
}

/// From [`ListWithheld`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WithheldSpans {
    /// In bytes of the message's content and then its files.
    pub spans: Vec<std::ops::Range<usize>>,
}
