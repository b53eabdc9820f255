//! An error degrades only what it is about.

use crate::fixture::{
    ClientFixture, FORMATS, OWN_TOOLS, PNG, assert_contains, assert_lacks, fake_server,
};
use serde_json::{Value, json};
use testkit::{
    http,
    provider::{Script, tool_names},
};

/// In base64 a photo is mostly one letter: `A` for 0, `V` for 0x55 and `/` for 0xff.
fn write_photo(client: &ClientFixture, name: &str, byte: u8, kilobytes: usize) {
    client.home.write(name, [PNG, &vec![byte; kilobytes * 1_000]].concat());
}

fn shows(body: &Value, letter: &str) -> bool {
    body.to_string().contains(&letter.repeat(100))
}

#[test]
fn too_many_bytes_leave_out_the_oldest_images_and_no_text() {
    for (status, message) in
        [(413, "Too large"), (400, "Request payload size exceeds the limit: 200000 bytes.")]
    {
        let client = ClientFixture::answering(move |body| {
            if body.to_string().len() > 200_000 {
                Script::error(status, message)
            } else {
                Script::text("ok")
            }
        });
        write_photo(&client, "old.png", 0, 100);
        write_photo(&client, "new.png", 0x55, 100);
        let run =
            client.run_lines(&[], "/attach old.png\none\n/attach new.png\ntwo\n/context\n").ok();

        let body = client.provider.last();
        assert!(!shows(&body, "A"));
        assert!(shows(&body, "V"));
        assert_contains(&client.sent("user")[0], "one");
        assert_contains(&run.out, "Window: 128000 tokens");
        assert_contains(&run.out, "kB of images");

        let learnt = client.run(&["config", "--json"]).ok().json()["learnt"].take();
        assert!(learnt[0]["until"].is_string(), "{learnt}");
    }
}

#[test]
fn an_image_that_is_refused_is_the_only_one_left_out() {
    for api in FORMATS {
        let client = ClientFixture::answering(|body| {
            if shows(body, "A") {
                Script::error(400, "image exceeds 5 MB maximum")
            } else {
                Script::text("ok")
            }
        });
        let client = client.speaking(api, json!({}));
        write_photo(&client, "large.png", 0, 9);
        write_photo(&client, "small.png", 0x55, 1);
        write_photo(&client, "later.png", 0xff, 20);
        let run = client
            .run_lines(&["-f", "large.png", "-f", "small.png"], "one\n/attach later.png\ntwo\n")
            .ok();

        assert_eq!(run.err.matches("refuses the image large.png").count(), 1, "{}", run.err);
        assert!(shows(&client.provider.last(), "V"));
        assert!(shows(&client.provider.last(), "/"));
    }
}

#[test]
fn an_error_that_points_at_an_image_is_believed() {
    let refusal =
        "messages.0.content.1.image.source.base64.data: image dimensions exceed 8000 pixels";
    let client =
        ClientFixture::playing([Script::error(400, refusal)]).speaking("anthropic", json!({}));
    write_photo(&client, "long.png", 0, 1);
    write_photo(&client, "heavy.png", 0x55, 9);
    let run = client.run(&["-f", "long.png", "-f", "heavy.png", "hi"]).ok();
    assert_contains(&run.err, "refuses the image long.png");
}

#[test]
fn a_tool_whose_schema_is_refused_is_left_out_by_name() {
    let properties = json!({"a": {"$ref": "#/$defs/a"}, "b": {"patternProperties": {}}});
    let schema = json!({"$defs": {"a": {"const": "x"}}, "properties": properties});
    let tool = format!("tool={}", json!({"name": "picky", "inputSchema": schema}));
    for refusal in [
        "Invalid schema for function 's__picky': unsupported keyword",
        "tools.6.custom.input_schema: JSON schema is invalid",
        "Unknown name \"patternProperties\" in the tool's parameters",
    ] {
        let client = ClientFixture::answering(move |body| {
            let is_offered = tool_names(body).contains(&"s__picky");
            if is_offered { Script::error(400, refusal) } else { Script::text("ok") }
        });
        client.configure(json!({"s": fake_server(&["tools=echo", &tool])}));

        assert_contains(&client.run(&["Hello"]).ok().err, "the tool s__picky");
        assert_eq!(client.offered_tools(), [&OWN_TOOLS[..], &["s__echo"]].concat());
        let first = client.provider.bodies()[0].to_string();
        assert_lacks(&first, "$ref");
        assert_lacks(&first, "\"const\"");
    }
}

#[test]
fn a_call_that_cannot_be_read_is_asked_for_again_and_then_without_tools() {
    let error =
        json!({"error": {"code": "tool_use_failed", "failed_generation": "context length"}});
    let client =
        ClientFixture::playing(vec![Script::Status(400, http::JSON, error.to_string()); 2]);
    client.run_lines(&[], "one\ntwo\n").ok();

    let has_tools: Vec<bool> =
        client.provider.bodies().iter().map(|body| !tool_names(body).is_empty()).collect();
    assert_eq!(has_tools, [true, true, false, true]);
}

#[test]
fn a_wait_and_a_cause_are_found_inside_the_body() {
    let wait = json!([{"error": {"message": "Quota", "details": [{"retryDelay": "0.2s"}]}}]);
    let wrapped =
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": "No GPU"}}});
    let client = ClientFixture::playing([
        Script::Status(429, http::JSON, wait.to_string()),
        Script::Status(400, http::JSON, wrapped.to_string()),
    ]);
    assert_contains(&client.run(&["hi"]).fails(1, "HTTP 400: No GPU").err, "retrying in 0.2 s");
}

#[test]
fn a_limit_on_the_reply_is_learnt_from_its_error() {
    let refusal = "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens";
    let client =
        ClientFixture::playing([Script::error(400, refusal)]).speaking("anthropic", json!({}));
    client.run(&["-m", "unlisted", "hi"]).ok();
    assert_eq!(client.take_last_body()["max_tokens"], 8_192);
}

#[test]
fn a_small_image_is_not_blamed_for_ever_for_a_large_request() {
    for refusal in [Script::error(413, "Too large"), Script::error(400, "context_length_exceeded")]
    {
        let client = ClientFixture::playing([refusal]);
        write_photo(&client, "icon.png", 0, 1);
        client.run(&["-f", "icon.png", &"Some words. ".repeat(900)]).ok();

        write_photo(&client, "photo.png", 0x55, 50);
        client.run(&["-f", "photo.png", "And this?"]).ok();
        assert!(shows(&client.provider.last(), "V"));
    }
}
