//! The tools that add, read and find messages.

use crate::{
    error::{Error, Result},
    mcp::{
        arguments::{now, size, time, time_in},
        params::{NOW, PROJECT, Param, SESSION, SOURCE, Shape, optional, required},
        schemas,
        tool::{Effect, Output, Tool},
    },
};
use jiff::{civil::Time, tz::TimeZone};
use serde_json::json;
use session_core::{
    SessionId,
    arguments::{AppendMessages, ReadContext, ReadMessages, SearchMessages, ToolArguments},
    filing::SessionFilter,
    limits::{MESSAGE_BYTES, MIB},
    wire::{AppendReceipt, Appended, Hit, Hits},
};
use session_store::{SearchFilter, Sessions};

const DEFAULT_HITS: usize = 10;
const MOST_HITS: usize = 200;
/// A short message takes many times its bytes in memory.
const MOST_PAGE_MESSAGES: u64 = 20_000;

const MAX_BYTES: Param = optional(
    "maxBytes",
    Shape::Number { minimum: 1 },
    "About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.",
);

fn page_bytes(max_bytes: Option<u64>) -> usize {
    size(max_bytes, MIB, MESSAGE_BYTES)
}

pub(super) const APPEND_MESSAGES: Tool = Tool {
    name: AppendMessages::TOOL,
    description: "Add up to 1,000 messages of any role to a session, all or none. \
        A message whose id is already there is skipped, so a repeat is safe. \
        Returns the session's new length.",
    params: &[
        SESSION,
        required(
            "messages",
            Shape::Messages,
            "The messages, oldest first. Each needs role and content; other fields are kept.",
        ),
        optional(
            "usedAt",
            Shape::Text,
            "For imports: store the messages exactly as given, \
             and date the session's last use at this time, unless it was used later.",
        ),
        optional(
            "given",
            Shape::Object(schemas::given),
            "For a reply: the ids of what its model was given. \
             If any of that was erased meanwhile, nothing is added.",
        ),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::count),
    run: |sessions, arguments| append_messages(sessions, arguments.read()?),
};

fn append_messages(sessions: &Sessions, call: AppendMessages) -> Result<Output> {
    if let Some(given) = &call.given {
        sessions.check_given(call.session_id, given)?;
    }
    let messages = call.messages.into_owned();
    if let Some(used_at) = time("usedAt", call.used_at.as_deref(), Time::MIN)? {
        let count = sessions.restore(call.session_id, messages, used_at)?;
        return Output::structured(Appended { count });
    }

    let receipt = sessions.append_with_receipt(call.session_id, messages)?;
    let result = json!(Appended { count: receipt.count });
    Ok(Output::WithMeta { result, key: AppendReceipt::META_KEY, meta: json!(receipt) })
}

pub(super) const READ_MESSAGES: Tool = Tool {
    name: ReadMessages::TOOL,
    description: "Read a page of everything stored in a session, tool traffic included, \
        each message with its index. \
        A page may be shorter than limit: go on from the last index + 1 until you reach count.",
    params: &[
        SESSION,
        optional(
            "from",
            Shape::Number { minimum: 0 },
            "The index of the first message, counted from 0. Default 0.",
        ),
        optional("limit", Shape::Number { minimum: 0 }, "The most messages to return."),
        MAX_BYTES,
    ],
    effect: Effect::Reads,
    output_schema: Some(schemas::page),
    run: |sessions, arguments| read_messages(sessions, arguments.read()?),
};

fn read_messages(sessions: &Sessions, call: ReadMessages) -> Result<Output> {
    let from = call.from.unwrap_or(0);
    let limit = call.limit.unwrap_or(u64::MAX).min(MOST_PAGE_MESSAGES);
    let page = sessions.read(call.session_id, from, limit, page_bytes(call.max_bytes))?;
    Output::structured(page)
}

pub(super) const READ_CONTEXT: Tool = Tool {
    name: ReadContext::TOOL,
    description: "Get what is needed to carry a session on, however long it is: \
        its system notes, its latest summary and the newest messages.",
    params: &[
        SESSION,
        MAX_BYTES,
        optional(
            "before",
            Shape::Number { minimum: 0 },
            "Return messages before this index: the start of an earlier answer.",
        ),
        optional("textOnly", Shape::Flag, "Leave out structuredContent, which repeats the text."),
    ],
    effect: Effect::Reads,
    output_schema: Some(schemas::context),
    run: |sessions, arguments| read_context(sessions, arguments.read()?),
};

fn read_context(sessions: &Sessions, call: ReadContext) -> Result<Output> {
    let before = call.before.unwrap_or(u64::MAX);
    let context = sessions.context(call.session_id, page_bytes(call.max_bytes), before)?;
    if call.text_only { Output::json_text(context) } else { Output::structured(context) }
}

pub(super) const SEARCH_MESSAGES: Tool = Tool {
    name: SearchMessages::TOOL,
    description: "Find stored messages that match some words or a question, best first. \
        Open a hit with read_messages, using its sessionId and index.",
    params: &[
        optional(
            "query",
            Shape::Text,
            "Plain words or a question; there is no search syntax. \
             Leave it out to get the newest messages between since and until.",
        ),
        optional("sessionId", Shape::Session, "Search only this session. Default: all."),
        optional("tag", Shape::Text, "Search only the sessions with this tag."),
        SOURCE,
        PROJECT,
        optional(
            "since",
            Shape::Text,
            "Only messages from this date or time on, such as 2026-03-01.",
        ),
        optional("until", Shape::Text, "Only messages up to and including this date or time."),
        optional(
            "limit",
            Shape::Number { minimum: 1 },
            "The most hits to return. Default 10, at most 200.",
        ),
        optional(
            "outOfView",
            Shape::Text,
            "SESSION_ID:INDEX. \
             Leave out that session's messages from INDEX on, which the caller already has.",
        ),
        NOW,
    ],
    effect: Effect::Searches,
    output_schema: Some(schemas::hits),
    run: |sessions, arguments| search_messages(sessions, arguments.read()?),
};

fn search_messages(sessions: &Sessions, call: SearchMessages) -> Result<Output> {
    Output::structured(Hits { hits: find(sessions, call)? })
}

pub(super) fn find(sessions: &Sessions, call: SearchMessages) -> Result<Vec<Hit>> {
    let mut filter = SearchFilter::default();
    filter.session = call.session_id;
    let among = SessionFilter::new(call.tag, call.source, call.project);
    if among != SessionFilter::default() {
        let admitted = sessions.filed(&among)?;
        filter.among = Some(admitted.iter().map(|session| session.info.session_id).collect());
    }
    filter.now = now(call.now.as_deref())?;
    let zone = filter.now.as_ref().map_or(TimeZone::UTC, |now| now.time_zone().clone());
    filter.since = time_in(&zone, "since", call.since.as_deref(), Time::MIN)?;
    filter.until = time_in(&zone, "until", call.until.as_deref(), Time::MAX)?;
    if let Some(text) = &call.out_of_view {
        let Some((session, index)) = session_and_index(text) else {
            return Err(Error::Invalid("\"outOfView\" must be SESSION_ID:INDEX.".into()));
        };
        filter.leave_out_tail(session, index);
    }

    sessions.search(&call.query, &filter, size(call.limit, DEFAULT_HITS, MOST_HITS))
}

fn session_and_index(text: &str) -> Option<(SessionId, u64)> {
    let (session, index) = text.split_once(':')?;
    Some((session.parse().ok()?, index.parse().ok()?))
}
