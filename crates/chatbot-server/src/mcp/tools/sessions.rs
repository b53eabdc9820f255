//! The tools that list, label, copy and import sessions.

use crate::{
    error::Result,
    mcp::{
        arguments::{size, time},
        params::{AGENT, PARENT, PROJECT, SESSION, SOURCE, Shape, TITLE, optional, required},
        schemas,
        tool::{Effect, Output, Tool},
    },
};
use jiff::{Timestamp, civil::Time};
use serde_json::json;
use session_core::{
    arguments::{
        BrowseSessions, FileSession, ForkSession, ImportSession, ImportSessions, RenameSession,
        SetSessionAgent, StartDraft, ToolArguments,
    },
    filing::{FiledList, SessionFilter},
    wire::{Appended, SessionRef},
};
use session_store::{Listing, NewSession, Sessions};

const DEFAULT_PAGE_SESSIONS: usize = 50;
const MOST_PAGE_SESSIONS: usize = 1_000;

pub(super) const BROWSE_SESSIONS: Tool = Tool {
    name: BrowseSessions::TOOL,
    description: "List sessions with their titles, dates and lengths, last used first. \
        Pass nextCursor as cursor for the next page.",
    params: &[
        optional(
            "limit",
            Shape::Number { minimum: 1 },
            "The most sessions to return. Default 50, at most 1,000.",
        ),
        optional("cursor", Shape::Text, "The nextCursor of the page before."),
        optional(
            "delegated",
            Shape::Flag,
            "Also list the sessions in which delegated agents worked.",
        ),
        optional("tag", Shape::Text, "Only the sessions with this tag."),
        SOURCE,
        PROJECT,
        optional("lastOwn", Shape::Flag, "Only the chat in which this token last wrote, if any."),
    ],
    effect: Effect::Reads,
    output_schema: Some(schemas::sessions),
    run: |sessions, arguments| browse_sessions(sessions, arguments.read()?),
};

fn browse_sessions(sessions: &Sessions, call: BrowseSessions) -> Result<Output> {
    let limit = size(call.limit, DEFAULT_PAGE_SESSIONS, MOST_PAGE_SESSIONS);
    let listing = if call.delegated { Listing::WithDelegated } else { Listing::TopLevel };
    let mut page = FiledList::default();
    if call.last_own {
        page.sessions.extend(sessions.last_own_chat()?);
    } else {
        let filter = SessionFilter::new(call.tag, call.source, call.project);
        page = sessions.browse_filed(limit, call.cursor.as_deref(), listing, &filter)?;
    }
    sessions.add_last_authors(&mut page.sessions)?;
    Output::structured(page)
}

pub(super) const FILE_SESSION: Tool = Tool {
    name: FileSession::TOOL,
    description: "Add a tag to a session, or remove one. Returns its tags.",
    params: &[
        SESSION,
        optional("tag", Shape::Text, "A tag to add."),
        optional("untag", Shape::Text, "A tag to remove."),
        optional(
            "forkedFrom",
            Shape::NewSession,
            "For an import: the session that it was forked from.",
        ),
        optional(
            "forkedAt",
            Shape::Number { minimum: 0 },
            "How many of that one's messages it began with.",
        ),
        optional("source", Shape::Text, "For an import: the program that it came from."),
        optional("project", Shape::Text, "For an import: the folder in which that program worked."),
        optional(
            "api",
            Shape::Text,
            "For our API: salted hashes that tell its caller from others.",
        ),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::filing),
    run: |sessions, arguments| Output::structured(sessions.file(&arguments.read()?)?),
};

pub(super) const RENAME_SESSION: Tool = Tool {
    name: RenameSession::TOOL,
    description: "Give a session a new title.",
    params: &[SESSION, required("title", Shape::Text, "The new title.")],
    effect: Effect::Adds,
    output_schema: Some(schemas::session),
    run: |sessions, arguments| rename_session(sessions, arguments.read()?),
};

fn rename_session(sessions: &Sessions, call: RenameSession) -> Result<Output> {
    sessions.rename(call.session_id, call.title)?;
    Output::structured(SessionRef { session_id: call.session_id })
}

pub(super) const SET_SESSION_AGENT: Tool = Tool {
    name: SetSessionAgent::TOOL,
    description: "Record which agent carries a session on. Leave agent out for none.",
    params: &[SESSION, AGENT],
    effect: Effect::Adds,
    output_schema: Some(schemas::session),
    run: |sessions, arguments| set_session_agent(sessions, arguments.read()?),
};

fn set_session_agent(sessions: &Sessions, call: SetSessionAgent) -> Result<Output> {
    sessions.set_agent(call.session_id, call.agent)?;
    Output::structured(SessionRef { session_id: call.session_id })
}

pub(super) const FORK_SESSION: Tool = Tool {
    name: ForkSession::TOOL,
    description: "Copy a session, or its start, into a new one that can go another way. \
        The original does not change.",
    params: &[
        SESSION,
        optional("count", Shape::Number { minimum: 0 }, "How many messages to copy. Default: all."),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::session),
    run: |sessions, arguments| fork_session(sessions, arguments.read()?),
};

fn fork_session(sessions: &Sessions, call: ForkSession) -> Result<Output> {
    let session_id = sessions.fork(call.session_id, call.count)?;
    Output::structured(SessionRef { session_id })
}

pub(super) const IMPORT_SESSION: Tool = Tool {
    name: ImportSession::TOOL,
    description: "Make an empty session under a given id and dates, \
        for a conversation that was held elsewhere. \
        A session that already has the id is left as it is. Returns its length.",
    params: &[
        required("id", Shape::NewSession, "A UUID for the session."),
        TITLE,
        AGENT,
        PARENT,
        optional("createdAt", Shape::Text, "When the conversation began."),
        optional("updatedAt", Shape::Text, "When it was last used."),
        optional("draftId", Shape::Session, "A draft from start_draft, which holds its messages."),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::count),
    run: |sessions, arguments| import_session(sessions, arguments.read()?),
};

fn import_session(sessions: &Sessions, call: ImportSession) -> Result<Output> {
    let created_at = time("createdAt", call.created_at.as_deref(), Time::MIN)?;
    let updated_at = time("updatedAt", call.updated_at.as_deref(), Time::MIN)?;

    let mut session = NewSession::new();
    session.id = call.id;
    session.title = call.title;
    session.agent = call.agent;
    session.parent = call.parent;
    session.created_at = Some(created_at.unwrap_or_else(Timestamp::now));
    session.updated_at = updated_at;

    let count = match call.draft_id {
        Some(draft) => sessions.publish(draft, session)?,
        None => sessions.import(session)?,
    };
    Output::structured(Appended { count })
}

pub(super) const IMPORT_SESSIONS: Tool = Tool {
    name: ImportSessions::TOOL,
    description: "Import up to 1,000 conversations at once. A new one is made whole or not at all. \
        One that is there gains the messages whose ids are new; if a message has no id, \
        it is left alone and its result has no count.",
    params: &[
        required("sessions", Shape::Conversations, "The conversations, each with its messages."),
        optional(
            "erased",
            Shape::Choice(&["skip", "restore"]),
            "With restore, what the user has erased comes back. Default: skip.",
        ),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::imported),
    run: |sessions, arguments| import_sessions(sessions, arguments.read()?),
};

fn import_sessions(sessions: &Sessions, call: ImportSessions) -> Result<Output> {
    let imported = sessions.import_all(call.sessions.into_owned(), call.erased)?;
    Output::structured(json!({"imported": imported}))
}

pub(super) const START_DRAFT: Tool = Tool {
    name: StartDraft::TOOL,
    description: "For importing a conversation whole or not at all: start a draft, \
        which takes append_messages and is in no listing until import_session names it. \
        Returns no draftId if the session is there already.",
    params: &[required("id", Shape::NewSession, "The UUID that the session is to have.")],
    effect: Effect::Adds,
    output_schema: Some(schemas::draft),
    run: |sessions, arguments| start_draft(sessions, arguments.read()?),
};

fn start_draft(sessions: &Sessions, call: StartDraft) -> Result<Output> {
    Output::structured(match sessions.start_draft(call.id)? {
        Some(draft) => json!({"draftId": draft}),
        None => json!({}),
    })
}
