//! The tools that add, read, find and erase messages.

use super::tool::ToolArguments;
use crate::{
    erasure::{Given, Shown},
    filing::SessionFilter,
    id::SessionId,
    message::Message,
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Adds messages to a session, all or none. The answer is [`Appended`](crate::wire::Appended).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AppendMessages<'a> {
    /// The session.
    pub session_id: SessionId,
    /// Oldest first. One whose id is already in the session is skipped.
    #[serde(deserialize_with = "crate::lenient::read_batch")]
    pub messages: Cow<'a, [Message]>,
    /// For imports: store the messages exactly as given, and date the last use at this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_at: Option<String>,
    /// For a reply: it is refused if any of this has been erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<Cow<'a, Given>>,
}

impl<'a> AppendMessages<'a> {
    /// The arguments, with no option set. A slice of messages is borrowed, not copied.
    pub fn new(session_id: SessionId, messages: impl Into<Cow<'a, [Message]>>) -> Self {
        Self { session_id, messages: messages.into(), used_at: None, given: None }
    }
}

impl ToolArguments for AppendMessages<'_> {
    const TOOL: &'static str = "append_messages";
}

/// Reads all that is stored, a [`Page`](crate::wire::Page) at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadMessages {
    /// The session.
    pub session_id: SessionId,
    /// The index of the first message. Default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u64>,
    /// The most messages to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
}

impl ReadMessages {
    /// The arguments, with no option set.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, from: None, limit: None, max_bytes: None }
    }
}

impl ToolArguments for ReadMessages {
    const TOOL: &'static str = "read_messages";
}

/// Gets what is needed to carry a session on. The answer is a [`Context`](crate::wire::Context).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadContext {
    /// The session.
    pub session_id: SessionId,
    /// About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
    /// Return messages before this index: the `start` of an earlier answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<u64>,
    /// Leave out `structuredContent`, which repeats the text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub text_only: bool,
}

impl ReadContext {
    /// The arguments, with no option set.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, max_bytes: None, before: None, text_only: false }
    }
}

impl ToolArguments for ReadContext {
    const TOOL: &'static str = "read_context";
}

/// Finds messages, best first. The answer is [`Hits`](crate::wire::Hits).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchMessages {
    /// Plain words or a question; there is no search syntax. It may be empty if `since` or `until`
    /// is given, and the hits are then the newest messages of that time.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub query: String,
    /// Search only this session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    /// Search only the sessions with this tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// Only the sessions from this program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Only the sessions of this project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Only messages from this date or time on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// Only messages up to and including this date or time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The most hits to return. Default 10, at most 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// `SESSION_ID:INDEX`: leave out that session's messages from that index on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_view: Option<String>,
    /// The user's time and zone, in which dates are meant, such as
    /// `2026-03-01T09:30:00+01:00[Europe/Paris]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
}

impl SearchMessages {
    /// The arguments, with no option set.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            session_id: None,
            tag: None,
            source: None,
            project: None,
            since: None,
            until: None,
            limit: None,
            out_of_view: None,
            now: None,
        }
    }

    /// Searches only the sessions that `filter` admits.
    #[must_use]
    pub fn within(self, filter: SessionFilter) -> Self {
        let SessionFilter { tag, source, project } = filter;
        Self { tag, source, project, ..self }
    }
}

impl ToolArguments for SearchMessages {
    const TOOL: &'static str = "search_messages";
}

/// Erases one message for good, with the summaries that cover it.
/// The answer is a [`SessionRef`](crate::wire::SessionRef).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ForgetMessage {
    /// The session.
    pub session_id: SessionId,
    /// The message's index.
    pub index: u64,
    /// From a [`Preview`](crate::erasure::Preview). With it, what was written since then stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<Shown>,
}

impl ForgetMessage {
    /// The arguments, all of which are required.
    pub fn new(session_id: SessionId, index: u64) -> Self {
        Self { session_id, index, shown: None }
    }
}

impl ToolArguments for ForgetMessage {
    const TOOL: &'static str = "forget_message";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Role;
    use serde_json::{Value, json};

    fn read_append(messages: Value) -> serde_json::Result<AppendMessages<'static>> {
        serde_json::from_value(json!({"sessionId": SessionId::random(), "messages": messages}))
    }

    #[test]
    fn an_append_borrows_its_messages_and_sends_no_absent_option() {
        let id = SessionId::random();
        let messages = [Message::bare(Role::User, "hello")];
        let append = AppendMessages::new(id, &messages[..]);
        assert!(matches!(append.messages, Cow::Borrowed(_)));

        let sent = serde_json::to_value(&append).unwrap();
        let expected = json!({"sessionId": id, "messages": [{"role": "user", "content": "hello"}]});
        assert_eq!(sent, expected);
        assert_eq!(serde_json::from_value::<AppendMessages>(sent).unwrap(), append);
    }

    #[test]
    fn the_first_unreadable_message_is_named_by_its_place() {
        let good = json!({"role": "user", "content": "hello"});

        let error = read_append(json!([good, {"role": "user"}, 7])).unwrap_err();
        assert_eq!(error.to_string(), "message 1: \"content\" must be a string");

        let error = read_append(json!([good, good, 7])).unwrap_err();
        let expected = "message 2: it must be an object with \"role\" and \"content\"";
        assert_eq!(error.to_string(), expected);
    }
}
