//! The user's memories, and recall.

use super::connection::Transcripts;
use crate::error::{ErrorKind, Result};
use session_core::{
    Message, Source,
    memory::Memory,
    project::ProjectId,
    recall::Recollection,
    tools::{ListMemories, RecallDetails, Remember},
};

impl Transcripts {
    /// The memories in force that a chat of that project has, oldest first.
    pub async fn memories(&self, project: ProjectId) -> Result<Vec<Memory>> {
        Ok(self.ask(ListMemories { project: Some(project.to_string()) }).await?.memories)
    }

    /// Saves a memory in the project that it names, or in that of its session, or else in none. Returns its id.
    pub async fn remember(&self, memory: Remember) -> Result<String> {
        Ok(self.ask(memory).await?.id)
    }

    /// The message that a memory came from, unless its session has been pruned since.
    pub async fn source(&self, source: &Source) -> Result<Option<Message>> {
        match self.read_page(source.session_id, source.index, Some(1)).await {
            Ok(mut page) => Ok(page.messages.pop().map(|entry| entry.message)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn recall(&self, request: RecallDetails) -> Result<Recollection> {
        self.ask(request).await
    }
}
