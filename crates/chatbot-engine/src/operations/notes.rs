//! System notes, which steer every later reply of a session.

use crate::{
    chat::Chat,
    error::{Error, ErrorKind, Result},
};
use session_core::{Entry, Message, Role};

impl Chat {
    /// The notes in force, oldest first.
    pub async fn notes(&mut self) -> Result<Vec<Entry>> {
        self.refresh().await?;
        Ok(self.view.context.notes.clone())
    }

    /// Adds a note, unless the same one is in force.
    pub async fn add_note(&mut self, text: &str) -> Result<()> {
        if text.trim().is_empty() {
            return Err(Error::new(ErrorKind::Invalid, "the note is empty; give it some text"));
        }
        self.refresh().await?;
        if self.view.context.notes.iter().any(|note| note.message.content == text) {
            return Ok(());
        }
        self.view.store(Message::bare(Role::System, text)).await
    }

    /// Takes the note with that [`Entry::index`] out of force. It stays stored.
    pub async fn drop_note(&mut self, index: u64) -> Result<()> {
        self.refresh().await?;
        let Some(note) = self.view.context.notes.iter().find(|note| note.index == index) else {
            let message = format!("message #{index} is not a note that is in force");
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let retraction = Message::retraction(vec![note.key().into_owned()]);
        self.view.store(retraction).await
    }
}
