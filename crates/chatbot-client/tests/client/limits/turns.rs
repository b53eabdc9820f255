//! What goes into a turn, and what the model and its tools give back.

use super::{KIB, MIB, pipe_to_capped, run_capped};
use crate::fixture::{ClientFixture, PNG, assert_contains, assert_lacks, fake_server};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};
use testkit::{
    Mcp, Run,
    provider::{Script, event},
};

#[track_caller]
fn length(text: &Value) -> usize {
    text.as_str().unwrap().len()
}

#[test]
fn piped_input_and_attachments() {
    let client = ClientFixture::new();
    pipe_to_capped(&client, &[], "x".repeat(6 * MIB - 200)).ok();
    assert_eq!(length(&client.stored()[0]["content"]), 6 * MIB - 200);
    pipe_to_capped(&client, &[], "x".repeat(100 * MIB)).fails(1, "limit of 6");
    pipe_to_capped(&client, &["--lines"], "x".repeat(100 * MIB)).fails(1, "limit of 6");

    let client = ClientFixture::new();
    client.home.write("below.txt", "x".repeat(4 * MIB));
    client.home.write("above.txt", "x".repeat(4 * MIB + 1));
    client.home.hollow("huge.pdf", 64 << 30);
    run_capped(&client, &["-f", "huge.pdf", "hi"]).fails(1, "limit of 104857600");
    run_capped(&client, &["-f", "below.txt", "hi"]).ok();
    run_capped(&client, &["-f", "above.txt", "hi"]).fails(1, "limit of 4");
    assert_eq!(length(&client.stored()[0]["attachments"][0]["text"]), 4 * MIB);
}

fn nested_config(level: &str, depth: usize) -> String {
    format!("{{\"x\":{}0{}}}", level.repeat(depth), "]".repeat(depth))
}

fn disabled_servers(count: usize) -> Value {
    let mut servers = Map::new();
    for number in 0..count {
        servers.insert(number.to_string(), json!({"command": "x", "disabled": true}));
    }
    json!({"mcpServers": servers})
}

#[test]
fn settings_files() {
    for (name, limit, comment) in [("config.json", 4 * MIB, "//"), (".env", MIB, "##")] {
        let client = ClientFixture::new();
        client.home.write(name, comment.repeat(limit / comment.len()));
        run_capped(&client, &["hi"]).ok();
        client.home.hollow(name, 64 << 30);
        run_capped(&client, &["hi"]).fails(2, "larger than the limit");
    }

    // A bracket in a string or a comment neither opens a level nor closes one.
    for level in ["[", "[\"]\",", "[/*]*/", "[\"[\","] {
        let client = ClientFixture::new();
        client.home.write("config.json", nested_config(level, 63));
        run_capped(&client, &["hi"]).ok();
        client.home.write("config.json", nested_config(level, 400_000));
        run_capped(&client, &["hi"]).fails(2, "limit of 64 levels");
    }

    let client = ClientFixture::new();
    client.configure(disabled_servers(256));
    run_capped(&client, &["hi"]).ok();
    client.configure(disabled_servers(50_000));
    run_capped(&client, &["hi"]).fails(2, "limit of 256 servers");
}

fn long_reply(kib: usize) -> Script {
    Script::finished(vec![event(json!({"content": "x".repeat(KIB)})); kib])
}

fn many_calls(count: usize) -> Script {
    Script::calls(&vec![("missing", json!({})); count])
}

#[test]
fn a_models_reply() {
    let client = ClientFixture::playing([long_reply(2_040), long_reply(50_000)]);
    assert_eq!(run_capped(&client, &["hi"]).ok().out.trim_end().len(), 2_040 * KIB);
    run_capped(&client, &["-c", "--context-tokens", "1000000", "hi"]).fails(1, "limit of 2 MiB");
    let kept = client.stored().pop().unwrap();
    assert_eq!(kept["incomplete"], true);
    assert!(length(&kept["content"]) >= 2 * MIB);

    let client =
        ClientFixture::playing([many_calls(256), Script::text("done"), many_calls(50_000)]);
    run_capped(&client, &["hi"]).ok();
    assert_eq!(client.sent("tool").len(), 256);
    run_capped(&client, &["hi"]).fails(1, "limit of 256 tool calls");
}

#[test]
fn tool_rounds() {
    let round = Script::call("list_sessions", json!({}));

    let client = ClientFixture::playing(vec![round.clone(); 24]);
    assert_eq!(run_capped(&client, &["go"]).ok().out, "ok\n");

    let client = ClientFixture::playing(vec![round; 1_000]);
    run_capped(&client, &["go"]).fails(1, "limit of 25 tool rounds");
    assert_eq!(client.provider.count(), 25);
}

#[test]
fn a_servers_tools() {
    for (count, listed, is_warned) in
        [(123, 123, false), (10_000, 10_000, true), (100_000, 10_000, true)]
    {
        let client = ClientFixture::new();
        client.configure(json!({"s": fake_server(&[&format!("many={count}")])}));

        let warnings = run_capped(&client, &["hi"]).ok().err;
        assert_eq!(warnings.contains("tools are left out"), is_warned, "{warnings}");
        assert_eq!(client.offered_tools().len(), 128);

        let tools = run_capped(&client, &["mcp", "tools", "--json"]).ok().json();
        assert_eq!(tools["s"].as_array().unwrap().len(), listed);
    }
}

/// Holds a turn in which a tool gives this many bytes, and returns what is stored of them.
fn stored_result(bytes: usize) -> String {
    let client = ClientFixture::playing([Script::call("s__big", json!({"bytes": bytes}))]);
    client.configure(json!({"s": fake_server(&[])}));
    run_capped(&client, &["-y", "hi"]).ok();

    let stored = client.stored()[2]["content"].as_str().unwrap().to_owned();
    assert!(stored.len() < 4 * MIB + 100);
    let sent = &client.sent("tool")[0];
    assert!(sent.len() < 64_000);
    assert_contains(sent, &stored[..stored.floor_char_boundary(20)]);
    stored
}

fn ending(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(300))..]
}

#[test]
fn a_tools_result() {
    let whole = stored_result(4 * MIB);
    assert_eq!(whole.len(), 4 * MIB);
    assert_eq!(whole.trim_matches('é'), "");

    assert_contains(ending(&stored_result(30 * MIB)), "the result had 31457280 bytes ...]");
    assert_contains(ending(&stored_result(200 * MIB)), "limit of 64 MiB");
}

/// Holds a turn in a small window, in a session that has this many notes.
fn run_with_notes(client: &ClientFixture, count: usize) -> Run {
    let texts = (1..=count).map(|n| format!("note {n} is about as long as they come"));
    let id = client.server().session(texts.map(|text| json!({"role": "system", "content": text})));
    run_capped(client, &["-r", &id, "--context-tokens", "4000", "hi"]).ok()
}

#[test]
fn notes() {
    const WARNING: &str = "only the newest are sent";

    let client = ClientFixture::new();
    assert_lacks(&run_with_notes(&client, 20).err, WARNING);
    assert_contains(&client.sent_system(), "note 20 ");
    assert_eq!(client.sent_system().matches("\n- note").count(), 20);

    let client = ClientFixture::new();
    assert_contains(&run_with_notes(&client, 20_000).err, WARNING);
    assert_contains(&client.sent_system(), "note 20000 ");
    let sent = client.sent_system().matches("\n- note").count();
    assert!((20..100).contains(&sent), "{sent} notes were sent");
}

fn schema_of_size(bytes: usize) -> String {
    let frame = json!({"description": ""}).to_string().len();
    json!({"description": "d".repeat(bytes - frame)}).to_string()
}

#[test]
fn a_schema() {
    let client = ClientFixture::playing([Script::text("{}")]);
    client.home.write("schema.json", schema_of_size(256 * KIB));
    assert_eq!(run_capped(&client, &["--schema", "schema.json", "hi"]).ok().out, "{}\n");

    client.home.hollow("schema.json", 64 << 30);
    run_capped(&client, &["--schema", "schema.json", "hi"]).fails(2, "larger than the limit");
}

#[test]
fn images_in_a_tools_result() {
    let image =
        json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(PNG)});
    for count in [20, 500] {
        let result = json!({"content": vec![&image; count]});
        let client = ClientFixture::playing([Script::call("s__echo", json!({}))]);
        client.configure(json!({"s": fake_server(&[&format!("result={result}")])}));

        run_capped(&client, &["-y", "hi"]).ok();
        assert_eq!(client.stored()[2]["attachments"].as_array().unwrap().len(), 20);
    }
}

#[test]
fn a_servers_instructions() {
    for (words, is_cut) in [(5_000, false), (25_000, true)] {
        let instructions = format!("instructions={}", "word ".repeat(words));
        let client = ClientFixture::new();
        client.configure(json!({"s": fake_server(&[&instructions])}));

        let warnings = run_capped(&client, &["--context-tokens", "1000000", "hi"]).ok().err;
        assert_eq!(warnings.contains("are cut"), is_cut, "{warnings}");
        assert!(client.sent_system().len() < 50_000);
    }
}

#[test]
fn what_the_model_reads_in_one_call() {
    for (text, count, shown) in [("short", 40, 40), ("short", 5_000, 40), ("long ", 5_000, 2)] {
        let content =
            if text == "short" { "@".to_owned() } else { format!("@{}", text.repeat(1_100)) };
        let client = ClientFixture::playing([Script::call(
            "read_messages",
            json!({"from": 0, "limit": 5_000}),
        )]);
        let id = client.server().session(vec![json!({"role": "user", "content": content}); count]);

        run_capped(&client, &["-r", &id, "--context-tokens", "100000000", "read"]).ok();
        let result = client.sent("tool").pop().unwrap();
        assert!(result.len() < 12_500, "{}", result.len());
        assert!(result.matches("\"@").count() >= shown, "{result}");
        assert!(result.matches("\"@").count() <= 40, "{result}");
    }
}
