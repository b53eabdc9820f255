//! The OpenAI-style API.

use super::served::{KEY, SESSION, Served, history, texts_in};
use crate::fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks, fake_server};
use serde_json::json;
use testkit::{Run, interop, provider::Script};

#[test]
fn the_official_sdk_holds_a_chat_in_front_of_each_format() {
    for api in FORMATS {
        let weather = Script::call("weather", json!({"city": "Oslo"}));
        let scripts = [
            Script::text("Hello there"),
            weather,
            Script::text("It rains"),
            Script::error(400, "no good"),
        ];
        let client =
            ClientFixture::playing(scripts).speaking(api, json!({"agents": {"tutor": {}}}));
        let served = Served::new(&client, &[]);
        let Some(mut sdk) = interop::python(&client.home, "interop/sdk_api.py") else { return };
        Run::of(sdk.args([&served.url("/v1"), KEY]), "").ok();

        let stored = texts_in(&client, &client.only_session());
        assert_eq!(stored, ["Hi", "Hello there", "Weather?", "", "rain", "It rains"]);
    }
}

#[test]
fn a_chat_is_recognised_after_a_restart_or_by_its_header() {
    let client = ClientFixture::new();
    let id = Served::new(&client, &[]).complete(&history(&["One"])).header(SESSION).to_owned();
    let served = Served::new(&client, &[]);
    assert_eq!(served.complete(&history(&["One", "ok", "Two"])).header(SESSION), id);

    let named = |id: &str| served.complete_in(id, &history(&["Three"]));
    assert_eq!(named(&id).header(SESSION), id);
    assert_eq!(client.sent("user"), ["One", "Two", "Three"]);
    assert_eq!(named("5b0e7c1e-8a53-4a0c-9d55-0c7a3f1e2b44").status(), 404);
    assert_eq!(named("nonsense").status(), 400);
}

#[test]
fn an_unstored_request_gets_the_memories_and_leaves_nothing() {
    let client = ClientFixture::new();
    client.run(&["memory", "add", "I am allergic to peanuts"]).ok();
    let mut request = history(&["A private dinner"]);
    request["store"] = false.into();

    let reply = Served::new(&client, &["--recall", "all"]).complete(&request);
    assert_eq!(reply.json()["choices"][0]["message"]["content"], "ok");
    assert_eq!(reply.header(SESSION), "");
    assert_contains(&client.sent_system(), "peanuts");
    assert!(!client.offered_tools().contains(&"remember".to_owned()));
    assert!(client.home.files_holding("private dinner").is_empty());

    Served::new(&client, &["--recall", "off"]).complete(&request);
    assert_lacks(&client.provider.last().to_string(), "peanuts");
}

#[test]
fn the_callers_prompt_parameters_and_images_pass_through() {
    let client = ClientFixture::new();
    let image = json!({"type": "image_url", "image_url": {"url": "https://example.com/cat.png"}});
    let parameters = json!({"temperature": 0.25, "top_p": 0.5, "stop": ["END"], "seed": 7});
    let mut request = parameters.clone();
    request["model"] = "large".into();
    request["messages"] = json!([
        {"role": "system", "content": "Speak like a pirate."},
        {"role": "user", "content": [{"type": "text", "text": "Look"}, image]},
    ]);
    assert_eq!(Served::new(&client, &[]).complete(&request).status(), 200);

    let sent = client.provider.last();
    for (name, value) in parameters.as_object().unwrap() {
        assert_eq!(&sent[name], value, "{name}");
    }
    assert_eq!(sent["model"], "large");
    assert_contains(&client.sent_system(), "Speak like a pirate.");
    assert_contains(&sent.to_string(), "https://example.com/cat.png");
}

#[test]
fn a_field_that_cannot_be_honoured_is_refused_by_name() {
    let client = ClientFixture::new().speaking("anthropic", json!({}));
    let served = Served::new(&client, &[]);
    for (field, value) in [
        ("n", json!(2)),
        ("logprobs", json!(true)),
        ("audio", json!({})),
        ("response_format", json!({"type": "json_object"})),
        ("guided_regex", json!("a+")),
        ("stream", json!("yes")),
        ("messages", json!([])),
    ] {
        let mut request = history(&["Hello"]);
        request[field] = value;
        let refusal = served.complete(&request);
        assert_eq!(refusal.status(), 400, "{field}");
        assert_eq!(refusal.json()["error"]["param"], field);
    }
    assert_eq!(client.provider.count(), 0);
    assert_eq!(client.session_count(), 0);
}

#[test]
fn our_tools_run_only_where_they_need_no_approval() {
    let client =
        ClientFixture::playing([Script::call("kit__count", json!({})), Script::text("Counted")]);
    let mut kit = fake_server(&["tools=echo count"]);
    kit["autoApprove"] = json!(["count"]);
    client.configure(json!({"mcpServers": {"kit": kit}}));

    let reply = Served::new(&client, &[]).complete(&history(&["Count"])).json();
    assert_eq!(reply["choices"][0]["message"]["content"], "Counted");
    assert_eq!(reply["choices"][0]["finish_reason"], "stop");
    assert_eq!(client.sent("tool"), ["1"]);
    assert!(!client.offered_tools().contains(&"kit__echo".to_owned()));
}

#[test]
fn the_same_failure_gets_each_front_ends_own_advice() {
    let client = ClientFixture::answering(|_| Script::error(404, "model_not_found"));
    client.run(&["Hi"]).fails(1, "-m NAME or /model NAME");

    let failure = Served::new(&client, &[]).complete(&history(&["Hi"])).json();
    let message = failure["error"]["message"].as_str().unwrap();
    assert_contains(message, "Nothing is lost. You can go on with another model.");
    assert_lacks(message, "-m NAME");
}
