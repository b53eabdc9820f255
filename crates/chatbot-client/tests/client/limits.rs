//! Limits from just below and from far above, in a client whose memory and processor time are capped.

use crate::{Desk, fake_server};
use serde_json::{Map, Value, json};
use testkit::{
    Run,
    provider::{Script, event, tool_names},
};

const MIB: usize = 1 << 20;

fn run(desk: &Desk, arguments: &[&str], stdin: impl Into<Vec<u8>>) -> Run {
    let mut command = desk.home.capped(env!("CARGO_BIN_EXE_chatbot-client"));
    Run::of(command.args(arguments).env("OPENAI_BASE_URL", desk.provider.url()), stdin)
}

#[test]
fn piped_input_and_attachments() {
    let desk = Desk::playing([]);
    run(&desk, &[], "x".repeat(6 * MIB - 200)).ok();
    assert_eq!(desk.stored()[0]["content"].as_str().unwrap().len(), 6 * MIB - 200);
    for arguments in [&[][..], &["--lines"]] {
        run(&desk, arguments, "x".repeat(100 * MIB)).fails(1, "limit of 6");
    }

    let desk = Desk::playing([]);
    desk.home.write("below.txt", "x".repeat(4 * MIB));
    desk.home.hollow("above.txt", 64 << 30);
    run(&desk, &["-f", "below.txt", "hi"], "").ok();
    run(&desk, &["-f", "above.txt", "hi"], "").fails(1, "limit of 4");
    assert_eq!(desk.stored()[0]["attachments"][0]["text"].as_str().unwrap().len(), 4 * MIB);
}

#[test]
fn settings_files() {
    for (name, limit, comment) in [("config.json", 4 * MIB, "//"), (".env", MIB, "##")] {
        let desk = Desk::playing([]);
        desk.home.write(name, comment.repeat(limit / 2));
        run(&desk, &["hi"], "").ok();
        desk.home.hollow(name, 64 << 30);
        run(&desk, &["hi"], "").fails(2, "larger than the limit");
    }
    // A bracket in a string or a comment neither opens a level nor closes one.
    for level in ["[", "[\"]\",", "[/*]*/", "[\"[\","] {
        let nested = |depth| format!("{{\"x\":{}0{}}}", level.repeat(depth), "]".repeat(depth));
        let desk = Desk::playing([]);
        desk.home.write("config.json", nested(63));
        run(&desk, &["hi"], "").ok();
        desk.home.write("config.json", nested(400_000));
        run(&desk, &["hi"], "").fails(2, "limit of 64 levels");
    }
    let desk = Desk::playing([]);
    let servers = |count| {
        let entry = |n: usize| (n.to_string(), json!({"command": "x", "disabled": true}));
        json!({"mcpServers": Map::from_iter((0..count).map(entry))})
    };
    desk.configure(servers(256));
    run(&desk, &["hi"], "").ok();
    desk.configure(servers(50_000));
    run(&desk, &["hi"], "").fails(2, "limit of 256 servers");
}

#[test]
fn a_models_reply() {
    let reply = |kib| Script::finished(vec![event(json!({"content": "x".repeat(1_024)})); kib]);
    let desk = Desk::playing([reply(2_040), reply(50_000)]);
    assert_eq!(run(&desk, &["hi"], "").ok().out.trim_end().len(), 2_040 * 1_024);
    run(&desk, &["-c", "--context-tokens", "1000000", "hi"], "").fails(1, "limit of 2 MiB");
    let kept = desk.stored().pop().unwrap();
    assert!(kept["incomplete"] == true && kept["content"].as_str().unwrap().len() >= 2 * MIB);

    let calls = |count| Script::calls(&vec![("missing", json!({})); count]);
    let desk = Desk::playing([calls(256), Script::text("done"), calls(50_000)]);
    run(&desk, &["hi"], "").ok();
    assert_eq!(desk.sent("tool").len(), 256);
    run(&desk, &["hi"], "").fails(1, "limit of 256 tool calls");
}

#[test]
fn tool_rounds() {
    let rounds = |count| vec![Script::call("list_sessions", json!({})); count];
    assert_eq!(run(&Desk::playing(rounds(24)), &["go"], "").ok().out, "ok\n");
    let desk = Desk::playing(rounds(1_000));
    run(&desk, &["go"], "").fails(1, "limit of 25 tool rounds");
    assert_eq!(desk.provider.count(), 25);
}

#[test]
fn a_servers_tools() {
    for (count, listed, is_warned) in
        [(124, 124, false), (10_000, 10_000, true), (100_000, 10_000, true)]
    {
        let desk = Desk::playing([]);
        desk.configure(json!({"s": fake_server(&[&format!("many={count}")])}));
        assert_eq!(run(&desk, &["hi"], "").ok().err.contains("tools are left out"), is_warned);
        assert_eq!(tool_names(&desk.provider.last()).len(), 128);
        let tools = run(&desk, &["mcp", "tools", "--json"], "").ok().json();
        assert_eq!(tools["s"].as_array().unwrap().len(), listed);
    }
}

#[test]
fn a_tools_result() {
    for (bytes, ending) in [
        (4 * MIB, "éé"),
        (30 * MIB, "the result had 31457280 bytes ...]"),
        (200 * MIB, "limit of 64 MiB"),
    ] {
        let desk = Desk::playing([Script::call("s__big", json!({"bytes": bytes}))]);
        desk.configure(json!({"s": fake_server(&[])}));
        run(&desk, &["-y", "hi"], "").ok();
        let Value::String(stored) = desk.stored()[2]["content"].take() else { panic!() };
        let end = &stored[stored.floor_char_boundary(stored.len().saturating_sub(300))..];
        assert!(stored.len() < 4 * MIB + 100 && end.contains(ending), "{end}");
        assert!(desk.sent("tool")[0].len() < 64_000);
    }
}

#[test]
fn notes() {
    for (count, sent) in [(20, 20..21), (20_000, 20..100)] {
        let desk = Desk::playing([]);
        let note = |n| json!({"role": "system", "content": format!("note {n} is about as long as they come")});
        let id = testkit::Mcp::session(&mut desk.server(), (1..=count).map(note));
        let warnings = run(&desk, &["-r", &id, "--context-tokens", "4000", "hi"], "").ok().err;
        let system = desk.sent("system").concat();
        assert!(
            sent.contains(&system.matches("\n- note").count())
                && system.contains(&format!("note {count} "))
        );
        assert_eq!(warnings.contains("only the newest are sent"), count > 20);
    }
}
