//! The stored chat that a program names by one of its replies, and how the program's messages follow that.

use super::{
    history::{
        MARGIN_MESSAGES, Step, is_own_result, shared, shared_in_named, steps_of_sent,
        steps_of_stored,
    },
    reply_id::ReplyId,
    request::Exchange,
};
use crate::{
    error::{Error, ErrorKind, Result},
    open_webui::unwrapped,
    transcripts::Transcripts,
};
use session_core::{Entry, Message, Role, SessionId, view, wire};
use std::collections::HashMap;

/// Each branch on a history's way is one more.
const MOST_CHATS_REFERRED_TO: usize = 256;

pub(super) struct Past {
    pub id: SessionId,
    /// The index of the first of `entries`.
    from: u64,
    entries: Vec<Entry>,
    /// The place in `entries` just after that reply.
    end: usize,
    /// If the program sends its own history: how many of its messages come up to that reply.
    resent: Option<usize>,
}

/// How much of the program's messages the chat holds.
pub(super) struct Overlap {
    /// The stored steps that its first ones repeat.
    pub shared: Vec<Step>,
    /// The chat's length up to the last of them.
    pub count: u64,
    /// The chat's whole length, if nothing else has been said in it.
    pub whole_count: Option<u64>,
}

impl Past {
    /// Also gives each reference its text.
    pub async fn read(transcripts: &Transcripts, exchange: &mut Exchange) -> Result<Option<Self>> {
        // A stored chat finds its own history.
        let from = exchange
            .previous
            .filter(|_| exchange.references.is_empty() && !exchange.is_unstored)
            .map_or(0, |previous| previous.start.saturating_sub(MARGIN_MESSAGES));
        let mut chats = HashMap::new();
        let named = exchange.references.iter().map(|(_, reply)| *reply).chain(exchange.previous);
        for ReplyId { session, .. } in named {
            if chats.contains_key(&session) {
                continue;
            }
            if chats.len() == MOST_CHATS_REFERRED_TO {
                let message = format!(
                    "the references name more than the limit of {MOST_CHATS_REFERRED_TO} chats; send their texts"
                );
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            if transcripts.place_of(session).await?.project.id != exchange.projects.own.id {
                return Err(Error::new(ErrorKind::NotFound, wire::not_found(session)));
            }
            chats.insert(session, transcripts.read_from(session, from).await?);
        }

        for (place, reply) in &exchange.references {
            let entries = &chats[&reply.session];
            let own = &entries[..end_of(*reply, 0, entries)?][reply.start as usize..];
            if let (Some(message), [step]) =
                (exchange.messages.get_mut(*place), steps_of_stored(own).as_slice())
            {
                step.text().clone_into(&mut message.content);
            }
        }

        let (reply, resent) = match (exchange.previous, exchange.references.last()) {
            (Some(previous), _) => (previous, None),
            (None, Some(&(place, reply))) if exchange.session.is_none() => {
                let said = exchange
                    .messages
                    .iter()
                    .take(place + 1)
                    .filter(|message| message.role != Role::System);
                (reply, Some(said.count()))
            }
            (None, _) => return Ok(None),
        };
        let entries = chats.remove(&reply.session).unwrap_or_default();
        let end = end_of(reply, from, &entries)?;
        Ok(Some(Self { id: reply.session, from, entries, end, resent }))
    }

    pub fn is_resent(&self) -> bool {
        self.resent.is_some()
    }

    /// The chat's length just after that reply.
    pub fn count(&self) -> u64 {
        self.from + self.end as u64
    }

    /// Nothing tells which of a changed history is the erased text, so the stored chat takes its place. The
    /// exchange's system messages must have been taken out.
    pub fn replace_history_if_erased(&mut self, exchange: &mut Exchange) {
        let is_erased = self.entries[..self.end].iter().any(|entry| entry.message.forgotten);
        let Some(resent) = self.resent.filter(|_| is_erased) else { return };
        let sent = steps_of_sent(&Vec::from_iter(exchange.messages.iter().map(unwrapped)));
        if exchange.is_unstored || self.overlap(&sent).is_none() {
            let history = &exchange.messages[..resent.min(exchange.messages.len())];
            let has_calls = history.last().is_some_and(|reply| !reply.tool_calls.is_empty());
            exchange.messages.drain(..history.len() - usize::from(has_calls));
            self.resent = None;
        }
    }

    /// What the model sees before the program's messages. Only an unstored exchange has all of it.
    pub fn in_view(&self) -> Vec<&Entry> {
        let before = if self.is_resent() { &[] } else { &self.entries[..self.end] };
        let retracted = view::retracted(before);
        let is_in_view = |entry: &&Entry| {
            entry.message.role != Role::System && !retracted.contains(entry.key().as_ref())
        };
        before.iter().filter(is_in_view).collect()
    }

    /// How many of the program's steps come up to that reply. Even one that sends no history may send that
    /// reply's calls again, before their results.
    pub fn repeated_steps(&self, sent: &[Step]) -> usize {
        if let Some(messages) = self.resent {
            return sent.iter().take_while(|step| step.places.start < messages).count();
        }
        let reply =
            self.entries[..self.end].iter().rfind(|entry| entry.message.role == Role::Assistant);
        usize::from(
            sent.first()
                .zip(reply)
                .is_some_and(|(first, reply)| first.repeats_calls_of(&reply.message)),
        )
    }

    /// `None` if the program has changed its history before that reply.
    pub fn overlap(&self, sent: &[Step]) -> Option<Overlap> {
        let (before, after) = self.entries.split_at(self.end);
        let mut steps = steps_of_stored(before);
        let repeated = self.repeated_steps(sent);
        steps.drain(..steps.len().checked_sub(repeated)?);
        if self.is_resent() && !steps.iter().zip(sent).all(|(stored, sent)| stored.stands_for(sent))
        {
            return None;
        }

        let is_changed = after.iter().any(|entry| !entry.message.retracts.is_empty());
        let mut later = if is_changed { Vec::new() } else { steps_of_stored(after) };
        let shared = if self.is_resent() { shared_in_named } else { shared };
        let known = shared(&later, &sent[repeated..]);
        let whole_count =
            (!is_changed && known == later.len()).then_some(self.from + self.entries.len() as u64);
        later.truncate(known);
        let count = later.last().map_or(self.count(), |last| last.places.end as u64);
        steps.extend(later);
        Some(Overlap { shared: steps, count, whole_count })
    }
}

/// `from` is the index of the first of `entries`.
fn end_of(reply: ReplyId, from: u64, entries: &[Entry]) -> Result<usize> {
    let start = usize::try_from(reply.start - from).unwrap_or(usize::MAX);
    let Some(rest) = entries.get(start..) else {
        return Err(Error::new(ErrorKind::NotFound, wire::not_found(reply.session)));
    };
    // What the model says after a reply with no calls answers a later request.
    let mut is_over = false;
    let own = rest.iter().map(|entry| &entry.message).take_while(|message| {
        let is_own = is_models(message) && (!is_over || message.role == Role::System);
        is_over |= message.role == Role::Assistant && message.tool_calls.is_empty();
        is_own
    });
    Ok(start + own.count())
}

fn is_models(message: &Message) -> bool {
    match message.role {
        Role::Assistant => true,
        Role::Tool => is_own_result(message),
        Role::System => message.retracts.is_empty(),
        Role::User => false,
    }
}
