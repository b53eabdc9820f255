//! The tools that add, read and find messages.

use super::tool::{Effect, Tool};
use crate::{
    erasure::Given,
    filing::SessionFilter,
    id::SessionId,
    message::Message,
    project::ProjectId,
    wire::{AppendReceipt, Context, Hits, Page},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Add up to 1,000 messages of any role to a session, all or none. A message whose id is already
/// there is skipped, so a repeat is safe. Returns the session's new length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppendMessages<'a> {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The messages, oldest first. Each needs role and content; other fields are kept.
    #[serde(deserialize_with = "crate::lenient::read_batch")]
    pub messages: Cow<'a, [Message]>,
    /// For imports: store the messages exactly as given, and date the session's last use at this
    /// time, unless it was used later.
    pub used_at: Option<String>,
    /// For a reply: the ids of what its model was given. If any of that was erased meanwhile,
    /// nothing is added.
    pub given: Option<Cow<'a, Given>>,
}

impl Tool for AppendMessages<'_> {
    const NAME: &'static str = "append_messages";
    const EFFECT: Effect = Effect::Adds;
    const IS_IDEMPOTENT: bool = true;
    const NEEDS_RECONCILING: bool = false;
    type Answer = AppendReceipt;
}

/// Read a page of everything stored in a session, tool traffic included, each message with its
/// index. A page may be shorter than limit: go on from the last index + 1 until you reach count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadMessages {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// The index of the first message, counted from 0. Default 0.
    pub from: Option<u64>,
    /// The most messages to return.
    pub limit: Option<u64>,
    /// About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.
    #[schemars(range(min = 1))]
    pub max_bytes: Option<u64>,
    /// For a model: the chat in which it asks. Only what that chat may see is reached.
    pub asking_session: Option<SessionId>,
    /// A further project, whose standing files count too.
    pub files_of: Option<ProjectId>,
}

impl ReadMessages {
    /// As large a page as there may be, from that index on.
    pub fn new(session_id: SessionId, from: u64, limit: Option<u64>) -> Self {
        let max_bytes = Some(crate::limits::MESSAGE_BYTES as u64);
        Self {
            session_id,
            from: Some(from),
            limit,
            max_bytes,
            asking_session: None,
            files_of: None,
        }
    }
}

impl Tool for ReadMessages {
    const NAME: &'static str = "read_messages";
    const EFFECT: Effect = Effect::Reads;
    type Answer = Page;
}

/// Get what is needed to carry a session on, however long it is: its system notes, its latest
/// summary and the newest messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadContext {
    /// The session's id, from start_session or browse_sessions.
    pub session_id: SessionId,
    /// About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.
    #[schemars(range(min = 1))]
    pub max_bytes: Option<u64>,
    /// Return messages before this index: the start of an earlier answer.
    pub before: Option<u64>,
    /// Leave out structuredContent, which repeats the text.
    #[serde(default)]
    pub text_only: bool,
}

impl Tool for ReadContext {
    const NAME: &'static str = "read_context";
    const EFFECT: Effect = Effect::Reads;
    type Answer = Context;
}

/// Find stored messages that match some words or a question, best first. Open a hit with
/// read_messages, using its sessionId and index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchMessages {
    /// Plain words or a question; there is no search syntax. Leave it out to get the newest
    /// messages between since and until.
    #[serde(default)]
    pub query: String,
    /// Search only this session. Default: all.
    pub session_id: Option<SessionId>,
    /// Search only the sessions with this tag.
    pub tag: Option<String>,
    /// Only chats from this program, such as claude-code, codex or gemini.
    pub source: Option<String>,
    /// Only chats of this project, or held in this folder, by its path or its name.
    pub project: Option<String>,
    /// Only messages from this date or time on, such as 2026-03-01.
    pub since: Option<String>,
    /// Only messages up to and including this date or time.
    pub until: Option<String>,
    /// The most hits to return. Default 10, at most 200.
    #[schemars(range(min = 1))]
    pub limit: Option<u64>,
    /// How many hits to pass over: the nextOffset of the page before.
    pub offset: Option<u64>,
    /// SESSION_ID:INDEX. Leave out that session's messages from INDEX on, which the caller already
    /// has.
    pub out_of_view: Option<String>,
    /// The user's time and zone, in which dates are meant, such as 2026-03-01T09:30:00+01:00.
    pub now: Option<String>,
    /// For a model: the chat in which it asks. Only what that chat may see is reached.
    pub asking_session: Option<SessionId>,
    /// A further project, whose standing files count too.
    pub files_of: Option<ProjectId>,
    /// The query is still being typed, so its last word may be only the start of one. It is then
    /// searched for by words alone.
    #[serde(default)]
    pub partial: bool,
}

impl Tool for SearchMessages {
    const NAME: &'static str = "search_messages";
    const EFFECT: Effect = Effect::Searches;
    type Answer = Hits;
}

impl SearchMessages {
    /// A search of all sessions.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }

    /// A search of the sessions that `filter` admits.
    pub fn within(filter: SessionFilter) -> Self {
        let SessionFilter { tag, source, project } = filter;
        Self { tag, source, project, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn read_append(messages: Value) -> serde_json::Result<AppendMessages<'static>> {
        serde_json::from_value(json!({"sessionId": SessionId::random(), "messages": messages}))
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
