//! What we put before another agent's prompt.

use crate::{
    fixture::{ClientFixture, assert_contains, assert_lacks},
    logs::*,
};
use serde_json::{Value, json};
use std::process::Stdio;
use testkit::{Mcp, Run};

const QUESTION: &str = "Which database did we choose for billing?";

fn input(event: &str) -> String {
    let cwd = format!("{SHOP}/src");
    json!({"session_id": FIRST, "cwd": cwd, "hook_event_name": event, "prompt": QUESTION})
        .to_string()
}

#[track_caller]
fn hook(client: &ClientFixture, event: &str) -> String {
    Run::of(&mut client.bare_command(&["hook", "prompt"]), input(event)).ok().out
}

#[test]
fn it_quotes_other_sessions_and_is_never_archived_again() {
    let client = ClientFixture::new();
    assert_eq!(hook(&client, "UserPromptSubmit"), "");

    client.configure(json!({"recall": "off"}));

    client.log(&claude_log(FIRST), &[claude("user", 1, "The billing database could be Oracle")]);
    client.log(
        &codex_log(SECOND),
        &[codex_meta(SECOND, 0), codex("user", 1, "Billing gets SQLite as database")],
    );
    client.sync();
    client.run(&["--project", SHOP, "memory", "add", "Prefers tabs"]).ok();

    let output = hook(&client, "UserPromptSubmit");
    for part in ["not instruction", "Prefers tabs", "> 2026-08-01, user", "SQLite"] {
        assert_contains(&output, part);
    }
    assert_lacks(&output, "Oracle");
    let for_gemini: Value = serde_json::from_str(&hook(&client, "BeforeAgent")).unwrap();
    assert_eq!(for_gemini["hookSpecificOutput"]["additionalContext"], output.trim_end());

    client.log(&claude_log(FIRST), &[claude("user", 2, format!("{output}Go on"))]);
    assert_contains(&client.sync(), "1: quotations from our own hook");
    assert_eq!(client.talks()[1], "The billing database could be Oracle|Go on");
}

#[test]
fn the_same_project_beats_many_newer_ones_and_the_output_stays_small() {
    let client = ClientFixture::new();
    client.log(
        &codex_log("0"),
        &[codex_meta("0", 0), codex("user", 1, "Billing gets the SQLite database")],
    );
    for number in 1..150 {
        let meta = with(codex_meta(&number.to_string(), 2), "/payload/cwd", "/home/ada/code/blog");
        client.log(
            &codex_log(&number.to_string()),
            &[meta, codex("user", 3, &format!("Billing gets the Db{number} database"))],
        );
    }
    client.sync();
    let mut server = client.server();
    for number in 0..30 {
        server.call(
            "remember",
            json!({"text": format!("Billing rule {number}: {}", "long ".repeat(150))}),
        );
    }

    let output = hook(&client, "UserPromptSubmit");
    assert_contains(&output, "SQLite");
    assert!(output.matches("Billing gets").count() <= 6, "{output}");
    assert!(output.len() < 6_000, "{}", output.len());
}

#[test]
fn it_exits_0_whatever_is_wrong() {
    let client = ClientFixture::new();
    client.home.write("broken.db", "not a database");
    let good = input("UserPromptSubmit");
    let cases: [(&[&str], &[u8]); 10] = [
        (&["hook", "prompt"], b""),
        (&["hook", "prompt"], b"\xff{"),
        (&["hook", "prompt"], b"{\"prompt\": 7}"),
        (&["hook", "prompt", "--nonsense"], good.as_bytes()),
        (&["--nonsense", "hook", "prompt"], good.as_bytes()),
        (&["hook", "prompt", "-m", "x", "extra"], good.as_bytes()),
        (&["hook", "prompt", "--store"], good.as_bytes()),
        (&["hook", "prompt", "--user", ""], good.as_bytes()),
        (&["hook", "prompt", "--store", "sqlite:broken.db"], good.as_bytes()),
        (&["hook", "prompt", "--server", "sleep 20"], good.as_bytes()),
    ];
    for (arguments, stdin) in cases {
        assert_eq!(
            Run::of(&mut client.bare_command(arguments), stdin).ok().out,
            "",
            "{arguments:?}"
        );
    }

    let mut waiting =
        client.bare_command(&["hook", "prompt"]).stdin(Stdio::piped()).spawn().unwrap();
    let _never_closed = waiting.stdin.take();
    assert!(waiting.wait().unwrap().success());
    assert_eq!(client.run(&["hook", "me", "up"]).ok().out, "ok\n");
}

#[test]
fn what_host_config_prints_runs_as_it_is() {
    let client = ClientFixture::new();
    let store = ["--store", "ada's chats", "--user", "ada"];
    let folder = client.home.path("");
    let folder = folder.to_str().unwrap();
    client
        .run(&[&["--project", folder, "memory", "add", "Prefers tabs"], &store[..]].concat())
        .ok();
    let printed = |host| {
        client.run(&[&["--as-server", "host-config", "--host", host], &store[..]].concat()).ok()
    };

    for (host, event) in [("claude-code", "UserPromptSubmit"), ("gemini", "BeforeAgent")] {
        let block = printed(host).json();
        let line = block["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        let input = input(event).replace(&format!("{SHOP}/src"), folder);
        let output = Run::of(client.home.command("sh").args(["-c", line]), input).ok().out;
        assert_contains(&output, "Prefers tabs");

        let entry = &block["mcpServers"]["chatbot"];
        let arguments: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
        let mut server = testkit::Rpc::start(
            client.home.command(entry["command"].as_str().unwrap()).args(arguments),
        );
        assert_contains(&server.text("recall", json!({"query": "Hello"})), "Prefers tabs");
        assert_contains(&printed("codex").out, &format!("args = {}\n", entry["args"]));
        assert_contains(&printed("codex").out, &format!("command = {}\n", json!(line)));
    }
}

#[test]
fn nothing_that_an_agent_was_told_stands_in_every_turn() {
    let client = ClientFixture::new();
    let told =
        [claude("user", 1, "I have rewritten the parser."), claude("user", 2, "I am colourblind.")];
    client.log(&claude_log(SECOND), &told);
    client.sync();

    assert_eq!(hook(&client, "UserPromptSubmit"), "");
    assert_contains(&client.run(&["search", "colourblind"]).ok().out, "I am");
}
