//! Erasing a message or a memory for good.

use crate::{chat::Chat, error::Result};
use session_core::{
    Entry, arguments::SearchMessages, limits::QUERY_BYTES, memory::Memory, recall::Recollection,
    text, wire::Hit,
};

/// A message that holds this share of another's telling words is taken to repeat it.
const LEAST_COVERAGE_OF_REPEAT: f64 = 0.5;

impl Chat {
    /// The stored message at `index`, as to show it before it is erased.
    pub async fn message(&self, index: u64) -> Result<Option<Entry>> {
        let mut page = self.transcripts().read_page(self.id(), index, Some(1)).await?;
        Ok(page.messages.pop())
    }

    /// Erases the message at `index` for good, with the summaries that cover it and the memories
    /// that came from it.
    pub async fn forget(&mut self, index: u64) -> Result<()> {
        self.transcripts().forget(self.id(), index).await?;
        self.recalled = Recollection::default();
        Ok(())
    }

    /// As [`Transcripts::forget_memory`](crate::Transcripts::forget_memory), and the chat lets go of
    /// what it has recalled.
    pub async fn forget_memory(&mut self, id: &str) -> Result<Option<Memory>> {
        self.recalled = Recollection::default();
        self.transcripts().forget_memory(id).await
    }

    /// The user's messages, in any session, that have much the same words as an erased one.
    pub async fn find_repeats(&self, erased_text: &str) -> Result<Vec<Hit>> {
        if erased_text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let search = SearchMessages::new(text::head(erased_text, QUERY_BYTES));
        let mut hits = self.transcripts().search(search).await?;
        hits.retain(|hit| hit.coverage >= LEAST_COVERAGE_OF_REPEAT);
        Ok(hits)
    }
}
