//! One budget of calls and time covers a whole turn.

use crate::fixture::{ClientFixture, assert_starts_with, fake_server};
use serde_json::json;
use std::{io::Write, time::Duration};
use testkit::{
    http,
    provider::{Script, tool_names, words},
};

#[test]
fn a_provider_that_trickles_for_ever_is_stopped_and_its_words_are_kept() {
    let provider = http::Server::start(0, |_, mut stream| {
        http::respond(stream, 200, http::EVENTS, "");
        while stream.write_all(words("on ").concat().as_bytes()).is_ok() {
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    let client = ClientFixture::new();
    client.run(&["--base-url", &provider.origin(), "--max-time", "2", "hi"]).fails(1, "--max-time");

    let reply = &client.stored()[1];
    assert_starts_with(reply["content"].as_str().unwrap(), "on ");
    assert_eq!(reply["incomplete"], true);
}

#[test]
fn five_delegates_that_loop_share_one_count_of_calls() {
    let client = ClientFixture::answering(|body| {
        let tool = tool_names(body).pop().unwrap_or("none");
        Script::call(tool, json!({"task": "again"}))
    });
    let agents = json!({
        "a": {"delegates": ["b"]}, "b": {"delegates": ["c"]}, "c": {"delegates": ["d"]},
        "d": {"delegates": ["e"]}, "e": {},
    });
    client.configure(json!({"agents": agents}));
    client.run(&["-a", "a", "-y", "go"]).fails(1, "--max-calls");
    assert_eq!(client.provider.take_requests().len(), 100);

    client.configure(json!({"agents": agents, "maxCalls": 7}));
    client.run(&["-a", "a", "-y", "go"]).fails(1, "maxCalls");
    assert_eq!(client.provider.count(), 7);
}

#[test]
fn retries_are_calls_too() {
    let client =
        ClientFixture::answering(|_| Script::Status(503, "Retry-After: 0\r\n", String::new()));
    client.run(&["--max-calls", "2", "hi"]).fails(1, "budget of model calls");
    assert_eq!(client.provider.count(), 2);
}

#[test]
fn the_time_that_the_user_takes_to_approve_does_not_count() {
    let client = ClientFixture::playing([Script::call("s__count", json!({}))]);
    client.configure(json!({"s": fake_server(&[])}));
    let mut terminal = client.terminal(&["--max-time", "4", "go"]);

    terminal.expect("Allow this call?");
    std::thread::sleep(Duration::from_secs(5));
    terminal.press("y\r");
    assert_eq!(terminal.finish(), 0);
}
