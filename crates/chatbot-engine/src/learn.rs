//! `memory learn`: has a model read a project's unread chats now, because the user asks for it.

use crate::{
    ChatOptions, Engine, Error, ErrorKind, Transcripts,
    chat::ChatSetup,
    error::Result,
    noticing::{Batch, Outcome, Reader},
};
use chatbot_models::{CancellationToken, Model};
use session_core::{SessionId, limits::BATCH_MESSAGES, noticing::NoticedFact, tools::ListUnread};
use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

const BUSY_PAUSE: Duration = Duration::from_millis(500);
/// After this many unusable answers in a row, the model is taken to be unfit.
const MOST_UNUSABLE: usize = 3;

/// Has a model read the user's own messages, a request at a time.
///
/// Nothing is sent before [`read_next`](Self::read_next). What it notices waits on the list for the user.
/// How far it has come is in the store, so it can be stopped at any time.
pub struct Learner {
    reader: Reader,
    batches: VecDeque<Batch>,
    unusable_in_a_row: usize,
    /// How many messages stay unread, because the answer to them was unusable.
    passed_over: usize,
}

/// Where a [`Learner`] begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LearningStart {
    /// With what no model has read.
    WhereItStopped,
    /// With the oldest message.
    Afresh,
}

/// How much a [`Learner`] has yet to send.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Workload {
    /// How many chats the messages are from.
    pub chats: usize,
    /// How many of the user's messages.
    pub messages: usize,
    /// About how many tokens those are.
    pub tokens: usize,
    /// How many requests they take.
    pub requests: usize,
}

impl Learner {
    /// Finds what is still to be read. The project and the model are those that a chat with `options`
    /// would have. Private chats and agents' logs are left out.
    pub async fn prepare(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        start: LearningStart,
    ) -> Result<Self> {
        let project = transcripts.project(options.project.as_deref()).await?;
        let model =
            ChatSetup::new(engine, transcripts, options).choose_model(None, &project, None)?;
        model.ask_for_facts(&mut |_| {}).await;

        let reader = Reader {
            transcripts: transcripts.clone(),
            model,
            is_asked: true,
            again: start == LearningStart::Afresh,
        };
        let chats = transcripts
            .ask(ListUnread { project: Some(project.id.to_string()), endpoint: None })
            .await?
            .chats;
        let batches = batches_of(&reader, chats).await?.into();
        Ok(Self { reader, batches, unusable_in_a_row: 0, passed_over: 0 })
    }

    /// The model that is sent the messages.
    pub fn model(&self) -> &Model {
        &self.reader.model
    }

    /// What is left to send.
    pub fn workload(&self) -> Workload {
        Workload {
            chats: HashSet::<SessionId>::from_iter(self.batches.iter().flat_map(Batch::chats))
                .len(),
            messages: self.batches.iter().map(|batch| batch.messages).sum(),
            tokens: self.batches.iter().map(|batch| batch.tokens).sum(),
            requests: self.batches.len(),
        }
    }

    /// Sends the next request, and returns the facts that are new. After the last it returns `None`, or
    /// fails if the model's answers left some messages unread.
    pub async fn read_next(
        &mut self,
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<NoticedFact>>> {
        while let Some(batch) =
            self.batches.front().filter(|_| self.unusable_in_a_row < MOST_UNUSABLE)
        {
            match self.reader.read(batch, cancel).await? {
                Outcome::Read(facts) => {
                    self.batches.pop_front();
                    self.unusable_in_a_row = 0;
                    return Ok(Some(facts));
                }
                Outcome::Busy => cancel
                    .run_until_cancelled(tokio::time::sleep(BUSY_PAUSE))
                    .await
                    .ok_or_else(Error::cancelled)?,
                Outcome::Outdated => self.plan_again().await?,
                Outcome::Unusable => {
                    self.passed_over += batch.messages;
                    self.unusable_in_a_row += 1;
                    self.batches.pop_front();
                }
            }
        }

        if self.passed_over > 0 {
            let (label, count) =
                (self.model().label(), self.passed_over + self.workload().messages);
            let message = format!(
                "{label} did not answer with a list of facts, so {count} of your messages stay unread; \
                 try another model"
            );
            return Err(Error::new(ErrorKind::Model, message));
        }
        Ok(None)
    }

    /// Takes out of the next request what has been read or erased meanwhile.
    async fn plan_again(&mut self) -> Result<()> {
        let Some(outdated) = self.batches.pop_front() else { return Ok(()) };

        let mut batches = Vec::new();
        for (chat, indexes) in outdated.indexes() {
            let first = indexes.first().copied().unwrap_or(0);
            let mut messages =
                self.reader.transcripts.unread(chat, None, first, self.reader.again).await?;
            messages.retain(|message| indexes.contains(&message.index));
            self.reader.add_to(&mut batches, chat, messages);
        }
        batches.into_iter().rev().for_each(|batch| self.batches.push_front(batch));
        Ok(())
    }
}

async fn batches_of(reader: &Reader, chats: Vec<SessionId>) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();

    for chat in chats {
        let mut next = Some(0);
        while let Some(from) = next {
            let messages = reader.transcripts.unread(chat, None, from, reader.again).await?;
            next = messages.get(BATCH_MESSAGES - 1).map(|last| last.index + 1);
            reader.add_to(&mut batches, chat, messages);
        }
    }
    Ok(batches)
}
