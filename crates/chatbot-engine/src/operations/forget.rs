//! Erasing from within a chat.

use crate::{chat::Chat, error::Result};
use session_core::{
    erasure::{Erasure, Preview, Target},
    recall::Recollection,
};

impl Chat {
    /// As [`Transcripts::erase`](crate::Transcripts::erase), and the chat lets go of what it holds
    /// of it.
    pub async fn erase(&mut self, target: &Target, preview: &Preview) -> Result<Erasure> {
        self.recalled = Recollection::default();
        if let Some(phrase) = &preview.typed.phrase {
            self.view.unsent.retain(|unsent| !phrase.is_in(&unsent.full_text()));
        }
        self.transcripts().erase(target, preview).await
    }
}
