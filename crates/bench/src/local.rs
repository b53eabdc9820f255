//! The built-in model beside llama.cpp, on the same file and the same threads.

use crate::{
    Options, fixtures,
    measure::{self, Sample, alternate, at_least, at_most},
};
use local_model::{ChatModel, DEFAULT_CHAT_MODEL, Sampling};
use std::time::Instant;

/// The prompt's tokens a second, the reply's, the milliseconds to its first token, and its text.
fn reply(
    model: &mut ChatModel,
    messages: &[(String, String)],
    tokens: usize,
) -> (f64, f64, f64, String) {
    let mut sampling = Sampling::default();
    (sampling.temperature, sampling.max_tokens) = (0.0, tokens);
    let (started, mut first, mut text) = (Instant::now(), None, String::new());
    let mut write = |piece: &str| {
        text += piece;
        first = first.or((!piece.is_empty()).then(Instant::now));
        true
    };
    let done = model.reply(messages, &sampling, &mut write).unwrap();
    let (wait, writing) = first
        .map(|first| ((first - started).as_secs_f64(), first.elapsed().as_secs_f64()))
        .unwrap();
    (
        (done.prompt.len() - done.reused) as f64 / wait,
        (done.reply.len() - 1) as f64 / writing,
        wait * 1e3,
        text,
    )
}

/// A request of about that many tokens that shares almost nothing with the one before.
fn fresh(tokens: usize) -> [(String, String); 1] {
    [(
        "user".into(),
        format!(
            "{}{} Now write a long story about a fox.",
            fastrand::u32(..),
            " cat".repeat(tokens - 50)
        ),
    )]
}

/// The milliseconds to the first token of each of ten turns.
fn waits_in_a_chat(model: &mut ChatModel) -> [f64; 10] {
    let mut messages = Vec::new();
    ["cats", "dogs", "owls", "bees", "ants", "cows", "bats", "pigs", "rats", "hens"].map(|animal| {
        let question = format!("Tell me one surprising fact about {animal}, in a sentence.");
        messages.push(("user".to_owned(), question));
        let (_, _, wait, text) = reply(model, &messages, 32);
        messages.push(("assistant".into(), text));
        wait
    })
}

pub fn run(_: &Options) {
    let Some(path) = local_model::on_disk(DEFAULT_CHAT_MODEL) else {
        return measure::skipped(
            "the built-in model is not downloaded; run chatbot-client --local once",
        );
    };
    let mut model = ChatModel::load(DEFAULT_CHAT_MODEL, &|_| true).unwrap();
    let memory = || {
        measure::own_peak(std::process::id()) * 1_048_576.0 / path.metadata().unwrap().len() as f64
    };
    reply(&mut model, &fresh(512), 2);
    at_most(
        "peak memory at 512 tokens against the file (run `local` alone for this)",
        memory(),
        3.5,
    );

    if let Some(program) = fixtures::on_path("llama-bench") {
        let theirs = |prompt: &str, reply: &str| {
            let threads = std::thread::available_parallelism().unwrap().to_string();
            let output = std::process::Command::new(&program)
                .args(["-p", prompt, "-n", reply, "-r", "1", "-o", "json", "-t", &threads, "-m"])
                .arg(&path)
                .output()
                .unwrap();
            serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()[0]["avg_ts"]
                .as_f64()
                .unwrap()
        };
        let [ours, peer] = alternate(
            3,
            "tokens/s",
            [
                ("ours, reading 256 tokens", &mut || reply(&mut model, &fresh(256), 2).0),
                ("llama-bench", &mut || theirs("256", "0")),
            ],
        );
        at_least("reading against llama-bench", ours / peer, 1.0);
        let [ours, peer] = alternate(
            3,
            "tokens/s",
            [
                ("ours, writing 32 tokens", &mut || reply(&mut model, &fresh(50), 32).1),
                ("llama-bench", &mut || theirs("0", "32")),
            ],
        );
        at_least("writing against llama-bench", ours / peer, 1.0);
    } else {
        measure::skipped("llama-bench is not installed");
    }

    // One wait is a single short sample, so the chat is held several times.
    let chats: Vec<_> = (0..5).map(|_| waits_in_a_chat(&mut model)).collect();
    let [second, tenth] = [2, 10].map(|turn| {
        Sample::of(chats.iter().map(|waits| waits[turn - 1]).collect())
            .show(&format!("the first token of turn {turn}"), "ms")
    });
    at_most("the wait at turn 10 against turn 2", tenth / second, 1.5);
    let (reading, writing, ..) = reply(&mut model, &fresh(4_000), 16);
    println!(
        "  at a full window of 4,096: {reading:.1} and {writing:.1} tokens/s, and {:.2} times the file in memory",
        memory()
    );
}
