//! The stored record: one message, as it lies on disk and crosses the wire.

use crate::{
    id::SessionId,
    limits::{MESSAGE_BYTES, MESSAGE_ID_BYTES},
    located::{part_starts, place_in},
    reply::{Citation, Usage, UsageDetails, WebSearch},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{borrow::Cow, ops::Range};

/// Fields that we may set ourselves, or that requests are built from, and so must be usable.
const STRICT_FIELDS: [&str; 6] =
    ["id", "createdAt", "author", "toolCalls", "toolCallId", "retracts"];

pub(crate) const FAILED: &str = "failed";

/// Who a message is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Assistant,
    /// A note, a summary or a retraction.
    System,
    Tool,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
            Self::Tool => "tool",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let roles = [Self::User, Self::Assistant, Self::System, Self::Tool];
        roles.into_iter().find(|role| role.as_str().eq_ignore_ascii_case(name))
    }
}

impl<'de> Deserialize<'de> for Role {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        Self::named(&name).ok_or_else(|| serde::de::Error::custom(InvalidMessage::Role))
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// What the result names as its [`Message::tool_call_id`].
    pub id: String,
    /// The tool's name, as the model was offered it.
    pub name: String,
    /// JSON as the model wrote it, which may be broken.
    #[serde(default)]
    pub arguments: String,
    /// Fields that we do not know, kept as they came.
    #[serde(flatten)]
    #[schemars(skip)]
    pub extra: Map<String, Value>,
}

/// A file sent with a message: `text`, or the `data` of an image or a scanned PDF.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Attachment {
    pub name: String,
    /// Such as `text/plain` or `image/png`.
    pub media_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The content of an image or a scanned PDF, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
}

impl Attachment {
    /// The media type of an image that is only named: its `data` is its URL, for a provider to fetch.
    pub const LINKED_IMAGE: &'static str = "text/uri-list";

    /// The media types that every provider and browser takes for an image.
    pub const IMAGE_TYPES: [&'static str; 4] =
        ["image/png", "image/jpeg", "image/gif", "image/webp"];

    /// The media type of a PDF that is kept as it is, because it has no text.
    pub const PDF: &'static str = "application/pdf";

    pub fn is_pdf(&self) -> bool {
        self.media_type == Self::PDF && self.text.is_none()
    }

    /// Such a one is never stored. Its words take its place first.
    pub fn is_recording(&self) -> bool {
        self.media_type.starts_with("audio/") && self.text.is_none()
    }

    /// What to call it, if it has no text.
    pub fn kind_of_data(&self) -> &'static str {
        if self.is_pdf() { "PDF" } else { "image" }
    }

    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            media_type: "text/plain".into(),
            text: Some(text.into()),
            data: None,
        }
    }
}

/// What one provider wants back in later requests, and others refuse.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderFields {
    /// The provider that gave the fields, and alone gets them back.
    pub provider: String,
    /// Fields of the message itself.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub message: Map<String, Value>,
    /// Fields of its tool calls, by call id.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub calls: Map<String, Value>,
}

/// Marks a system message as the summary of everything before `first_kept`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Summary {
    /// The [`Entry::key`] of the first message that stays in view.
    pub first_kept: String,
}

/// A message that something else was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    pub session_id: SessionId,
    /// Its place there, counted from 0.
    pub index: u64,
}

impl Source {
    pub fn new(session_id: SessionId, index: u64) -> Self {
        Self { session_id, index }
    }
}

/// Why a value is not a message that may be stored.
#[derive(Debug, thiserror::Error)]
pub enum InvalidMessage {
    #[error("\"role\" must be user, assistant, system or tool")]
    Role,
    #[error("\"content\" must be a string")]
    Content,
    /// The field of this name holds something other than we expect.
    #[error("\"{0}\" has the wrong form; docs/formats.md describes a message")]
    Field(&'static str),
    /// The id is empty, too long, or has a control character.
    #[error("\"id\" must have 1 to {MESSAGE_ID_BYTES} bytes and no control characters")]
    Id,
    /// The message takes this many bytes as JSON, which is over the limit.
    #[error("the message takes {0} bytes, and the limit is {MESSAGE_BYTES}; split it")]
    TooLarge(usize),
}

/// One message of a transcript.
///
/// Only `role` and `content` are required. Fields that we do not know, or that hold something
/// other than we expect, are kept in `extra`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// Unique in its session; an append that repeats one is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// RFC 3339, kept as it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    /// The speaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The token that a shared server received it from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The reply was cut off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// Its text comes from, or sums up, a source other than the user and the model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
    /// Its content was erased on request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forgotten: bool,
    /// The model that wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The address of the endpoint that wrote it, without any secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The cached share of that, and its cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_details: Option<Box<UsageDetails>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<WebSearch>,
    /// What its provider wants back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_fields: Option<Box<ProviderFields>>,
    /// Present if it sums up earlier messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// The [`Entry::key`]s of messages that leave the context, the plain view and search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retracts: Vec<String>,
    /// The session in which a delegate worked out this tool result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegate_session: Option<SessionId>,
    /// The messages that it was made from, and with which it is erased.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub derived_from: Vec<Source>,
    /// All other fields, kept as they came.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Message {
    /// A message with no id and no time.
    pub fn bare(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }

    /// Records who sent it to a shared server. That is also the speaker of a user's message that
    /// names none.
    pub fn sign(&mut self, author: &str) {
        let names_speaker = self.name.is_some() || self.extra.contains_key("name");
        if self.role == Role::User && !names_speaker {
            self.name = Some(author.to_owned());
        }
        self.author = Some(author.to_owned());
    }

    /// The name to show it under, if it has more than its role. On a shared server that is its
    /// token's, since anyone can send any `name`.
    pub fn speaker(&self) -> Option<&str> {
        match (&self.author, self.role) {
            (None, _) | (_, Role::Tool) => self.name.as_deref(),
            (Some(author), Role::User) => Some(author),
            (Some(_), Role::Assistant | Role::System) => None,
        }
    }

    /// Gives the message an id and a time, where it has none.
    #[must_use]
    pub fn stamped(mut self, now: Timestamp) -> Self {
        if self.id.is_none() {
            let (_, random_bits) = uuid::Uuid::new_v4().as_u64_pair();
            self.id = Some(format!("{random_bits:016x}"));
        }
        if self.created_at.is_none() {
            self.created_at = Some(format!("{now:.3}"));
        }
        self
    }

    /// A message that takes `keys` out of view.
    pub fn retraction(keys: Vec<String>) -> Self {
        Self { retracts: keys, ..Self::bare(Role::System, "") }
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.created_at.as_deref()?.parse().ok()
    }

    /// Its content, and then each attachment's name and text, each on a new line.
    pub fn full_text(&self) -> Cow<'_, str> {
        let mut text = Cow::Borrowed(self.content.as_str());
        for attachment in &self.attachments {
            let text = text.to_mut();
            text.push('\n');
            text.push_str(&attachment.name);
            text.push('\n');
            text.push_str(attachment.text.as_deref().unwrap_or_default());
        }
        text
    }

    /// The attached file that holds most of these bytes of [`Self::full_text`], and where they are in it, such
    /// as "manual.pdf, page 250".
    pub fn file_at(&self, bytes: Range<usize>) -> Option<String> {
        let shared =
            |span: &Range<usize>| (span.start.max(bytes.start)..span.end.min(bytes.end)).len();
        // A file's name stands just before its text.
        let is_touched = |(file, span): &(&Attachment, Range<usize>)| {
            bytes.start <= span.end && span.start - file.name.len() - 2 * "\n".len() < bytes.end
        };
        let (file, span) =
            self.file_spans().filter(is_touched).max_by_key(|(_, span)| shared(span))?;
        let text = file.text.as_deref().unwrap_or_default();
        let within = |offset: usize| offset.saturating_sub(span.start);
        let place = place_in(text, within(bytes.start)..within(bytes.end));
        Some(place.map_or_else(|| file.name.clone(), |place| format!("{}, {place}", file.name)))
    }

    /// Where in [`Self::full_text`] each further file begins, and each further page or sheet of a file.
    pub fn part_starts(&self) -> Vec<usize> {
        let mut starts = Vec::new();
        for (place, (file, span)) in self.file_spans().enumerate() {
            starts.extend((place > 0).then(|| span.start - file.name.len() - "\n".len()));
            let own = part_starts(file.text.as_deref().unwrap_or_default());
            starts.extend(own.into_iter().map(|start| span.start + start));
        }
        starts
    }

    /// Each attached file, with the bytes of [`Self::full_text`] that are its text.
    pub fn file_spans(&self) -> impl Iterator<Item = (&Attachment, Range<usize>)> {
        self.attachments.iter().scan(self.content.len(), |end, file| {
            let start = *end + file.name.len() + 2 * "\n".len();
            *end = start + file.text.as_ref().map_or(0, String::len);
            Some((file, start..*end))
        })
    }

    /// Whether this result of a call reports a failure. Most say so in their first word.
    pub fn is_failure(&self) -> bool {
        self.content.starts_with("Error: ") || self.extra.contains_key(FAILED)
    }

    pub fn mark_as_failure(&mut self) {
        if !self.is_failure() {
            self.extra.insert(FAILED.to_owned(), true.into());
        }
    }

    /// Whether this is a system note, which steers every later request.
    pub fn is_note(&self) -> bool {
        self.role == Role::System && self.summary.is_none() && !self.content.trim().is_empty()
    }

    /// Checks a message that is about to be added. Stored ones are read more leniently.
    pub fn validate(&self) -> Result<(), InvalidMessage> {
        for name in STRICT_FIELDS {
            if self.extra.contains_key(name) {
                return Err(InvalidMessage::Field(name));
            }
        }
        if self.created_at.is_some() && self.time().is_none() {
            return Err(InvalidMessage::Field("createdAt"));
        }
        if let Some(id) = &self.id
            && !is_valid_id(id)
        {
            return Err(InvalidMessage::Id);
        }

        let size = self.to_json().len();
        if size > MESSAGE_BYTES {
            return Err(InvalidMessage::TooLarge(size));
        }
        Ok(())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings, numbers and string-keyed maps serialise")
    }

    /// Its [`Entry::key`], if it has the place `index`.
    pub fn key_at(&self, index: u64) -> Cow<'_, str> {
        match &self.id {
            Some(id) => id.into(),
            None => Entry::key_for(index).into(),
        }
    }
}

fn is_valid_id(id: &str) -> bool {
    (1..=MESSAGE_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

/// A message and its place in the session, counted from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub message: Message,
    pub index: u64,
}

impl Entry {
    /// How other messages name this one: its id or, where it has none, `#index`.
    pub fn key(&self) -> Cow<'_, str> {
        self.message.key_at(self.index)
    }

    /// The key of a message that has this place and no id.
    pub fn key_for(index: u64) -> String {
        format!("#{index}")
    }

    /// The index in a key of the form `#index`.
    pub fn index_in(key: &str) -> Option<u64> {
        key.strip_prefix('#')?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn unknown_and_foreign_fields_survive() {
        let stored = json!({"role": "assistant", "content": "", "mood": [1], "usage": 7,
            "toolCalls": [{"id": "c", "name": "t", "arguments": "{}", "x": 1}]});
        let message: Message = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(message.usage, None);
        assert_eq!(serde_json::to_value(message).unwrap(), stored);
    }

    fn refusal_of(value: Value) -> String {
        match serde_json::from_value::<Message>(value) {
            Ok(message) => message.validate().unwrap_err().to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn new_messages_are_checked() {
        let huge = "x".repeat(MESSAGE_BYTES);
        let cases = [
            (json!({"role": "robot", "content": "x"}), "\"role\" must be"),
            (json!({"role": "user"}), "\"content\" must be"),
            (json!({"role": "user", "content": "x", "id": 3}), "\"id\" has the wrong form"),
            (json!({"role": "user", "content": "x", "id": ""}), "\"id\" must have 1 to 128 bytes"),
            (json!({"role": "user", "content": "x", "createdAt": "May"}), "\"createdAt\" has"),
            (json!({"role": "user", "content": huge}), "the limit is 6291456;"),
        ];
        for (message, expected) in cases {
            let refusal = refusal_of(message);
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
