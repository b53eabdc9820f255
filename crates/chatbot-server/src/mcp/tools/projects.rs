//! The tools that make, change and read projects, and that move chats between them.

use crate::mcp::{arguments::time, tool::Caller};
use jiff::{Timestamp, civil::Time};
use session_core::{
    project::{Place, Project},
    tools::{AttachFile, ListProjects, PlaceSession, ProjectList, ReadProject, SaveProject},
};
use session_store::Result;

pub(super) fn list_projects(caller: &Caller, call: ListProjects) -> Result<ProjectList> {
    let projects = match call.latest {
        Some(most) => caller.sessions.latest_projects(most as usize)?,
        None => caller.sessions.projects()?,
    };
    Ok(ProjectList { projects })
}

pub(super) fn read_project(caller: &Caller, call: ReadProject) -> Result<Place> {
    if let Some(chat) = call.session_id {
        return caller.sessions.place_of(chat);
    }
    Ok(Place {
        project: caller.sessions.narrowed(call.project.as_deref(), None)?.project()?,
        private: false,
    })
}

pub(super) fn save_project(caller: &Caller, call: SaveProject) -> Result<Project> {
    caller.sessions.save_project(&call)
}

pub(super) fn attach_file(caller: &Caller, call: AttachFile) -> Result<Project> {
    let modified_at = time("modifiedAt", call.modified_at.as_deref(), Time::MIN)?;
    let sessions = caller.sessions.narrowed(Some(&call.project), None)?;
    let file = sessions.attach_file(
        call.name,
        call.attachments,
        modified_at.unwrap_or_else(Timestamp::now),
    )?;
    caller.searcher.embed_soon(&sessions, file);
    sessions.project()
}

pub(super) fn place_session(caller: &Caller, call: PlaceSession) -> Result<Place> {
    caller.sessions.place(call.session_id, call.project.as_deref(), call.private, !call.alone)?;
    caller.sessions.place_of(call.session_id)
}
