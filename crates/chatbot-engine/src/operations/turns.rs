//! Sending a message, and taking one back. Taking back only adds a retraction.

use super::unstored::save_aside;
use crate::{
    chat::Chat,
    error::{Error, ErrorKind, Result},
    event::{Ending, Event, Outcome, Unstored},
    frontend::Frontend,
    transcripts::watch_store,
    turn::{TurnControls, run_turn},
};
use askama::Template;
use chatbot_models::CancellationToken;
use session_core::{Attachment, Entry, Message, Role, Source};
use std::sync::Arc;

#[derive(Template)]
#[template(path = "continue.txt")]
pub(crate) struct ContinueRequest;

/// What a user says in one turn.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UserInput {
    /// The message.
    pub text: String,
    /// The files that go with it, as `chatbot-files` reads them.
    pub attachments: Vec<Attachment>,
    /// The text holds material that someone else may have written, such as piped input.
    pub has_outside_text: bool,
    /// The keys of the messages that it takes the place of.
    replaces: Vec<String>,
}

impl UserInput {
    /// A message of the user's own words alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The latest user message in view, and what followed from it.
pub(crate) struct LastTurn {
    pub question: Entry,
    pub reply_keys: Vec<String>,
}

impl LastTurn {
    pub fn all_keys(&self) -> Vec<String> {
        let mut keys = self.reply_keys.clone();
        keys.push(self.question.key().into_owned());
        keys
    }
}

impl Chat {
    /// Runs one turn: stores `input`, then asks the model and runs its tools until it has answered.
    ///
    /// Stop a turn through `cancel` rather than by dropping its future, so that what came of the
    /// reply is stored. A failure is in [`Outcome::ending`], beside any text that came before it.
    pub async fn send(
        &mut self,
        input: UserInput,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut message = Message::bare(Role::User, input.text);
        message.attachments = input.attachments;
        message.outside = input.has_outside_text;

        let mut messages = retraction_of(input.replaces);
        messages.push(message);
        self.run_turn_on(messages, frontend, cancel).await
    }

    /// Asks again for the reply to the latest user message, in place of the one that it has.
    /// Messages that the store did not take are sent again. An error means that no turn began.
    pub async fn retry(
        &mut self,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let mut messages = Vec::new();
        if self.view.unsent.is_empty() {
            let found = cancel.run_until_cancelled(self.last_turn()).await;
            let last_turn = found.ok_or_else(Error::cancelled)??;
            messages = retraction_of(last_turn.reply_keys);
        }
        Ok(self.run_turn_on(messages, frontend, cancel).await)
    }

    /// Has the model go on with its last reply. What it adds is stored as a further reply. An error
    /// means that no turn began.
    pub async fn continue_reply(
        &mut self,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        cancel.run_until_cancelled(self.refresh()).await.ok_or_else(Error::cancelled)??;
        let last = self.view.context.messages.last();
        if last.is_none_or(|last| last.message.role != Role::Assistant)
            || !self.view.unsent.is_empty()
        {
            return Err(Error::new(ErrorKind::NotFound, "there is no reply to go on with"));
        }
        self.unstored_request = Some(ContinueRequest.to_string());
        Ok(self.run_turn_on(Vec::new(), frontend, cancel).await)
    }

    /// The latest user message, to be changed. Given to [`Self::send`], it takes the place of that
    /// message and its replies. Until then nothing changes.
    pub async fn begin_edit(&mut self) -> Result<UserInput> {
        let last_turn = self.last_turn().await?;
        let replaces = last_turn.all_keys();
        let Message { content, attachments, .. } = last_turn.question.message;
        Ok(UserInput { text: content, attachments, has_outside_text: false, replaces })
    }

    /// As [`Self::begin_edit`], for the user's message at `index`. Unless that is the latest, what came
    /// after it stays as it is, and this becomes the chat of a new branch that ends just before it.
    pub async fn begin_edit_at(&mut self, index: u64) -> Result<UserInput> {
        let stored = self.transcripts().source(&Source::new(self.id(), index)).await?;
        let Some(Message { content, attachments, .. }) = stored.filter(is_question) else {
            return Err(Error::new(ErrorKind::Invalid, "only a message of yours can be edited"));
        };
        if self.last_question().await.is_ok_and(|last| last.index == index) {
            return self.begin_edit().await;
        }
        *self = self.fork(Some(index)).await?;
        Ok(UserInput { text: content, attachments, ..UserInput::default() })
    }

    /// The latest user message that is in view.
    pub async fn last_question(&mut self) -> Result<Entry> {
        Ok(self.last_turn().await?.question)
    }

    /// Takes the last turn out of view, and returns its user message. It all stays stored.
    pub async fn undo(&mut self) -> Result<Entry> {
        let last_turn = self.last_turn().await?;
        self.view.store(Message::retraction(last_turn.all_keys())).await?;
        Ok(last_turn.question)
    }

    /// The text of the latest reply that is in view.
    pub async fn last_reply(&mut self) -> Result<Option<String>> {
        self.refresh().await?;
        for Entry { message, .. } in self.view.context.messages.iter().rev() {
            if message.role == Role::Assistant && !message.content.is_empty() {
                return Ok(Some(message.content.clone()));
            }
        }
        Ok(None)
    }

    pub(crate) async fn run_turn_on(
        &mut self,
        messages: Vec<Message>,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let controls = TurnControls::new(self, frontend, cancel);
        let running = self.engine().noticing().turn_running(&self.model);
        let mark = self.setup.files.mark_turn(self.id());
        let mut outcome = match self.view.queue(messages) {
            Ok(()) => {
                let frontend = controls.frontend.clone();
                let tell = move |notice| frontend.show(Event::Notice(notice));
                watch_store(tell, &controls.cancel, run_turn(self, &controls)).await
            }
            Err(refused) => Outcome {
                ending: Ending::Failed(refused.error),
                unstored: Some(save_aside(self, &refused.messages)),
                ..Outcome::default()
            },
        };
        drop((running, mark));
        if matches!(outcome.ending, Ending::Answered | Ending::SessionEnded)
            || !outcome.reply.is_empty()
        {
            self.queue_turn_for_facts();
        }

        outcome.usage = controls.account.spent();
        if outcome.unstored.is_none() && !self.view.unsent.is_empty() {
            outcome.unstored = Some(Unstored::Queued);
        }
        controls.show(Event::Finished { outcome: outcome.clone() });
        outcome
    }

    pub(crate) async fn last_turn(&mut self) -> Result<LastTurn> {
        self.refresh().await?;
        self.read_back().await?;

        let view = &self.view.context;
        let Some(question) = view.messages.iter().rfind(|entry| is_question(&entry.message)) else {
            return Err(Error::new(ErrorKind::NotFound, "there is no message of yours in view"));
        };
        // A note that was added after the turn is not part of it.
        let end = view.messages.last().map_or(0, |last| last.index);
        let mut reply_keys = Vec::new();
        for entry in view.messages.iter().chain(&view.notes) {
            if entry.index > question.index && entry.index <= end {
                reply_keys.push(entry.key().into_owned());
            }
        }
        Ok(LastTurn { question: question.clone(), reply_keys })
    }
}

fn is_question(message: &Message) -> bool {
    message.role == Role::User && !message.forgotten
}

/// One retraction, or none if there is nothing to retract.
pub(crate) fn retraction_of(keys: Vec<String>) -> Vec<Message> {
    if keys.is_empty() { Vec::new() } else { vec![Message::retraction(keys)] }
}
