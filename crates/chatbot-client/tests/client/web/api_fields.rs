//! The API serves what clients send, and tells them what a provider has said.

use super::served::{COMPLETIONS, KEY, Served, history, texts_in};
use crate::fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};
use testkit::{
    http, pdf,
    provider::{PAUSE, Script, event, words},
};

const LEFT_OUT: &str = "x-chatbot-left-out";

fn with(texts: &[&str], fields: Value) -> Value {
    let mut request = history(texts);
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

fn of_roles(messages: &[(&str, &str)]) -> Value {
    let messages = messages.iter().map(|(role, text)| json!({"role": role, "content": text}));
    json!({"model": "small", "messages": Vec::from_iter(messages)})
}

fn text_of(reply: &http::Message) -> Value {
    reply.json()["choices"][0]["message"]["content"].take()
}

fn roles_sent(client: &ClientFixture) -> Vec<String> {
    let body = client.provider.last();
    let messages = body["messages"].as_array().unwrap().iter();
    messages.map(|message| message["role"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_wish_that_the_model_refuses_is_left_out_and_named_in_every_format() {
    for api in FORMATS {
        let refusals =
            ["Unsupported parameter: 'temperature'", "`top_p` is deprecated for this model"];
        let client = ClientFixture::playing(refusals.map(|refusal| Script::error(400, refusal)))
            .speaking(api, json!({}));
        let served = Served::new(&client, &[]);
        for is_streamed in [false, true] {
            let fields =
                json!({"temperature": 0.7, "top_p": 1, "num_ctx": 9, "stream": is_streamed});
            let reply = served.complete(&with(&["Hi"], fields));
            assert_eq!(
                (reply.status(), reply.header(LEFT_OUT)),
                (200, "num_ctx, temperature, top_p")
            );
        }
        assert_eq!(client.provider.count(), 4, "the refusals are remembered");
        let sent = client.take_last_body();
        assert!(
            ["temperature", "top_p", "num_ctx"].iter().all(|name| sent.get(name).is_none()),
            "{sent}"
        );
    }
}

#[test]
fn one_callers_bad_value_costs_no_other_its_own() {
    let client = ClientFixture::answering(|body| match body {
        _ if body["temperature"] == 9 => Script::error(400, "temperature must be at most 2"),
        _ if body["reasoning_effort"] == "huge" => {
            Script::error(400, "Invalid value for reasoning_effort")
        }
        _ => Script::text("ok"),
    });
    let served = Served::new(&client, &[]);
    let odd =
        served.complete(&with(&["Hi"], json!({"temperature": 9, "reasoning_effort": "huge"})));
    assert_eq!(odd.header(LEFT_OUT), "reasoning_effort, temperature");

    let usual =
        served.complete(&with(&["Hello"], json!({"temperature": 0.5, "reasoning_effort": "low"})));
    assert_eq!(usual.header(LEFT_OUT), "");
    let sent = client.provider.last();
    assert_eq!((&sent["temperature"], &sent["reasoning_effort"]), (&json!(0.5), &json!("low")));
}

#[test]
fn each_format_gets_the_wishes_that_it_has_and_a_stop_holds_in_all() {
    for (api, left_out) in
        [("chat", ""), ("responses", "min_p, top_k"), ("anthropic", "detail, min_p")]
    {
        let client = ClientFixture::playing([Script::text("One two THE END three")])
            .speaking(api, json!({}));
        let image = json!({"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}});
        let mut request = with(&[""], json!({"top_k": 40, "min_p": 0.1, "stop": " THE END"}));
        request["messages"][0]["content"] = json!([image]);

        let reply = Served::new(&client, &[]).complete(&request);
        assert_eq!((text_of(&reply), reply.header(LEFT_OUT)), (json!("One two"), left_out));
        assert_eq!(reply.json()["choices"][0]["finish_reason"], "stop");
        assert_eq!(client.stored()[1]["content"], "One two");
        let sent = client.take_last_body().to_string();
        assert_eq!(sent.contains(r#""detail":"low""#), !left_out.contains("detail"));
        assert_eq!(sent.contains(r#""top_k":40"#), !left_out.contains("top_k"));
    }
}

#[test]
fn a_file_reaches_any_model_as_its_text_and_tells_two_chats_apart() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let with_file = |file: Value, texts: &[&str]| {
        let mut request = history(texts);
        request["messages"][0]["content"] =
            json!([{"type": "text", "text": texts[0]}, {"type": "file", "file": file}]);
        request
    };
    let lease = |rent: &str| {
        let data = BASE64_STANDARD.encode(pdf::with_pages(&[format!("The rent is {rent} euros.")]));
        json!({"filename": "lease.pdf", "file_data": format!("data:application/pdf;base64,{data}")})
    };

    let id = served.filed_in(&with_file(lease("900"), &["Read it"]));
    assert_contains(&client.sent("user")[0], "The rent is 900 euros.");
    assert_ne!(served.filed_in(&with_file(lease("700"), &["Read it", "ok", "And?"])), id);
    assert_eq!(served.filed_in(&with_file(lease("900"), &["Read it", "ok", "And?"])), id);

    for (file, cause) in [
        (json!({"file_id": "file-1"}), "file_data"),
        (json!({"file_url": served.url("/health")}), "private address"),
    ] {
        let refusal = served.complete(&with_file(file, &["Read it"]));
        assert_eq!(refusal.status(), 400);
        assert_contains(&refusal.text(), cause);
    }
}

#[test]
fn a_last_message_of_the_assistants_is_gone_on_with() {
    let client = ClientFixture::playing(["Once upon", " a time"].map(Script::text));
    let served = Served::new(&client, &[]);
    let id = served.filed_in(&history(&["A story"]));

    assert_eq!(text_of(&served.complete(&history(&["A story", "Once upon"]))), " a time");
    let [question, going_on] = client.sent("user").try_into().unwrap();
    assert_eq!(question, "A story");
    assert!(going_on.starts_with("Go on with your last reply"), "{going_on}");

    assert_eq!(served.filed_in(&history(&["A story", "Once upon a time", "More", ""])), id);
    assert_eq!(texts_in(&client, &id), ["A story", "Once upon", " a time", "More", "ok"]);
}

#[test]
fn a_later_system_message_stays_in_its_place_where_the_provider_allows() {
    let messages = [
        ("system", "Be kind."),
        ("user", "One"),
        ("assistant", "ok"),
        ("user", "Two"),
        ("system", "In French."),
    ];
    for (api, model, stays) in [
        ("chat", "small", true),
        ("responses", "small", true),
        ("anthropic", "claude-sonnet-5-5", true),
        ("anthropic", "claude-haiku-4-5", false),
    ] {
        let client = ClientFixture::new().speaking(api, json!({}));
        client.provider.take_later_system_messages();
        let mut request = of_roles(&messages);
        request["model"] = model.into();
        let id = Served::new(&client, &[]).filed_in(&request);

        assert_eq!(roles_sent(&client), messages.map(|(role, _)| role)[..4 + usize::from(stays)]);
        assert_contains(client.sent("system").last().unwrap(), "In French.");
        assert_eq!(texts_in(&client, &id), ["One", "ok", "Two", "ok"]);
        assert!(client.home.files_holding("In French").is_empty());
    }
}

#[test]
fn a_provider_that_wants_it_first_gets_it_first_and_instructions_alone_are_answered() {
    let client =
        ClientFixture::playing([Script::error(500, "System message must be at the beginning.")]);
    client.provider.take_later_system_messages();
    let served = Served::new(&client, &[]);

    served.filed_in(&of_roles(&[
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("system", "Now sum up."),
    ]));
    assert_contains(&client.sent_system(), "Now sum up.");
    assert_eq!(client.sent("user"), ["Hi", "(Go on, as your instructions say.)"]);

    served.filed_in(&of_roles(&[("system", "Greet the visitor.")]));
    assert_eq!(roles_sent(&client), ["system", "user"]);
}

#[test]
fn a_providers_kind_of_error_stays_that_kind() {
    let limited = Script::Status(
        429,
        "Retry-After: 30\r\n",
        json!({"error": {"message": "Slow down"}}).to_string(),
    );
    for (script, status, code, calls) in [
        (limited, 429, json!("rate_limit_exceeded"), 1),
        (Script::error(429, "enforced_spend_limit_reached"), 429, json!("insufficient_quota"), 1),
        (
            Script::error(400, "This model's maximum context length is exceeded"),
            400,
            json!("context_length_exceeded"),
            2,
        ),
        (Script::error(404, "The model `small` does not exist"), 404, json!("model_not_found"), 1),
        (Script::error(400, "That is against our policy"), 400, Value::Null, 1),
        (Script::error(401, "Wrong key"), 502, Value::Null, 1),
    ] {
        let client = ClientFixture::answering(move |_| script.clone());
        let served = Served::new(&client, &[]);
        let reply = served.complete(&with(&["Hi"], json!({"stream": true})));
        assert_eq!(
            (reply.status(), &reply.json()["error"]["code"]),
            (status, &code),
            "{}",
            reply.text()
        );
        assert_eq!(
            reply.header("retry-after"),
            if code == "rate_limit_exceeded" { "30" } else { "" }
        );
        assert_eq!(client.provider.count(), calls, "{code}");
        assert_eq!(served.respond(&json!({"model": "small", "input": "Hi"})).status(), status);
    }
}

#[test]
fn a_thought_signature_is_handed_back_although_nothing_is_stored() {
    let function = json!({"name": "weather", "arguments": "{\"a\":1,\"b\":2}"});
    let signature = json!({"google": {"thought_signature": "SIG"}});
    let signed = json!({"index": 0, "id": "c", "function": function, "extra_content": signature});
    let client =
        ClientFixture::playing([Script::finished(vec![event(json!({"tool_calls": [signed]}))])]);
    let served = Served::new(&client, &[]);
    let tools = json!([{"type": "function", "function": {"name": "weather"}}]);
    let after_call = |question: &str| {
        let mut request = with(&[question], json!({"store": false, "tools": tools}));
        let call = json!({"id": "c", "function": {"name": "weather", "arguments": "{\"b\": 2, \"a\": 1}"}});
        let messages = request["messages"].as_array_mut().unwrap();
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": "c", "content": "rain"}));
        served.complete(&request);
        client.provider.last().to_string()
    };

    served.complete(&with(&["Weather?"], json!({"store": false, "tools": tools})));
    assert_contains(&after_call("Weather?"), r#""thought_signature":"SIG""#);
    assert_lacks(&after_call("Another caller's question"), "SIG");
    assert!(client.home.files_holding("thought_signature").is_empty());

    client.run(&["A secret"]).ok();
    client.run(&["delete", &client.only_session()]).ok();
    assert_lacks(&after_call("Weather?"), "SIG");
}

#[test]
fn a_stream_is_kept_alive_until_its_first_word() {
    let client = ClientFixture::playing([Script::finished(
        [vec![PAUSE.to_owned()], words("Late")].concat(),
    )]);
    let served = Served::new(&client, &[]);
    let (port, body) = (served.daemon.port, with(&["Hi"], json!({"stream": true})).to_string());
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let head = format!(
        "Host: localhost:{port}\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {}",
        body.len()
    );
    write!(stream, "{COMPLETIONS} HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n{body}").unwrap();

    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == ": keep-alive"));
    client.provider.resume();
    assert!(lines.any(|line| line.contains("Late")));
}

#[test]
fn an_allowed_origin_reaches_the_api_and_not_the_page() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &["--allow-origin", "app://obsidian.md"]);
    let from = |origin: &str, key: &str, target: &str| {
        let headers = format!(
            "Origin: {origin}\r\nSec-Fetch-Site: cross-site\r\nAccess-Control-Request-Headers: authorization\r\n"
        );
        served.send_as(key, &headers, target, &history(&["Hi"]).to_string())
    };
    let preflight = from("app://obsidian.md", "", "OPTIONS /v1/chat/completions");
    assert_eq!(
        (preflight.status(), preflight.header("access-control-allow-headers")),
        (204, "authorization")
    );
    let reply = from("app://obsidian.md", KEY, COMPLETIONS);
    assert_eq!(
        (reply.status(), reply.header("access-control-allow-origin")),
        (200, "app://obsidian.md")
    );

    assert_eq!(from("app://obsidian.md", "", COMPLETIONS).status(), 401);
    assert_eq!(from("app://obsidian.md", KEY, "GET /memories").status(), 403);
    let refusal = from("https://example.com", KEY, COMPLETIONS);
    assert_eq!((refusal.status(), refusal.header("access-control-allow-origin")), (403, ""));
    assert_contains(&refusal.text(), "--allow-origin");
}

#[test]
fn a_caller_asks_for_a_search_unless_the_project_says_no() {
    let found = || Script::after_search("tides", &["https://a.test/"], "High at noon");
    let client = ClientFixture::playing([found(), found()]).speaking("responses", json!({}));
    client.run(&["project", "add", "secret"]).ok();
    client.run(&["project", "set", "secret", "web", "false"]).ok();
    let served = Served::new(&client, &[]);
    let request = with(&["Tides?"], json!({"web_search_options": {}}));

    let message = served.complete(&request).json()["choices"][0]["message"].take();
    assert_eq!(message["annotations"][0]["url_citation"]["url"], "https://a.test/");
    let output = served
        .respond(&json!({"input": "Tides?", "tools": [{"type": "web_search"}]}))
        .json()["output"]
        .take();
    assert_eq!(output[0]["action"]["query"], "tides");
    assert_eq!(output[1]["content"][0]["annotations"][0]["url"], "https://a.test/");

    let refusal =
        served.send_as(KEY, "X-Chatbot-Project: secret\r\n", COMPLETIONS, &request.to_string());
    assert_eq!((refusal.status(), client.provider.count()), (400, 2));
    served.complete(&history(&["Hi"]));
    assert_lacks(&client.take_last_body().to_string(), "web_search");
}

#[test]
fn tool_choice_forbids_or_demands_a_search() {
    let client = ClientFixture::new().speaking("responses", json!({"web": true}));
    let served = Served::new(&client, &[]);
    let sent_with = |choice: Value| {
        let request =
            json!({"input": "Tides?", "tools": [{"type": "web_search"}], "tool_choice": choice});
        assert_eq!(served.respond(&request).status(), 200);
        client.take_last_body()
    };
    assert_lacks(&sent_with(json!("none")).to_string(), "web_search");
    let sent = sent_with(json!({"type": "web_search"}));
    assert_eq!(
        (&sent["tool_choice"], &sent["tools"]),
        (&json!("required"), &json!([{"type": "web_search"}]))
    );
}

#[test]
fn one_callers_tool_neither_takes_the_search_from_others_nor_clashes_with_it() {
    let refusal = Script::error(400, "tools.0.custom.input_schema.type: Field required");
    let client = ClientFixture::playing([refusal]).speaking("anthropic", json!({"web": true}));
    let served = Served::new(&client, &[]);
    let with_tool = |name: &str| {
        with(&["Hi"], json!({"tools": [{"type": "function", "function": {"name": name}}]}))
    };
    assert_eq!(served.complete(&with_tool("broken")).status(), 400);

    served.complete(&history(&["Hello"]));
    assert_contains(&client.take_last_body()["tools"].to_string(), "web_search_2");
    served.complete(&with_tool("web_search"));
    assert_eq!(client.take_last_body()["tools"].to_string().matches("web_search").count(), 1);
}
