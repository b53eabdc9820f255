//! Erasing from within a chat.

use crate::{chat::Chat, error::Result};
use session_core::{
    Entry, Source,
    arguments::SearchMessages,
    erasure::{Erasure, Target},
    limits::QUERY_BYTES,
    recall::Recollection,
    text,
    wire::Hit,
};

/// A message that holds this share of another's telling words is taken to repeat it.
const LEAST_COVERAGE_OF_REPEAT: f64 = 0.5;

impl Chat {
    /// The stored message at `index`, as to show it before it is erased.
    pub async fn message(&self, index: u64) -> Result<Option<Entry>> {
        let mut page = self.transcripts().read_page(self.id(), index, Some(1)).await?;
        Ok(page.messages.pop())
    }

    /// As [`Transcripts::erase`](crate::Transcripts::erase), and the chat lets go of what it holds
    /// of it.
    pub async fn erase(&mut self, target: &Target) -> Result<Erasure> {
        self.recalled = Recollection::default();
        if let Target::Text(text) = target {
            let phrase = text.trim().to_lowercase();
            self.view.unsent.retain(|unsent| !unsent.full_text().to_lowercase().contains(&phrase));
        }
        self.transcripts().erase(target).await
    }

    /// [Erases](Self::erase) the message at `index`.
    pub async fn forget(&mut self, index: u64) -> Result<Erasure> {
        self.erase(&Target::Message(Source::new(self.id(), index))).await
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
