//! From a program's request to the chat that answers it.

use super::{
    filing::open_stored,
    handed_out,
    history::steps_of_sent,
    instructions,
    past::Past,
    projects::{Projects, keep_guide},
    request::Exchange,
};
use crate::{
    chat::{Chat, ChatOptions, ChatSetup, Program},
    context::{later_instructions, tokens},
    engine::Engine,
    error::{Error, ErrorKind, Result},
    event::Outcome,
    frontend::Frontend,
    open_webui::unwrapped,
    operations::ContinueRequest,
    transcripts::Transcripts,
    turn::{check_projects_model, prepare::ask_about_model},
};
use chatbot_models::{CancellationToken, MISSING_QUESTION};
use session_core::{Advice, Message, Role, SessionId, view};
use std::{collections::HashSet, sync::Arc};

impl Chat {
    /// The chat that `exchange` belongs in, ready for [`Self::answer`]: the session that its history
    /// continues, a branch of one that it has changed, or a new one.
    ///
    /// `claim` is asked before a stored session is taken up, and says no if another turn has it.
    pub async fn for_exchange(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        mut exchange: Exchange,
        claim: impl FnOnce(SessionId) -> bool,
    ) -> Result<Self> {
        let Projects { own, guide, name } = exchange.projects.clone();
        let leading = exchange.projects.leading();
        let model = Self::first_model(engine, transcripts, options.clone(), leading)?;
        let mut options = ChatOptions { project: name, ..options };
        if leading.model.is_some() {
            options.model = Some(model.label().to_owned());
        }
        let setup = ChatSetup::new(engine, transcripts, options);
        let mut unstored = setup.clone().start_unstored(own, None).await?;
        (unstored.project.guide, unstored.project.is_programs) = (guide.clone(), true);

        let mut past = Past::read(transcripts, &mut exchange).await?;
        // Some programs send the empty place in which they will show the reply.
        exchange
            .messages
            .pop_if(|last| last.role == Role::Assistant && last.content.trim().is_empty());
        let ends_in_reply =
            exchange.messages.last().is_some_and(|last| last.role == Role::Assistant);
        let earlier = match past.as_ref().filter(|past| !past.is_resent()) {
            Some(past) => instructions::in_force(transcripts, past.id, past.count()).await?,
            None => Vec::new(),
        };
        let own_instructions = instructions::separate(&mut exchange, &earlier);
        check_results(&exchange, past.as_ref())?;
        if let Some(past) = &mut past {
            past.replace_history_if_erased(&mut exchange);
        }
        handed_out::give_back(transcripts, &mut exchange).await;
        let unstored_request = if ends_in_reply {
            Some(ContinueRequest.to_string())
        } else {
            exchange.messages.is_empty().then(|| MISSING_QUESTION.to_owned())
        };

        // So that a request that is refused leaves no session behind.
        check_projects_model(&unstored, &|_| {}, &CancellationToken::new()).await?;
        check_instructions(&unstored, &exchange.program).await?;

        let mut chat = if exchange.is_unstored {
            open_unstored(unstored, setup, &mut exchange, past).await?
        } else {
            open_stored(setup, &mut exchange, past, claim).await?
        };
        if exchange.may_be_continued && !exchange.is_unstored {
            instructions::keep(&chat, &mut exchange, own_instructions).await?;
        }
        if let Some(guide) = guide.as_ref().filter(|_| !exchange.is_unstored) {
            keep_guide(&chat, guide, &mut exchange.program).await?;
        }
        // The request decides, and not the model that the chat was last held with.
        (chat.model, chat.model_notice) = (model, None);
        chat.program = Some(exchange.program);
        chat.unstored_request = unstored_request;
        (chat.project.guide, chat.project.is_programs) = (guide, true);
        Ok(chat)
    }

    /// Stores what is new in the exchange, and gets its reply. Calls to the program's own tools end
    /// the turn, and are in [`Outcome::calls`].
    pub async fn answer(
        &mut self,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let outcome = self.run_turn_on(Vec::new(), frontend, cancel).await;
        handed_out::keep(self, &outcome.calls).await;
        outcome
    }
}

/// No model could be shown a result without its call. An older one may have lost that to a program's window.
fn check_results(exchange: &Exchange, past: Option<&Past>) -> Result<()> {
    let ends_in_result = exchange.messages.last().is_some_and(|last| last.role == Role::Tool);
    if exchange.session.is_some() || !ends_in_result {
        return Ok(());
    }
    let stored = past.map(Past::in_view).unwrap_or_default();
    let all = stored.iter().map(|entry| &entry.message).chain(&exchange.messages);
    let calls: HashSet<&String> =
        all.flat_map(|message| &message.tool_calls).map(|call| &call.id).collect();
    let mut newest =
        exchange.messages.iter().rev().take_while(|message| message.role == Role::Tool);
    let is_stray =
        |result: &Message| result.tool_call_id.as_ref().is_some_and(|id| !calls.contains(id));
    if newest.any(is_stray) {
        let message = "a tool's result answers no call; send the call before it, or name the response that made it";
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    Ok(())
}

/// A person is warned when their instructions are cut, and a program would never know.
async fn check_instructions(chat: &Chat, program: &Program) -> Result<()> {
    let size = program.instructions.as_deref().map_or(0, tokens::of_text)
        + later_instructions::tokens_of(&program.later_instructions);
    if size > chat.budget().request / 2 {
        ask_about_model(chat, &|_| {}).await;
    }
    if size > chat.budget().request / 2 {
        let message = "the system prompt takes more than half of the model's window; shorten it";
        return Err(Error::new(ErrorKind::Invalid, message).with_advice(Advice::SetWindow));
    }
    Ok(())
}

async fn open_unstored(
    mut chat: Chat,
    setup: ChatSetup,
    exchange: &mut Exchange,
    past: Option<Past>,
) -> Result<Chat> {
    if let Some(past) = past.filter(|past| !past.is_resent()) {
        let sent = steps_of_sent(&exchange.messages);
        let repeated = sent[..past.repeated_steps(&sent)].last().map_or(0, |last| last.places.end);
        exchange
            .messages
            .splice(..repeated, past.in_view().into_iter().map(|entry| entry.message.clone()));
        exchange.session = None;
    }
    let has_history = exchange.messages.iter().any(|message| message.role == Role::Assistant);
    if exchange.session.is_some() && !has_history {
        chat = setup.start_unstored(exchange.projects.own.clone(), exchange.session).await?;
    }
    let mut messages = std::mem::take(&mut exchange.messages);
    for message in &mut messages {
        message.outside = view::holds_outside_text(&unwrapped(message));
    }
    chat.view.queue(messages).map_err(|refused| refused.error)?;
    Ok(chat)
}
