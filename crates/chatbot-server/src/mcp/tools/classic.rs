//! The classic tools, each of which answers with one exact text.

use crate::{
    error::Result,
    mcp::tool::{Caller, transcript_json},
};
use session_core::{
    Message, Role, SessionId,
    tools::{AddMessage, AddSystemNote, EndSession, GetTranscript, ListSessions, StartSession},
};
use session_store::NewSession;

pub(super) fn start_session(caller: &Caller, call: StartSession) -> Result<String> {
    let StartSession { title, agent, parent, project } = call;
    let id = caller.sessions.narrowed(project.as_deref(), None)?.start(NewSession {
        title,
        agent,
        parent,
        ..NewSession::new()
    })?;
    Ok(id.to_string())
}

pub(super) fn add_message(caller: &Caller, call: AddMessage) -> Result<String> {
    caller.sessions.append(call.session_id, vec![Message::bare(call.role, call.content)])?;
    caller.searcher.embed_soon(&caller.sessions, call.session_id);
    Ok("Message added successfully.".into())
}

pub(super) fn add_system_note(caller: &Caller, call: AddSystemNote) -> Result<String> {
    caller.sessions.append(call.session_id, vec![Message::bare(Role::System, call.note)])?;
    caller.searcher.embed_soon(&caller.sessions, call.session_id);
    Ok("System note added successfully.".into())
}

pub(super) fn get_transcript(caller: &Caller, call: GetTranscript) -> Result<String> {
    transcript_json(&caller.sessions, call.session_id)
}

pub(super) fn list_sessions(caller: &Caller, _: ListSessions) -> Result<Vec<SessionId>> {
    caller.sessions.ids()
}

pub(super) fn end_session(caller: &Caller, call: EndSession) -> Result<String> {
    // Nothing changes, but the session must exist.
    caller.sessions.info(call.session_id)?;

    let text = format!("Session {} marked for termination by client.", call.session_id);
    tracing::info!("end_session: {text}");
    Ok(text)
}
