//! The tools with which a program has a model read chats for facts, and with which the user reviews those.

use super::{Effect, MemoryRef, Tool};
use crate::{
    SessionId,
    noticing::{Fact, NoticedFact, ReadingCost, UnreadMessage},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Note that a chat is to be read for facts by the provider that holds it, so that a later run does it
/// if this one cannot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueReading {
    pub session_id: SessionId,
    /// The provider's address, as its replies have it.
    pub endpoint: String,
    /// The index of the first message to read.
    pub from: u64,
    /// The user has left it. Otherwise list_unread has it only after five minutes with no message.
    #[serde(default)]
    pub is_left: bool,
}

impl Tool for QueueReading {
    const NAME: &'static str = "queue_reading";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const NEEDS_RECONCILING: bool = false;
    type Answer = Done;
}

/// From the tools that have nothing to tell.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Done {}

/// List the chats that may have messages which no model has read for facts, oldest first. Private chats
/// and agents' logs are never among them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListUnread {
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
    /// Only those that are queued for the provider at this address.
    pub endpoint: Option<String>,
}

impl Tool for ListUnread {
    const NAME: &'static str = "list_unread";
    const EFFECT: Effect = Effect::Searches;
    type Answer = UnreadChats;
}

/// From [`ListUnread`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnreadChats {
    pub chats: Vec<SessionId>,
}

/// Get the first 1,000 messages that the user typed in a chat and that no model has read for facts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadUnread {
    pub session_id: SessionId,
    /// Only those that are queued for the provider at this address, and that it answered. If there are
    /// none, the chat leaves its queue.
    pub endpoint: Option<String>,
    /// Only those from this index on.
    #[serde(default)]
    pub from: u64,
    /// Also those that have been read.
    #[serde(default)]
    pub again: bool,
}

impl Tool for ReadUnread {
    const NAME: &'static str = "read_unread";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const NEEDS_RECONCILING: bool = false;
    type Answer = UnreadMessages;
}

/// From [`ReadUnread`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnreadMessages {
    pub messages: Vec<UnreadMessage>,
}

/// Take the right to read some of a chat's messages for 20 seconds, or renew it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaimReading {
    pub session_id: SessionId,
    /// Any text that only this reader has.
    pub lease: String,
    /// The messages' indexes.
    pub indexes: Vec<u64>,
    /// They may have been read before.
    #[serde(default)]
    pub again: bool,
}

impl Tool for ClaimReading {
    const NAME: &'static str = "claim_reading";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const NEEDS_RECONCILING: bool = false;
    type Answer = ClaimAnswer;
}

/// From [`ClaimReading`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClaimAnswer {
    pub claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Claim {
    Granted,
    /// Another reader is at work on the chat.
    Busy,
    /// One of the messages has been read or erased meanwhile, or the chat made private.
    Outdated,
}

/// Store the facts that a model found, and give the lease back. A fact whose quotation is in none of the
/// messages is discarded, and all are if one of the messages was erased meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FinishReading {
    pub session_id: SessionId,
    /// As it was claimed.
    pub lease: String,
    /// The messages that were read, as read_unread gave them. None if the reading failed.
    pub messages: Vec<UnreadMessage>,
    pub facts: Vec<Fact>,
    /// What the request took.
    pub cost: Option<ReadingCost>,
    /// Take the chat out of the queue for this address, since that model gave no usable answer.
    pub dequeue: Option<String>,
}

impl Tool for FinishReading {
    const NAME: &'static str = "finish_reading";
    const EFFECT: Effect = Effect::Adds;
    const NEEDS_RECONCILING: bool = false;
    type Answer = NoticedList;
}

/// List what reading chats for facts has taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListReadingCosts {
    /// Only this chat's. Default: all.
    pub session_id: Option<SessionId>,
}

impl Tool for ListReadingCosts {
    const NAME: &'static str = "list_reading_costs";
    const EFFECT: Effect = Effect::Reads;
    type Answer = ReadingCosts;
}

/// From [`ListReadingCosts`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReadingCosts {
    pub costs: Vec<ReadingCost>,
}

/// For the user's review: list the newest 2,000 facts that a model noticed, oldest first. They are
/// guesses, so do not give them to a model as true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListNoticed {
    /// A project, by its name, its id or its folder's path, or none. Default: the server's.
    pub project: Option<String>,
}

impl Tool for ListNoticed {
    const NAME: &'static str = "list_noticed";
    const EFFECT: Effect = Effect::Searches;
    type Answer = NoticedList;
}

/// From [`ListNoticed`] and [`FinishReading`].
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoticedList {
    pub facts: Vec<NoticedFact>,
}

/// Make a noticed fact a memory, because the user says that it is true.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeepNoticed {
    /// The fact's id.
    pub id: String,
    /// Its chat, which saves looking for it.
    pub session_id: Option<SessionId>,
}

impl Tool for KeepNoticed {
    const NAME: &'static str = "keep_noticed";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    type Answer = MemoryRef;
}

/// Erase a noticed fact, because the user says that it is not about them. Its words are no longer quoted,
/// though a search still finds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DropNoticed {
    /// The fact's id.
    pub id: String,
    /// Its chat, which saves looking for it.
    pub session_id: Option<SessionId>,
}

impl Tool for DropNoticed {
    const NAME: &'static str = "drop_noticed";
    const EFFECT: Effect = Effect::Destroys;
    type Answer = Done;
}
