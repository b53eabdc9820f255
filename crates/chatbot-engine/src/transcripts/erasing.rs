//! Erasing from the store, and from the user's files on this machine.

use super::connection::{Transcripts, read_answer};
use crate::error::{Error, ErrorKind, Result};
use serde::Deserialize;
use session_core::{
    SessionId,
    arguments::{
        DeleteSession, ForgetMemory, ForgetMessage, ForgetText, PreviewErasure, ToolArguments,
    },
    erasure::{Erasure, Preview, Target, Typed},
};

/// The answer of a tool that erases. Release 0.1.0 sends no report.
#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    erasure: Erasure,
}

impl Transcripts {
    /// What [`erase`](Self::erase) would take. Nothing is changed.
    pub async fn preview_erasure(&self, target: &Target) -> Result<Preview> {
        self.ask(PreviewErasure::new(target.clone())).await
    }

    /// Erases `target` for good, with all that was derived from it. That includes the input history
    /// and the unsent input of the [home](Self::with_home).
    ///
    /// The text is gone only if the result has nothing [`unfinished`](Erasure::unfinished).
    pub async fn erase(&self, target: &Target) -> Result<Erasure> {
        // The files go first. Once the store has erased the text, nothing could find it in them.
        let mut files_erased = Ok(());
        if let Some(files) = &self.files {
            let typed = self.typed_in(target).await?;
            files_erased = files.erase(&typed).map_err(|_| (files, typed));
        }

        let answer: Answer = match target.clone() {
            Target::Message(at) => self.ask(ForgetMessage::new(at.session_id, at.index)).await?,
            Target::Session(id) => self.ask(DeleteSession::new(id)).await?,
            Target::Memory(id) => self.ask(ForgetMemory::new(id)).await?,
            Target::Text(text) => self.ask(ForgetText::new(text)).await?,
            _ => return Err(Error::new(ErrorKind::Invalid, "this release cannot erase that")),
        };

        let mut erasure = answer.erasure;
        // On a full disk there may be room now.
        if let Err((files, typed)) = files_erased
            && let Err(cause) = files.erase(&typed)
        {
            erasure.unfinished.push(format!("cannot rewrite {cause}; edit or delete it yourself"));
            erasure.unfinished.dedup();
        }
        Ok(erasure)
    }

    /// [Erases](Self::erase) a session, with those that it delegated.
    pub async fn delete(&self, id: SessionId) -> Result<Erasure> {
        self.erase(&Target::Session(id)).await
    }

    async fn typed_in(&self, target: &Target) -> Result<Typed> {
        if let Some(result) = self.call_if_offered(PreviewErasure::new(target.clone())).await? {
            return Ok(read_answer::<Preview>(PreviewErasure::TOOL, &result)?.typed);
        }

        // An older server cannot say, so the message alone is looked for.
        let mut typed = Typed::default();
        if let Target::Message(source) = target
            && self.offers(ForgetMessage::TOOL).await
            && let Some(message) = self.source(source).await?
        {
            typed.texts.push(message.content.trim().to_lowercase());
        }
        Ok(typed)
    }
}
