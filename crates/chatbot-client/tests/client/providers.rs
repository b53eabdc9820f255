//! Providers that answer oddly, fail, or refuse what others take.

use crate::Desk;
use serde_json::json;
use testkit::{
    Run, http,
    provider::{Provider, Script, event, words},
};

fn stream(text: &str) -> Script {
    Script::Stream(vec![text.into()])
}

#[test]
fn odd_but_whole_replies_are_normal() {
    let finish = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
    let plain = json!({"choices": [{"message": {"content": "hé"}}]}).to_string();
    for (flags, script) in [
        (
            &[][..],
            stream(&format!(
                "\u{feff}: keep-alive\n\ndata: {{\"choices\":[]}}\n\n{}{finish}",
                words("hé")[0]
            )),
        ),
        (&[], Script::Status(200, http::JSON, plain.clone())),
        (&["--no-stream"], Script::Status(200, http::JSON, plain)),
        (&["--no-stream"], Script::text("hé")),
        (
            &[],
            Script::finished(vec![
                event(json!({"reasoning_content": "pondering"})),
                event(json!({"content": "hé"})),
            ]),
        ),
    ] {
        let desk = Desk::playing([script]);
        assert_eq!(desk.run(&[flags, &["hi"]].concat()).ok().out, "hé\n");
        assert_eq!(
            (&desk.stored()[1]["content"], &desk.stored()[1]["incomplete"]),
            (&json!("hé"), &json!(null))
        );
        assert_eq!(desk.provider.last()["stream"] == true, flags.is_empty());
    }
}

#[test]
fn calls_that_cannot_run_get_an_error_and_the_turn_goes_on() {
    let nameless = event(json!({"tool_calls": [{"function": {"name": "list_sessions"}}]}));
    let desk = Desk::playing([
        Script::calls(&[("add_system_note", json!("{\"note\": \"hal")), ("rm -rf", json!({}))]),
        Script::finished(vec![nameless]),
    ]);
    desk.run(&["hi"]).ok();
    let results = desk.sent("tool");
    assert!(
        results[0].contains("not run")
            && results[1].contains("add_system_note, list_sessions")
            && results[2].contains("sessionId"),
        "{results:?}"
    );
    assert!(!desk.sent("system")[0].contains("hal"));
}

#[test]
fn a_broken_stream_keeps_what_came() {
    let half_call =
        event(json!({"tool_calls": [{"id": "c", "function": {"name": "end_session"}}]}));
    for (script, expected) in [
        (Script::Stream([words("so far"), vec![half_call]].concat()), "broke"),
        (Script::Stall(words("so far")), "stalled"),
        (
            Script::Stream(
                [
                    words("so far"),
                    vec!["data: {\"error\": {\"message\": \"GPU fell over\"}}\n\n".into()],
                ]
                .concat(),
            ),
            "GPU fell over",
        ),
    ] {
        let desk = Desk::playing([script]);
        assert_eq!(desk.run(&["--timeout", "1", "hi"]).fails(1, expected).out, "so far\n");
        assert_eq!(
            (&desk.stored()[1]["content"], &desk.stored()[1]["incomplete"]),
            (&json!("so far"), &json!(true))
        );
        desk.run(&["-c", "go on"]).ok();
    }
}

#[test]
fn errors_that_will_not_pass_stop_at_once_and_say_what_to_fix() {
    for (script, expected) in [
        (Script::error(401, "Incorrect API key provided: sk-very-secret"), "OPENAI_API_KEY"),
        (Script::error(402, "Pay up"), "billing"),
        (Script::Status(404, "", "<html>Not here</html>".into()), "HTTP 404: Not here"),
        (
            Script::Status(429, "", json!({"error": {"code": "insufficient_quota"}}).to_string()),
            "billing",
        ),
        (Script::Status(400, "", String::new()), "HTTP 400"),
        (stream("data: {\"error\": \"no such deployment\"}\n\n"), "no such deployment"),
        (Script::finished(Vec::new()), "empty reply"),
    ] {
        let desk = Desk::playing([script]);
        let run =
            Run::of(desk.command(&["-vv", "my words"]).env("OPENAI_API_KEY", "sk-very-secret"), "")
                .fails(1, expected);
        assert!(
            !run.err.contains("sk-very-secret")
                && desk.home.files_holding("sk-very-secret").is_empty()
        );
        assert_eq!(
            (desk.provider.count(), desk.stored().len(), &desk.stored()[0]["content"]),
            (1, 1, &json!("my words"))
        );
    }
    let desk = Desk::playing([]);
    desk.run(&["--base-url", &format!("http://127.0.0.1:{}", http::free_port()), "hi"])
        .fails(1, "connection refused");
}

#[test]
fn busy_providers_are_retried_visibly_a_few_times() {
    let busy = |status| Script::Status(status, "Retry-After: 0\r\n", "busy".into());
    let desk = Desk::playing([
        busy(429),
        busy(503),
        Script::text("there"),
        busy(500),
        busy(500),
        busy(500),
        busy(500),
    ]);
    assert_eq!(desk.run(&["hi"]).ok().err.matches("retrying in 0.0 s").count(), 2);
    desk.run(&["hi"]).fails(1, "HTTP 500: busy");
    assert_eq!(desk.provider.count(), 7);

    let desk = Desk::playing([Script::Status(429, "Retry-After: 86400\r\n", String::new())]);
    let mut terminal = desk.terminal(&["hi"]);
    terminal.expect("retrying in 20.0 s");
    terminal.press("\x03");
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn what_a_provider_refuses_is_dropped_and_said_once() {
    let desk = Desk::answering(|body| {
        let refusals = [
            ("stream_options", "Unknown field: stream_options"),
            ("tools", "gemma does not support tools"),
            ("max_tokens", "Use 'max_completion_tokens' instead"),
        ];
        match refusals.iter().find(|(field, _)| body.get(field).is_some()) {
            Some((_, message)) => Script::error(400, message),
            None if body.to_string().contains("image_url") => {
                Script::error(500, "image input is not supported")
            }
            None => Script::text("fine"),
        }
    });
    desk.home.write("a.png", b"\x89PNG");
    let run =
        desk.lines(&["--max-tokens", "9", "-f", "a.png"], "one\n/set temperature 0.5\ntwo\n").ok();
    assert_eq!((run.err.matches("does not take").count(), desk.provider.count()), (4, 6));
    assert_eq!(
        (&desk.provider.last()["max_completion_tokens"], &desk.provider.last()["temperature"]),
        (&json!(9), &json!(0.5))
    );
    assert!(
        desk.provider.bodies()[0].get("temperature").is_none()
            && desk.provider.last().get("reasoning_effort").is_none()
    );
}

#[test]
fn keys_and_returned_fields_go_only_to_their_own_provider() {
    let call = json!({"id": "call_long_id", "function": {"name": "list_sessions"}, "extra_content": {"google": {"thought_signature": "SIG"}}});
    let desk = Desk::playing([Script::finished(vec![event(
        json!({"reasoning_content": "THOUGHT", "tool_calls": [call]}),
    )])]);
    let other = Provider::playing([]);
    desk.configure(json!({"providers": {"other": {"baseUrl": other.url(), "apiKeyEnv": "OTHER_KEY"}, "groq": {"baseUrl": other.url()}}}));
    let mut command = desk.command(&["--lines", "-m", "qwen3:8b"]);
    command.envs([("OPENAI_API_KEY", "first"), ("OTHER_KEY", "second"), ("GROQ_API_KEY", "third")]);
    let run =
        Run::of(&mut command, "one\n/model other:mistral:7b\ntwo\n/model\n/model groq:x\nthree\n")
            .ok();

    let own = desk.provider.take_requests().pop().unwrap();
    assert!(
        own.text().contains("SIG")
            && own.text().contains("THOUGHT")
            && own.json()["model"] == "qwen3:8b"
            && own.header("authorization") == "Bearer first"
    );
    let requests = other.take_requests();
    assert!(
        !requests[0].text().contains("SIG")
            && !requests[0].text().contains("THOUGHT")
            && requests[0].json()["model"] == "mistral:7b"
    );
    assert_eq!(
        [requests[0].header("authorization"), requests[1].header("authorization")],
        ["Bearer second", ""]
    );
    assert!(run.out.contains("other:large"));
    desk.run(&["-m", "anthropic:claude", "hi"]).fails(2, "set ANTHROPIC_API_KEY");
}

#[test]
fn any_stored_history_makes_a_valid_request() {
    let desk = Desk::playing([]);
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..12 {
        let mut message = |_| match random.u8(..7) {
            0 => json!({"role": "assistant", "content": ""}),
            1 => {
                json!({"role": "assistant", "content": "", "toolCalls": (["a", "b", "a"][..random.usize(1..4)].iter().map(|id| json!({"id": id, "name": "x.y", "arguments": "{"})).collect::<Vec<_>>())})
            }
            2 => {
                json!({"role": "tool", "content": "r".repeat(random.usize(..3_000)), "toolCallId": random.choice(["a", "b", "c"])})
            }
            _ => {
                json!({"role": random.choice(["user", "assistant", "system"]), "content": "some words ".repeat(random.usize(..60))})
            }
        };
        let id = testkit::Mcp::session(&mut desk.server(), (0..30).map(&mut message));
        desk.run(&[
            "-r",
            &id,
            "-m",
            random.choice(["mistral-x", "x"]).unwrap(),
            "--context-tokens",
            random.choice(["900", "99000"]).unwrap(),
            "hi",
        ])
        .ok();
        assert!(desk.sent("user").last().unwrap().ends_with("hi"));
    }
}

#[test]
fn requests_go_through_the_proxy_that_is_set() {
    let desk = Desk::playing([]);
    let proxy = desk.provider.url().replace("/v1", "");
    Run::of(
        desk.bare(&["--base-url", "http://provider.invalid/v1", "hi"]).env("HTTP_PROXY", proxy),
        "",
    )
    .ok();
    assert_eq!(
        desk.provider.take_requests()[0].path(),
        "http://provider.invalid/v1/chat/completions"
    );
}

#[test]
fn keep_alives_do_not_keep_a_silent_stream_open() {
    for (ending, code) in [("data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n", 0), ("", 1)] {
        let endless = http::Server::start(0, move |_, mut stream| {
            http::respond(stream, 200, http::EVENTS, &(words("hello").concat() + ending));
            while std::io::Write::write_all(&mut stream, b": keep-alive\n\n").is_ok() {
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        });
        let desk = Desk::playing([]);
        assert_eq!(desk.run(&["--base-url", &endless.origin(), "--timeout", "1", "hi"]).code, code);
        assert_eq!(desk.stored()[1]["content"], "hello");
    }
}

#[test]
fn one_odd_error_teaches_nothing_and_a_cut_off_call_does_not_run() {
    let cut = [
        event(json!({"tool_calls": [{"id": "c", "function": {"name": "end_session"}}]})),
        "data: {\"choices\":[{\"finish_reason\":\"length\"}]}\n\n".into(),
    ];
    let desk = Desk::playing([
        Script::error(413, "no"),
        Script::error(500, "Unexpected error while parsing tool call"),
        Script::Stream(cut.into()),
    ]);
    desk.run(&["hi"]).ok();
    assert!(
        desk.sent("tool")[0].contains("not run")
            && testkit::provider::tool_names(&desk.provider.last()).len() == 4
    );
    assert!(!desk.home.path("state/models.json").exists());
}
