//! The built-in model beside llama.cpp, on the same file and the same threads.

use crate::{
    measure::{Sample, alternate, time_program},
    options::Options,
    peers, programs,
    report::{self, at_least, at_most},
    resident,
};
use fastrand::Rng;
use local_model::{ChatModel, Prompt, Sampling};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};
use testkit::Home;

const READ_TOKENS: usize = 512;
const WRITTEN_TOKENS: usize = 32;
/// About what the chat template and the instruction take.
const LEAST_PROMPT_TOKENS: usize = 50;
const ANIMALS: [&str; 10] =
    ["cats", "dogs", "owls", "bees", "ants", "cows", "bats", "pigs", "rats", "hens"];

/// The model's file. If it is not there, that is reported.
pub(super) fn find_model(options: &Options) -> Option<PathBuf> {
    let file = local_model::on_disk(&options.local_model);
    if file.is_none() {
        report::skipped("the built-in model is not downloaded; run chatbot-client --local once");
    }
    file
}

/// The client with that model, which downloads nothing.
fn command_with_model(home: &Home, options: &Options, subcommand: &[&str]) -> Command {
    let mut client = home.command(programs::client_path());
    client.args(subcommand).args(["--local", "-m", &options.local_model]);
    client.envs(testkit::hub_variables()).env("HF_HUB_OFFLINE", "1");
    client.envs(std::env::vars().filter(|(name, _)| name == "CHATBOT_NO_AVX512"));
    client
}

pub(super) fn client_with_model(home: &Home, options: &Options) -> Command {
    command_with_model(home, options, &[])
}

/// Has the model read all chats for facts.
pub(super) fn notice_with_model(home: &Home, options: &Options) {
    let learn = ["memory", "learn", "--yes", "--no-review"];
    time_program(&mut command_with_model(home, options, &learn));
}

/// Makes a prompt of about that many tokens, which shares almost nothing with the one before.
fn story_request(random: &mut Rng, tokens: usize) -> String {
    let padding = " cat".repeat(tokens - LEAST_PROMPT_TOKENS);
    format!("{}{padding} Now write a long story about a fox.", random.u32(..))
}

struct Reply {
    text: String,
    tokens: usize,
    first_token_milliseconds: f64,
    /// Tokens of the prompt a second, apart from those that were in the cache.
    reading_rate: f64,
    /// Tokens of the reply a second.
    writing_rate: f64,
}

/// The model in this process.
struct LoadedModel {
    model: ChatModel,
    file: PathBuf,
    prompts: Rng,
}

impl LoadedModel {
    /// Each message is a role and a text.
    fn reply(&mut self, messages: &[(String, String)], max_tokens: usize) -> Reply {
        let sampling = Sampling { temperature: 0.0, max_tokens, schema: None };
        let prompt = Prompt::new(messages.to_vec());

        let mut text = String::new();
        let mut first_token_at = None;
        let started = Instant::now();
        let completion = self.model.reply(&prompt, &sampling, &|_| true, &mut |piece| {
            if first_token_at.is_none() && !piece.is_empty() {
                first_token_at = Some(Instant::now());
            }
            text += piece;
            true
        });
        let completion = completion.unwrap();
        let first_token_at = first_token_at.expect("the model wrote something");

        let reading_seconds = (first_token_at - started).as_secs_f64();
        let writing_seconds = first_token_at.elapsed().as_secs_f64();
        Reply {
            text,
            tokens: completion.reply.len(),
            first_token_milliseconds: reading_seconds * 1e3,
            reading_rate: (completion.prompt.len() - completion.reused) as f64 / reading_seconds,
            writing_rate: (completion.reply.len() - 1) as f64 / writing_seconds,
        }
    }

    fn story(&mut self, prompt_tokens: usize, max_tokens: usize) -> Reply {
        let request = story_request(&mut self.prompts, prompt_tokens);
        self.reply(&[("user".into(), request)], max_tokens)
    }

    fn reading_rate(&mut self) -> f64 {
        self.story(READ_TOKENS, 2).reading_rate
    }

    fn writing_rate(&mut self) -> f64 {
        let reply = self.story(LEAST_PROMPT_TOKENS, WRITTEN_TOKENS);
        assert_eq!(reply.tokens, WRITTEN_TOKENS, "it stopped early: {}", reply.text);
        reply.writing_rate
    }

    /// The milliseconds to the first token of each of ten turns.
    fn waits_in_a_chat(&mut self) -> Vec<f64> {
        let mut messages = Vec::new();
        let mut waits = Vec::new();
        for animal in ANIMALS {
            let question = format!("Tell me one surprising fact about {animal}, in a sentence.");
            messages.push(("user".into(), question));
            let reply = self.reply(&messages, WRITTEN_TOKENS);
            messages.push(("assistant".into(), reply.text));
            waits.push(reply.first_token_milliseconds);
        }
        waits
    }

    /// The peak size of this process so far, over that of the model's file.
    fn size_against_file(&self) -> f64 {
        let file_mib = self.file.metadata().unwrap().len() as f64 / 1_048_576.0;
        resident::own_peak(std::process::id()) / file_mib
    }
}

pub fn run(options: &Options) {
    let Some(file) = find_model(options) else { return };
    first_token_against_llama_bench(options, &file);

    let model = ChatModel::load(&options.local_model, &|_| true).unwrap();
    let mut model = LoadedModel { model, file, prompts: Rng::with_seed(6) };

    model.story(512, 2);
    let what = "peak memory at 512 tokens against the file (run `local` alone for this)";
    at_most(what, model.size_against_file(), 3.5);

    against_llama_bench(&mut model);
    late_turn_against_early(&mut model);

    let Reply { reading_rate, writing_rate, .. } = model.story(4_000, 16);
    println!(
        "  at a full window of 4,096: {reading_rate:.1} and {writing_rate:.1} tokens/s, \
         and {:.2} times the file in memory",
        model.size_against_file()
    );
}

/// Its tokens a second. One of the two counts must be 0.
fn llama_bench(program: &Path, file: &Path, prompt_tokens: usize, reply_tokens: usize) -> f64 {
    let threads = std::thread::available_parallelism().unwrap();
    let arguments = format!("-p {prompt_tokens} -n {reply_tokens} -r 1 -o json -t {threads} -m");
    let printed = time_program(Command::new(program).args(arguments.split(' ')).arg(file)).answer;

    let results: Value = serde_json::from_str(&printed).unwrap();
    results[0]["avg_ts"].as_f64().unwrap()
}

fn against_llama_bench(model: &mut LoadedModel) {
    let Some(program) = peers::find("llama-bench") else { return };
    let file = model.file.clone();

    let [ours, theirs] = alternate(
        5,
        "tokens/s",
        [
            ("ours, reading 512 tokens", &mut || model.reading_rate()),
            ("llama-bench", &mut || llama_bench(&program, &file, READ_TOKENS, 0)),
        ],
    );
    at_least("reading against llama-bench", ours / theirs, 1.0);

    let [ours, theirs] = alternate(
        5,
        "tokens/s",
        [
            ("ours, writing 32 tokens", &mut || model.writing_rate()),
            ("llama-bench", &mut || llama_bench(&program, &file, 0, WRITTEN_TOKENS)),
        ],
    );
    at_least("writing against llama-bench", ours / theirs, 1.0);
}

/// From the start of a process to its exit, with tools offered and one token written, after a first run.
/// `llama-bench` reads as many tokens as our prompts have. It is spared the tokenizer's work, and our client
/// also stores the turn.
fn first_token_against_llama_bench(options: &Options, file: &Path) {
    let Some(program) = peers::find("llama-bench") else { return };
    let home = Home::default();
    let mut client = client_with_model(&home, options);
    client.args(["--json", "--max-tokens", "1", "What is the capital of France?"]);
    let mut turn = || {
        let timed = time_program(&mut client);
        let report: Value = serde_json::from_str(&timed.answer).unwrap();
        assert!(report["reply"].as_str().is_some_and(|reply| !reply.is_empty()), "{report}");
        (timed.milliseconds, report["usage"]["promptTokens"].clone())
    };

    let (_, prompt_tokens) = turn();
    let threads = std::thread::available_parallelism().unwrap();
    let arguments = format!("-p {prompt_tokens} -n 0 -r 1 --no-warmup -o json -t {threads} -m");
    let mut rival = Command::new(program);
    rival.args(arguments.split(' ')).arg(file);
    let label = format!("ours, from the start to the first token after {prompt_tokens}");
    let [ours, theirs] = alternate(
        7,
        "ms",
        [
            (&label, &mut || turn().0),
            ("llama-bench", &mut || time_program(&mut rival).milliseconds),
        ],
    );
    // Without tools a prompt has no fixed start worth keeping.
    let target = if local_model::calls_tools(&options.local_model) { 0.25 } else { 1.3 };
    at_most("the first token against llama-bench", ours / theirs, target);
}

fn late_turn_against_early(model: &mut LoadedModel) {
    // One wait is a single short sample, so the chat is held several times.
    let chats: Vec<_> = (0..5).map(|_| model.waits_in_a_chat()).collect();
    let second = show_wait(&chats, 2);
    let tenth = show_wait(&chats, 10);
    at_most("the wait at turn 10 against turn 2", tenth / second, 1.5);
}

/// Prints and returns the median wait at one turn, counted from 1.
fn show_wait(chats: &[Vec<f64>], turn: usize) -> f64 {
    let waits = chats.iter().map(|waits| waits[turn - 1]).collect();
    Sample::of(waits).show(&format!("the first token of turn {turn}"), "ms")
}
