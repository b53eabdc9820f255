//! The classic tools, each of which answers with one exact text.

use crate::{
    error::Result,
    mcp::{
        params::{AGENT, PARENT, SESSION, Shape, TITLE, required},
        tool::{Effect, Output, Tool, transcript_json},
    },
};
use session_core::{
    Message, Role,
    arguments::{
        AddMessage, AddSystemNote, EndSession, GetTranscript, ListSessions, StartSession,
        ToolArguments,
    },
};
use session_store::{NewSession, Sessions};

pub(super) const START_SESSION: Tool = Tool {
    name: StartSession::TOOL,
    description: "Start a new, empty chat session. \
        Returns its id, which the other tools take as sessionId.",
    params: &[TITLE, AGENT, PARENT],
    effect: Effect::Adds,
    output_schema: None,
    run: |sessions, arguments| start_session(sessions, arguments.read()?),
};

fn start_session(sessions: &Sessions, call: StartSession) -> Result<Output> {
    let mut session = NewSession::new();
    session.title = call.title;
    session.agent = call.agent;
    session.parent = call.parent;

    let id = sessions.start(session)?;
    Ok(Output::Text(id.to_string()))
}

pub(super) const ADD_MESSAGE: Tool = Tool {
    name: AddMessage::TOOL,
    description: "Add one user or assistant message to the end of a session.",
    params: &[
        SESSION,
        required("role", Shape::Choice(&["user", "assistant"]), "Who said it."),
        required("content", Shape::Text, "What was said."),
    ],
    effect: Effect::Adds,
    output_schema: None,
    run: |sessions, arguments| add_message(sessions, arguments.read()?),
};

fn add_message(sessions: &Sessions, call: AddMessage) -> Result<Output> {
    sessions.append(call.session_id, vec![Message::bare(call.role, call.content)])?;
    Ok(Output::Text("Message added successfully.".into()))
}

pub(super) const ADD_SYSTEM_NOTE: Tool = Tool {
    name: AddSystemNote::TOOL,
    description: "Add a lasting instruction or fact to a session. \
        It steers every later reply in that session.",
    params: &[SESSION, required("note", Shape::Text, "The instruction or fact.")],
    effect: Effect::Adds,
    output_schema: None,
    run: |sessions, arguments| add_system_note(sessions, arguments.read()?),
};

fn add_system_note(sessions: &Sessions, call: AddSystemNote) -> Result<Output> {
    sessions.append(call.session_id, vec![Message::bare(Role::System, call.note)])?;
    Ok(Output::Text("System note added successfully.".into()))
}

pub(super) const GET_TRANSCRIPT: Tool = Tool {
    name: GetTranscript::TOOL,
    description: "Get a session's whole conversation as a JSON array of {role, content}, \
        without tool traffic. For a long session, prefer read_messages or search_messages.",
    params: &[SESSION],
    effect: Effect::Reads,
    output_schema: None,
    run: |sessions, arguments| get_transcript(sessions, arguments.read()?),
};

fn get_transcript(sessions: &Sessions, call: GetTranscript) -> Result<Output> {
    transcript_json(sessions, call.session_id).map(Output::Text)
}

pub(super) const LIST_SESSIONS: Tool = Tool {
    name: ListSessions::TOOL,
    description: "List the ids of all sessions as a JSON array, last used first. \
        For titles and dates, use browse_sessions.",
    params: &[],
    effect: Effect::Reads,
    output_schema: None,
    run: |sessions, arguments| list_sessions(sessions, arguments.read()?),
};

fn list_sessions(sessions: &Sessions, _: ListSessions) -> Result<Output> {
    Output::json_text(sessions.ids()?)
}

pub(super) const END_SESSION: Tool = Tool {
    name: EndSession::TOOL,
    description: "Say that the user is done with a session for now. \
        Nothing is deleted: it can still be read, added to and resumed.",
    params: &[SESSION],
    effect: Effect::Adds,
    output_schema: None,
    run: |sessions, arguments| end_session(sessions, arguments.read()?),
};

fn end_session(sessions: &Sessions, call: EndSession) -> Result<Output> {
    // Nothing changes, but the session must exist.
    sessions.info(call.session_id)?;

    let text = format!("Session {} marked for termination by client.", call.session_id);
    tracing::info!("end_session: {text}");
    Ok(Output::Text(text))
}
