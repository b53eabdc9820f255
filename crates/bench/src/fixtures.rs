//! Text, servers and peers to measure with.

use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    process::Command,
};
use testkit::{Home, Rpc, http};

/// A word from a vocabulary of 50,000 whose frequencies fall off as those of a language do.
pub fn word(random: &mut fastrand::Rng) -> String {
    format!("w{}", 50_000_f64.powf(random.f64()) as u32)
}

pub fn sentence(random: &mut fastrand::Rng, words: usize) -> String {
    Vec::from_iter((0..words).map(|_| word(random))).join(" ")
}

/// Alternating turns of 15 words each.
pub fn messages(count: usize, seed: u64) -> impl Iterator<Item = Value> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |n| json!({"role": (["user", "assistant"][n % 2]), "content": sentence(&mut random, 15)}))
}

pub fn server_command(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(testkit::binary("chatbot-server"));
    command.args(arguments).env("RUST_LOG", "warn").envs(testkit::hub_variables());
    command
}

pub fn server(home: &Home, arguments: &[&str]) -> Rpc {
    Rpc::start(&mut server_command(home, arguments))
}

/// A provider that costs next to nothing: it streams the same reply to every request.
pub fn provider(reply: &str) -> http::Server {
    let chunk = |delta: Value, finish: Value| {
        let chunk = json!({"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
        format!("data: {chunk}\n\n")
    };
    let words = reply
        .split_inclusive(' ')
        .map(|word| chunk(json!({"role": "assistant", "content": word}), Value::Null));
    let body: String =
        words.chain([chunk(json!({}), "stop".into()), "data: [DONE]\n\n".into()]).collect();
    http::Server::start(0, move |request, stream| match request.line[0].as_str() {
        "POST" => http::respond(stream, 200, http::EVENTS, &body),
        _ => http::respond(stream, 404, "", ""),
    })
}

pub fn client(home: &Home, provider: &http::Server, arguments: &[&str]) -> Command {
    let mut command = home.command(testkit::binary("chatbot-client"));
    command.args(arguments).env("OPENAI_BASE_URL", format!("{}/v1", provider.origin()));
    command
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

/// Runs a script of `peers/`, if Python has the module that it needs.
pub fn python(home: &Home, module: &str, script: &str) -> Option<Command> {
    let python = on_path("python3")?;
    let is_installed = home
        .command(&python)
        .args(["-c", &format!("import {module}")])
        .output()
        .is_ok_and(|output| output.status.success());
    let mut command = home.command(python);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(script));
    is_installed.then_some(command)
}
