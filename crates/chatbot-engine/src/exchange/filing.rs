//! Where an exchange is stored: in the chat that it names or continues, in a branch of that, or in a new one.

use super::{
    fingerprint::fingerprint_of,
    history::{
        Fit, MARGIN_MESSAGES, Relation, Step, answered, fit_to_named, steps_of_sent,
        steps_of_stored,
    },
    past::{Overlap, Past},
    recognition::{Recognised, recognise},
    request::Exchange,
};
use crate::{
    chat::{Chat, ChatSetup},
    error::{Error, ErrorKind, Result},
    open_webui::unwrapped,
    operations::retraction_of,
};
use jiff::Timestamp;
use session_core::{Entry, Message, SessionId, view};

const BUSY: &str = "a reply is still being written in this session; wait for it, and try again";

pub(super) async fn open_stored(
    setup: ChatSetup,
    exchange: &mut Exchange,
    past: Option<Past>,
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    let messages = Vec::from_iter(exchange.messages.iter().map(unwrapped));
    // So that a history that cannot be stored leaves no session behind.
    for message in &messages {
        message.clone().stamped(Timestamp::now()).validate()?;
    }
    let sent = steps_of_sent(&messages);
    if let Some(past) = past
        && let Some(overlap) = past.overlap(&sent)
    {
        let mut chat = open_after(&setup, past.id, &overlap, exchange, claim).await?;
        let fit = Fit { known: overlap.shared.len(), relation: Relation::Continues };
        if past.is_resent() {
            queue_resent(&mut chat, exchange, messages, &sent, fit, overlap.shared).await?;
        } else {
            queue_what_is_new(&mut chat, messages, &sent, fit).await?;
        }
        return Ok(chat);
    }
    match exchange.session {
        Some(id) => open_named(setup, id, messages, &sent, claim).await,
        None => open_unnamed(setup, exchange, messages, &sent, claim).await,
    }
}

/// The chat itself, or a branch if it has gone on in another way, or another turn has it.
async fn open_after(
    setup: &ChatSetup,
    id: SessionId,
    overlap: &Overlap,
    exchange: &Exchange,
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    if overlap.whole_count.is_some() && claim(id) {
        let chat = Chat::open(&setup.engine, &setup.transcripts, id, setup.options.clone()).await?;
        if Some(chat.session().count) == overlap.whole_count {
            return Ok(chat);
        }
    }
    open_branch(setup, id, overlap.count, exchange).await
}

async fn open_branch(
    setup: &ChatSetup,
    id: SessionId,
    count: u64,
    exchange: &Exchange,
) -> Result<Chat> {
    let ChatSetup { engine, transcripts, options, .. } = setup;
    let branch = transcripts.fork(id, Some(count)).await?;
    transcripts.file_as_api_chat(branch, fingerprint_of(exchange)).await?;
    Chat::open(engine, transcripts, branch, options.clone()).await
}

async fn open_named(
    setup: ChatSetup,
    id: SessionId,
    messages: Vec<Message>,
    sent: &[Step],
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    let ChatSetup { engine, transcripts, options, .. } = setup;
    if !claim(id) {
        return Err(Error::new(ErrorKind::Busy, BUSY));
    }
    let mut chat = Chat::open(&engine, &transcripts, id, options).await?;
    let fit = fit_to_named(&steps_to_compare(&chat, sent).await?, sent);
    queue_what_is_new(&mut chat, messages, sent, fit).await?;
    Ok(chat)
}

/// Messages with no reply among them can repeat only the end of the chat.
async fn steps_to_compare(chat: &Chat, sent: &[Step]) -> Result<Vec<Step>> {
    let from = chat.session().count.saturating_sub(sent.len() as u64 + MARGIN_MESSAGES);
    if from > 0 && answered(sent) == 0 {
        let end = steps_of_stored(&chat.transcripts().read_from(chat.id(), from).await?);
        // Otherwise it could be taken for a whole chat that is sent again.
        if answered(&end) > sent.len() + 1 {
            return Ok(end);
        }
    }
    Ok(steps_of_stored(&chat.transcripts().read_from(chat.id(), 0).await?))
}

async fn open_unnamed(
    setup: ChatSetup,
    exchange: &mut Exchange,
    messages: Vec<Message>,
    sent: &[Step],
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<Chat> {
    let agent = setup.options.agent.as_deref();
    let found = recognise(&setup.transcripts, exchange, agent, &messages, sent).await?;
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
    queue_resent(&mut chat, exchange, messages, sent, fit, shared).await?;
    Ok(chat)
}

/// Stores what is new, and shows the model the program's own history.
async fn queue_resent(
    chat: &mut Chat,
    exchange: &mut Exchange,
    messages: Vec<Message>,
    sent: &[Step],
    fit: Fit,
    shared: Vec<Step>,
) -> Result<()> {
    let mut history = std::mem::take(&mut exchange.messages);
    for (message, stored) in history.iter_mut().zip(&messages) {
        message.outside = view::holds_outside_text(stored);
    }
    queue_what_is_new(chat, messages, sent, fit).await?;
    let entries = as_entries(history, sent, shared, chat);
    chat.view.show_only(entries);
    Ok(())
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
        return Ok(Some((open_branch(setup, found.id, count, exchange).await?, found)));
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
        let change = stored.change_since(step);
        for message in history.by_ref().take(step.places.len()) {
            // The model would repeat what was erased, and so store it again.
            let message = change.map(|change| change.apply(&message)).unwrap_or(message);
            entries.push(Entry { index, message });
        }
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
