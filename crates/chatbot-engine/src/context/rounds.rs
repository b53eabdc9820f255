//! A transcript's messages in a shape that no provider rejects, whatever interrupted them.

use super::tokens;
use crate::time;
use chatbot_models::{PromptMessage, not_shown};
use jiff::{SignedDuration, Timestamp};
use session_core::{Attachment, Entry, Message, Role};
use std::collections::HashMap;

/// A shorter pause is not worth telling the model about.
const LEAST_PAUSE: SignedDuration = SignedDuration::from_hours(1);
/// Longer arguments are given up when a round must shrink.
const SHORT_ARGUMENTS_BYTES: usize = 200;
const NO_RESULT: &str = "Error: this call has no result, because it was interrupted or is still \
    running. It may or may not have taken effect.";

/// One message or, if it has calls, that message and exactly one result for each. It is never split.
#[derive(Clone, Debug)]
pub struct Round {
    /// Of its first message.
    pub index: u64,
    pub messages: Vec<PromptMessage>,
    pub tokens: usize,
}

impl Round {
    pub fn is_from_user(&self) -> bool {
        self.messages[0].role == Role::User
    }

    /// Cuts its longest messages until it fits in `room`, or can be cut no further.
    pub fn shrink_to(&mut self, room: usize) {
        let mut share = room / self.messages.len();
        while self.tokens > room && share > tokens::PER_MESSAGE {
            for message in &mut self.messages {
                shrink_message(message, share);
            }
            self.measure();
            share /= 2;
        }
    }

    fn measure(&mut self) {
        self.tokens = self.messages.iter().map(tokens::of_message).sum();
    }
}

fn shrink_message(message: &mut PromptMessage, room: usize) {
    if tokens::of_message(message) <= room {
        return;
    }
    if tokens::beside_content(message) > room * 3 / 4 {
        message.content.extend(message.images.drain(..).map(|file| not_shown(&file)));
        message.provider_fields = None;
        for call in &mut message.tool_calls {
            if call.arguments.len() > SHORT_ARGUMENTS_BYTES {
                call.arguments = "{}".into();
            }
        }
    }
    let text_room = room.saturating_sub(tokens::beside_content(message));
    message.content = tokens::cut(&message.content, text_room).into_owned();
}

/// Pairs calls with results, drops results with no call and messages with nothing in them, and cuts
/// each result to `result_tokens`.
pub fn from_entries(entries: &[Entry], result_tokens: usize) -> Vec<Round> {
    let mut builder = RoundsBuilder {
        rounds: Vec::with_capacity(entries.len()),
        unanswered: HashMap::new(),
        last_time: None,
        names_speakers: has_several_speakers(entries),
    };
    for entry in entries {
        match entry.message.role {
            Role::User => builder.add_user_message(entry),
            Role::Assistant => builder.add_reply(entry),
            Role::Tool => builder.add_result(&entry.message, result_tokens),
            Role::System => {}
        }
    }
    for round in &mut builder.rounds {
        round.measure();
    }
    builder.rounds
}

struct RoundsBuilder<'a> {
    rounds: Vec<Round>,
    /// By a call's id, where its result goes. Providers repeat ids, and the last place is next.
    unanswered: HashMap<&'a str, Vec<ResultPlace>>,
    last_time: Option<Timestamp>,
    names_speakers: bool,
}

struct ResultPlace {
    round: usize,
    message: usize,
}

impl<'a> RoundsBuilder<'a> {
    /// All that is added to the text follows from what is stored, so it is the same in every
    /// later request.
    fn add_user_message(&mut self, entry: &Entry) {
        let message = &entry.message;
        let pause = self.advance_time(message);
        if message.content.trim().is_empty() && message.attachments.is_empty() {
            return;
        }

        let mut shown = PromptMessage::new(Role::User, "");
        if let Some(pause) = pause
            && pause >= LEAST_PAUSE
        {
            let pause = time::in_words(pause);
            shown.content += &format!("[Time since the previous message: {pause}.]\n");
        }
        if let Some(name) = message.speaker()
            && self.names_speakers
        {
            shown.content += &format!("{name}: ");
        }
        shown.content += &message.content;
        add_attachments(message, &mut shown);
        self.rounds.push(Round { index: entry.index, messages: vec![shown], tokens: 0 });
    }

    fn add_reply(&mut self, entry: &'a Entry) {
        let message = &entry.message;
        self.advance_time(message);
        if message.content.trim().is_empty() && message.tool_calls.is_empty() {
            return;
        }

        let mut reply = PromptMessage::new(Role::Assistant, &message.content);
        reply.tool_calls.clone_from(&message.tool_calls);
        reply.provider_fields.clone_from(&message.provider_fields);
        let mut messages = vec![reply];
        for (place, call) in message.tool_calls.iter().enumerate().rev() {
            let place = ResultPlace { round: self.rounds.len(), message: place + 1 };
            self.unanswered.entry(&call.id).or_default().push(place);
            messages.push(PromptMessage::new(Role::Tool, NO_RESULT));
        }
        self.rounds.push(Round { index: entry.index, messages, tokens: 0 });
    }

    fn add_result(&mut self, result: &Message, result_tokens: usize) {
        if let Some(id) = result.tool_call_id.as_deref()
            && let Some(place) = self.unanswered.get_mut(id).and_then(Vec::pop)
        {
            let shown = &mut self.rounds[place.round].messages[place.message];
            shown.content = tokens::cut(&result.content, result_tokens).into_owned();
            shown
                .images
                .extend(result.attachments.iter().filter(|file| file.data.is_some()).cloned());
        }
    }

    /// Returns the time since the message before, if both are dated.
    fn advance_time(&mut self, message: &Message) -> Option<SignedDuration> {
        let time = message.time()?;
        let before = self.last_time.replace(time)?;
        Some(time.duration_since(before))
    }
}

fn add_attachments(message: &Message, shown: &mut PromptMessage) {
    for file in &message.attachments {
        shown.content += &as_text(file);
        if file.data.is_some() {
            shown.images.push(file.clone());
        }
    }
}

/// What stands for a file after the text that it goes with.
pub(super) fn as_text(file: &Attachment) -> String {
    let name = &file.name;
    match &file.text {
        Some(text) => format!("\n\n<file name={name:?}>\n{text}\n</file>"),
        None => format!("\n\n[Attached {}: {name}]", file.kind_of_data()),
    }
}

fn has_several_speakers(entries: &[Entry]) -> bool {
    let from_users = entries.iter().filter(|entry| entry.message.role == Role::User);
    let mut names = from_users.filter_map(|entry| entry.message.speaker());
    let Some(first) = names.next() else {
        return false;
    };
    names.any(|name| name != first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn texts(messages: Value) -> Vec<Vec<String>> {
        let messages: Vec<Message> = serde_json::from_value(messages).unwrap();
        let numbered = (0..).zip(messages);
        let entries: Vec<Entry> =
            numbered.map(|(index, message)| Entry { index, message }).collect();

        let mut texts = Vec::new();
        for round in from_entries(&entries, 1_000) {
            texts.push(round.messages.into_iter().map(|message| message.content).collect());
        }
        texts
    }

    #[test]
    fn each_call_gets_exactly_one_result_in_its_own_place() {
        let calls = json!([{"id": "a", "name": "t"}, {"id": "b", "name": "t"}]);
        let rounds = texts(json!([
            {"role": "tool", "content": "stray", "toolCallId": "b"},
            {"role": "assistant", "content": "", "toolCalls": calls},
            {"role": "user", "content": "Well?"},
            {"role": "tool", "content": "late", "toolCallId": "b"},
            {"role": "tool", "content": "twice", "toolCallId": "b"},
            {"role": "assistant", "content": " "},
        ]));
        assert_eq!(rounds, [vec!["", NO_RESULT, "late"], vec!["Well?"]]);
    }

    #[test]
    fn long_pauses_and_several_speakers_are_told() {
        let rounds = texts(json!([
            {"role": "user", "content": "a", "name": "ada", "createdAt": "2026-03-01T09:00:00Z"},
            {"role": "user", "content": "b", "name": "ada", "createdAt": "2026-03-01T09:59:00Z"},
            {"role": "user", "content": "c", "name": "bob", "createdAt": "2026-03-04T09:59:00Z"},
        ]));
        let after_pause = "[Time since the previous message: 3 days.]\nbob: c";
        assert_eq!(rounds, [["ada: a"], ["ada: b"], [after_pause]]);
    }
}
