//! The user's memories, the facts that were noticed, and recall.

use super::connection::Transcripts;
use crate::{
    Error,
    error::{ErrorKind, Result},
};
use session_core::{
    Message, SessionId, Source,
    memory::Memory,
    noticing::{NoticedFact, UnreadMessage},
    project::ProjectId,
    recall::Recollection,
    tools::{
        DropNoticed, KeepNoticed, ListMemories, ListNoticed, ReadUnread, RecallDetails, Remember,
    },
};

impl Transcripts {
    /// The memories in force that a chat of that project has, oldest first.
    pub async fn memories(&self, project: ProjectId) -> Result<Vec<Memory>> {
        self.memories_within(project, None).await
    }

    /// The same for a chat that recalls this many bytes, which decides how many are out of view.
    pub(crate) async fn memories_within(
        &self,
        project: ProjectId,
        max_bytes: Option<u64>,
    ) -> Result<Vec<Memory>> {
        Ok(self.ask(ListMemories { project: Some(project.to_string()), max_bytes }).await?.memories)
    }

    /// The facts that a model has noticed in that project's chats, and that wait for the user. Oldest first.
    pub async fn noticed(&self, project: ProjectId) -> Result<Vec<NoticedFact>> {
        Ok(self.ask(ListNoticed { project: Some(project.to_string()) }).await?.facts)
    }

    /// Makes a noticed fact a memory, and returns that one's id. Its `chat` saves looking for it.
    pub async fn keep_noticed(&self, id: &str, chat: Option<SessionId>) -> Result<String> {
        Ok(self.ask(KeepNoticed { id: id.to_owned(), session_id: chat }).await?.id)
    }

    /// Erases a noticed fact that is not about the user. Its words are no longer quoted.
    pub async fn drop_noticed(&self, id: &str, chat: Option<SessionId>) -> Result<()> {
        self.ask(DropNoticed { id: id.to_owned(), session_id: chat }).await.map(drop)
    }

    /// A chat that is gone has none.
    pub(crate) async fn unread(
        &self,
        chat: SessionId,
        endpoint: Option<String>,
        from: u64,
        again: bool,
    ) -> Result<Vec<UnreadMessage>> {
        match self.ask(ReadUnread { session_id: chat, endpoint, from, again }).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            answer => Ok(answer?.messages),
        }
    }

    /// Saves a memory in the project that it names, or in that of its session, or else in none. Returns its id.
    pub async fn remember(&self, memory: Remember) -> Result<String> {
        if self.is_unsaved {
            return Err(Error::new(
                ErrorKind::Invalid,
                "nothing of this chat is saved, so nothing can be remembered from it",
            ));
        }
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
