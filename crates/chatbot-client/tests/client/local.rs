//! The built-in model.

use crate::fixture::{ClientFixture, assert_contains};
use serde_json::json;
use std::{
    net::TcpStream,
    process::Command,
    sync::{Arc, Mutex},
};
use testkit::{
    Pty, Run, SMALL_MODEL,
    http::{self, Message, respond},
};

const WHOLE_FILE: &str = "not a model, but whole";
const WHOLE_FILE_SHA256: &str = "e66870060eb1b4c0e7bb46ebf89ac8e2f8b8bc844c9cccf9e455a2bf69154d1c";
const TAMPERED_FILE: &str = "not a model, but WRONG";

/// The client with access to the hub, and with short replies that do not vary.
fn command_with_hub(client: &ClientFixture, arguments: &[&str]) -> Command {
    let mut command = client.command(&["--temperature", "0", "--max-tokens", "24"]);
    command.args(arguments).envs(testkit::hub_variables());
    command
}

#[test]
fn the_small_model_replies_and_a_resume_stays_with_it_offline() {
    let client = ClientFixture::new();

    let mut online = command_with_hub(&client, &["--local", "-m", SMALL_MODEL, "--lines", "-v"]);
    online.env("HF_HUB_OFFLINE", "0");
    let first = Run::of(&mut online, "What is the capital of France?\nMy name is Zelda.\n");
    if first.err.contains("cannot download") {
        testkit::skip("the Hugging Face hub cannot be reached");
        return;
    }
    let first = first.ok();
    assert_contains(&first.out, "Paris");
    assert_eq!(first.err.matches("reused").count(), 2, "{}", first.err);
    assert_eq!(first.err.matches("reused 0 ").count(), 1, "{}", first.err);

    let mut offline = command_with_hub(&client, &["-c", "What is my name?"]);
    offline.env("HF_HUB_OFFLINE", "1");
    assert_contains(&Run::of(&mut offline, "").ok().out, "Zelda");
    assert_eq!(client.provider.count(), 0);
    assert_eq!(client.stored().len(), 6);
}

/// A hub whose every connection breaks after five bytes. It notes where each download began.
fn serve_in_pieces(request: &Message, stream: &TcpStream, offsets: &Mutex<Vec<usize>>) {
    let file = if request.path().contains("tampered") { TAMPERED_FILE } else { WHOLE_FILE };
    if request.method() == "HEAD" {
        let length = file.len();
        let headers = format!(
            "X-Repo-Commit: c1\r\nETag: \"{WHOLE_FILE_SHA256}\"\r\nContent-Length: {length}\r\n"
        );
        respond(stream, 200, &headers, "");
        return;
    }

    let range = request.header("range").trim_start_matches("bytes=");
    let offset = range.trim_end_matches('-').parse().unwrap_or(0);
    offsets.lock().unwrap().push(offset);

    let status = if offset > 0 { 206 } else { 200 };
    let end = file.len().min(offset + 5);
    respond(stream, status, "", &file[offset..end]);
}

fn run_model(client: &ClientFixture, hub: &http::Server, name: &str) -> Run {
    let mut command = client.bare_command(&["--local", "-m", name, "hi"]);
    Run::of(command.env("HF_ENDPOINT", hub.origin()), "")
}

#[test]
fn a_download_is_resumed_verified_and_never_half_used() {
    let client = ClientFixture::new();
    let file = client.home.path(".cache/huggingface/hub/models--a--b/snapshots/c1/model.gguf");
    let offsets = Arc::new(Mutex::new(Vec::new()));
    let hub = http::Server::start(0, {
        let offsets = offsets.clone();
        move |request, stream| serve_in_pieces(&request, stream, &offsets)
    });

    let broken = run_model(&client, &hub, "a/b/model.gguf");
    broken.fails(1, "15 of 22 bytes came").fails(1, "Downloading a/b/model.gguf (0.0 MB)");
    assert!(!file.exists());

    run_model(&client, &hub, "a/b/model.gguf").fails(1, "is not a GGUF file");
    assert_eq!(*offsets.lock().unwrap(), [0, 5, 10, 15, 20]);
    assert_eq!(std::fs::read_to_string(file).unwrap(), WHOLE_FILE);

    run_model(&client, &hub, "a/tampered/model.gguf").fails(1, "bytes came");
    run_model(&client, &hub, "a/tampered/model.gguf").fails(1, "checksum");
}

#[test]
fn what_cannot_run_here_is_refused_by_name() {
    let client = ClientFixture::new();
    client.home.write("other/config.json", json!({"model_type": "mamba"}).to_string());

    client.run(&["--local", "-m", "./other", "hi"]).fails(1, "\"mamba\"");
    client.run(&["--local", "-m", "./missing.gguf", "hi"]).fails(1, "missing.gguf");
}

#[test]
fn the_first_run_offers_it_and_remembers_the_choice() {
    let client = ClientFixture::new();
    client.configure(client.with_no_local_server());
    let mut terminal = Pty::spawn(client.bare_command(&[]).env("HF_HUB_OFFLINE", "1"));
    terminal.expect("but small");
    terminal.expect("Your choice:");

    terminal.press("3\r");
    terminal.expect("SmolLM2-1.7B-Instruct/config.json is not downloaded yet");
    assert_eq!(client.home.read(".env"), "OPENAI_MODEL=builtin\n");
}
