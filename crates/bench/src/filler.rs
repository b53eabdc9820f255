//! Unrelated chats to bury a store among.

use crate::data_set::Conversation;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

const SESSION_MESSAGES: usize = 50;
const SHORTEST_SENTENCE_BYTES: usize = 30;

/// About `count` messages, each a sentence of some `others`, so that words are as common as they
/// really are.
pub fn chats_from(others: &[Conversation], around: &Conversation, count: usize) -> Vec<Vec<Value>> {
    let mut sentences = Vec::new();
    for message in others.iter().flat_map(|other| other.sessions.iter().flatten()) {
        let content = message["content"].as_str().unwrap_or_default();
        sentences.extend(content.split_inclusive(['.', '?', '!', '\n', '。']).map(str::trim));
    }
    sentences.retain(|sentence| sentence.len() >= SHORTEST_SENTENCE_BYTES);

    let mut dates = Dates::of(around);
    let mut chats = Vec::new();
    for _ in 0..count.div_ceil(SESSION_MESSAGES) {
        let time = dates.next();
        let mut pick = || sentences[dates.random.usize(..sentences.len())];
        chats.push((0..SESSION_MESSAGES).map(|index| said(index, pick(), time)).collect());
    }
    chats
}

/// The conversation's own sessions lie in the middle, so that half of the others are newer.
pub fn bury<'a>(conversation: &'a Conversation, filler: &'a [Vec<Value>]) -> Vec<&'a Vec<Value>> {
    let (before, after) = filler.split_at(filler.len() / 2);
    before.iter().chain(&conversation.sessions).chain(after).collect()
}

fn said(index: usize, content: &str, time: Timestamp) -> Value {
    json!({"role": crate::corpus::role(index), "content": content, "createdAt": time})
}

/// Seeded times within a year either side of a conversation's start.
struct Dates {
    middle: Timestamp,
    random: Rng,
}

impl Dates {
    fn of(conversation: &Conversation) -> Self {
        let first = &conversation.sessions[0][0]["createdAt"];
        let middle = first.as_str().and_then(|time| time.parse().ok()).unwrap_or_default();
        Self { middle, random: Rng::with_seed(13) }
    }

    fn next(&mut self) -> Timestamp {
        self.middle + SignedDuration::from_hours(self.random.i64(-24 * 365..24 * 365))
    }
}
