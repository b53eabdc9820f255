//! The loop of a turn.

use super::{
    arriving::ArrivingReply,
    calls::{self, SessionState},
    compact::compact,
    controls::TurnControls,
    endpoint::check_endpoint,
    prepare, recall, reply,
};
use crate::{
    chat::Chat,
    config::Recall,
    context::{FittedPrompt, Origin, Plan},
    error::{Error, ErrorKind, Result},
    event::{Ending, Event, Outcome},
    notice::Notice,
    tools::{ToolRegistry, ToolTarget},
};
use askama::Template;
use chatbot_models::{BoxFuture, Fault, PromptMessage, Reply, ReplyEnding, Retries};
use session_core::{Advice, Message, Role, ToolCall};

/// One agent may take this many rounds, or a quarter of the turn's calls if that is more.
const TOOL_ROUNDS: usize = 25;
const MOST_OVERFLOWS: usize = 6;
const RETRYING_WITH_LESS: &str =
    "The request did not fit the model's window; trying again with less.";
const DELETED_MEANWHILE: &str =
    "the session was deleted from elsewhere during this turn; your next message starts a new one";
const SENT_CUT: &str =
    "this turn is larger than the model's window: it is stored whole, and sent cut";

#[derive(Template)]
#[template(path = "schema_retry.txt")]
struct SchemaRetry<'a> {
    fault: &'a str,
}

/// Stores what the chat has queued, and gets the reply to the latest user message.
///
/// The future is boxed because a delegate's turn runs within its parent's.
pub fn run_turn<'a>(chat: &'a mut Chat, controls: &'a TurnControls) -> BoxFuture<'a, Outcome> {
    Box::pin(async move {
        let request = chat.unstored_request.take();
        let mut turn = Turn {
            chat,
            controls,
            outcome: Outcome::default(),
            done: Done::default(),
            correction: Vec::from_iter(request.map(|text| PromptMessage::new(Role::User, text))),
        };
        let ending = match turn.run().await {
            Ok(ending) => ending,
            Err(error) => turn.ending_after(error),
        };
        Outcome { ending, ..turn.outcome }
    })
}

struct Turn<'a> {
    chat: &'a mut Chat,
    controls: &'a TurnControls,
    outcome: Outcome,
    done: Done,
    /// What the next request ends with, though it is not stored: the wish to go on with a cut reply,
    /// or a reply that did not fit the schema, and why.
    correction: Vec<PromptMessage>,
}

/// What has happened in the turn so far.
#[derive(Default)]
struct Done {
    tool_rounds: usize,
    overflows: usize,
    has_recalled: bool,
    has_failed_to_compact: bool,
    has_warned_of_cut: bool,
    has_missed_schema: bool,
}

/// A request, and the tools that its reply may call.
struct Prepared {
    fitted: FittedPrompt,
    tools: ToolRegistry,
}

impl Turn<'_> {
    async fn run(&mut self) -> Result<Ending> {
        self.chat.view.must_be_private |= self.chat.recall == Recall::Off;
        self.store_input().await?;
        if !self.chat.is_delegate() {
            let count = self.chat.view.stored_count.max(self.chat.session().count);
            self.controls.show(Event::Began { count });
        }
        check_endpoint(self.chat, &*self.controls.frontend, &self.controls.cancel).await?;
        prepare::warn_about_model(self.chat, &*self.controls.frontend);
        let waiting = prepare::wait_for_servers(self.chat, &*self.controls.frontend);
        self.controls.cancel.run_until_cancelled(waiting).await;

        loop {
            if let Some(ending) = self.run_round().await? {
                return Ok(ending);
            }
        }
    }

    async fn store_input(&mut self) -> Result<()> {
        let is_persons = !self.chat.is_delegate() && self.chat.program.is_none();
        match self.chat.view.send_unsent().await {
            Err(error) if error.kind() == ErrorKind::NotFound && is_persons => {
                self.chat.replace_deleted_session().await?;
                self.controls.show(Event::warning(format!(
                    "the session was deleted from elsewhere, so this goes on in a new one, {}",
                    self.chat.id()
                )));
                self.chat.view.send_unsent().await
            }
            outcome => outcome,
        }
    }

    fn ending_after(&mut self, error: Error) -> Ending {
        match error.kind() {
            ErrorKind::Cancelled => Ending::Cancelled,
            // Its reply must not bring back what the user has just deleted.
            ErrorKind::NotFound => {
                self.chat.view.take_unsent();
                Ending::Failed(Error::new(ErrorKind::NotFound, DELETED_MEANWHILE))
            }
            _ => Ending::Failed(error),
        }
    }

    /// One reply and its calls. `None` if the model must be asked again.
    async fn run_round(&mut self) -> Result<Option<Ending>> {
        let Some(Prepared { mut fitted, tools }) = self.prepare().await? else {
            return Ok(Some(Ending::Cancelled));
        };
        fitted.prompt.messages.extend_from_slice(&self.correction);
        let request_budget = self.chat.budget().request;
        let arriving = ArrivingReply::new(self.chat);
        let retries =
            if self.chat.project.is_programs { Retries::Briefly } else { Retries::WhileBusy };
        let reply = reply::ask_model(self.chat, &fitted, retries, &arriving, self.controls).await;
        self.keep(&reply, arriving).await?;

        match reply.ending {
            ReplyEnding::Finished => self.correction.clear(),
            ReplyEnding::Failed(error) => {
                self.recover_from(error.into(), request_budget).await?;
                return Ok(None);
            }
            ReplyEnding::Cancelled => return Ok(Some(Ending::Cancelled)),
        }
        if reply.tool_calls.is_empty() {
            self.check_answered(&reply)?;
            return self.check_schema(&reply).await;
        }

        let is_for_program =
            |call: &ToolCall| matches!(tools.find(&call.name), Some(ToolTarget::Program));
        let (programs, ours): (Vec<_>, Vec<_>) =
            reply.tool_calls.iter().cloned().partition(is_for_program);
        let state = calls::run_all(self.chat, &tools, &ours, self.controls, run_turn).await?;
        if !programs.is_empty() {
            self.outcome.calls = programs;
            return Ok(Some(Ending::Answered));
        }
        if state == SessionState::Ended {
            // A program still waits for its JSON.
            if self.chat.schema().is_some() {
                self.count_tool_round()?;
                return Ok(None);
            }
            if reply::has_text(&reply) {
                return Ok(Some(Ending::SessionEnded));
            }
            return self.say_farewell().await.map(Some);
        }
        self.count_tool_round()?;
        Ok(None)
    }

    /// Lets the model have a last word after it ended the session. That is not worth a wait or an
    /// error, and it can call nothing more.
    async fn say_farewell(&mut self) -> Result<Ending> {
        let Some(Prepared { fitted, .. }) = self.prepare().await? else {
            return Ok(Ending::Cancelled);
        };
        let arriving = ArrivingReply::new(self.chat);
        let mut reply =
            reply::ask_model(self.chat, &fitted, Retries::Never, &arriving, self.controls).await;
        reply.tool_calls.clear();
        self.keep(&reply, arriving).await?;
        Ok(Ending::SessionEnded)
    }

    async fn keep(&mut self, reply: &Reply, arriving: ArrivingReply) -> Result<()> {
        reply::add_to_outcome(reply, &mut self.outcome);
        reply::store(self.chat, reply, arriving).await
    }

    /// Succeeds if a smaller request, or another model, is worth trying.
    async fn recover_from(&mut self, error: Error, budget_before: usize) -> Result<()> {
        if error.fault() == Fault::NoSuchModel && self.chat.has_default_model() {
            return self.take_servers_own_model().await.ok_or(error);
        }
        let may_fit = self.done.overflows == 0 || self.chat.budget().request < budget_before;
        if error.fault() != Fault::Overflow || !may_fit || self.done.overflows == MOST_OVERFLOWS {
            return Err(error);
        }
        self.done.overflows += 1;
        self.done.has_recalled = false;
        self.done.has_failed_to_compact = false;
        self.controls.show(Event::notice(RETRYING_WITH_LESS));
        Ok(())
    }

    async fn take_servers_own_model(&mut self) -> Option<()> {
        let (engine, lacking) = (self.chat.engine().clone(), self.chat.model.clone());
        let label = engine.stand_in_at(lacking.provider()?.clone()).await?;
        self.chat.model = engine.model(&label).ok()?;
        self.done.has_recalled = false;
        let text = format!(
            "{} has no {}, so this goes on with {label}",
            lacking.address(),
            lacking.label()
        );
        self.controls.show(Event::warning(Notice::new(text, Advice::ChooseModel)));
        Some(())
    }

    fn check_answered(&self, reply: &Reply) -> Result<()> {
        // A program is told the provider's reason instead.
        if !self.outcome.reply.is_empty() || self.chat.program.is_some() {
            return Ok(());
        }
        let model = self.chat.model.label();
        match &reply.cut_reason {
            Some(reason) if reason.starts_with("refusal") || reason == "content_filter" => {
                let message = format!(
                    "{model} refused to answer ({reason}); reword it, or choose another model"
                );
                Err(Error::new(ErrorKind::Model, message))
            }
            _ => {
                let error = Error::new(ErrorKind::Model, format!("{model} gave an empty reply"));
                Err(error.with_advice(Advice::RaiseMaxTokens))
            }
        }
    }

    /// `None` if the model must be asked again.
    async fn check_schema(&mut self, reply: &Reply) -> Result<Option<Ending>> {
        let Some(schema) = self.chat.schema() else {
            return Ok(Some(Ending::Answered));
        };
        let fault = match schema.check(&reply.text) {
            Ok(json) => {
                self.outcome.reply = json.to_owned();
                return Ok(Some(Ending::Answered));
            }
            Err(fault) => fault,
        };
        if std::mem::replace(&mut self.done.has_missed_schema, true) {
            let message = format!("the reply does not fit the schema, after one retry: {fault}");
            return Err(Error::new(ErrorKind::Schema, message));
        }

        self.controls.show(Event::warning(format!(
            "the reply does not fit the schema; asking again: {fault}"
        )));
        if reply::has_text(reply) {
            self.retract_last_reply().await?;
            self.correction.push(PromptMessage::new(Role::Assistant, &reply.text));
        }
        let request = SchemaRetry { fault: &fault }.to_string();
        self.correction.push(PromptMessage::new(Role::User, request));
        Ok(None)
    }

    /// It stays stored, and later turns do not see it.
    async fn retract_last_reply(&mut self) -> Result<()> {
        self.chat.refresh().await?;
        let messages = &self.chat.view.context.messages;
        let reply = messages.iter().rfind(|entry| entry.message.role == Role::Assistant);
        let keys = Vec::from_iter(reply.map(|entry| entry.key().into_owned()));
        self.chat.view.store(Message::retraction(keys)).await
    }

    fn count_tool_round(&mut self) -> Result<()> {
        self.done.tool_rounds += 1;
        let most = TOOL_ROUNDS.max(self.chat.limits().calls() as usize / 4);
        if self.done.tool_rounds < most || self.is_cancelled() {
            return Ok(());
        }
        let message = format!(
            "the model was stopped at the limit of {most} tool rounds in one turn; \
             tell it to go on if it should."
        );
        Err(Error::new(ErrorKind::Limit, message).with_advice(Advice::RaiseMaxCalls))
    }

    /// The next request, after compacting if the window is full. `None` if the turn is cancelled.
    async fn prepare(&mut self) -> Result<Option<Prepared>> {
        let (mut plan, mut tools) = self.plan().await?;
        let is_full = plan.message_tokens() > plan.room;
        if is_full
            && self.chat.view.is_stored
            && !self.chat.view.is_resent
            && !self.done.has_failed_to_compact
            && !self.is_cancelled()
        {
            self.try_to_compact(&plan).await;
            (plan, tools) = self.plan().await?;
        }
        if !self.done.has_recalled {
            self.done.has_recalled = true;
            let recalling = recall::for_turn(self.chat, &plan, &*self.controls.frontend);
            let recalled = self.controls.cancel.run_until_cancelled(recalling).await;
            self.chat.recalled = recalled.unwrap_or_default();
        }

        let quoted = Origin::of_quotations(&self.chat.recalled.quotations);
        if Origin::of_all([plan.origin, quoted]) == Origin::Outside {
            self.chat.has_seen_outside_text = true;
        }
        let fitted = recall::into_request(plan, self.chat);
        if fitted.was_cut && !self.done.has_warned_of_cut {
            self.done.has_warned_of_cut = true;
            self.controls.show(Event::warning(SENT_CUT));
        }

        if self.is_cancelled() {
            return Ok(None);
        }
        Ok(Some(Prepared { fitted, tools }))
    }

    async fn plan(&mut self) -> Result<(Plan, ToolRegistry)> {
        let budget = self.chat.budget();
        self.chat.view.refresh_after_append(budget).await?;
        let messages = self.chat.view.take_news();
        if !messages.is_empty() {
            self.controls.show(Event::Added { messages });
        }
        prepare::plan(self.chat, &*self.controls.frontend).await
    }

    async fn try_to_compact(&mut self, plan: &Plan) {
        // Keeping well under the limit leaves the request's start alone for many turns.
        let kept_tokens = plan.room.min(plan.budget.usual) * 2 / 5;
        let TurnControls { frontend, cancel, account, .. } = self.controls;
        if let Err(error) =
            compact(self.chat, plan, kept_tokens, account, &**frontend, cancel).await
            && !self.is_cancelled()
        {
            self.done.has_failed_to_compact = true;
            let warning =
                Notice::because_of("could not summarise, so only recent messages are sent", &error);
            self.controls.show(Event::warning(warning));
        }
    }

    fn is_cancelled(&self) -> bool {
        self.controls.cancel.is_cancelled()
    }
}
