//! The user's projects, and which of them a chat is in.

use super::connection::Transcripts;
use crate::{
    error::{Error, ErrorKind, Result},
    transcripts::SessionKinds,
};
use session_core::{
    Advice, SessionId,
    filing::SessionFilter,
    project::{ListedProject, Place, Project, ProjectName},
    tools::{ListProjects, PlaceSession, ReadProject, SaveProject},
};
use std::path::Path;

impl Transcripts {
    /// Every project, by name.
    pub async fn projects(&self) -> Result<Vec<ListedProject>> {
        Ok(self.ask(ListProjects::default()).await?.projects)
    }

    /// For a menu: the newest that are no end user's, with their chats uncounted.
    pub async fn latest_projects(&self, most: u64) -> Result<Vec<ListedProject>> {
        Ok(self.ask(ListProjects { latest: Some(most) }).await?.projects)
    }

    /// The project that a name, an id or a whole path means. Without one, it is that of a new chat, which
    /// is none unless our token or server has only one.
    pub async fn project(&self, name: Option<&str>) -> Result<Project> {
        if name.is_none() && self.has_all_projects {
            return Ok(Project::default());
        }
        Ok(self
            .ask(ReadProject { project: name.map(str::to_owned), session_id: None })
            .await?
            .project)
    }

    /// What to call a project that someone has typed on this machine, where a path means the repository
    /// that it is in. It fails for a folder that is neither here nor a project's.
    pub async fn project_typed(&self, typed: &str) -> Result<String> {
        let name = chatbot_env::project_named(typed);
        if matches!(ProjectName::of(&name), ProjectName::Folder(path) if !Path::new(path).is_dir())
        {
            let id = self.project(Some(&name)).await?.id;
            if self
                .filed(SessionKinds::WithParts, &SessionFilter::of_project(id), 1)
                .await?
                .is_empty()
            {
                let message = format!("there is no folder {typed}, and no project of one");
                return Err(Error::new(ErrorKind::UnknownProject, message)
                    .with_advice(Advice::ListProjects));
            }
        }
        Ok(name)
    }

    /// A chat's project, and whether the chat is private.
    pub async fn place_of(&self, chat: SessionId) -> Result<Place> {
        self.ask(ReadProject { project: None, session_id: Some(chat) }).await
    }

    /// Moves a chat to the project of that name, or to `none`, with its branches, its delegates and the memories
    /// that were made in it.
    pub async fn move_chat(&self, chat: SessionId, project: &str) -> Result<Place> {
        self.ask(PlaceSession {
            session_id: chat,
            project: Some(project.to_owned()),
            private: None,
            alone: false,
        })
        .await
    }

    /// Says whether models are kept from a chat in all others.
    pub async fn set_private(&self, chat: SessionId, private: bool) -> Result<Place> {
        self.ask(PlaceSession {
            session_id: chat,
            project: None,
            private: Some(private),
            alone: false,
        })
        .await
    }

    /// For a turn under `recall off`, which the chat's other branches do not hold.
    pub(crate) async fn make_private_alone(&self, chat: SessionId) -> Result<Place> {
        self.ask(PlaceSession { session_id: chat, project: None, private: Some(true), alone: true })
            .await
    }

    pub(crate) async fn save_project(&self, change: SaveProject) -> Result<Project> {
        self.ask(change).await
    }
}
