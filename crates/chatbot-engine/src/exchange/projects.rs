//! Which project a program's request is held in.

use crate::{
    chat::{Chat, Program},
    error::{Error, ErrorKind, Result},
    transcripts::{GUIDE, Transcripts},
};
use session_core::{
    SessionId,
    project::{Project, end_user_name},
    wire,
};

const NO_END_USERS: &str = "each end user has a project of their own, and this token has only one; \
    send no user, or use a token that has all projects";

/// The projects of one request. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Projects {
    /// Its chat is in this one, and has its memory.
    pub own: Project,
    /// For an end user's chat, the project whose instructions, files and model it has as well.
    pub guide: Option<Project>,
    /// What makes the first, if it is not there yet.
    pub(super) name: Option<String>,
}

impl Projects {
    /// For a request that may name a project, a session, and an end user in several ways.
    pub async fn settle(
        transcripts: &Transcripts,
        project: Option<&str>,
        end_user: &[&str],
        session: Option<SessionId>,
    ) -> Result<Self> {
        let end_user = end_user_name(end_user)
            .map_err(|cause| Error::new(ErrorKind::Invalid, cause.to_string()))?;
        let named = transcripts.project(project).await?;
        let mut projects = Self { own: named, guide: None, name: project.map(str::to_owned) };
        if let Some(name) = &end_user {
            let own = transcripts.project(Some(name)).await.map_err(|error| {
                if error.to_string().contains(wire::ONE_PROJECT_ONLY) {
                    Error::new(ErrorKind::Invalid, NO_END_USERS)
                } else {
                    error
                }
            })?;
            if !own.me {
                let guide = Some(projects.own).filter(|named| !named.is_none());
                projects = Self { own, guide, name: end_user.clone() };
            }
        }

        if let Some(id) = session {
            let held_in = transcripts.place_of(id).await?.project;
            if project.is_none() && end_user.is_none() {
                projects.own = held_in;
            } else if held_in.id != projects.own.id {
                let message = format!(
                    "{} A session is reached only with its own user and project.",
                    wire::not_found(id)
                );
                return Err(Error::new(ErrorKind::NotFound, message));
            }
            // Otherwise its words would go to another model than that project allows.
            if project.is_none() && projects.own.id.is_end_users() {
                projects.guide = stored_guide(transcripts, id, u64::MAX).await?;
            }
        }
        Ok(projects)
    }

    /// The one that may decide the model.
    pub fn leading(&self) -> &Project {
        self.guide.as_ref().filter(|_| self.own.model.is_none()).unwrap_or(&self.own)
    }
}

/// The project that the chat was last held with before that index, unless it has been deleted.
async fn stored_guide(
    transcripts: &Transcripts,
    id: SessionId,
    before: u64,
) -> Result<Option<Project>> {
    let outline = transcripts.outline(id, before).await?;
    let newest = outline.iter().rev().find_map(|entry| entry.message.extra.get(GUIDE)?.as_str());
    let Some(guide) = newest else { return Ok(None) };
    match transcripts.project(Some(guide)).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Has the reply keep `guide`, if its chat does not yet.
pub(super) async fn keep_guide(chat: &Chat, guide: &Project, program: &mut Program) -> Result<()> {
    let kept = stored_guide(chat.transcripts(), chat.id(), chat.session().count).await?;
    if kept.is_none_or(|kept| kept.id != guide.id) {
        program.reply_fields.insert(GUIDE.to_owned(), guide.id.to_string().into());
    }
    Ok(())
}
