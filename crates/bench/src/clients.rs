//! Our programs beside their peers, from process start to exit.

use crate::{
    Options, fixtures,
    measure::{self, alternate, at_most, milliseconds},
};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use testkit::{Home, Mcp, Pty, Rpc};

const ROUNDS: usize = 101;

fn timed(command: &mut Command) -> f64 {
    milliseconds(|| {
        assert!(command.stdin(Stdio::null()).output().unwrap().status.success(), "{command:?}")
    })
}

pub fn turns(options: &Options) {
    let (home, provider) = (Home::default(), fixtures::provider("Hello there, how can I help?"));
    let url = format!("{}/v1", provider.origin());
    // JSON is YAML too.
    let client = json!({"type": "openai-compatible", "name": "local", "api_base": url, "api_key": "x", "models": [{"name": "mock"}]});
    home.write("aichat/config.yaml", json!({"model": "local:mock", "save_session": true, "compress_threshold": 0, "clients": [client]}).to_string());
    let api = json!({"local": {"base-url": url, "api-key": "x", "models": {"mock": {}}}});
    home.write(
        "mods/mods.yml",
        json!({"default-api": "local", "default-model": "mock", "no-limit": true, "apis": api})
            .to_string(),
    );
    home.write(
        "llm/extra-openai-models.yaml",
        json!([{"model_id": "mock", "model_name": "mock", "api_base": url}]).to_string(),
    );
    let peer = |program: &str, arguments: &[&str]| {
        let mut command = home.command(program);
        command
            .args(arguments)
            .env("AICHAT_CONFIG_DIR", home.path("aichat"))
            .env("XDG_CONFIG_HOME", home.path(""))
            .env("LLM_USER_PATH", home.path("llm"));
        command
    };
    let ours = |arguments: &[&str]| fixtures::client(&home, &provider, arguments);
    for (program, arguments) in [("mods", &["-q", "hi"][..]), ("llm", &["-m", "mock", "hi"])] {
        if fixtures::on_path(program).is_none() {
            measure::skipped(&format!("{program} is not installed"));
            continue;
        }
        let [ours, theirs] = alternate(
            5,
            "ms",
            [
                ("ours, one turn", &mut || timed(&mut ours(&["hi"]))),
                (program, &mut || timed(&mut peer(program, arguments))),
            ],
        );
        at_most(&format!("one turn against {program}"), ours / theirs, 1.0);
    }
    if fixtures::on_path("aichat").is_none() {
        return measure::skipped("aichat is not installed");
    }
    let fresh = || peer("aichat", &["-s", &fastrand::u64(..).to_string(), "--save-session", "hi"]);
    let [our_time, their_time] = alternate(
        ROUNDS,
        "ms",
        [
            ("ours, one turn", &mut || timed(&mut ours(&["hi"]))),
            ("aichat", &mut || timed(&mut fresh())),
        ],
    );
    at_most("one turn against aichat", our_time / their_time, 0.8);
    for (how, measure) in [
        ("summed peaks", measure::peak as fn(u32) -> f64),
        ("shared pages counted once", measure::proportional),
    ] {
        let [our_memory, their_memory] = alternate(
            9,
            "MiB",
            [
                ("ours, both processes", &mut || measure::peak_of(&mut ours(&["hi"]), measure).0),
                ("aichat", &mut || measure::peak_of(&mut fresh(), measure).0),
            ],
        );
        at_most(&format!("memory against aichat, {how}"), our_memory / their_memory, 2.0);
    }

    let line = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": format!("This is message {n} of a long chat, and it says about as much as most of them do.")});
    let history: Vec<Value> = (0..options.size(2_000)).map(line).collect();
    home.write(
        "aichat/sessions/long.yaml",
        json!({"model": "local:mock", "messages": history}).to_string(),
    );
    let id = fixtures::server(&home, &[]).session(history);
    // Past the usual size the default model's window is too small to send everything, as aichat does.
    let window = if options.scale > 1.0 { &["--context-tokens", "100000000"][..] } else { &[] };
    let mut resumed = ours(&[&["-r", &id, "hi"], window].concat());
    let mut theirs = peer("aichat", &["-s", "long", "--save-session", "hi"]);
    let [our_time, their_time] = alternate(
        ROUNDS,
        "ms",
        [
            ("ours, at 2,000 messages", &mut || timed(&mut resumed)),
            ("aichat", &mut || timed(&mut theirs)),
        ],
    );
    assert!(
        !home.stored(&id).iter().any(|message| message["summary"].is_object()),
        "both must send the whole history"
    );
    at_most("a turn at 2,000 messages against aichat", our_time / their_time, 0.33);
}

pub fn server_start(_: &Options) {
    let Some(peer) = fixtures::on_path("mcp-server-memory") else {
        return measure::skipped("@modelcontextprotocol/server-memory is not installed");
    };
    let home = Home::default();
    let start = |command: &mut Command, memory: &mut f64| {
        let mut server = None;
        let took = milliseconds(|| {
            server
                .insert(Rpc::start(command.stderr(Stdio::null())))
                .request("tools/list", json!({}))
                .unwrap()
        });
        *memory = server.map_or(0.0, |server| measure::peak(server.child.id()));
        took
    };
    let (mut our_memory, mut their_memory) = (0.0, 0.0);
    let mut ours = || start(&mut fixtures::server_command(&home, &[]), &mut our_memory);
    let [ours, theirs] = alternate(
        15,
        "ms",
        [
            ("ours, to tools/list", &mut ours),
            ("server-memory", &mut || start(&mut home.command(&peer), &mut their_memory)),
        ],
    );
    at_most("start against server-memory", ours / theirs, 0.02);
    at_most(
        &format!("memory against it ({our_memory:.1} and {their_memory:.1} MiB)"),
        our_memory / their_memory,
        0.2,
    );
}

pub fn render(options: &Options) {
    let section = "## Heading\n\nSome **bold** text, `code` and 日本語, in a paragraph that is long enough to be wrapped at least once on any usual terminal.\n\n\
        - one\n- two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```rust\nfn main() { println!(\"hi\"); }\n```\n\n";
    for (shape, piece) in [("mixed Markdown", section), ("one paragraph", "word after *word* ")] {
        let [mut small, mut large] = [10_000, 100_000].map(|bytes| {
            let (home, provider) = (
                Home::default(),
                fixtures::provider(&piece.repeat(options.size(bytes) / piece.len())),
            );
            move || {
                milliseconds(|| {
                    assert_eq!(Pty::spawn(&fixtures::client(&home, &provider, &["hi"])).finish(), 0)
                })
            }
        });
        let [small, large] = alternate(
            7,
            "ms",
            [(&format!("10 KB of {shape}"), &mut small), ("100 KB", &mut large)],
        );
        at_most("100 KB against 10 KB", large / small, 12.0);
    }
}
