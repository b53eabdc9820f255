//! Erasing from the store, and from the user's files on this machine.

use super::connection::Transcripts;
use crate::error::{Error, ErrorKind, Result};
use session_core::{
    SessionId, Source,
    erasure::{Erasure, Found, FoundKind, Preview, Shown, Target},
    tools::{
        DeleteSession, ForgetMemory, ForgetMessage, ForgetText, ForgetTitle, ListErasures,
        PreviewErasure,
    },
};

const MOST_LINES_NAMED: usize = 20;

impl Transcripts {
    /// What an erasure would take, and what repeats it. Nothing is changed. With the `shown` of an
    /// earlier preview, it leaves out what was written since.
    pub async fn preview_erasure(&self, target: &Target, shown: Option<Shown>) -> Result<Preview> {
        let request = PreviewErasure { shown, ..PreviewErasure::new(target.clone()) };
        let mut preview = self.ask(request).await?;

        if let (Some(files), Some(phrase)) = (&self.files, &preview.typed.phrase) {
            let mut lines = files.excerpts(phrase).map_err(|cause| {
                Error::new(ErrorKind::File, format!("cannot read the input history: {cause}"))
            })?;
            preview.more += lines.len().saturating_sub(MOST_LINES_NAMED) as u64;
            lines.truncate(MOST_LINES_NAMED);
            for excerpt in lines {
                let source = Source::new(SessionId::MEMORIES, 0);
                preview.found.push(Found {
                    kind: FoundKind::Input,
                    source,
                    title: String::new(),
                    excerpt,
                });
            }
        }
        Ok(preview)
    }

    /// Erases for good what `preview` shows of `target`, and nothing that was written since. That
    /// includes the input history and the unsent input of the [home](Self::with_home).
    ///
    /// The text is gone only if the result has nothing [`unfinished`](Erasure::unfinished).
    pub async fn erase(&self, target: &Target, preview: &Preview) -> Result<Erasure> {
        // The files go first. Once the store has erased the text, nothing could find it in them.
        let erase_files =
            || self.files.as_ref().map_or(Ok(()), |files| files.erase(&preview.typed));
        let files_erased = erase_files();

        let shown = Some(preview.shown.clone());
        let mut erasure = match target.clone() {
            Target::Message(Source { session_id, index }) => {
                self.ask(ForgetMessage { session_id, index, shown }).await?.erasure
            }
            Target::Session(session_id) => {
                self.ask(DeleteSession { session_id, only_if_empty: false, shown }).await?.erasure
            }
            Target::Memory(id) => self.ask(ForgetMemory { id, shown }).await?.erasure,
            Target::Text(text) => self.ask(ForgetText { text, shown }).await?.erasure,
            Target::Title(session_id) => self.ask(ForgetTitle { session_id }).await?.erasure,
        };
        erasure.copies.clone_from(&preview.erasure.copies);

        // On a full disk there may be room now.
        if let Err(cause) = files_erased.or_else(|_| erase_files()) {
            erasure.unfinished.push(format!("cannot rewrite {cause}; edit or delete it yourself"));
            erasure.unfinished.dedup();
        }
        Ok(erasure)
    }

    pub(super) async fn was_deleted(&self, id: SessionId) -> Result<bool> {
        let mut after = None;
        loop {
            let page = self.ask(ListErasures { after, count_only: false }).await?;
            let names_it = page.erasures.values().any(|record| record.sessions.contains_key(&id));
            after = page.next;
            if names_it || after.is_none() {
                return Ok(names_it);
            }
        }
    }

    /// A number that grows with each of the user's erasures, from whichever program. Whoever holds
    /// their words in memory lets go of them when it does.
    pub async fn erasure_count(&self) -> Result<u64> {
        Ok(self.ask(ListErasures { after: None, count_only: true }).await?.count)
    }
}
