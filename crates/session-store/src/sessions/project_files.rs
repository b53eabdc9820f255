//! A project's standing files. Each version of one is a session with one message, so that it is indexed,
//! replaced and erased by itself.

use super::{handle::Sessions, write::checked_labels};
use crate::{
    error::{Error, Result, unless_gone},
    store::{Among, ListedSession, NewSession},
    token::TokenRole,
};
use jiff::Timestamp;
use session_core::{
    Attachment, Message, Role, SessionId, SessionKind,
    limits::PROJECT_FILES,
    project::{ProjectFile, ProjectId},
};
use std::cmp::Reverse;

const NEEDS_PROJECT: &str = "a standing file needs a project, a name and something in it.";
const NOT_AN_OWNER: &str =
    "only an owner's token can replace a file that another has attached; ask an owner.";

impl Sessions {
    /// Gives this handle's project a file, in place of any with that name. Returns its id.
    pub fn attach_file(
        &self,
        name: String,
        attachments: Vec<Attachment>,
        modified_at: Timestamp,
    ) -> Result<SessionId> {
        let project = self.project_id();
        if project == ProjectId::NONE || name.trim().is_empty() || attachments.is_empty() {
            return Err(Error::Invalid(NEEDS_PROJECT.into()));
        }
        let has_text = attachments.iter().any(|file| file.text.is_some());
        let kind = if has_text { SessionKind::File } else { SessionKind::Picture };
        let id = project.file_version(&name, SessionId::random(), kind);

        let (outdated, others): (Vec<_>, Vec<_>) = self
            .versions_in(project)?
            .into_iter()
            .map(|listed| listed.id)
            .partition(|old| old.stem() == id.stem());
        if others.len() >= PROJECT_FILES {
            return Err(Error::Invalid(format!(
                "a project has at most {PROJECT_FILES} files; detach some, or attach their folder, which counts as one."
            )));
        }
        for old in outdated.iter().filter(|_| self.role < TokenRole::Owner) {
            if !self.is_begun_by_caller(*old)? {
                return Err(Error::Invalid(NOT_AN_OWNER.into()));
            }
        }

        let session = checked_labels(NewSession {
            title: Some(name),
            created_at: Some(modified_at),
            updated_at: Some(Timestamp::now()),
            ..NewSession::part(id, project)
        })?;
        let message = Message { attachments, outside: true, ..Message::bare(Role::User, "") };
        self.make_project()?;
        self.create_whole(session, |draft| self.append(draft, vec![message]).map(drop))?;
        self.remove_outdated_files(&outdated)?;
        Ok(id)
    }

    pub(super) fn files_of(&self, project: ProjectId) -> Result<Vec<ProjectFile>> {
        let mut files = Vec::new();
        for ListedSession { id, .. } in self.current_files_in(project)? {
            // It may be replaced at this moment.
            if let Some(head) = unless_gone(self.head(id))?
                && let Some(bytes) = unless_gone(self.size(id))?
            {
                files.push(ProjectFile {
                    id,
                    name: head.info.title,
                    bytes,
                    modified_at: head.info.created_at,
                });
            }
        }
        files.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(files)
    }

    pub(crate) fn files_in_scope(&self) -> Result<Vec<ListedSession>> {
        let mut files = self.current_files_in(self.project_id())?;
        if let Some(other) = self.scope.files_of.filter(|other| *other != self.project_id()) {
            files.extend(self.current_files_in(other)?);
        }
        Ok(files)
    }

    /// A crash, a copy or two machines may leave several versions of one.
    fn current_files_in(&self, project: ProjectId) -> Result<Vec<ListedSession>> {
        let mut files = self.versions_in(project)?;
        files.sort_by_key(|listed| (listed.id.stem(), Reverse(listed.updated_at)));
        files.dedup_by_key(|listed| listed.id.stem());
        Ok(files)
    }

    fn versions_in(&self, project: ProjectId) -> Result<Vec<ListedSession>> {
        if project == ProjectId::NONE {
            return Ok(Vec::new());
        }
        let placed =
            self.store().placed(&self.user, Among::Project(project), SessionId::is_file)?;
        Ok(placed.into_iter().map(|session| session.listed).collect())
    }
}
