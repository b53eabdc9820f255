//! Takes a program's system messages out of its history. They are no part of a transcript.

use super::request::Exchange;
use crate::context::LaterInstruction;
use serde::Deserialize;
use session_core::{Entry, Message, Role};
use std::collections::HashSet;

/// The field of a message that holds those which later requests will not send again.
const CARRIED: &str = "instructions";

/// `earlier` is the chat up to the reply that the exchange follows.
pub(super) fn separate(exchange: &mut Exchange, earlier: &[&Entry]) {
    let lists = earlier
        .iter()
        .filter_map(|entry| Vec::<String>::deserialize(entry.message.extra.get(CARRIED)?).ok());
    let carried = Vec::from_iter(lists.flatten());
    let known: HashSet<&String> = carried.iter().collect();

    let mut first = Vec::from_iter(exchange.program.instructions.take());
    first.extend(carried.iter().cloned());
    let mut new = Vec::new();
    let mut questions_after =
        exchange.messages.iter().filter(|message| is_question(message)).count();
    let mut others: Vec<Message> = Vec::new();
    for message in std::mem::take(&mut exchange.messages) {
        if message.role != Role::System {
            questions_after -= usize::from(is_question(&message));
            others.push(message);
            continue;
        }
        let text = message.content;
        let is_new = !known.contains(&text);
        new.extend(is_new.then(|| text.clone()));
        match others.last() {
            _ if text.trim().is_empty() => {}
            None => first.extend(is_new.then_some(text)),
            Some(before) => {
                let instruction = LaterInstruction {
                    text,
                    questions_after,
                    follows_question: is_question(before),
                };
                exchange.program.later_instructions.push(instruction);
            }
        }
    }

    // A program that sends its history again sends these again too.
    let resends =
        exchange.previous.is_none() && others.iter().any(|message| message.role == Role::Assistant);
    if let Some(last) =
        others.last_mut().filter(|_| exchange.may_be_continued && !resends && !new.is_empty())
    {
        last.extra.insert(CARRIED.to_owned(), new.into());
    }
    exchange.program.instructions = (!first.is_empty()).then(|| first.join("\n\n"));
    exchange.program.asks_no_question =
        others.last().is_none_or(|last| last.role == Role::Assistant);
    exchange.messages = others;
}

/// The entry without its text, if it carries instructions, or may take back one that does.
pub(super) fn outlined(Entry { index, mut message }: Entry) -> Option<Entry> {
    let carried = message.extra.remove(CARRIED);
    if carried.is_none() && message.retracts.is_empty() {
        return None;
    }
    let mut outline = Message::bare(message.role, "");
    (outline.id, outline.retracts) = (message.id, message.retracts);
    outline.extra.extend(carried.map(|texts| (CARRIED.to_owned(), texts)));
    Some(Entry { index, message: outline })
}

/// An empty one is not sent.
fn is_question(message: &Message) -> bool {
    message.role == Role::User
        && (!message.content.trim().is_empty() || !message.attachments.is_empty())
}
