//! Changing a project, and a chat's place among the projects.

use crate::{chat::Chat, engine::Engine, error::Result, transcripts::Transcripts};
use session_core::{
    project::Project,
    tools::{Remember, SaveProject},
};

impl Engine {
    /// Makes a project or changes one. A model is recorded with the address that it has now, so that
    /// another server under the same label gets nothing unasked.
    pub async fn save_project(
        &self,
        transcripts: &Transcripts,
        mut change: SaveProject,
    ) -> Result<Project> {
        // The server takes an empty text for none that was given.
        for value in [&mut change.instructions, &mut change.model].into_iter().flatten() {
            if value.is_empty() {
                value.push(' ');
            }
        }
        let model = change.model.as_deref().map(str::trim).filter(|label| !label.is_empty());
        change.endpoint =
            model.and_then(|label| self.model(label).ok()).map(|model| model.address());
        transcripts.save_project(change).await
    }
}

impl Chat {
    /// Moves it to the project of that name, or to `none`, with its branches, its delegates and the memories that
    /// were made in it. If that names a model, it goes on with that one.
    pub async fn move_to(&mut self, project: &str) -> Result<()> {
        self.project.place = self.transcripts().move_chat(self.id(), project).await?;
        self.recalled = Default::default();
        if let Some(label) = &self.project().model
            && let Ok(model) = self.engine().model(label)
            && !model.needs_download()
        {
            self.model = model;
        }
        Ok(())
    }

    /// Says whether models are kept from it in all other chats. A turn under [`Recall::Off`](crate::Recall)
    /// makes it private too.
    pub async fn set_private(&mut self, private: bool) -> Result<()> {
        self.project.place = self.transcripts().set_private(self.id(), private).await?;
        Ok(())
    }

    /// Saves a memory for the later chats of its project, and returns its id. The chat's other branches
    /// do not get it.
    pub async fn remember(&self, text: &str) -> Result<String> {
        self.transcripts()
            .remember(Remember { session_id: Some(self.id()), ..Remember::new(text) })
            .await
    }
}
