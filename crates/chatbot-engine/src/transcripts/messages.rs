//! Adding, reading and searching messages.

use super::connection::Transcripts;
use crate::{
    error::{ErrorKind, Result},
    time,
};
use chatbot_env::user_files::UserFiles;
use session_core::{
    Entry, Message, SessionId,
    erasure::Given,
    tools::{AppendMessages, ReadContext, ReadMessages, SearchMessages},
    wire::{AppendReceipt, Context, Hit, Hits, Page},
};
use std::borrow::Cow;

impl Transcripts {
    /// Everything that a session holds from index `from` on, tool traffic included.
    /// [`session_core::view::plain`] reduces that to the conversation.
    pub async fn read_from(&self, id: SessionId, mut from: u64) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        loop {
            let page = self.read_page(id, from, None).await?;
            from = page.messages.last().map_or(page.count, |last| last.index + 1);
            entries.extend(page.messages);
            if from >= page.count {
                return Ok(entries);
            }
        }
    }

    /// A session's length and revision. While both stay the same, so does all that it holds.
    pub async fn version(&self, id: SessionId) -> Result<(u64, String)> {
        let page = self.read_page(id, 0, Some(0)).await?;
        Ok((page.count, page.revision))
    }

    /// The text so far of the reply that a program with the same [home](Self::with_home) is writing in
    /// a session. `None` if no turn is running there.
    pub fn arriving_reply(&self, id: SessionId) -> Option<String> {
        self.files.as_ref()?.arriving_reply(id)
    }

    /// The stored messages that match, best first. Dates are in this machine's time zone, unless
    /// `search` names another.
    pub async fn search(&self, search: SearchMessages) -> Result<Vec<Hit>> {
        Ok(self.search_page(search).await?.hits)
    }

    /// The same, with how many there are in all.
    pub async fn search_page(&self, mut search: SearchMessages) -> Result<Hits> {
        search.now.get_or_insert_with(time::now_with_zone);
        self.ask(search).await
    }

    /// What a model wrote comes with what it was `given`, and is refused if any of that was erased.
    pub(crate) async fn append(
        &self,
        id: SessionId,
        messages: &[Message],
        given: Option<&Given>,
    ) -> Result<AppendReceipt> {
        let given = given.map(Cow::Borrowed);
        self.ask(AppendMessages { session_id: id, messages: messages.into(), used_at: None, given })
            .await
    }

    pub(crate) async fn read_page(
        &self,
        id: SessionId,
        from: u64,
        limit: Option<u64>,
    ) -> Result<Page> {
        self.ask(ReadMessages::new(id, from, limit)).await
    }

    /// The notes, the summary and about `max_bytes` of the newest messages before `before`.
    pub(crate) async fn read_context(
        &self,
        id: SessionId,
        max_bytes: usize,
        before: Option<u64>,
    ) -> Result<Context> {
        let max_bytes = Some(max_bytes as u64);
        self.ask(ReadContext { session_id: id, max_bytes, before, text_only: true }).await
    }

    /// Stores the replies that killed processes left in the [home](Self::with_home), marked as
    /// incomplete. One that cannot be stored now stays there, and one that may repeat something that
    /// was erased since is dropped. Opening a chat does this too.
    pub async fn recover_replies(&self) {
        for reply in self.files.as_ref().map(UserFiles::abandoned_replies).unwrap_or_default() {
            let messages = std::slice::from_ref(&reply.message);
            let stored = self.append(reply.session, messages, Some(&reply.given)).await;
            let is_settled = match stored.map_err(|error| error.kind()) {
                Ok(_) | Err(ErrorKind::Erased) => true,
                // Otherwise its session is in another store.
                Err(ErrorKind::NotFound) => self.was_deleted(reply.session).await.unwrap_or(false),
                Err(_) => false,
            };
            if is_settled {
                reply.remove();
            }
        }
    }
}
