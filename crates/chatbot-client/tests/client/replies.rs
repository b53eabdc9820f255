//! What a reply holds beside its text, and replies that must fit a schema.

use crate::fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks};
use serde_json::json;
use testkit::{
    http,
    provider::{Script, event},
};

const SCHEMA: &str =
    r#"{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}"#;

fn content(piece: &str) -> String {
    event(json!({"content": piece}))
}

#[test]
fn reasoning_goes_back_with_every_reply_and_in_one_piece() {
    let fragment = |text| {
        let details = json!([{"type": "reasoning.text", "index": 0, "text": text}]);
        event(json!({"reasoning_content": text, "reasoning_details": details}))
    };
    let reply = Script::finished(vec![fragment("one "), fragment("two"), content("Hi")]);
    let client = ClientFixture::playing([reply]).standing_in_for("deepseek");
    client.run(&["-m", "deepseek:m", "first"]).ok();
    client.run_lines(&["-c"], "second\nthird\n").ok();

    let messages = client.provider.last()["messages"].take();
    assert_eq!(messages[2]["reasoning_content"], "one two");
    let joined = json!([{"type": "reasoning.text", "index": 0, "text": "one two"}]);
    assert_eq!(messages[2]["reasoning_details"], joined);
    assert_eq!(messages[4]["reasoning_content"], "");
}

#[test]
fn a_think_tag_is_reasoning_and_goes_back_only_where_it_is_wanted() {
    for (model, returned) in [("qwen3", "Hi"), ("MiniMax-M2", "<think>quokka</think>\n\nHi")] {
        let reply = Script::finished(["<thi", "nk>quokka</th", "ink>\n\nHi"].map(content).into());
        let client = ClientFixture::playing([reply]);
        let run = client.run(&["-m", model, "one"]).ok();
        assert_eq!(run.out, "Hi\n");
        assert_contains(&run.err, "quokka");
        assert_eq!(client.run(&["search", "--json", "quokka"]).ok().json(), json!([]));

        client.run(&["-c", "two"]).ok();
        assert_eq!(client.sent("assistant"), [returned]);
    }
}

#[test]
fn citations_are_shown_and_stored_in_every_format() {
    let url = "https://otters.test/diet";
    let source = json!({"type": "url_citation", "url": url, "title": "Diet"});
    let annotated = json!({"content": "Fish", "annotations": [{"url_citation": source}]});
    let part = json!({"type": "output_text", "text": "Fish", "annotations": [source]});
    for (api, body) in [
        ("chat", json!({"citations": [url], "choices": [{"message": {"content": "Fish"}}]})),
        ("chat", json!({"choices": [{"message": annotated}]})),
        ("responses", json!({"output": [{"type": "message", "content": [part]}]})),
        (
            "anthropic",
            json!({
                "type": "message",
                "content": [{"type": "text", "text": "Fish", "citations": [source]}],
            }),
        ),
    ] {
        let client = ClientFixture::playing([Script::Status(200, http::JSON, body.to_string())]);
        let client = client.speaking(api, json!({}));
        let run = client.run(&["hi"]).ok();
        assert_eq!(run.out, "Fish\n");
        assert_contains(&run.err, url);

        assert_eq!(client.stored()[1]["citations"][0]["url"], url);
        assert_contains(&client.run(&["show", &client.only_session()]).ok().out, url);
    }
}

#[test]
fn a_schema_is_sent_natively_and_the_json_stands_alone_on_stdout() {
    let places = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
    ];
    for (api, place) in FORMATS.into_iter().zip(places) {
        let client = ClientFixture::playing([Script::text("```json\n{\"n\":\n2}\n```")])
            .speaking(api, json!({}));
        client.home.write("schema.json", format!("\u{feff}{SCHEMA}\r\n"));

        assert_eq!(client.run(&["--schema", "schema.json", "Count"]).ok().out, "{\"n\":2}\n");
        assert_eq!(client.take_last_body().pointer(place).unwrap()["required"], json!(["n"]));
    }
}

#[test]
fn a_reply_that_does_not_fit_is_asked_for_once_more() {
    let client = ClientFixture::playing(["{\"n\": \"two\"}", "{\"n\": 2}"].map(Script::text));
    assert_eq!(client.run(&["--schema", SCHEMA, "Count"]).ok().out, "{\"n\": 2}\n");
    assert_contains(&client.sent("user")[1], "want integer");

    client.run(&["-c", "Thanks"]).ok();
    assert_eq!(client.sent("assistant"), ["{\"n\": 2}"]);
    assert_eq!(client.stored()[1]["content"], "{\"n\": \"two\"}");

    let client = ClientFixture::new();
    assert_eq!(
        client.run(&["--schema", SCHEMA, "Count"]).fails(1, "does not fit the schema").out,
        ""
    );
    assert_eq!(client.provider.count(), 2);
}

#[test]
fn a_provider_that_takes_no_schema_is_told_it_in_words() {
    let refusal = Script::error(400, "response_format is not supported with tools");
    let client = ClientFixture::playing([refusal, Script::text("{\"n\": 2}")]);
    client.run(&["--schema", SCHEMA, "Count"]).ok();

    assert_lacks(&client.provider.last().to_string(), "response_format");
    assert_ne!(client.offered_tools().len(), 0);
    assert_contains(&client.sent_system(), r#""required":["n"]"#);
}

#[test]
fn a_schema_that_cannot_be_used_stops_the_run_before_any_call() {
    let client = ClientFixture::new();
    for (schema, cause) in
        [("{", "not valid JSON"), ("missing.json", "nor a file"), ("{\"type\": 7}", "/type")]
    {
        client.run(&["--schema", schema, "Count"]).fails(2, cause);
    }
    assert_eq!(client.provider.count(), 0);
    assert_eq!(client.session_count(), 0);
}
