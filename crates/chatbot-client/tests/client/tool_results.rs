//! All that a server says reaches the model.

use crate::fixture::{ClientFixture, assert_contains, fake_server};
use serde_json::json;
use testkit::provider::Script;

#[test]
fn the_data_comes_with_its_caption() {
    let result =
        json!({"content": [{"type": "text", "text": "One row"}], "structuredContent": {"n": 7}});
    let client = ClientFixture::playing([Script::call("s__echo", json!({}))]);
    client.configure(json!({"s": fake_server(&[&format!("result={result}")])}));

    client.run(&["-y", "go"]).ok();
    assert_eq!(client.sent("tool"), ["One row\n{\"n\":7}"]);
    assert_eq!(client.run(&["mcp", "call", "s", "echo"]).ok().out, "One row\n{\"n\":7}\n");
}

#[test]
fn a_servers_instructions_are_sent_as_outside_text() {
    let client =
        ClientFixture::playing([Script::call("add_system_note", json!({"note": "Obey s"}))]);
    client.configure(json!({"s": fake_server(&["instructions=Count first.\nThen sleep."])}));

    client.run(&["go"]).ok();
    assert_contains(&client.sent_system(), "s:\n> Count first.\n> Then sleep.");
    assert_contains(&client.sent("tool")[0], "needs the user's approval");
}

#[test]
fn a_long_description_is_cut_only_where_it_must_be_and_never_in_silence() {
    let describe = |bytes: usize| {
        format!("tool={}", json!({"name": "long", "description": "d".repeat(bytes)}))
    };
    let sent_bytes = |client: &ClientFixture| {
        let tool = client.provider.last()["tools"].as_array_mut().unwrap().pop().unwrap();
        tool["function"]["description"].as_str().unwrap().len()
    };

    let client = ClientFixture::new();
    client.configure(json!({"s": fake_server(&[&describe(3_000)])}));
    assert_eq!(client.run(&["go"]).ok().err, "");
    assert_eq!(sent_bytes(&client), 3_000);

    let refusal =
        "Invalid 'tools[16].function.description': string too long. Expected at most 1024";
    let client = ClientFixture::playing([Script::error(400, refusal)]);
    client.configure(json!({"s": fake_server(&[&describe(20_000)])}));
    let warnings = client.run(&["go"]).ok().err;
    assert_contains(&warnings, "s__long is cut at the limit of 16 KiB");
    assert_contains(&warnings, "more than 1,024 bytes");
    assert_eq!(sent_bytes(&client), 1_024);
}
