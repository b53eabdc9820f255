//! Takes a program's system messages out of its history. They are no messages of a transcript. Those that
//! hold for later responses too are kept in a field of the reply, whenever they change.

use super::request::Exchange;
use crate::{
    chat::Chat,
    context::LaterInstruction,
    error::Result,
    transcripts::{INSTRUCTIONS, MORE_INSTRUCTIONS, Transcripts},
};
use serde::Deserialize;
use session_core::{Entry, Message, Role, SessionId};
use std::collections::HashSet;

/// Those that hold after the first `count` messages of a chat.
pub(super) async fn in_force(
    transcripts: &Transcripts,
    id: SessionId,
    count: u64,
) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for Entry { message, .. } in transcripts.outline(id, count).await? {
        let texts = |field: &str| Vec::<String>::deserialize(message.extra.get(field)?).ok();
        all = texts(INSTRUCTIONS).unwrap_or(all);
        all.extend(texts(MORE_INSTRUCTIONS).unwrap_or_default());
    }
    Ok(without_repeats(all))
}

/// One that is said again counts at its last place, since it may overrule what came between.
fn without_repeats(texts: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut texts =
        Vec::from_iter(texts.into_iter().rev().filter(|text| seen.insert(text.clone())));
    texts.reverse();
    texts
}

/// `earlier` are those in force at the reply that the exchange follows. Returns the exchange's own.
pub(super) fn separate(exchange: &mut Exchange, earlier: &[String]) -> Vec<String> {
    let (mut own, mut leading) = (Vec::new(), Vec::new());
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
        if text.trim().is_empty() {
            continue;
        }
        own.push(text.clone());
        match others.last().map(is_question) {
            None => leading.push(text),
            Some(follows_question) => {
                let instruction = LaterInstruction { text, questions_after, follows_question };
                exchange.program.later_instructions.push(instruction);
            }
        }
    }

    let said_again: HashSet<&String> = own.iter().collect();
    let mut first = Vec::from_iter(exchange.program.instructions.take());
    first.extend(earlier.iter().filter(|text| !said_again.contains(text)).cloned());
    first.extend(leading);
    exchange.program.instructions = (!first.is_empty()).then(|| first.join("\n\n"));
    exchange.program.asks_no_question =
        others.last().is_none_or(|last| last.role == Role::Assistant);
    exchange.messages = others;
    own
}

/// Has the reply keep the exchange's `own`, if they change what is in force in its chat.
pub(super) async fn keep(chat: &Chat, exchange: &mut Exchange, own: Vec<String>) -> Result<()> {
    if exchange.previous.is_some() && own.is_empty() {
        return Ok(());
    }
    let known = in_force(chat.transcripts(), chat.id(), chat.session().count).await?;
    let (field, earlier) = if exchange.previous.is_some() {
        (MORE_INSTRUCTIONS, &known[..])
    } else {
        (INSTRUCTIONS, &[][..])
    };
    if without_repeats([earlier, &own].concat()) != known {
        exchange.program.reply_fields.insert(field.to_owned(), own.into());
    }
    Ok(())
}

/// An empty one is not sent.
fn is_question(message: &Message) -> bool {
    message.role == Role::User
        && (!message.content.trim().is_empty() || !message.attachments.is_empty())
}
