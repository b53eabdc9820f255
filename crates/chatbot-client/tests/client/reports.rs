//! `models`, `config`, `usage` and `help`.

use crate::fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{
    Mcp, Run, http,
    provider::{Script, contents, words},
};

#[test]
fn models_lists_every_page_with_what_is_known() {
    let client = ClientFixture::new().speaking("anthropic", json!({}));
    let first =
        json!({"data": [{"id": "b", "max_input_tokens": 9_000}], "has_more": true, "last_id": "b"});
    client.provider.serve("/v1/models?limit=1000", first);
    client.provider.serve("/v1/models?limit=1000&after_id=b", json!({"data": [{"id": "a"}]}));

    assert_eq!(client.run(&["models"]).ok().out, "a\nb  9000 tokens\n");
    let listed = client.run(&["-m", "openai:", "models", "--json"]).ok().json();
    assert_eq!(listed[1], json!({"name": "openai:b", "contextTokens": 9_000, "api": "anthropic"}));
}

#[test]
fn config_names_each_source_and_shows_no_secret() {
    let server = http::Server::start(0, |_, _| panic!("config must not use the network"));
    let client = ClientFixture::new();
    client.home.write(".env", "OPENAI_API_KEY=sk-secret\n");
    client.configure(json!({
        "recall": "all",
        "agents": {"poet": {"temperature": 1.5}},
        "mcpServers": {"s": {"command": "touch", "args": ["started"]}},
    }));
    let config = |arguments: &[&str]| {
        let mut command = client.bare_command(arguments);
        command.env(
            "CHATBOT_STORE",
            format!("postgres://ada:secret@{}/chat", &server.origin()["http://".len()..]),
        );
        let run = Run::of(&mut command, "").ok();
        assert_lacks(&run.out, "secret");
        run
    };

    let usual = config(&["config", "--json"]).json();
    assert_eq!(usual["model"], "gpt-6-luna");
    assert_eq!(usual["api"], "responses");
    assert_eq!(usual["contextTokens"], 922_000);
    assert_eq!(usual["recall"], "all");
    assert_eq!(usual["sources"]["recall"], "config.json");
    assert_eq!(usual["sources"]["key"], "OPENAI_API_KEY in .env");

    let url = format!("{}/v1?key=secret", server.origin());
    let chosen =
        config(&["-a", "poet", "config", "--json", "--recall", "off", "--base-url", &url]).json();
    assert_eq!(chosen["model"], "gpt-4o-mini");
    assert_eq!(chosen["sources"]["recall"], "a flag");
    assert_eq!(chosen["sources"]["temperature"], "the agent");

    assert_contains(&config(&["config"]).out, "CHATBOT_STORE in the environment");
    assert!(!client.home.path("started").exists());
}

#[test]
fn config_works_before_any_model_is_set_up() {
    let client = ClientFixture::new();
    let report = Run::of(&mut client.bare_command(&["config", "--json"]), "").ok().json();
    assert_eq!(report["recall"], "session");
    assert_contains(report["sources"]["endpoint"].as_str().unwrap(), "no model is set up");
}

#[test]
fn words_that_start_with_a_new_subcommand_are_still_a_prompt() {
    let client = ClientFixture::new();
    for prompt in ["config my router", "help me", "models of cars", "usage of commas", "-- help"] {
        client.run(&Vec::from_iter(prompt.split(' '))).ok();
        assert_eq!(client.sent("user"), [prompt.trim_start_matches("-- ")]);
    }
    assert_eq!(client.run(&["help"]).ok().out, client.run(&["--help"]).ok().out);
}

fn counted(text: &str, usage: Value) -> Script {
    let end = json!({"choices": [{"finish_reason": "stop"}], "usage": usage});
    Script::Stream(vec![words(text).concat(), format!("data: {end}\n\n")])
}

#[test]
fn a_turn_has_its_cached_share_and_its_cost() {
    let usage = json!({
        "prompt_tokens": 1_000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 800},
    });
    let models = json!({"m": {"price": {"input": 10, "cachedInput": 1, "output": 20}}});
    for api in FORMATS {
        let client = ClientFixture::playing([counted("Hi", usage.clone())]);
        let client = client.speaking(api, json!({"providers": {"openai": {"models": models}}}));

        let expected = json!({"promptTokens": 1_000, "completionTokens": 100, "cachedTokens": 800,
            "cost": 0.0048, "costIsEstimate": true});
        assert_eq!(client.run(&["-m", "m", "--json", "hi"]).ok().json()["usage"], expected);
        let line = "This session: 1000 tokens in, 100 out, 800 cached (80%), $0.0048 (an estimate)";
        assert_contains(&client.run_lines(&["-c"], "/usage\n").ok().out, line);
    }
}

#[test]
fn a_providers_bill_is_no_estimate_and_our_own_count_is_one() {
    let billed = counted("Hi", json!({"prompt_tokens": 9, "cost": 0.5}));
    let client = ClientFixture::playing([billed, counted("Hi", Value::Null)]);

    let usage = client.run(&["--json", "hi"]).ok().json()["usage"].take();
    assert_eq!(usage, json!({"promptTokens": 9, "completionTokens": 0, "cost": 0.5}));
    assert_eq!(client.run(&["--json", "hi"]).ok().json()["usage"]["tokensAreEstimate"], true);
    assert_contains(
        &client.run(&["usage"]).ok().out,
        "$0.5000 for the models whose price is known",
    );
}

#[test]
fn usage_counts_delegates_and_summaries_and_a_forks_copy_once() {
    let client = ClientFixture::answering(|body| {
        let is_asked = contents(body, "user").pop().unwrap() == "delegate";
        if is_asked && contents(body, "tool").is_empty() {
            return Script::call("helper", json!({"task": "t"}));
        }
        Script::text("ok")
    });
    client.configure(
        json!({"agents": {"lead": {"delegates": ["helper"]}, "helper": {"model": "small"}}}),
    );
    let old_usage = json!({"promptTokens": 1_000, "completionTokens": 0});
    client.server().session([json!({
        "role": "assistant",
        "content": "a",
        "createdAt": "2020-01-01T00:00:00Z",
        "usage": old_usage,
    })]);

    let turn = client.run(&["-a", "lead", "-y", "--json", "delegate"]).ok().json();
    assert_eq!(turn["usage"]["promptTokens"], 33);
    let run = client.run_lines(&["-c"], "more\n/compact\n/usage\n/fork\n").ok();
    assert_contains(&run.out, "This session: 55 tokens in");

    let report = client.run(&["usage", "--since", "2021-01-01", "--json"]).ok().json();
    assert_eq!(report["promptTokens"], 55);
    assert_eq!(report["models"]["small"]["promptTokens"], 11);
    assert_contains(&client.run(&["usage"]).ok().out, "In all: 1055 tokens in");
    client.run(&["usage", "--since", "soon"]).fails(2, "2026-12-01");
}
