//! From a program's request to the chat that answers it.

use super::{
    fingerprint::fingerprint_of,
    history::{Fit, Relation, Step, fit_to_named, steps_of_sent, steps_of_stored},
    projects::Projects,
    recognition::{Recognised, recognise},
    request::Exchange,
};
use crate::{
    chat::{Chat, ChatOptions, ChatSetup, Program},
    context::tokens,
    engine::Engine,
    error::{Error, ErrorKind, Result},
    event::Outcome,
    frontend::Frontend,
    open_webui::unwrapped,
    operations::retraction_of,
    transcripts::Transcripts,
    turn::{check_projects_model, prepare::ask_about_model},
};
use chatbot_models::CancellationToken;
use jiff::Timestamp;
use session_core::{Advice, Entry, Message, Role, SessionId, view};
use std::sync::Arc;

const BUSY: &str = "a reply is still being written in this session; wait for it, and try again";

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
        let setup = ChatSetup::new(engine, transcripts, ChatOptions { project: name, ..options });
        let mut unstored = setup.clone().start_unstored(own, None).await?;
        (unstored.project.guide, unstored.project.is_programs) = (guide.clone(), true);

        // So that a request that is refused leaves no session behind.
        check_projects_model(&unstored, &|_| {}, &CancellationToken::new()).await?;
        check_instructions(&unstored, &exchange.program).await?;

        let mut chat = if exchange.is_unstored {
            open_unstored(unstored, setup, &mut exchange).await?
        } else {
            let messages = Vec::from_iter(exchange.messages.iter().map(unwrapped));
            // So that a history that cannot be stored leaves no session behind.
            for message in &messages {
                message.clone().stamped(Timestamp::now()).validate()?;
            }
            match exchange.session {
                Some(id) => open_named(setup, id, messages, claim).await?,
                None => open_unnamed(setup, &mut exchange, messages, claim).await?,
            }
        };
        chat.program = Some(exchange.program);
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
        self.run_turn_on(Vec::new(), frontend, cancel).await
    }
}

/// A person is warned when their instructions are cut, and a program would never know.
async fn check_instructions(chat: &Chat, program: &Program) -> Result<()> {
    let size = program.instructions.as_deref().map_or(0, tokens::of_text);
    if size > chat.budget().request / 2 {
        ask_about_model(chat, &|_| {}).await;
    }
    if size > chat.budget().request / 2 {
        let message = "the system prompt takes more than half of the model's window; shorten it";
        return Err(Error::new(ErrorKind::Invalid, message).with_advice(Advice::SetWindow));
    }
    Ok(())
}

async fn open_unstored(mut chat: Chat, setup: ChatSetup, exchange: &mut Exchange) -> Result<Chat> {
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

async fn open_named(
    setup: ChatSetup,
    id: SessionId,
    messages: Vec<Message>,
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    let ChatSetup { engine, transcripts, options, .. } = setup;
    if !claim(id) {
        return Err(Error::new(ErrorKind::Busy, BUSY));
    }
    let mut chat = Chat::open(&engine, &transcripts, id, options).await?;
    let sent = steps_of_sent(&messages);
    let fit = fit_to_named(&steps_of_stored(&transcripts.read_from(id, 0).await?), &sent);
    queue_what_is_new(&mut chat, messages, &sent, fit).await?;
    Ok(chat)
}

async fn open_unnamed(
    setup: ChatSetup,
    exchange: &mut Exchange,
    messages: Vec<Message>,
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    let sent = steps_of_sent(&messages);
    let agent = setup.options.agent.as_deref();
    let found = recognise(&setup.transcripts, exchange, agent, &messages, &sent).await?;
    let taken_up = match found {
        Some(found) => take_up(&setup, found, exchange, claim).await?,
        None => None,
    };

    let (mut chat, fit, shared) = match taken_up {
        Some((chat, found)) => (chat, found.fit, found.shared),
        None => {
            let chat = Chat::start(&setup.engine, &setup.transcripts, setup.options).await?;
            chat.transcripts().file_as_api_chat(chat.id(), fingerprint_of(exchange)).await?;
            (chat, Fit { known: 0, relation: Relation::Continues }, Vec::new())
        }
    };
    chat.has_unsure_start = fit.relation == Relation::Tail;

    let mut history = std::mem::take(&mut exchange.messages);
    for (message, stored) in history.iter_mut().zip(&messages) {
        message.outside = view::holds_outside_text(stored);
    }
    queue_what_is_new(&mut chat, messages, &sent, fit).await?;
    let entries = as_entries(history, &sent, shared, &chat);
    chat.view.show_only(entries);
    Ok(chat)
}

/// Opens the chat, or a branch of it. `None` if another turn has got there first, or it has been moved.
async fn take_up(
    setup: &ChatSetup,
    found: Recognised,
    exchange: &Exchange,
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Option<(Chat, Recognised)>> {
    let ChatSetup { engine, transcripts, options, .. } = setup;
    let is_branch = found.fit.relation == Relation::Branches;
    if !is_branch && !claim(found.id) {
        return Ok(None);
    }
    if transcripts.place_of(found.id).await?.project.id != exchange.projects.own.id {
        transcripts.forget_api_chat(found.id).await;
        return Ok(None);
    }
    if is_branch {
        let count = found.shared.last().map_or(0, |last| last.places.end as u64);
        let branch = transcripts.fork(found.id, Some(count)).await?;
        transcripts.file_as_api_chat(branch, fingerprint_of(exchange)).await?;
        return Ok(Some((Chat::open(engine, transcripts, branch, options.clone()).await?, found)));
    }

    let chat = Chat::open(engine, transcripts, found.id, options.clone()).await?;
    let is_as_read = chat.session().count == found.count && chat.session().agent == options.agent;
    Ok(is_as_read.then_some((chat, found)))
}

async fn queue_what_is_new(
    chat: &mut Chat,
    mut messages: Vec<Message>,
    sent: &[Step],
    fit: Fit,
) -> Result<()> {
    let known_messages = sent[..fit.known].last().map_or(0, |last| last.places.end);
    let new = match fit.relation {
        Relation::AsksAgain => retraction_of(chat.last_turn().await?.reply_keys),
        Relation::Branches | Relation::Tail | Relation::Continues => {
            messages.split_off(known_messages)
        }
    };
    chat.view.queue(new).map_err(|refused| refused.error)
}

/// The program's own messages, each at the place where it is stored or is about to be.
fn as_entries(history: Vec<Message>, sent: &[Step], shared: Vec<Step>, chat: &Chat) -> Vec<Entry> {
    let mut history = history.into_iter();
    let mut entries = Vec::new();
    for (step, stored) in sent.iter().zip(shared) {
        let index = stored.places.start as u64;
        entries.extend(
            history.by_ref().take(step.places.len()).map(|message| Entry { index, message }),
        );
        if let Some(last) = entries.last_mut() {
            last.message.id = stored.last_id;
            last.message.provider_fields = stored.provider_fields;
        }
    }

    let places = (chat.session().count..).zip(&chat.view.unsent);
    for (mut message, (index, queued)) in history.zip(places) {
        message.id.clone_from(&queued.id);
        entries.push(Entry { index, message });
    }
    entries
}
