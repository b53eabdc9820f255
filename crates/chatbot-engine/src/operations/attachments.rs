//! What must be done to files that no reader could turn into text, before they go with a message.

use crate::{
    chat::Chat,
    error::{Error, ErrorKind, Result},
    event::Event,
    frontend::Frontend,
    turn::check_transcriber,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_models::{CancellationToken, Recording};
use session_core::{Attachment, text};

const SHOWN_CHARS: usize = 200;

impl Chat {
    /// Puts the words of each recording in its place. It fails if one of them is a scanned PDF, and the chat's
    /// model takes none. A message that is sent with a scan all the same goes without it, and with a warning.
    pub async fn prepare_attachments(
        &self,
        attachments: &mut [Attachment],
        frontend: &dyn Frontend,
        cancel: &CancellationToken,
    ) -> Result<()> {
        if let Some(scan) = attachments.iter().find(|file| file.is_pdf()) {
            self.model.ask_for_facts(&mut |_| {}).await;
            if !self.model.facts().takes_pdfs() {
                return Err(chatbot_files::Error::scanned(&scan.name).into());
            }
        }
        for file in attachments.iter_mut().filter(|file| file.is_recording()) {
            let words = self.transcribe(file, frontend, cancel).await;
            let words =
                words.map_err(|error| error.within(&format!("cannot attach {}", file.name)))?;
            frontend.show(Event::notice(format!(
                "{}: {}",
                file.name,
                text::one_line(&words, SHOWN_CHARS)
            )));
            *file = Attachment::from_text(
                &file.name,
                format!("[A machine's transcript of the recording]\n{words}"),
            );
        }
        Ok(())
    }

    async fn transcribe(
        &self,
        file: &Attachment,
        frontend: &dyn Frontend,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let transcriber = self.engine().transcriber()?;
        check_transcriber(self, &transcriber, frontend, cancel).await?;
        let bytes = BASE64_STANDARD.decode(file.data.as_deref().unwrap_or_default());
        let bytes = bytes.map_err(|cause| Error::new(ErrorKind::File, cause.to_string()))?;

        frontend.show(Event::notice(format!(
            "Sending {} to {} at {}.",
            file.name,
            transcriber.label(),
            transcriber.address()
        )));
        frontend.show(Event::waiting("transcribing"));
        let recording = Recording { media_type: file.media_type.clone(), bytes };
        let words = cancel.run_until_cancelled(self.engine().transcribe(recording)).await;
        frontend.show(Event::ReplyEnded {});
        words.ok_or_else(Error::cancelled)?
    }
}
