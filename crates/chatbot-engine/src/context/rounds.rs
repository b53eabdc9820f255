//! A transcript's turns in a shape that no provider rejects, whatever interrupted them.

use super::tokens;
use crate::model::PromptMessage;
use jiff::{SignedDuration, Timestamp};
use session_core::{Entry, Message, Role};
use std::collections::HashMap;

/// A shorter pause is not worth telling the model about.
const PAUSE: SignedDuration = SignedDuration::from_hours(1);
const NO_RESULT: &str = "Error: this call has no result, because it was interrupted or is still running. It may or may not have taken effect.";

/// One message or, if it has calls, that message and exactly one result for each. It is never split.
#[derive(Clone, Debug)]
pub struct Round {
    /// Of its first message.
    pub index: u64,
    pub messages: Vec<PromptMessage>,
    pub tokens: usize,
}

impl Round {
    pub fn is_user(&self) -> bool {
        self.messages[0].role == Role::User
    }

    /// Cuts its longest texts until it fits in `room`, and says whether it had to.
    pub fn shrink_to(&mut self, room: usize) -> bool {
        let was_over = self.tokens > room;
        let mut share = room / self.messages.len();
        while self.tokens > room && share > tokens::PER_MESSAGE {
            for message in
                self.messages.iter_mut().filter(|message| tokens::of_shown(message) > share)
            {
                let rest = tokens::of_shown(message) - tokens::of_text(&message.content);
                if rest > share * 3 / 4 {
                    message.images.clear();
                    message.provider_fields = None;
                    message
                        .tool_calls
                        .iter_mut()
                        .filter(|call| call.arguments.len() > 200)
                        .for_each(|call| call.arguments = "{}".into());
                }
                let rest = tokens::of_shown(message) - tokens::of_text(&message.content);
                message.content = tokens::cut(&message.content, share.saturating_sub(rest))
                    .unwrap_or_else(|| std::mem::take(&mut message.content));
            }
            self.tokens = self.messages.iter().map(tokens::of_shown).sum();
            share /= 2;
        }
        was_over
    }
}

/// Pairs calls with results, drops results with no call and messages with nothing in them, and cuts
/// each result to `result_tokens`.
pub fn rounds(entries: &[Entry], result_tokens: usize) -> Vec<Round> {
    let mut speakers = entries
        .iter()
        .filter(|entry| entry.message.role == Role::User)
        .filter_map(|entry| entry.message.name.as_ref());
    let several_speak = speakers.next().is_some_and(|first| speakers.any(|other| other != first));
    let mut rounds: Vec<Round> = Vec::with_capacity(entries.len());
    // Where each unanswered call's result goes: its round, and its place there.
    let mut open: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    let mut last_time = None;
    for Entry { index, message } in entries {
        let time = message.time();
        let mut messages = match message.role {
            Role::Tool => {
                if let Some((round, place)) =
                    message.tool_call_id.as_deref().and_then(|id| open.get_mut(id)?.pop())
                {
                    rounds[round].messages[place].content =
                        tokens::cut(&message.content, result_tokens)
                            .unwrap_or_else(|| message.content.clone());
                }
                continue;
            }
            Role::User => vec![from_user(message, several_speak, time.zip(last_time))],
            Role::Assistant => {
                let mut reply = PromptMessage::new(Role::Assistant, &message.content);
                reply.tool_calls.clone_from(&message.tool_calls);
                reply.provider_fields =
                    message.provider_fields.clone().filter(|_| !reply.tool_calls.is_empty());
                vec![reply]
            }
            Role::System => continue,
        };
        last_time = time.or(last_time);
        if message.role == Role::Assistant {
            for (place, call) in message.tool_calls.iter().enumerate().rev() {
                open.entry(&call.id).or_default().push((rounds.len(), place + 1));
                messages.push(PromptMessage::new(Role::Tool, NO_RESULT));
            }
        }
        if messages.len() > 1 || !messages[0].content.trim().is_empty() {
            rounds.push(Round { index: *index, messages, tokens: 0 });
        }
    }
    rounds
        .iter_mut()
        .for_each(|round| round.tokens = round.messages.iter().map(tokens::of_shown).sum());
    rounds
}

/// All that is added here follows from what is stored, so it is the same in every later request.
fn from_user(
    message: &Message,
    named: bool,
    times: Option<(Timestamp, Timestamp)>,
) -> PromptMessage {
    let mut shown = PromptMessage::new(Role::User, "");
    if message.content.trim().is_empty() && message.attachments.is_empty() {
        return shown;
    }
    if let Some(pause) =
        times.map(|(now, before)| now.duration_since(before)).filter(|pause| *pause >= PAUSE)
    {
        shown.content += &format!("[Time since the previous message: {}.]\n", super::span(pause));
    }
    if let Some(name) = message.name.as_ref().filter(|_| named) {
        shown.content += &format!("{name}: ");
    }
    shown.content += &message.content;
    for file in &message.attachments {
        shown.content += &match &file.text {
            Some(text) => format!("\n\n<file name={:?}>\n{text}\n</file>", file.name),
            None => format!("\n\n[Attached image: {}]", file.name),
        };
    }
    shown.images.extend(message.attachments.iter().filter(|file| file.data.is_some()).cloned());
    shown
}
