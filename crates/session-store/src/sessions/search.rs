//! Searching a user's sessions, recalling from them, and keeping their index.

use super::handle::Sessions;
use crate::{
    error::Result,
    progress::Progress,
    recall::{self, RecallRequest},
    search::{self, Corpus, IndexReport, SearchFilter},
};
use session_core::{
    recall::Recollection,
    wire::{EmbeddingState, Hit},
};
use std::time::{Duration, Instant};

impl Sessions {
    /// Up to `limit` messages that match some words or a question, best first. There is no search
    /// syntax. With no text and a filter on time, they are the newest of that time. Whatever was
    /// added since the last search is indexed first.
    pub fn search(&self, text: &str, filter: &SearchFilter, limit: usize) -> Result<Vec<Hit>> {
        search::search(&self.corpus(), &self.shared.semantic, text, filter, limit)
    }

    /// What a model should be shown with a message: the user's memories, what they have said about
    /// themselves, and the passages of their chats that bear on it.
    pub fn recall(&self, request: &RecallRequest) -> Result<Recollection> {
        let memories = if request.only_session { Vec::new() } else { self.stored_memories()? };
        let recalled = recall::gather(&self.corpus(), &self.shared.semantic, &memories, request)?;
        if recalled.unindexed > 0 {
            self.index_in_background();
        }
        Ok(recalled)
    }

    /// Whatever stops it, the next recall starts it again.
    fn index_in_background(&self) {
        let own = self.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            let account = own.shared.accounts.of(&own.user);
            if let Some(_only_one) = account.indexing.try_lock()
                && let Err(error) = own.update_index(&|_| {})
            {
                tracing::warn!("cannot index: {error}");
            }
        });
    }

    /// Indexes the words of what is new, so that the next search need not. It is worth calling
    /// after a large import. Returns what the index then covers.
    pub fn update_index(&self, report: &dyn Fn(Progress)) -> Result<IndexReport> {
        search::update_index(&self.corpus(), report)
    }

    /// As [`update_index`](Self::update_index), but it stops after about that long. In a very large
    /// store it goes on for longer, up to half a minute. Returns how many sessions are left.
    pub fn index_for(&self, duration: Duration) -> Result<u64> {
        search::catch_up_for(&self.corpus(), duration)
    }

    /// Embeds all that is new, if the store searches by meaning.
    pub fn embed(&self, report: &dyn Fn(Progress)) -> Result<()> {
        let mut total = None;
        self.shared.semantic.embed_new(&self.corpus(), None, &mut |left| {
            let total = *total.get_or_insert(left + 1);
            report(Progress::new("Embedding", total - left, total));
            true
        })?;
        Ok(())
    }

    /// As [`embed`](Self::embed), but it stops after about that long, and says what is left.
    pub fn embed_for(&self, duration: Duration) -> Result<EmbeddingState> {
        let mut started = None;
        self.shared.semantic.embed_new(&self.corpus(), None, &mut |_| {
            started.get_or_insert_with(Instant::now).elapsed() < duration
        })
    }

    pub(crate) fn rebuild_index(&self, report: &dyn Fn(Progress)) -> Result<IndexReport> {
        self.index().clear()?;
        let indexed = self.update_index(report)?;
        self.embed(report)?;
        Ok(indexed)
    }

    fn corpus(&self) -> Corpus<'_> {
        Corpus::new(&self.shared.backend, &self.user)
    }
}
