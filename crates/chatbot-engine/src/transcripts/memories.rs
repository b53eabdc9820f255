//! The user's memories, and recall.

use super::connection::Transcripts;
use crate::error::{ErrorKind, Result};
use session_core::{
    Message, SessionId, Source,
    memory::Memory,
    recall::Recollection,
    tools::{ListMemories, RecallDetails, Remember},
    wire::SessionInfo,
};

impl Transcripts {
    /// The memories in force, oldest first.
    pub async fn memories(&self) -> Result<Vec<Memory>> {
        Ok(self.ask(ListMemories {}).await?.memories)
    }

    /// Saves a memory, and returns its id.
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

    /// The session that holds the memories, if there is one yet.
    pub(super) async fn session_of_memories(&self) -> Result<Option<SessionInfo>> {
        match self.session(SessionId::MEMORIES).await {
            Ok(session) => Ok(Some(session)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn recall(&self, request: RecallDetails) -> Result<Recollection> {
        self.ask(request).await
    }
}
