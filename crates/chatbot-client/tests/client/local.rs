//! The built-in model.

use crate::{
    fixture::{ClientFixture, assert_contains},
    web::served::Served,
};
use serde_json::{Value, json};
use std::{
    net::TcpStream,
    process::Command,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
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
    let is_stuck = request.path().contains("stuck") && offset > 0;
    let end = if is_stuck { offset } else { file.len().min(offset + 5) };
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

    let whole = run_model(&client, &hub, "a/b/model.gguf");
    whole.fails(1, "is not a GGUF file").fails(1, "Downloading a/b/model.gguf (0.0 MB)");
    assert_eq!(std::mem::take(&mut *offsets.lock().unwrap()), [0, 5, 10, 15, 20]);
    assert_eq!(std::fs::read_to_string(file).unwrap(), WHOLE_FILE);

    run_model(&client, &hub, "a/stuck/model.gguf").fails(1, "5 of 22 bytes came");
    assert_eq!(*offsets.lock().unwrap(), [0, 5, 5, 5, 5, 5]);
    assert!(
        !client
            .home
            .path(".cache/huggingface/hub/models--a--stuck/snapshots/c1/model.gguf")
            .exists()
    );

    run_model(&client, &hub, "a/tampered/model.gguf").fails(1, "checksum");
}

/// It is busy for its first two requests.
fn hub_of_repositories() -> http::Server {
    let repositories = [
        ("a/dotted-GGUF", vec!["dotted.Q4_K_M.gguf"]),
        ("a/odd-GGUF", vec!["README.md", "other-name-q4_k_m.gguf", "other-name-Q8_0.gguf"]),
        ("a/both", vec!["both-it-Q6_K.gguf"]),
    ];
    let requests = AtomicUsize::new(0);

    http::Server::start(0, move |request, stream| {
        match requests.fetch_add(1, Ordering::SeqCst) {
            0 => return respond(stream, 429, "RateLimit: \"resolvers\";r=0;t=1\r\n", ""),
            1 => return respond(stream, 503, "Retry-After: 0\r\n", ""),
            _ if request.path().starts_with("/a/gated/") => {
                return respond(stream, 401, "X-Error-Code: GatedRepo\r\n", "");
            }
            _ => {}
        }
        for (repo, files) in &repositories {
            if request.path() == format!("/api/models/{repo}") {
                let siblings = Vec::from_iter(files.iter().map(|file| json!({"rfilename": file})));
                return respond(stream, 200, "", &json!({"siblings": siblings}).to_string());
            }
            if files.iter().any(|file| request.path() == format!("/{repo}/resolve/main/{file}")) {
                return serve_in_pieces(&request, stream, &Mutex::default());
            }
        }
        respond(stream, 404, "", "");
    })
}

#[test]
fn a_name_finds_its_file_as_with_the_hubs_own_clients_and_then_offline() {
    let client = ClientFixture::new();
    let hub = hub_of_repositories();

    for (name, file) in [
        ("a/dotted", "dotted.Q4_K_M.gguf"),
        ("a/odd-GGUF", "other-name-q4_k_m.gguf"),
        ("a/odd-GGUF:q8_0", "other-name-Q8_0.gguf"),
        ("a/both:Q6_K", "both-it-Q6_K.gguf"),
    ] {
        let reached = format!("{file} is not a GGUF file");
        run_model(&client, &hub, name).fails(1, &reached);

        let mut offline = client.bare_command(&["--local", "-m", name, "hi"]);
        Run::of(offline.env("HF_HUB_OFFLINE", "1"), "").fails(1, &reached);
    }
    run_model(&client, &hub, "a/odd-GGUF:Q2_K")
        .fails(1, "for Q2_K; it has other-name-q4_k_m.gguf, other");
    run_model(&client, &hub, "a/gated").fails(1, "a/gated is gated: accept its terms");
}

#[test]
fn whoever_has_only_the_smaller_model_keeps_it() {
    let client = ClientFixture::new();
    let download = |repo: &str, file: &str| {
        let folder = format!(".cache/huggingface/hub/models--{repo}");
        client.home.write(&format!("{folder}/refs/main"), "c1");
        client.home.write(&format!("{folder}/snapshots/c1/{file}"), WHOLE_FILE);
    };
    let run = || Run::of(client.bare_command(&["--local", "hi"]).env("HF_HUB_OFFLINE", "1"), "");

    download("HuggingFaceTB--SmolLM2-1.7B-Instruct-GGUF", "smollm2-1.7b-instruct-q4_k_m.gguf");
    run().fails(1, "smollm2-1.7b-instruct-q4_k_m.gguf is not");
    assert_contains(
        &client.run(&["models", "-m", "builtin"]).ok().out,
        "builtin:HuggingFaceTB/SmolLM3-3B",
    );

    download("ggml-org--SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf");
    run().fails(1, "SmolLM3-Q4_K_M.gguf is not");
}

/// The small model, under a name for which it is offered tools. It chooses them at random.
fn stand_in_with_tools(client: &ClientFixture) -> Option<String> {
    if let Err(error) = local_model::ChatModel::load(SMALL_MODEL, &|_| true) {
        testkit::skip(&error.to_string());
        return None;
    }
    let path = client.home.path("smollm3-stand-in.gguf");
    std::fs::copy(local_model::on_disk(SMALL_MODEL).unwrap(), &path).unwrap();
    Some(format!("builtin:{}", path.display()))
}

fn kept_starts(client: &ClientFixture) -> Vec<Vec<u8>> {
    let Ok(folders) = client.home.path(".cache/huggingface/chatbot").read_dir() else {
        return Vec::new();
    };
    let files = folders.flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn the_start_that_is_kept_is_the_same_whatever_was_said_and_a_later_run_reuses_it() {
    let (one, other) = (ClientFixture::new(), ClientFixture::new());
    let reused_by = |client: &ClientFixture, model: &str, message: &str| {
        let log = client.run(&["-m", model, "-v", "--max-tokens", "1", message]).err;
        let count =
            log.split("reused ").nth(1).unwrap_or_else(|| panic!("{log}")).split(' ').next();
        count.unwrap().parse::<usize>().unwrap()
    };
    let (Some(model), Some(same_model)) = (stand_in_with_tools(&one), stand_in_with_tools(&other))
    else {
        return;
    };

    assert_eq!(reused_by(&one, &model, "My PIN is 4711."), 0);
    assert!(reused_by(&one, &model, "Hello") > 300);
    reused_by(&other, &same_model, "Good morning");

    assert_eq!(kept_starts(&one).len(), 1);
    assert!(kept_starts(&one) == kept_starts(&other));
}

#[test]
fn a_call_for_a_program_and_a_reply_with_a_schema_are_well_formed() {
    let client = ClientFixture::new();
    let Some(model) = stand_in_with_tools(&client) else { return };
    let schema = json!({"type": "object", "properties": {"unit": {"enum": ["C", "F"]}}, "required": ["unit"]});
    let is_right = |text: &str| {
        let written: Value = serde_json::from_str(text).unwrap();
        written == json!({"unit": "C"}) || written == json!({"unit": "F"})
    };

    let reply = Served::new(&client, &["-m", &model]).complete(&json!({
        "model": model, "messages": [{"role": "user", "content": "Sing!"}], "tool_choice": "required",
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": schema}}],
    }));
    let call = &reply.json()["choices"][0]["message"]["tool_calls"][0]["function"];
    assert_eq!(call["name"], "weather", "{}", reply.json());
    assert!(is_right(call["arguments"].as_str().unwrap()), "{call}");
    assert!(kept_starts(&client).is_empty());

    let mut closed = schema;
    closed["additionalProperties"] = false.into();
    let arguments = ["--local", "-m", SMALL_MODEL, "--schema", &closed.to_string(), "Sing!"];
    let run = Run::of(&mut command_with_hub(&client, &arguments), "").ok();
    assert!(is_right(&run.out) && run.err.is_empty(), "{} {}", run.out, run.err);
}

#[test]
fn what_cannot_run_here_is_refused_by_name() {
    let client = ClientFixture::new();
    client.home.write("other/config.json", json!({"model_type": "mamba"}).to_string());

    client.run(&["--local", "-m", "./other", "hi"]).fails(1, "\"mamba\"");
    client.run(&["--local", "-m", "./missing.gguf", "hi"]).fails(1, "missing.gguf");
}

#[test]
fn the_first_run_offers_both_with_their_costs_and_remembers_the_choice() {
    for (number, model, label) in [
        ("3", "SmolLM3-3B", "builtin"),
        ("4", "SmolLM2-1.7B-Instruct", "builtin:HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    ] {
        let client = ClientFixture::new();
        client.configure(client.with_no_local_server());
        let mut terminal = Pty::spawn(client.bare_command(&[]).env("HF_HUB_OFFLINE", "1"));
        for words in ["downloads 1.9 GB", "downloads 1.1 GB", "but small", "Your choice:"] {
            terminal.expect(words);
        }

        terminal.press(&format!("{number}\r"));
        terminal.expect(&format!("{model}/config.json is not downloaded yet"));
        assert_eq!(client.home.read(".env"), format!("OPENAI_MODEL={label}\n"));
    }
}
