//! The memories and quotations of one turn, as data.

use super::Explanation;
use crate::{id::SessionId, memory::Memory, message::Role, text::QUESTION_MARKS};
use serde::{Deserialize, Serialize};

/// From `recall_details`: all that is recalled for one turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recollection {
    /// The most needed first.
    pub memories: Vec<RecalledMemory>,
    /// The most needed first. Each comes after its frame, and after any that may update it.
    pub quotations: Vec<Quotation>,
    /// How many messages search by meaning has yet to reach.
    #[serde(default)]
    pub unembedded: u64,
    /// How many sessions are still being indexed. The likeliest come first.
    #[serde(default)]
    pub unindexed: u64,
    /// On a shared server, the token that asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asker: Option<String>,
}

impl Recollection {
    /// For a small model: no reply that echoes what has changed, and past `bytes` nothing but the best
    /// quotation with what it needs. A project's files, and what is named, are not counted.
    pub fn keep_best_quotations(&mut self, message: &str, bytes: usize) {
        // Where it has no question to answer, it recites the old reply that stood beside a match.
        let is_question = message.contains(QUESTION_MARKS);
        self.quotations.retain(|quotation| {
            !quotation.is_echo && (is_question || quotation.reason != Reason::Context)
        });

        let (mut taken, mut kept) = (0, 0);
        for (place, quotation) in self.quotations.iter().enumerate() {
            let is_free = quotation.session_id.is_file() || quotation.reason == Reason::Named;
            taken += if is_free { 0 } else { quotation.following_bytes() };
            if taken > bytes && kept > 0 {
                break;
            }
            // Frames and updates come before the quotation that needs them, and are of no use alone.
            if !matches!(quotation.reason, Reason::Frame | Reason::Update) {
                kept = place + 1;
            }
        }
        self.quotations.truncate(kept);
    }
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
    /// It is the start of a longer passage.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    /// It is a reply that may repeat something which a person has changed since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_echo: bool,
    /// Present if it was ranked, and did not come with another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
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
            is_cut: false,
            is_echo: false,
            explanation: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// It is a memory that is sent whatever the user asks.
    Standing,
    /// It has words of the message.
    Words,
    /// It is close to the message in meaning.
    Meaning,
    /// A fact that was noticed in it matters for such a message.
    Noticed,
    /// It shows whose words another quotation has: it begins that one's chat or message.
    Frame,
    /// It was said at the time that the message names.
    Time,
    /// It is newer than something else that was recalled, and may have changed it.
    Update,
    /// It stands beside a match, and answers or explains it.
    Context,
    /// It has words of the turns that the message follows on from.
    FollowUp,
    /// It is a file, or a part of one, that the message names.
    Named,
    /// A reason that this release does not know.
    #[serde(other)]
    Other,
}

impl Reason {
    /// Completes the sentence "It is there because …", for the user. `by_colleague` says whose it is.
    pub fn in_words(self, by_colleague: bool) -> &'static str {
        match self {
            Self::Standing if by_colleague => "it is about a colleague, and is sent in every turn",
            Self::Standing => "it is sent in every turn",
            Self::Words => "it shares words with your message",
            Self::Meaning => "it is close to your message in meaning",
            Self::Noticed => "what was noticed in it matters for a message like yours",
            Self::Frame => "it is the background of another quotation",
            Self::Time => "it was said at the time that you named",
            Self::Update => "it is newer than something else here, and may have changed it",
            Self::Context => "it answers or explains a message that matched",
            Self::FollowUp => "it has words of the turns that your message follows on from",
            Self::Named => "your message names it",
            Self::Other => "the server chose it",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_model_gets_the_best_quotations_each_with_what_it_needs() {
        let quoted = |text: &str, reason| Quotation {
            reason,
            is_echo: text == "echo",
            ..Quotation::new(SessionId::random(), 0, Role::User, text.into())
        };
        let quotations = vec![
            quoted("new", Reason::Update),
            quoted("old", Reason::Words),
            quoted("echo", Reason::Words),
            quoted("reply", Reason::Context),
            quoted("frame", Reason::Frame),
            quoted(&"long ".repeat(20), Reason::Meaning),
        ];
        let kept_within = |message, bytes| {
            let mut recalled =
                Recollection { quotations: quotations.clone(), ..Recollection::default() };
            recalled.keep_best_quotations(message, bytes);
            Vec::from_iter(
                recalled.quotations.iter().map(|quotation| quotation.text[..3].to_owned()),
            )
        };

        assert_eq!(kept_within("I moved.", 1), ["new", "old"]);
        assert_eq!(kept_within("I moved.", 100), ["new", "old"]);
        assert_eq!(kept_within("I moved.", 200), ["new", "old", "fra", "lon"]);
        assert_eq!(kept_within("Where to?", 100), ["new", "old", "rep"]);
    }
}
