//! Seeded text, so that every contender gets the same.

use fastrand::Rng;
use serde_json::{Value, json};

/// A word from a vocabulary of 50,000 whose frequencies fall off as those of a language do.
fn word(random: &mut Rng) -> String {
    format!("w{}", 50_000_f64.powf(random.f64()) as u32)
}

pub fn sentence(random: &mut Rng, length: usize) -> String {
    let words: Vec<_> = (0..length).map(|_| word(random)).collect();
    words.join(" ")
}

/// Who speaks the message at `index`.
pub fn role(index: usize) -> &'static str {
    if index.is_multiple_of(2) { "user" } else { "assistant" }
}

/// A conversation of `count` messages, of 15 words each.
pub fn messages(count: usize, seed: u64) -> Vec<Value> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|n| json!({"role": role(n), "content": sentence(&mut random, 15)})).collect()
}
