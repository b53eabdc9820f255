//! A reply from its first word until it is stored. Its text is kept on disk meanwhile, so a process
//! that is killed loses next to none of it.

use crate::{
    chat::Chat,
    error::{Error, ErrorKind, Result},
};
use chatbot_env::user_files::ReplySpool;
use jiff::Timestamp;
use session_core::{InvalidMessage, Message, Role, erasure::Given, text, wire::ERASED_MEANWHILE};
use std::{
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use tokio::time::timeout;

const SAVING_PERIOD: Duration = Duration::from_millis(200);

pub(super) struct ArrivingReply {
    /// With no text yet. The spool and the stored reply share its id, so only one of them is kept.
    blank: Message,
    given: Given,
    spool: Arc<Mutex<ReplySpool>>,
}

impl ArrivingReply {
    pub fn new(chat: &Chat) -> Self {
        let mut blank = Message::bare(Role::Assistant, "").stamped(Timestamp::now());
        blank.model = Some(chat.model.label().to_owned());
        blank.endpoint = Some(chat.model.address());
        // It may repeat that text, in this chat after a resume or quoted in another.
        blank.outside = chat.has_seen_outside_text || chat.searches_web();
        blank.extra.extend(chat.program.iter().flat_map(|program| program.reply_fields.clone()));

        let given = chat.given();
        let spool = Arc::new(Mutex::new(chat.setup.files.spool(chat.id(), &blank, &given)));
        Self { blank, given, spool }
    }

    /// The message to fill in. It is dated when it is stored.
    pub fn blank(&self) -> Message {
        let mut message = self.blank.clone();
        message.created_at = None;
        message
    }

    pub fn push(&self, text: &str) {
        self.spool().push(text);
    }

    /// Runs `work`, and meanwhile saves the text so far.
    pub async fn saving<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            if let Ok(output) = timeout(SAVING_PERIOD, &mut work).await {
                return output;
            }
            self.save();
        }
    }

    /// If the store does not take it now, the spool stays until it does.
    pub async fn store(self, chat: &mut Chat, mut message: Message) -> Result<()> {
        if self.spool().was_erased() {
            // A deleted session has an error of its own.
            chat.transcripts().version(chat.id()).await?;
            return Err(Error::new(ErrorKind::Erased, ERASED_MEANWHILE));
        }
        message = message.stamped(Timestamp::now());
        cut_to_fit(&mut message);
        chat.view.spools.push(self.spool.clone());
        let stored = self.saving(chat.view.store_answer(message, &self.given)).await;
        self.save();
        stored
    }

    pub fn discard(self) {
        self.spool().remove();
    }

    fn save(&self) {
        if let Err(error) = self.spool().flush() {
            tracing::debug!("cannot save the reply so far: {error}");
        }
    }

    fn spool(&self) -> MutexGuard<'_, ReplySpool> {
        self.spool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A reply that is too large to store gives up what is needed least, until it fits.
fn cut_to_fit(message: &mut Message) {
    while let Err(InvalidMessage::TooLarge(_)) = message.validate() {
        message.incomplete = true;
        let longest_call = message.tool_calls.iter_mut().max_by_key(|call| call.arguments.len());
        if message.provider_fields.is_some() {
            message.provider_fields = None;
        } else if !message.searches.is_empty() {
            message.searches.clear();
        } else if !message.citations.is_empty() {
            message.citations.clear();
        } else if let Some(call) = longest_call
            && call.arguments.len() > message.content.len().max("{}".len())
        {
            call.arguments = "{}".into();
        } else if message.content.is_empty() {
            return;
        } else {
            let kept = text::head(&message.content, message.content.len() * 9 / 10).len();
            message.content.truncate(kept);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use session_core::{ProviderFields, limits::MIB};

    #[test]
    fn a_reply_that_is_too_large_loses_its_fields_before_any_text() {
        let mut fields = ProviderFields::default();
        fields.message.insert("reasoning".into(), "x".repeat(5 * MIB).into());
        let mut message = Message::bare(Role::Assistant, "y".repeat(2 * MIB));
        message.provider_fields = Some(Box::new(fields));

        cut_to_fit(&mut message);
        assert_eq!(message.provider_fields, None);
        assert_eq!(message.content.len(), 2 * MIB);
        assert!(message.incomplete);
    }

    #[test]
    fn text_that_grows_as_json_is_cut() {
        let mut message = Message::bare(Role::Assistant, "\u{1}".repeat(MIB + 1));
        cut_to_fit(&mut message);
        assert!(message.validate().is_ok());
        assert!(message.content.len() > MIB / 2);
    }
}
