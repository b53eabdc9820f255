//! One turn: store the input, then call the model and run its tools until it has answered.

use super::{Chat, Ending, Engine, Event, Outcome};
use crate::{
    context::{self, Fitted, recall},
    model::{Error, ModelEvent, Reply, ReplyEnding, Request, Retries},
    tools::Table,
};
use anyhow::{Result, anyhow, bail};
use session_core::{Message, Role};
use tokio_util::sync::CancellationToken;

const TOOL_ROUNDS: usize = 25;
const OVERFLOWS: usize = 6;

/// What is done at most once in a turn.
#[derive(Default)]
struct Once {
    recalled: bool,
    compaction_failed: bool,
    warned_of_cut: bool,
}

impl Engine {
    /// Stores `input`, which may be empty, and gets the reply to the latest user message.
    pub async fn turn(
        &self,
        chat: &mut Chat,
        input: Vec<Message>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.ending =
            self.rounds(chat, input, &mut outcome, cancel).await.unwrap_or_else(Ending::Failed);
        if chat.delegated_by.is_empty() {
            self.frontend.show(Event::Finished(&outcome));
        }
        outcome
    }

    async fn rounds(
        &self,
        chat: &mut Chat,
        input: Vec<Message>,
        outcome: &mut Outcome,
        cancel: &CancellationToken,
    ) -> Result<Ending> {
        chat.store(input).await?;
        cancel.run_until_cancelled(self.await_servers(chat)).await;
        let (mut once, mut is_farewell) = (Once::default(), false);
        let (mut rounds, mut overflows) = (0, 0);
        loop {
            let Some((fitted, table)) = self.request(chat, &mut once, cancel).await? else {
                return Ok(Ending::Interrupted);
            };
            let budget = chat.budget().request;
            let mut reply = self.ask(chat, &fitted, !is_farewell, cancel).await;
            let stop = std::mem::take(&mut reply.ending);
            if !matches!(stop, ReplyEnding::Finished) || is_farewell {
                reply.tool_calls.clear();
            }
            let (has_text, calls) = (!reply.text.trim().is_empty(), reply.tool_calls.clone());
            self.keep(chat, reply, &stop, outcome).await?;
            match stop {
                _ if is_farewell => return Ok(Ending::SessionEnded),
                ReplyEnding::Cancelled => return Ok(Ending::Interrupted),
                ReplyEnding::Failed(Error::Overflow(_))
                    if overflows < OVERFLOWS
                        && (overflows == 0 || chat.budget().request < budget) =>
                {
                    overflows += 1;
                    once = Once { warned_of_cut: once.warned_of_cut, ..Once::default() };
                    self.frontend.show(Event::Notice(
                        "The request did not fit the model's window; trying again with less.",
                    ));
                    continue;
                }
                ReplyEnding::Failed(error) => return Err(error.into()),
                ReplyEnding::Finished if !calls.is_empty() => {}
                ReplyEnding::Finished if has_text || !outcome.reply.is_empty() => {
                    return Ok(Ending::Answered);
                }
                _ => bail!(
                    "{} gave an empty reply; try again, or raise --max-tokens if it is set",
                    chat.model.label()
                ),
            }
            is_farewell = self.run_calls(chat, &table, &calls, cancel).await?;
            rounds += 1;
            if is_farewell && has_text {
                return Ok(Ending::SessionEnded);
            }
            if rounds >= TOOL_ROUNDS && !is_farewell && !cancel.is_cancelled() {
                return Err(anyhow!(
                    "the model was stopped at the limit of {TOOL_ROUNDS} tool rounds in one turn; tell it to go on if it should"
                ));
            }
        }
    }

    /// The next request, after compacting if the window is nearly full. `None` if interrupted.
    async fn request(
        &self,
        chat: &mut Chat,
        once: &mut Once,
        cancel: &CancellationToken,
    ) -> Result<Option<(Fitted, Table)>> {
        let (mut plan, mut table) = self.plan(chat).await?;
        if plan.turn_tokens() > plan.room && !once.compaction_failed && !cancel.is_cancelled() {
            // Keeping well under the limit leaves the request's start alone for many turns.
            let compacted = self.compact(chat, &plan, plan.room * 2 / 5, cancel).await;
            if let Err(error) = &compacted
                && !cancel.is_cancelled()
            {
                once.compaction_failed = true;
                self.frontend.show(Event::Warning(&format!(
                    "could not summarise, so only recent messages are sent: {error}"
                )));
            }
            (plan, table) = self.plan(chat).await?;
        }
        if !std::mem::replace(&mut once.recalled, true) {
            chat.recalled =
                cancel.run_until_cancelled(self.recall(chat, &plan)).await.unwrap_or_default();
        }
        let recalled_outside =
            chat.recalled.hits.iter().any(|hit| recall::is_outside(hit, chat.id()));
        chat.has_seen_outside |= recalled_outside || context::holds_outside_text(&chat.view);
        let fitted = plan.fit(chat.recalled.text.as_deref(), true);
        if fitted.was_cut && !std::mem::replace(&mut once.warned_of_cut, true) {
            self.frontend.show(Event::Warning(
                "this turn is larger than the model's window: it is stored whole, and sent cut",
            ));
        }
        Ok((!cancel.is_cancelled()).then_some((fitted, table)))
    }

    async fn ask(
        &self,
        chat: &Chat,
        fitted: &Fitted,
        retries: bool,
        cancel: &CancellationToken,
    ) -> Reply {
        // A delegate's words are for its parent, not for the screen.
        let show = |event| {
            if chat.delegated_by.is_empty() {
                self.frontend.show(event)
            }
        };
        show(Event::Waiting(&chat.model.label()));
        let mut request = Request::new(&fitted.prompt, &chat.sampling);
        request.estimated_tokens = fitted.tokens;
        request.retries = if retries { Retries::WhileBusy } else { Retries::Never };
        let frontend = &*self.frontend;
        let is_delegate = !chat.delegated_by.is_empty();
        let mut on_event = |event| {
            if !is_delegate || matches!(event, ModelEvent::Warning(_)) {
                super::show_model_event(frontend, &event)
            }
        };
        let reply = chat.model.complete(&request, &mut on_event, cancel).await;
        show(Event::ReplyEnded);
        // What an image costs says nothing about text.
        if let Some(usage) = reply
            .usage
            .filter(|_| fitted.prompt.messages.iter().all(|message| message.images.is_empty()))
        {
            chat.model.calibrate(fitted.tokens, usage.prompt_tokens);
        }
        reply
    }

    /// Stores a reply, however much of it came.
    async fn keep(
        &self,
        chat: &mut Chat,
        reply: Reply,
        stop: &ReplyEnding,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Reply {
            text,
            tool_calls: calls,
            provider_fields,
            usage,
            cut_reason: stopped_early,
            ..
        } = reply;
        usage.into_iter().for_each(|usage| *outcome.usage.get_or_insert_default() += usage);
        if let Some(reason) = &stopped_early {
            self.frontend
                .show(Event::Warning(&format!("the provider stopped the reply early ({reason})")));
        }
        if text.trim().is_empty() && calls.is_empty() {
            return Ok(());
        }
        if !text.trim().is_empty() {
            outcome.reply.extend([if outcome.reply.is_empty() { "" } else { "\n\n" }, &text]);
        }
        let mut message = Message::bare(Role::Assistant, text);
        message.provider_fields = provider_fields.filter(|_| !calls.is_empty()).map(Box::new);
        message.tool_calls = calls;
        message.incomplete = stopped_early.is_some() || !matches!(stop, ReplyEnding::Finished);
        message.model = Some(chat.model.label().to_owned());
        message.usage = usage;
        chat.store([message]).await
    }
}
