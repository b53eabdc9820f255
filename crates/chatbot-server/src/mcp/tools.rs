//! Every tool, in one table that both lists and dispatches them.

use super::{
    params::{Args, Param, Shape, optional, required},
    schemas,
};
use crate::error::{Error, Result};
use jiff::{Timestamp, civil::Time};
use serde::Serialize;
use serde_json::Value;
use session_core::{
    Message, Role, SessionId,
    limits::{MESSAGE_BYTES, MIB},
    wire::{Appended, Hits, SessionRef},
};
use session_store::{Listing, NewSession, SearchFilter, Sessions};

pub(super) struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub params: &'static [Param],
    pub effect: Effect,
    /// The classic tools have none: they answer with one exact text.
    pub output: Option<fn() -> Value>,
    pub run: fn(&Sessions, Args) -> Result<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Reads,
    /// Reads, and may take long enough that later calls should not wait for it.
    Searches,
    Adds,
    Destroys,
}

const SESSION: Param =
    required("sessionId", Shape::Text, "The session's id, from start_session or browse_sessions.");
const TITLE: Param =
    optional("title", Shape::Text, "A title. Without one, the first user message gives it.");
const AGENT: Param =
    optional("agent", Shape::Text, "The name of the agent that holds the conversation.");
const PARENT: Param = optional(
    "parent",
    Shape::Text,
    "The session that delegated this one, and with which it is deleted.",
);
const MAX_BYTES: Param = optional(
    "maxBytes",
    Shape::Number(1),
    "About how many bytes of messages to return. Default 1 MiB, at most 6 MiB.",
);

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "start_session",
        description: "Start a new, empty chat session. Returns its id, which the other tools take as sessionId.",
        params: &[TITLE, AGENT, PARENT],
        effect: Effect::Adds,
        output: None,
        run: |sessions, mut args| Ok(sessions.start(new_session(&mut args)?)?.to_string().into()),
    },
    Tool {
        name: "add_message",
        description: "Add one user or assistant message to the end of a session.",
        params: &[
            SESSION,
            required("role", Shape::Choice(&["user", "assistant"]), "Who said it."),
            required("content", Shape::Text, "What was said."),
        ],
        effect: Effect::Adds,
        output: None,
        run: |sessions, mut args| {
            let role = Role::named(&args.required_text("role")).unwrap_or_default();
            sessions.append(
                args.session()?,
                vec![Message::bare(role, args.required_text("content"))],
            )?;
            Ok("Message added successfully.".into())
        },
    },
    Tool {
        name: "add_system_note",
        description: "Add a lasting instruction or fact to a session. It steers every later reply in that session.",
        params: &[SESSION, required("note", Shape::Text, "The instruction or fact.")],
        effect: Effect::Adds,
        output: None,
        run: |sessions, mut args| {
            sessions.append(
                args.session()?,
                vec![Message::bare(Role::System, args.required_text("note"))],
            )?;
            Ok("System note added successfully.".into())
        },
    },
    Tool {
        name: "get_transcript",
        description: "Get a session's whole conversation as a JSON array of {role, content}, without tool traffic. For a long session, prefer read_messages or search_messages.",
        params: &[SESSION],
        effect: Effect::Reads,
        output: None,
        run: |sessions, mut args| as_text(sessions.transcript(args.session()?)?),
    },
    Tool {
        name: "list_sessions",
        description: "List the ids of all sessions as a JSON array, last used first. For titles and dates, use browse_sessions.",
        params: &[],
        effect: Effect::Reads,
        output: None,
        run: |sessions, _| as_text(sessions.ids()?),
    },
    Tool {
        name: "end_session",
        description: "Say that the user is done with a session for now. Nothing is deleted: it can still be read, added to and resumed.",
        params: &[SESSION],
        effect: Effect::Adds,
        output: None,
        run: |sessions, mut args| {
            let id = args.session()?;
            sessions.info(id)?;
            let text = format!("Session {id} marked for termination by client.");
            tracing::info!("end_session: {text}");
            Ok(text.into())
        },
    },
    Tool {
        name: "append_messages",
        description: "Add up to 1,000 messages of any role to a session, all or none. A message whose id is already there is skipped, so a repeat is safe. Returns the session's new length.",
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
                "For imports: store the messages exactly as given, and date the session's last use at this time.",
            ),
        ],
        effect: Effect::Adds,
        output: Some(schemas::count),
        run: |sessions, mut args| {
            let (id, messages) = (args.session()?, args.messages()?);
            let count = match args.time("usedAt", Time::MIN)? {
                Some(at) => sessions.restore(id, messages, at)?,
                None => sessions.append(id, messages)?,
            };
            as_json(Appended { count })
        },
    },
    Tool {
        name: "read_messages",
        description: "Read a page of everything stored in a session, tool traffic included, each message with its index. A page may be shorter than limit: go on from the last index + 1 until you reach count.",
        params: &[
            SESSION,
            optional(
                "from",
                Shape::Number(0),
                "The index of the first message, counted from 0. Default 0.",
            ),
            optional("limit", Shape::Number(0), "The most messages to return."),
            MAX_BYTES,
        ],
        effect: Effect::Reads,
        output: Some(schemas::page),
        run: |sessions, mut args| {
            let (from, limit) =
                (args.number("from").unwrap_or(0), args.number("limit").unwrap_or(u64::MAX));
            as_json(sessions.read(args.session()?, from, limit, max_bytes(&args))?)
        },
    },
    Tool {
        name: "read_context",
        description: "Get what is needed to carry a session on, however long it is: its system notes, its latest summary and the newest messages.",
        params: &[
            SESSION,
            MAX_BYTES,
            optional(
                "before",
                Shape::Number(0),
                "Return messages before this index: the start of an earlier answer.",
            ),
            optional(
                "textOnly",
                Shape::Flag,
                "Leave out structuredContent, which repeats the text.",
            ),
        ],
        effect: Effect::Reads,
        output: Some(schemas::context),
        run: |sessions, mut args| {
            let before = args.number("before").unwrap_or(u64::MAX);
            let context = sessions.context(args.session()?, max_bytes(&args), before)?;
            if args.flag("textOnly") { as_text(context) } else { as_json(context) }
        },
    },
    Tool {
        name: "browse_sessions",
        description: "List sessions with their titles, dates and lengths, last used first. Pass nextCursor as cursor for the next page.",
        params: &[
            optional(
                "limit",
                Shape::Number(1),
                "The most sessions to return. Default 50, at most 1,000.",
            ),
            optional("cursor", Shape::Text, "The nextCursor of the page before."),
            optional(
                "delegated",
                Shape::Flag,
                "Also list the sessions in which delegated agents worked.",
            ),
        ],
        effect: Effect::Reads,
        output: Some(schemas::sessions),
        run: |sessions, mut args| {
            let cursor = args.text("cursor");
            as_json(sessions.browse(
                args.size("limit", 50, 1_000),
                cursor.as_deref(),
                if args.flag("delegated") { Listing::WithDelegated } else { Listing::TopLevel },
            )?)
        },
    },
    Tool {
        name: "search_messages",
        description: "Find stored messages that match some words or a question, best first. Open a hit with read_messages, using its sessionId and index.",
        params: &[
            required("query", Shape::Text, "Plain words or a question; there is no search syntax."),
            optional("sessionId", Shape::Text, "Search only this session. Default: all."),
            optional(
                "since",
                Shape::Text,
                "Only messages from this date or time on, such as 2026-03-01.",
            ),
            optional("until", Shape::Text, "Only messages up to and including this date or time."),
            optional(
                "limit",
                Shape::Number(1),
                "The most hits to return. Default 10, at most 200.",
            ),
            optional(
                "outOfView",
                Shape::Text,
                "SESSION_ID:INDEX. Leave out that session's messages from INDEX on, which the caller already has.",
            ),
        ],
        effect: Effect::Searches,
        output: Some(schemas::hits),
        run: |sessions, mut args| {
            let in_view = |text: String| {
                let parts = text
                    .split_once(':')
                    .and_then(|(id, index)| Some((id.parse().ok()?, index.parse().ok()?)));
                parts
                    .ok_or_else(|| Error::Invalid("\"outOfView\" must be SESSION_ID:INDEX.".into()))
            };
            let mut filter = SearchFilter::default();
            filter.session = args.optional_session("sessionId")?;
            filter.since = args.time("since", Time::MIN)?;
            filter.until = args.time("until", Time::MAX)?;
            if let Some((session, from)) = args.text("outOfView").map(in_view).transpose()? {
                filter.leave_out_tail(session, from);
            }
            let hits = sessions.search(
                &args.required_text("query"),
                &filter,
                args.size("limit", 10, 200),
            )?;
            as_json(Hits { hits })
        },
    },
    Tool {
        name: "rename_session",
        description: "Give a session a new title.",
        params: &[SESSION, required("title", Shape::Text, "The new title.")],
        effect: Effect::Adds,
        output: Some(schemas::session),
        run: |sessions, mut args| {
            let id = args.session()?;
            sessions.rename(id, args.required_text("title")).and(named(id))
        },
    },
    Tool {
        name: "set_session_agent",
        description: "Record which agent carries a session on. Leave agent out for none.",
        params: &[SESSION, AGENT],
        effect: Effect::Adds,
        output: Some(schemas::session),
        run: |sessions, mut args| {
            let id = args.session()?;
            sessions.set_agent(id, args.text("agent")).and(named(id))
        },
    },
    Tool {
        name: "fork_session",
        description: "Copy a session, or its start, into a new one that can go another way. The original does not change.",
        params: &[
            SESSION,
            optional("count", Shape::Number(0), "How many messages to copy. Default: all."),
        ],
        effect: Effect::Adds,
        output: Some(schemas::session),
        run: |sessions, mut args| named(sessions.fork(args.session()?, args.number("count"))?),
    },
    Tool {
        name: "import_session",
        description: "Make an empty session under a given id and dates, for a conversation that was held elsewhere. A session that already has the id is left as it is. Returns its length.",
        params: &[
            required("id", Shape::Text, "A UUID for the session."),
            TITLE,
            AGENT,
            PARENT,
            optional("createdAt", Shape::Text, "When the conversation began."),
            optional("updatedAt", Shape::Text, "When it was last used."),
        ],
        effect: Effect::Adds,
        output: Some(schemas::count),
        run: |sessions, mut args| {
            let id = args
                .required_text("id")
                .parse()
                .map_err(|cause| Error::Invalid(format!("\"id\": {cause}.")))?;
            let created = args.time("createdAt", Time::MIN)?.unwrap_or_else(Timestamp::now);
            let updated = args.time("updatedAt", Time::MIN)?;
            let mut session = new_session(&mut args)?;
            session.id = id;
            session.created_at = Some(created);
            session.updated_at = updated;
            as_json(Appended { count: sessions.import(session)? })
        },
    },
    Tool {
        name: "forget_message",
        description: "Erase one message for good, such as a pasted password, with the summaries that cover it. Other messages keep their indexes. Use only when the user asks.",
        params: &[
            SESSION,
            required(
                "index",
                Shape::Number(0),
                "The message's index, from read_messages or search_messages.",
            ),
        ],
        effect: Effect::Destroys,
        output: Some(schemas::session),
        run: |sessions, mut args| {
            let id = args.session()?;
            sessions.forget(id, args.number("index").unwrap_or_default()).and(named(id))
        },
    },
    Tool {
        name: "delete_session",
        description: "Delete a session for good, with the sessions that it delegated. Use only when the user asks.",
        params: &[
            SESSION,
            optional("onlyIfEmpty", Shape::Flag, "Refuse if the session has any message."),
        ],
        effect: Effect::Destroys,
        output: Some(schemas::session),
        run: |sessions, mut args| {
            let id = args.session()?;
            if args.flag("onlyIfEmpty") {
                sessions.delete_if_empty(id)?;
            } else {
                sessions.delete(id)?;
            }
            named(id)
        },
    },
];

fn new_session(args: &mut Args) -> Result<NewSession> {
    let mut session = NewSession::new();
    session.parent = args.optional_session("parent")?;
    session.title = args.text("title");
    session.agent = args.text("agent");
    Ok(session)
}

fn max_bytes(args: &Args) -> usize {
    args.size("maxBytes", MIB, MESSAGE_BYTES)
}

fn named(session_id: SessionId) -> Result<Value> {
    as_json(SessionRef { session_id })
}

fn as_json(result: impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(|error| Error::Invalid(error.to_string()))
}

pub(super) fn as_text(result: impl Serialize) -> Result<Value> {
    serde_json::to_string(&result)
        .map(Value::from)
        .map_err(|error| Error::Invalid(error.to_string()))
}
