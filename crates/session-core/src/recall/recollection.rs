//! The memories and quotations of one turn, as data.

use crate::{id::SessionId, memory::Memory, message::Role};
use serde::{Deserialize, Serialize};

/// From `recall_details`: all that is recalled for one turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recollection {
    /// The most needed first.
    pub memories: Vec<RecalledMemory>,
    /// The most needed first. A statement comes after any that updates it.
    pub quotations: Vec<Quotation>,
    /// How many messages search by meaning has yet to reach.
    #[serde(default)]
    pub unembedded: u64,
    /// How many sessions are still being indexed. Until they are, only the likeliest are looked at.
    #[serde(default)]
    pub unindexed: u64,
    /// On a shared server, the token that asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asker: Option<String>,
}

/// A memory that the model is to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecalledMemory {
    #[serde(flatten)]
    pub memory: Memory,
    /// The day on which it was said, in the user's time zone.
    pub date: String,
    pub reason: Reason,
    /// It is in view in every turn, and is said again beside this message, on which it bears.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reminder: bool,
    /// Another token of the same user said it, and not the one that asks.
    #[serde(default, rename = "byColleague", skip_serializing_if = "std::ops::Not::not")]
    pub by_colleague: bool,
}

impl RecalledMemory {
    /// `date` is such as `2026-03-01`.
    pub fn new(memory: Memory, date: String, reason: Reason) -> Self {
        Self { memory, date, reason, reminder: false, by_colleague: false }
    }
}

/// The exact words of a message, or of a part of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Quotation {
    pub session_id: SessionId,
    /// The message's place there, counted from 0.
    pub index: u64,
    pub role: Role,
    /// The speaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it was said, in Unix milliseconds.
    pub time: i64,
    /// The day on which it was said, in the user's time zone.
    pub date: String,
    pub text: String,
    /// For a part of a message, where it starts in [`Message::full_text`](crate::Message::full_text),
    /// in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<usize>,
    /// The attached file that the words are in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The words may be those of someone other than the user and the model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
    /// Another token of the same user wrote them, and not the one that asks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_colleague: bool,
    pub reason: Reason,
    /// The words of it that matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matched: Vec<String>,
    /// It is in view in every turn, and is said again beside this message, on which it bears.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reminder: bool,
}

impl Quotation {
    /// A whole message with no date and no speaker's name.
    pub fn new(session_id: SessionId, index: u64, role: Role, text: String) -> Self {
        Self {
            session_id,
            index,
            role,
            name: None,
            time: 0,
            date: String::new(),
            text,
            offset: None,
            file: None,
            outside: false,
            by_colleague: false,
            reason: Reason::Words,
            matched: Vec::new(),
            reminder: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// It is about the user, and in view whatever they ask.
    Standing,
    /// It has words of the message.
    Words,
    /// It is close to the message in meaning.
    Meaning,
    /// It tells of a part of the user's life that the message touches.
    Topic,
    /// It was said at the time that the message names.
    Time,
    /// It is newer than something else that was recalled, and may have changed it.
    Update,
    /// It stands beside a match, and answers or explains it.
    Context,
    /// It has words of the turns that the message follows on from.
    FollowUp,
    /// A reason that this release does not know.
    #[serde(other)]
    Other,
}

impl Reason {
    /// Completes the sentence "It is there because …", for the user. `by_colleague` says whose it is.
    pub fn in_words(self, by_colleague: bool) -> &'static str {
        match self {
            Self::Standing if by_colleague => "it is about a colleague, and in view in every turn",
            Self::Topic if by_colleague => "your message touches this part of a colleague's life",
            Self::Standing => "it is about you, and in view in every turn",
            Self::Words => "it has words of your message",
            Self::Meaning => "it is close to your message in meaning",
            Self::Topic => "your message touches this part of your life",
            Self::Time => "it was said at the time that you named",
            Self::Update => "it is newer than something else here, and may have changed it",
            Self::Context => "it answers or explains a message that matched",
            Self::FollowUp => "it has words of the turns that your message follows on from",
            Self::Other => "the server chose it",
        }
    }
}
