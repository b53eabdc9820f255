//! The same chats in each wire format, and what is particular to each.

use crate::fixture::{ClientFixture, FORMATS, PNG, assert_contains, assert_lacks, fake_server};
use serde_json::{Value, json};
use testkit::{
    Mcp, Run,
    provider::{Provider, Script, contents, event, words},
};

fn thought(text: &str) -> String {
    event(json!({"reasoning_content": text}))
}

fn call(name: &str) -> String {
    event(json!({"tool_calls": [{"id": "call_0", "function": {"name": name, "arguments": "{}"}}]}))
}

fn stopped(reason: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"finish_reason": reason}]}))
}

#[test]
fn a_chat_is_answered_counted_and_resumed() {
    for (api, route) in FORMATS.into_iter().zip(["/chat/completions", "/responses", "/messages"]) {
        for flags in [&[][..], &["--no-stream"]] {
            let client =
                ClientFixture::playing([Script::text("Hello there")]).speaking(api, json!({}));
            let turn = client.run(&[flags, &["--json", "-s", "Rhyme", "one"]].concat()).ok().json();
            assert_eq!(turn["reply"], "Hello there");
            assert_eq!(turn["usage"], json!({"promptTokens": 11, "completionTokens": 7}));

            client.run(&[flags, &["-c", "two"]].concat()).ok();
            assert_eq!(client.sent("user"), ["one", "two"]);
            assert_eq!(client.sent("assistant"), ["Hello there"]);
            assert_contains(&client.sent_system(), "Rhyme");
            assert_eq!(client.provider.take_requests()[0].path(), format!("/v1{route}"));
        }
    }
}

#[test]
fn parallel_calls_get_their_results_in_order() {
    for api in FORMATS {
        for flags in [&[][..], &["--no-stream"]] {
            let calls = [("s__sleep", json!({"steps": 2})), ("s__echo", json!({"text": "é"}))];
            let config = json!({"mcpServers": {"s": fake_server(&[])}});
            let client = ClientFixture::playing([Script::calls(&calls)]).speaking(api, config);

            assert_eq!(client.run(&[flags, &["-y", "go"]].concat()).ok().out, "ok\n");
            assert_eq!(client.sent("tool"), ["rested", "é"]);
        }
    }
}

#[test]
fn ctrl_c_keeps_what_came() {
    for api in FORMATS {
        let client =
            ClientFixture::playing([Script::Stall(words("so far"))]).speaking(api, json!({}));
        let mut terminal = client.terminal(&[]);
        terminal.enter("hi");
        terminal.expect("so far");
        terminal.press("\x03");
        terminal.enter("go on");
        terminal.enter("quit");

        assert_eq!(terminal.finish(), 0);
        assert_eq!(client.sent("assistant"), ["so far"]);
        assert_eq!(client.stored()[1]["incomplete"], true);
    }
}

#[test]
fn a_cut_stream_keeps_its_text_and_runs_no_call() {
    let start = words("so far").concat();
    let error = format!("data: {}\n\n", json!({"error": {"message": "GPU fell over"}}));
    for api in FORMATS {
        for (script, expected) in [
            (Script::Stream(vec![start.clone(), call("end_session")]), "broke"),
            (Script::Stall(vec![start.clone()]), "stalled"),
            (Script::Stream(vec![start.clone(), error.clone()]), "GPU fell over"),
        ] {
            let client = ClientFixture::playing([script]).speaking(api, json!({}));
            assert_eq!(client.run(&["--timeout", "1", "hi"]).fails(1, expected).out, "so far\n");

            let [_, reply] = client.stored().try_into().unwrap();
            assert_eq!(reply["incomplete"], true);
            assert_eq!(reply.get("toolCalls"), None);
            client.run(&["-c", "go on"]).ok();
            assert_eq!(client.sent("assistant"), ["so far"]);
        }
    }
}

#[test]
fn a_reply_that_reaches_its_limit_or_is_refused_says_so() {
    for api in FORMATS {
        let at_limit = Script::Stream(vec![words("so far").concat(), stopped("length")]);
        let refused = Script::Stream(vec![stopped("content_filter")]);
        let client = ClientFixture::playing([at_limit, refused]).speaking(api, json!({}));

        assert_contains(&client.run(&["hi"]).ok().err, "stopped the reply early");
        assert_eq!(client.stored()[1]["incomplete"], true);
        client.run(&["hi"]).fails(1, "refused to answer");
    }
}

#[test]
fn an_overflow_is_answered_with_less() {
    for api in FORMATS {
        let client = ClientFixture::answering(|body| match body.to_string().len() / 4 {
            0..=1_500 => Script::text("Short."),
            tokens => {
                Script::error(400, &format!("prompt is too long: {tokens} tokens > 1500 maximum"))
            }
        });
        let client = client.speaking(api, json!({}));
        let remark = |n: usize| {
            json!({
                "role": (["user", "assistant"][n % 2]),
                "content": "Some words. ".repeat(9),
            })
        };
        client.server().session((0..100).map(remark));

        let run = client.run(&["-c", "hello"]).ok();
        assert_contains(&run.err, "trying again with less");
        assert_contains(&client.sent_system(), "Short.");
    }
}

#[test]
fn images_from_the_user_and_from_tools_reach_the_model() {
    let image = json!({"type": "image", "mimeType": "image/gif", "data": "R0lGODlh"});
    let result = format!("result={}", json!({"content": [image]}));
    for api in FORMATS {
        let config = json!({"mcpServers": {"s": fake_server(&[&result])}});
        let client =
            ClientFixture::playing([Script::call("s__echo", json!({}))]).speaking(api, config);
        client.home.write("a.png", PNG);
        client.run(&["-y", "-f", "a.png", "look"]).ok();

        let body = client.take_last_body().to_string();
        assert_contains(&body, "iVBORw0KGgo");
        assert_contains(&body, "R0lGODlh");
        assert_eq!(client.stored()[2]["attachments"][0]["mediaType"], "image/gif");
    }
}

#[test]
fn reasoning_is_asked_for_on_request_and_goes_back_after_a_resume() {
    for (api, asking, opaque) in [
        ("responses", "/reasoning/summary", "/input/1/encrypted_content"),
        ("anthropic", "/thinking/display", "/messages/1/content/0/signature"),
    ] {
        let first = Script::finished(vec![
            thought("pondering"),
            words("Wait.").concat(),
            call("list_sessions"),
        ]);
        let client = ClientFixture::playing([first]).speaking(api, json!({}));
        let run = client.run(&["--reasoning-effort", "low", "hi"]).ok();
        assert_eq!(run.out, "Wait.\n\nok\n");
        assert_contains(&run.err, "pondering");
        assert!(client.take_last_body().pointer(asking).is_some());

        client.run(&["-c", "-s", "This changes the prefix", "again"]).ok();
        let body = client.take_last_body();
        assert_eq!(body.pointer(asking), None);
        assert_eq!(body.pointer(opaque).unwrap(), "SIGNED");
        if api == "responses" {
            assert_eq!(body["input"][2]["phase"], "commentary");
        }
    }
}

#[test]
fn a_session_changes_provider_between_a_call_and_its_result() {
    for first_api in FORMATS {
        for second_api in FORMATS {
            let reply = Script::finished(vec![thought("PRIVATE"), call("list_sessions")]);
            let other = Provider::playing([]);
            let config =
                json!({"providers": {"other": {"baseUrl": other.url(), "api": second_api}}});
            let client = ClientFixture::playing([reply, Script::error(400, "down")])
                .speaking(first_api, config);
            client.run(&["hi"]).fails(1, "down");
            assert_contains(&client.take_last_body().to_string(), "PRIVATE");

            client.run(&["-c", "-m", "other:m", "go on"]).ok();
            assert_contains(&contents(&other.last(), "tool")[0], "sessionId");
            let sent = other.take_requests().pop().unwrap().text();
            assert_lacks(&sent, "PRIVATE");
            assert_lacks(&sent, "SIGNED");
        }
    }
}

#[test]
fn anthropics_format_has_its_key_its_limit_and_a_budget_for_older_models() {
    let client = ClientFixture::new().speaking("anthropic", json!({}));
    let older = json!({"id": "older", "max_tokens": 8_192,
        "capabilities": {"thinking": {"types": {"adaptive": {"supported": false}}}}});
    client.provider.serve("/v1/models?limit=1000", json!({"data": [older, {"id": "newer"}]}));
    let ask = |model| {
        let mut command = client.command(&["-m", model, "--reasoning-effort", "high", "hi"]);
        Run::of(command.env("OPENAI_API_KEY", "the-key"), "").ok();
        client.provider.take_requests().pop().unwrap()
    };

    let request = ask("older");
    assert_eq!(request.header("x-api-key"), "the-key");
    assert_eq!(request.json()["max_tokens"], 8_192);
    assert_eq!(request.json()["thinking"]["budget_tokens"], 4_096);

    let body = ask("newer").json();
    assert_eq!(body["thinking"]["type"], "adaptive");
    assert_eq!(body["output_config"], json!({"effort": "high"}));
}

#[test]
fn openrouter_is_asked_to_cache_for_claude_alone() {
    let client = ClientFixture::new().standing_in_for("openrouter");
    client.server().session([json!({"role": "user", "content": "The otter is called Pim"})]);

    client.run(&["-m", "openrouter:anthropic/claude-sonnet-5", "--recall", "all", "otter?"]).ok();
    let body = client.take_last_body();
    assert_eq!(body["cache_control"]["type"], "ephemeral");
    assert_eq!(body["messages"][0]["content"][0]["cache_control"]["type"], "ephemeral");

    client.run(&["-m", "openrouter:openai/gpt-6-luna", "--recall", "all", "otter?"]).ok();
    assert_lacks(&client.take_last_body().to_string(), "cache_control");
}

const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}}"#;

#[test]
fn each_of_fifty_requests_repeats_the_one_before_up_to_its_quotations() {
    for api in FORMATS {
        let client =
            ClientFixture::new().speaking(api, json!({"recall": "all", "contextTokens": 100_000}));
        client.run(&["memory", "add", "Keeps bees"]).ok();
        let note = |n| json!({"role": "user", "content": format!("Crate{n} holds {n} jars")});
        client.server().session(
            (0..50).map(note).chain([json!({"role": "user", "content": "I live in Oslo."})]),
        );

        let lines: String =
            (0..50).map(|n| format!("I opened crate{n} and my hands are sticky\n")).collect();
        client.run_lines(&[], &lines).ok();

        let requests: Vec<String> =
            client.provider.take_requests().iter().map(|request| request.text()).collect();
        assert_eq!(requests.len(), 50);
        for pair in requests.windows(2) {
            assert_contains(&pair[0], "Keeps bees");
            // The mark is no part of what is cached, and must move on with the chat.
            let [before, after] = [&pair[0], &pair[1]].map(|text| text.replace(CACHE_MARK, "}"));
            let (repeated, _) = before.split_once("[Quotations recalled").unwrap();
            assert!(after.starts_with(repeated), "{before}\n{after}");
        }
        if api == "anthropic" {
            let last: Value = serde_json::from_str(&requests[49]).unwrap();
            assert_eq!(last["messages"][97]["content"][0]["cache_control"]["type"], "ephemeral");
        }
    }
}
