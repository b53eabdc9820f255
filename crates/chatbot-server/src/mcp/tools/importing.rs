//! The tools that bring in conversations that were held elsewhere.

use crate::{
    error::Result,
    mcp::{arguments::time, tool::Caller},
};
use jiff::{Timestamp, civil::Time};
use session_core::{
    filing::Filing,
    tools::{
        ImportSession, ImportSessions, ImportedSessions, SessionLength, StartDraft, StartedDraft,
    },
};
use session_store::NewSession;

pub(super) fn import_session(caller: &Caller, call: ImportSession) -> Result<SessionLength> {
    let created_at = time("createdAt", call.created_at.as_deref(), Time::MIN)?;
    let session = NewSession {
        id: call.id,
        title: call.title,
        agent: call.agent,
        parent: call.parent,
        created_at: Some(created_at.unwrap_or_else(Timestamp::now)),
        updated_at: time("updatedAt", call.updated_at.as_deref(), Time::MIN)?,
        filing: Filing { private: call.private, ..Filing::default() },
    };
    let sessions = caller
        .sessions
        .narrowed(call.project.as_deref(), None)?
        .with_project_name(call.project_name.as_deref());
    let count = match call.draft_id {
        Some(draft) => sessions.publish(draft, session)?,
        None => sessions.import(session)?,
    };
    Ok(SessionLength { count })
}

pub(super) fn import_sessions(
    caller: &Caller,
    call: ImportSessions<'static>,
) -> Result<ImportedSessions> {
    let imported = caller.sessions.import_all(call.sessions.into_owned(), call.erased)?;
    Ok(ImportedSessions { imported })
}

pub(super) fn start_draft(caller: &Caller, call: StartDraft) -> Result<StartedDraft> {
    Ok(StartedDraft { draft_id: caller.sessions.start_draft(call.id)? })
}
