//! Facts that a model notices in what the user typed. They are guesses, so no model is ever shown one:
//! each is a further key to its quotation, and a suggestion for the list of memories.

use crate::{Message, Role, SessionId, Usage, UsageDetails, text};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub(crate) const TOPIC: &str = "topic";
/// Of one reading.
pub const MOST_FACTS: usize = 60;
const MOST_REQUESTS: usize = 8;
/// Of a fact, and of each of its requests.
const LINE_CHARS: usize = 300;
const TOPIC_CHARS: usize = 40;
/// A noticed fact's id is this and eight hexadecimal digits, so it is never that of a memory.
const ID_START: char = 'n';

/// Whether chats are read in the background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Learn {
    #[default]
    Auto,
    Off,
}

impl Learn {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Off => "off",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Auto, Self::Off]
            .into_iter()
            .find(|learn| learn.as_str().eq_ignore_ascii_case(name.trim()))
    }
}

/// A fact as a model gives it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// One short sentence.
    #[serde(alias = "text")]
    pub fact: String,
    /// The user's exact words.
    #[serde(alias = "quotation")]
    pub quote: String,
    /// A word for the part of their life. A newer fact with the same word may have changed this one.
    #[serde(default)]
    pub topic: String,
    /// A few things that they might ask, for which it would matter.
    #[serde(default)]
    pub requests: Vec<String>,
}

impl Fact {
    /// Where its quotation stands in a message's content. Models add a full stop, or marks around it.
    pub fn span_in(&self, content: &str) -> Option<Range<usize>> {
        let exact = self.quote.trim();
        let bare = exact.trim_matches(['"', '“', '”', '.', '。']);

        let mut forms =
            [exact, bare].into_iter().filter(|quote| quote.contains(char::is_alphanumeric));
        forms.find_map(|quote| content.find(quote).map(|start| start..start + quote.len()))
    }

    /// An id for a fact, which follows from `seed`.
    pub fn id_from(seed: SessionId) -> String {
        format!("{ID_START}{}", seed.short())
    }

    /// As it is stored, with the fact on the first line and a request on each of the others. `None` if
    /// it says nothing.
    pub fn message(&self) -> Option<Message> {
        let mut lines = vec![text::one_line(&self.fact, LINE_CHARS)];
        if lines[0].is_empty() {
            return None;
        }
        let requests = self.requests.iter().map(|request| text::one_line(request, LINE_CHARS));
        lines.extend(requests.filter(|request| !request.is_empty()).take(MOST_REQUESTS));

        let mut message = Message::bare(Role::System, lines.join("\n"));
        message.id = Some(Self::id_from(SessionId::random()));
        message.extra.insert(
            TOPIC.to_owned(),
            text::one_line(&self.topic, TOPIC_CHARS).to_lowercase().into(),
        );
        Some(message)
    }
}

impl Message {
    /// For a noticed fact, the fact itself.
    pub fn fact(&self) -> &str {
        self.content.lines().next().unwrap_or_default()
    }

    /// For a noticed fact, its [topic](Fact::topic), unless it has none in particular.
    pub fn topic(&self) -> Option<&str> {
        self.extra.get(TOPIC)?.as_str().filter(|topic| !["", "other"].contains(topic))
    }
}

/// A fact that the user has neither kept nor dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NoticedFact {
    pub id: String,
    /// The fact, in the model's words.
    pub text: String,
    /// The words that it came from.
    pub quote: String,
    pub session_id: SessionId,
    /// The place of their message in that chat, counted from 0.
    pub index: u64,
    /// When they were said, in RFC 3339.
    pub created_at: String,
    /// On a shared server, the token whose holder said them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
}

impl NoticedFact {
    /// Whether an id is that of a noticed fact, and not of a memory.
    pub fn is_id(id: &str) -> bool {
        let digits = id.trim().strip_prefix(ID_START);
        digits.is_some_and(|digits| {
            digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    }
}

/// A message of the user's that no model has read for facts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnreadMessage {
    /// Its place in its chat, counted from 0.
    pub index: u64,
    /// The index after the user's message before it. All from there on is read with this one.
    pub from: u64,
    /// What they typed. Of a very long message, its start and its end.
    pub text: String,
}

/// What one request for facts took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadingCost {
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The model's label.
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default)]
    pub details: UsageDetails,
}

/// A chat in which nothing is said for this long has been left.
pub const IDLE_TIME: std::time::Duration = std::time::Duration::from_secs(300);

#[cfg(test)]
mod tests {
    use super::*;

    fn quoting(quote: &str) -> Fact {
        Fact { fact: "Keeps bees".into(), quote: quote.into(), ..Fact::default() }
    }

    #[test]
    fn a_quotation_must_be_in_the_message() {
        let content = "Größer: we keep bees, you know";

        assert_eq!(
            quoting("“we keep bees.”").span_in(content).map(|span| &content[span]),
            Some("we keep bees")
        );
        for invented in ["we keep wasps", "", " ", ","] {
            assert_eq!(quoting(invented).span_in(content), None, "{invented}");
        }
    }

    #[test]
    fn a_stored_fact_has_one_line_for_each_key_and_an_id_of_its_own_kind() {
        let requests = ["Plant\nwhat?", " "].repeat(20).into_iter().map(String::from).collect();
        let message =
            Fact { requests, topic: "Other".into(), ..quoting("bees") }.message().unwrap();

        assert_eq!((message.fact(), message.topic()), ("Keeps bees", None));
        assert_eq!(message.content.lines().count(), 1 + MOST_REQUESTS);
        assert!(NoticedFact::is_id(message.id.as_ref().unwrap()));
        assert!(!NoticedFact::is_id(&SessionId::random().short()));
    }
}
