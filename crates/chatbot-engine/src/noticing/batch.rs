//! One request for facts: which messages it holds, and its way from the lease to the store.

use super::request::{self, Part};
use crate::{
    Error, ErrorKind, Transcripts,
    context::{Budget, tokens},
    error::Result,
    spending,
};
use chatbot_models::{CancellationToken, Model, Reply, ReplyEnding, Request, Retries, Sampling};
use jiff::Timestamp;
use session_core::{
    SessionId,
    noticing::{Fact, NoticedFact, ReadingCost, UnreadMessage},
    text,
    tools::{Claim, ClaimReading, FinishReading},
};
use std::{num::NonZeroU32, pin::pin, sync::Arc, time::Duration};

/// A request holds at least this many messages, where there are so many.
pub(super) const FEWEST_MESSAGES: usize = 10;
/// Past those, it takes more up to this size. Models overlook more in a longer request.
const USUAL_TOKENS: usize = 3_000;
const MOST_MESSAGES: usize = 40;
const INSTRUCTION_TOKENS: usize = 450;
/// More than the longest answer that its schema allows takes in most languages.
const BUILT_IN_ANSWER_TOKENS: u32 = 2_000;
const RENEWAL_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub(crate) struct Batch {
    parts: Vec<Part>,
    pub messages: usize,
    pub tokens: usize,
}

/// A model, and the transcripts that it reads.
#[derive(Clone)]
pub(crate) struct Reader {
    pub transcripts: Transcripts,
    pub model: Arc<Model>,
    /// The user has asked for the reading, and waits for it.
    pub is_asked: bool,
    /// It also reads what has been read.
    pub again: bool,
}

pub(crate) enum Outcome {
    /// With the facts that are new.
    Read(Vec<NoticedFact>),
    /// Another reader is at work on one of its chats.
    Busy,
    /// Some of its messages have been read or erased meanwhile.
    Outdated,
    /// The model answered with something else than facts. The messages stay unread.
    Unusable,
}

impl Batch {
    pub fn chats(&self) -> impl Iterator<Item = SessionId> {
        self.parts.iter().map(|part| part.chat)
    }

    /// Each chat, with the indexes of its messages.
    pub fn indexes(&self) -> impl Iterator<Item = (SessionId, Vec<u64>)> {
        self.parts
            .iter()
            .map(|part| (part.chat, part.messages.iter().map(|message| message.index).collect()))
    }
}

impl Reader {
    /// One that nobody waits for.
    pub fn in_background(transcripts: Transcripts, model: Arc<Model>) -> Self {
        Self { transcripts, model, is_asked: false, again: false }
    }

    /// Adds a chat's messages to the last of `batches`, and to new ones as each fills.
    pub fn add_to(&self, batches: &mut Vec<Batch>, chat: SessionId, messages: Vec<UnreadMessage>) {
        let window =
            Budget::new(self.model.window().tokens, None, self.model.token_ratio()).request;
        let room = window.saturating_sub(INSTRUCTION_TOKENS);

        for mut message in messages {
            let is_full = |batch: &Batch| {
                let tokens = batch.tokens + tokens::of_text(&message.text);
                // It overlooks more, and a further request costs it nothing.
                let is_full_for_built_in =
                    batch.messages >= FEWEST_MESSAGES || batch.chats().any(|other| other != chat);
                batch.messages >= MOST_MESSAGES
                    || (self.model.is_built_in() && is_full_for_built_in)
                    || (batch.messages >= FEWEST_MESSAGES && tokens > USUAL_TOKENS.min(room))
            };
            if batches.last().is_none_or(is_full) {
                batches.push(Batch::default());
            }
            let Some(batch) = batches.last_mut() else { return };

            // In a small window, each leaves room for those that must follow.
            let following = FEWEST_MESSAGES.saturating_sub(batch.messages + 1);
            let left = room.saturating_sub(batch.tokens + following * room / (2 * FEWEST_MESSAGES));
            let size = tokens::of_text(&message.text) + tokens::PER_MESSAGE;
            if size > left {
                message.text = text::both_ends(&message.text, message.text.len() * left / size);
            }

            (batch.messages, batch.tokens) = (batch.messages + 1, batch.tokens + size.min(left));
            match batch.parts.last_mut().filter(|part| part.chat == chat) {
                Some(part) => part.messages.push(message),
                None => batch.parts.push(Part { chat, messages: vec![message] }),
            }
        }
    }

    /// If it fails, the messages stay unread.
    pub async fn read(&self, batch: &Batch, cancel: &CancellationToken) -> Result<Outcome> {
        let lease = SessionId::random().to_string();
        let claim = self.claim(batch, &lease).await;
        if !matches!(claim, Ok(Claim::Granted)) {
            self.finish(batch, &lease, Ending::default()).await?;
            return Ok(if claim? == Claim::Busy { Outcome::Busy } else { Outcome::Outdated });
        }

        let (reply, cost) = self.ask(batch, &lease, cancel).await;
        let facts = request::facts_in(&reply.text)
            .filter(|_| matches!(reply.ending, ReplyEnding::Finished));
        let is_unusable = facts.is_none() && matches!(reply.ending, ReplyEnding::Finished);
        let noticed = self.finish(batch, &lease, Ending { facts, cost, is_unusable }).await?;

        match reply.ending {
            ReplyEnding::Finished if is_unusable => Ok(Outcome::Unusable),
            ReplyEnding::Finished => Ok(Outcome::Read(noticed)),
            ReplyEnding::Failed(error) => Err(error.into()),
            ReplyEnding::Cancelled => Err(Error::cancelled()),
        }
    }

    async fn claim(&self, batch: &Batch, lease: &str) -> Result<Claim> {
        for (chat, indexes) in batch.indexes() {
            let call = ClaimReading {
                session_id: chat,
                lease: lease.to_owned(),
                indexes,
                again: self.again,
            };
            match self.transcripts.ask(call).await.map(|answer| answer.claim) {
                Ok(Claim::Granted) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Claim::Outdated),
                other => return other,
            }
        }
        Ok(Claim::Granted)
    }

    async fn ask(
        &self,
        batch: &Batch,
        lease: &str,
        cancel: &CancellationToken,
    ) -> (Reply, Option<ReadingCost>) {
        let (prompt, schema) = (
            request::prompt(&batch.parts, &self.model),
            request::schema(&batch.parts, &self.model),
        );
        let max_tokens =
            NonZeroU32::new(BUILT_IN_ANSWER_TOKENS).filter(|_| self.model.is_built_in());
        let sampling =
            Sampling { max_tokens, temperature: max_tokens.map(|_| 0.0), ..Sampling::default() };
        let mut request = Request::new(&prompt, &sampling);
        request.estimated_tokens = tokens::of_texts(&prompt);
        request.schema = Some(&schema);
        request.retries = if self.is_asked { Retries::WhileBusy } else { Retries::Never };

        let mut ignore = |_| {};
        let mut asking = pin!(self.model.complete(&request, &mut ignore, cancel));
        let reply = loop {
            if let Ok(reply) = tokio::time::timeout(RENEWAL_PERIOD, &mut asking).await {
                break reply;
            }
            // If the lease is lost, the store refuses the facts.
            let _ = self.claim(batch, lease).await;
        };

        let details = spending::details_of(&reply, &self.model, request.estimated_tokens);
        let cost = ReadingCost {
            at: Timestamp::now(),
            model: self.model.label().to_owned(),
            usage: reply.usage,
            details,
        };
        let has_cost = cost.usage.is_some() || details != Default::default();
        (reply, has_cost.then_some(cost))
    }

    /// Gives the leases back. The cost counts for the first of the chats.
    async fn finish(
        &self,
        batch: &Batch,
        lease: &str,
        mut ending: Ending,
    ) -> Result<Vec<NoticedFact>> {
        // A fact of one chat may hold words of another, so an erasure in any of them spoils all.
        if batch.parts.len() > 1
            && ending.facts.is_some()
            && self.claim(batch, lease).await? != Claim::Granted
        {
            ending.facts = None;
        }

        let mut noticed = Vec::new();
        for Part { chat, messages } in &batch.parts {
            let is_own =
                |fact: &&Fact| messages.iter().any(|message| fact.span_in(&message.text).is_some());
            let call = FinishReading {
                session_id: *chat,
                lease: lease.to_owned(),
                messages: if ending.facts.is_some() { messages.clone() } else { Vec::new() },
                facts: ending.facts.iter().flatten().filter(is_own).cloned().collect(),
                cost: ending.cost.take(),
                dequeue: ending.is_unusable.then(|| self.model.address()),
            };
            match self.transcripts.ask(call).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                answer => noticed.extend(answer?.facts),
            }
        }
        Ok(noticed)
    }
}

/// The default is that of a request that was never made.
#[derive(Default)]
struct Ending {
    /// `None` if the messages stay unread.
    facts: Option<Vec<Fact>>,
    cost: Option<ReadingCost>,
    is_unusable: bool,
}
