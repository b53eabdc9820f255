//! A seeded mutation fuzzer: a moment by default, and `FUZZ_SECONDS` when that is set.

use fastrand::Rng;
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

const QUICK_RUNS: u64 = 2_000;
const PIECES: &[&str] = &[
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\r\n",
    " ",
    "\0",
    "'",
    "$",
    "${",
    "#",
    "=",
    "null",
    "-1",
    "1e999",
    "18446744073709551616",
    "true",
    "\"\"",
    "[]",
    "{}",
    "\\ud83d",
    "\u{feff}",
    "é",
    "e\u{301}",
    "İ",
    "ﬃ",
    "日本",
    "ｶﾞ",
    "😀",
    "*",
    "`",
    "|",
    "\u{1b}",
    "data:",
    "/*",
    "9999-12-31",
];

/// Gives `parse` mutations of the samples. It should panic on anything wrong; the input is then
/// shown.
pub fn fuzz(samples: &[&str], mut parse: impl FnMut(&[u8])) {
    let deadline = Instant::now() + requested_duration();
    let mut random = Rng::with_seed(1);
    let mut runs = 0;
    while runs < QUICK_RUNS || Instant::now() < deadline {
        let mut input = random.choice(samples).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(1..6) {
            mutate(&mut input, &mut random);
        }

        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        assert!(outcome.is_ok(), "run {runs} failed on {:?}", String::from_utf8_lossy(&input));
        runs += 1;
    }
    println!("{runs} inputs");
}

fn requested_duration() -> Duration {
    match std::env::var("FUZZ_SECONDS") {
        Ok(seconds) => Duration::from_secs(seconds.parse().unwrap()),
        Err(_) => Duration::ZERO,
    }
}

/// Replaces a few bytes with nothing, a random byte, an earlier part or one of `PIECES`.
fn mutate(input: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..=input.len());
    let length = if input[..start].ends_with(b":") {
        // A whole value is swapped, which gets past the JSON parser to what lies behind it.
        input[start..].iter().position(|byte| b",}]".contains(byte)).unwrap_or(0)
    } else {
        random.usize(..4).pow(2)
    };
    let end = input.len().min(start + length);

    let replacement = match random.u8(..6) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 => input[random.usize(..=start)..end].to_vec(),
        _ => random.choice(PIECES).unwrap().as_bytes().to_vec(),
    };
    input.splice(start..end, replacement);
}
