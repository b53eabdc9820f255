//! The built-in model.

use crate::Desk;
use serde_json::json;
use std::sync::{Arc, Mutex};
use testkit::{
    Pty, Run, SMALL_MODEL,
    http::{self, respond},
};

#[test]
fn the_small_model_replies_and_a_resume_stays_with_it_offline() {
    let desk = Desk::playing([]);
    let run = |arguments: &[&str], offline: &str, stdin: &str| {
        Run::of(
            desk.command(&[&["--temperature", "0", "--max-tokens", "24"], arguments].concat())
                .envs(testkit::hub_variables())
                .env("HF_HUB_OFFLINE", offline),
            stdin,
        )
    };
    let first = run(
        &["--local", "-m", SMALL_MODEL, "--lines", "-v"],
        "0",
        "What is the capital of France?\nMy name is Zelda.\n",
    );
    if first.err.contains("cannot download") {
        return testkit::skip("the Hugging Face hub cannot be reached");
    }
    let first = first.ok();
    assert!(
        first.out.contains("Paris")
            && first.err.matches("reused").count() == 2
            && first.err.matches("reused 0 ").count() == 1,
        "{first:?}"
    );
    assert!(run(&["-c", "What is my name?"], "1", "").ok().out.contains("Zelda"));
    assert_eq!((desk.provider.count(), desk.stored().len()), (0, 6));
}

#[test]
fn a_download_is_resumed_verified_and_never_half_used() {
    // The SHA-256 of "not a model, but whole".
    const HASH: &str = "e66870060eb1b4c0e7bb46ebf89ac8e2f8b8bc844c9cccf9e455a2bf69154d1c";
    let ranges = Arc::new(Mutex::new(Vec::new()));
    let seen = ranges.clone();
    let hub = http::Server::start(0, move |request, stream| {
        let file = if request.path().contains("tampered") {
            "not a model, but WRONG"
        } else {
            "not a model, but whole"
        };
        if request.line[0] == "HEAD" {
            return respond(
                stream,
                200,
                &format!(
                    "X-Repo-Commit: c1\r\nETag: \"{HASH}\"\r\nContent-Length: {}\r\n",
                    file.len()
                ),
                "",
            );
        }
        // Each connection breaks after five bytes.
        let from = request
            .header("range")
            .trim_start_matches("bytes=")
            .trim_end_matches('-')
            .parse()
            .unwrap_or(0);
        seen.lock().unwrap().push(from);
        respond(
            stream,
            if from > 0 { 206 } else { 200 },
            "",
            &file[from..file.len().min(from + 5)],
        );
    });
    let desk = Desk::playing([]);
    let run = |name: &str| {
        Run::of(desk.bare(&["--local", "-m", name, "hi"]).env("HF_ENDPOINT", hub.origin()), "")
    };
    run("a/b/model.gguf")
        .fails(1, "15 of 22 bytes came")
        .fails(1, "Downloading a/b/model.gguf (0.0 MB)");
    run("a/b/model.gguf").fails(1, "is not a GGUF file");
    assert_eq!(*ranges.lock().unwrap(), [0, 5, 10, 15, 20]);
    assert!(
        desk.home.path(".cache/huggingface/hub/models--a--b/snapshots/c1/model.gguf").is_file()
    );
    run("a/tampered/model.gguf").fails(1, "bytes came");
    run("a/tampered/model.gguf").fails(1, "checksum");
}

#[test]
fn what_cannot_run_here_is_refused_by_name() {
    let desk = Desk::playing([]);
    desk.home.write("other/config.json", json!({"model_type": "mamba"}).to_string());
    desk.run(&["--local", "-m", "./other", "hi"]).fails(1, "\"mamba\"");
    desk.run(&["--local", "-m", "./missing.gguf", "hi"]).fails(1, "missing.gguf");
}

#[test]
fn the_first_run_offers_it_and_remembers_the_choice() {
    let desk = Desk::playing([]);
    let mut terminal = Pty::spawn(desk.bare(&[]).env("HF_HUB_OFFLINE", "1"));
    terminal.expect("but small");
    terminal.expect("Your choice:");
    terminal.press("3\r");
    terminal.expect("SmolLM2-1.7B-Instruct/config.json is not downloaded yet");
    assert_eq!(std::fs::read_to_string(desk.home.path(".env")).unwrap(), "OPENAI_MODEL=builtin\n");
}
