//! Providers that answer oddly, fail, or refuse what others take.

use crate::fixture::{
    ClientFixture, MODEL_STATE_FILE, OWN_TOOLS, assert_contains, assert_ends_with, assert_lacks,
};
use fastrand::Rng;
use serde_json::{Value, json};
use std::{io::Write, path::PathBuf, time::Duration};
use testkit::{
    Mcp, Run, http,
    provider::{Provider, Script, event, words},
};

const STOP_EVENT: &str = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
const LENGTH_EVENT: &str = "data: {\"choices\":[{\"finish_reason\":\"length\"}]}\n\n";
const KEEP_ALIVE: &str = ": keep-alive\n\n";

fn error_event(error: Value) -> String {
    format!("data: {}\n\n", json!({"error": error}))
}

/// The start of a call, with no arguments yet.
fn unfinished_call() -> String {
    event(json!({"tool_calls": [{"id": "c", "function": {"name": "end_session"}}]}))
}

#[test]
fn odd_but_whole_replies_are_normal() {
    let text = event(json!({"content": "hé"}));
    let no_choices = "data: {\"choices\":[]}\n\n";
    let padded =
        Script::Stream(vec![format!("\u{feff}{KEEP_ALIVE}{no_choices}{text}{STOP_EVENT}")]);
    let whole_body = json!({"choices": [{"message": {"content": "hé"}}]});
    let whole = Script::Status(200, http::JSON, whole_body.to_string());
    let reasoned = Script::finished(vec![event(json!({"reasoning_content": "pondering"})), text]);

    for script in [padded, whole.clone(), reasoned] {
        assert_eq!(request_of_normal_turn(script, &["hi"])["stream"], true);
    }
    for script in [whole, Script::text("hé")] {
        assert_ne!(request_of_normal_turn(script, &["--no-stream", "hi"])["stream"], true);
    }
}

/// Holds a turn whose reply must be "hé", and returns its request.
fn request_of_normal_turn(script: Script, arguments: &[&str]) -> Value {
    let client = ClientFixture::playing([script]);
    assert_eq!(client.run(arguments).ok().out, "hé\n");

    let reply = &client.stored()[1];
    assert_eq!(reply["content"], "hé");
    assert_eq!(reply.get("incomplete"), None);
    client.provider.last()
}

#[test]
fn calls_that_cannot_run_get_an_error_and_the_turn_goes_on() {
    let call_with_no_id = event(json!({"tool_calls": [{"function": {"name": "list_sessions"}}]}));
    let client = ClientFixture::playing([
        Script::calls(&[("add_system_note", json!("{\"note\": \"hal")), ("rm -rf", json!({}))]),
        Script::finished(vec![call_with_no_id]),
    ]);

    client.run(&["hi"]).ok();
    let results = client.sent("tool");
    assert_contains(&results[0], "not run");
    assert_contains(&results[1], "add_system_note, list_sessions");
    assert_contains(&results[2], "sessionId");
    assert_lacks(&client.sent_system(), "hal");
}

#[test]
fn a_broken_stream_keeps_what_came() {
    let start = words("so far").concat();
    let error = error_event(json!({"message": "GPU fell over"}));
    for (script, expected) in [
        (Script::Stream(vec![start.clone(), unfinished_call()]), "broke"),
        (Script::Stall(vec![start.clone()]), "stalled"),
        (Script::Stream(vec![start, error]), "GPU fell over"),
    ] {
        let client = ClientFixture::playing([script]);
        assert_eq!(client.run(&["--timeout", "1", "hi"]).fails(1, expected).out, "so far\n");

        let reply = &client.stored()[1];
        assert_eq!(reply["content"], "so far");
        assert_eq!(reply["incomplete"], true);

        client.run(&["-c", "go on"]).ok();
        assert_eq!(client.sent("assistant"), ["so far"]);
    }
}

#[test]
fn errors_that_will_not_pass_stop_at_once_and_say_what_to_fix() {
    const KEY: &str = "sk-very-secret";
    let no_quota = json!({"error": {"code": "insufficient_quota"}});
    for (script, expected) in [
        (Script::error(401, &format!("Incorrect API key provided: {KEY}")), "OPENAI_API_KEY"),
        (Script::error(402, "Pay up"), "billing"),
        (Script::Status(404, "", "<html>Not here</html>".into()), "HTTP 404: Not here"),
        (Script::Status(429, "", no_quota.to_string()), "billing"),
        (Script::Status(400, "", String::new()), "HTTP 400"),
        (Script::Stream(vec![error_event("no such deployment".into())]), "no such deployment"),
        (Script::finished(Vec::new()), "empty reply"),
    ] {
        let client = ClientFixture::playing([script]);
        let mut command = client.command(&["-vv", "my words"]);
        let run = Run::of(command.env("OPENAI_API_KEY", KEY), "").fails(1, expected);

        let [request] = client.provider.take_requests().try_into().unwrap();
        assert_contains(request.header("authorization"), KEY);
        assert_lacks(&run.err, KEY);
        assert_eq!(client.home.files_holding(KEY), Vec::<PathBuf>::new());

        let [stored] = client.stored().try_into().unwrap();
        assert_eq!(stored["content"], "my words");
    }

    let closed_port = format!("http://127.0.0.1:{}", http::free_port());
    ClientFixture::new().run(&["--base-url", &closed_port, "hi"]).fails(1, "connection refused");
}

fn busy(status: u16) -> Script {
    Script::Status(status, "Retry-After: 0\r\n", "busy".into())
}

#[test]
fn busy_providers_are_retried_visibly_a_few_times() {
    let mut scripts = vec![busy(429), busy(503), Script::text("there")];
    scripts.extend(vec![busy(500); 4]);
    let client = ClientFixture::playing(scripts);

    let run = client.run(&["hi"]).ok();
    assert_eq!(run.out, "there\n");
    assert_eq!(run.err.matches("retrying in 0.0 s").count(), 2);
    client.run(&["hi"]).fails(1, "HTTP 500: busy");
    assert_eq!(client.provider.count(), 7);

    let come_back_tomorrow = Script::Status(429, "Retry-After: 86400\r\n", String::new());
    let client = ClientFixture::playing([come_back_tomorrow]);
    let mut terminal = client.terminal(&["hi"]);
    terminal.expect("retrying in 20.0 s");
    terminal.press("\x03");
    assert_eq!(terminal.finish(), 130);
}

fn refuse_all_but_the_basics(body: &Value) -> Script {
    for (field, refusal) in [
        ("stream_options", "Unknown field: stream_options"),
        ("tools", "gemma does not support tools"),
        ("max_tokens", "Use 'max_completion_tokens' instead"),
    ] {
        if body.get(field).is_some() {
            return Script::error(400, refusal);
        }
    }
    if body.to_string().contains("image_url") {
        return Script::error(500, "image input is not supported");
    }
    Script::text("fine")
}

#[test]
fn what_a_provider_refuses_is_dropped_and_said_once() {
    let client = ClientFixture::answering(refuse_all_but_the_basics);
    client.home.write("a.png", crate::fixture::PNG);

    let lines = "one\n/set temperature 0.5\ntwo\n";
    let run = client.run_lines(&["--max-tokens", "9", "-f", "a.png"], lines).ok();
    assert_eq!(run.err.matches("does not take").count(), 4);
    assert_eq!(client.provider.count(), 6);

    assert_eq!(client.provider.bodies()[0].get("temperature"), None);
    let last = client.provider.last();
    assert_eq!(last["max_completion_tokens"], 9);
    assert_eq!(last["temperature"], 0.5);
    assert_eq!(last.get("reasoning_effort"), None);
}

#[test]
fn keys_and_returned_fields_go_only_to_their_own_provider() {
    let call = json!({
        "id": "call_long_id",
        "function": {"name": "list_sessions"},
        "extra_content": {"google": {"thought_signature": "SIG"}},
    });
    let reply = event(json!({"reasoning_content": "THOUGHT", "tool_calls": [call]}));
    let client = ClientFixture::playing([Script::finished(vec![reply])]);
    let other = Provider::playing([]);
    client.configure(json!({"providers": {
        "other": {"baseUrl": other.url(), "apiKeyEnv": "OTHER_KEY"},
        "groq": {"baseUrl": other.url()},
    }}));

    let mut command = client.command(&["--lines", "-m", "qwen3:8b"]);
    command.envs([("OPENAI_API_KEY", "first"), ("OTHER_KEY", "second"), ("GROQ_API_KEY", "third")]);
    let lines = "one\n/model other:mistral:7b\ntwo\n/model\n/model groq:x\nthree\n";
    assert_contains(&Run::of(&mut command, lines).ok().out, "other:large");

    let to_own = client.provider.take_requests().pop().unwrap();
    assert_contains(&to_own.text(), "SIG");
    assert_contains(&to_own.text(), "THOUGHT");
    assert_eq!(to_own.json()["model"], "qwen3:8b");
    assert_eq!(to_own.header("authorization"), "Bearer first");

    let [to_other, to_groq] = other.take_requests().try_into().unwrap();
    // The call that carried the fields is there, and only they are gone.
    assert_contains(&to_other.text(), "tool_calls");
    assert_lacks(&to_other.text(), "SIG");
    assert_lacks(&to_other.text(), "THOUGHT");
    assert_eq!(to_other.json()["model"], "mistral:7b");
    assert_eq!(to_other.header("authorization"), "Bearer second");
    assert_eq!(to_groq.header("authorization"), "");

    client.run(&["-m", "anthropic:claude", "hi"]).fails(2, "set ANTHROPIC_API_KEY");
}

fn broken_call(id: &str) -> Value {
    json!({"id": id, "name": "x.y", "arguments": "{"})
}

/// A message that pays no heed to those around it.
fn random_message(random: &mut Rng) -> Value {
    match random.u8(..7) {
        0 => json!({"role": "assistant", "content": ""}),
        1 => {
            let ids = ["a", "b", "a"].into_iter().take(random.usize(1..4));
            let calls: Vec<_> = ids.map(broken_call).collect();
            json!({"role": "assistant", "content": "", "toolCalls": calls})
        }
        2 => {
            let content = "r".repeat(random.usize(..3_000));
            let call_id = random.choice(["a", "b", "c"]);
            json!({"role": "tool", "content": content, "toolCallId": call_id})
        }
        _ => {
            let role = random.choice(["user", "assistant", "system"]);
            json!({"role": role, "content": "some words ".repeat(random.usize(..60))})
        }
    }
}

/// The provider is the judge: it fails the test if it has to reject a request.
#[test]
fn any_stored_history_makes_a_valid_request() {
    let client = ClientFixture::new();
    let mut random = Rng::with_seed(8);
    for _ in 0..12 {
        let id = client.server().session((0..30).map(|_| random_message(&mut random)));
        let model = random.choice(["mistral-x", "x"]).unwrap();
        let window = random.choice(["900", "99000"]).unwrap();

        client.run(&["-r", &id, "-m", model, "--context-tokens", window, "hi"]).ok();
        assert_ends_with(&client.sent("user").pop().unwrap(), "hi");
    }
}

#[test]
fn requests_go_through_the_proxy_that_is_set() {
    let client = ClientFixture::new();
    let proxy = client.provider.url().replace("/v1", "");
    let mut command = client.bare_command(&["--base-url", "http://provider.invalid/v1", "hi"]);

    Run::of(command.env("HTTP_PROXY", proxy), "").ok();
    let requests = client.provider.take_requests();
    assert_eq!(requests[0].path(), "http://provider.invalid/v1/chat/completions");
}

/// A provider that sends `events`, and then keep-alives until the client hangs up.
fn endless_provider(events: String) -> http::Server {
    http::Server::start(0, move |_, mut stream| {
        http::respond(stream, 200, http::EVENTS, &events);
        while stream.write_all(KEEP_ALIVE.as_bytes()).is_ok() {
            std::thread::sleep(Duration::from_millis(100));
        }
    })
}

#[test]
fn keep_alives_do_not_keep_a_silent_stream_open() {
    for (ending, exit_code) in [(STOP_EVENT, 0), ("", 1)] {
        let provider = endless_provider(words("hello").concat() + ending);
        let client = ClientFixture::new();

        let run = client.run(&["--base-url", &provider.origin(), "--timeout", "1", "hi"]);
        assert_eq!(run.code, exit_code, "{run:#?}");
        assert_eq!(client.stored()[1]["content"], "hello");
    }
}

#[test]
fn one_odd_error_teaches_nothing_and_a_cut_off_call_does_not_run() {
    let client = ClientFixture::playing([
        Script::error(413, "no"),
        Script::error(500, "Unexpected error while parsing tool call"),
        Script::Stream(vec![unfinished_call(), LENGTH_EVENT.into()]),
    ]);

    client.run(&["hi"]).ok();
    assert_contains(&client.sent("tool")[0], "not run");
    assert_eq!(client.offered_tools(), OWN_TOOLS);
    assert!(!client.home.path(MODEL_STATE_FILE).exists());
}
