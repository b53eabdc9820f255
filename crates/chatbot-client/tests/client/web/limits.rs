//! Limits from just below and from above, in a server whose memory and processor time are capped.

use super::served::{COMPLETIONS, FORM, KEY, SERVE, Served, history};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use std::{io::Write, net::TcpStream};
use testkit::{
    Mcp,
    provider::{Script, words},
};

const MIB: usize = 1 << 20;

fn serve_capped(client: &ClientFixture) -> Served {
    Served::start(client.capped_command(&SERVE).env("CHATBOT_SERVE_KEY", KEY))
}

#[test]
fn the_size_of_a_request() {
    let client = ClientFixture::new();
    let served = serve_capped(&client);

    let refused = served.complete(&history(&[&"a".repeat(32 * MIB)]));
    assert_eq!(refused.status(), 413);
    assert_contains(&refused.text(), "33554432");
    let refused = served.post_as(KEY, "/send", &format!("text={}", "a".repeat(7 * MIB)));
    assert_contains(&refused.text(), "6291456");
    assert_eq!(client.session_count(), 0);
    assert_eq!(client.provider.count(), 0);

    let padded = " ".repeat(32 * MIB - 200) + &history(&["hi"]).to_string();
    assert_eq!(served.send_as(KEY, "", COMPLETIONS, &padded).status(), 200);
}

/// Each takes some dozens of bytes once it is read, and two in the request.
#[test]
fn the_values_in_a_request() {
    let client = ClientFixture::new();
    let served = serve_capped(&client);
    let with_values = |count: usize| {
        let message = format!(r#"{{"role":"user","content":"hi","x":[{}0]}}"#, "0,".repeat(count));
        let body = format!(r#"{{"model":"small","messages":[{message}]}}"#);
        served.send_as(KEY, "", COMPLETIONS, &body)
    };

    assert_eq!(with_values(999_000).status(), 200);
    let refused = with_values(16_000_000);
    assert_eq!(refused.status(), 413);
    assert_contains(&refused.text(), "1,000,000 values");
}

fn with_tools(count: usize) -> Value {
    let tool = |number| json!({"type": "function", "function": {"name": format!("t{number}")}});
    let mut request = history(&["hi"]);
    request["tools"] = (0..count).map(tool).collect();
    request
}

#[test]
fn the_messages_and_tools_of_a_request() {
    let client = ClientFixture::new();
    let served = serve_capped(&client);

    assert_eq!(served.complete(&history(&vec!["hi"; 9_999])).status(), 200);
    assert_contains(&served.complete(&history(&vec!["hi"; 100_001])).text(), "up to 10000");

    assert_eq!(served.complete(&with_tools(128)).status(), 200);
    assert_eq!(client.offered_tools().len(), 128);
    assert_contains(&served.complete(&with_tools(20_000)).text(), "limit is 128 tools");
}

#[test]
fn open_turns() {
    let client = ClientFixture::answering(|_| Script::Stall(words("Half ")));
    let served = serve_capped(&client);
    for _ in 0..256 {
        assert_eq!(served.post_as(KEY, "/send", "text=Hello").status(), 303);
    }
    let refused = served.post_as(KEY, "/send", "text=Hello");
    assert_eq!(refused.status(), 429);
    assert_contains(&refused.text(), "limit of 256 turns");
}

#[test]
fn browsers_with_one_key() {
    let client = ClientFixture::new();
    let served = serve_capped(&client);
    let log_in = || {
        let answer = served.send_as("", FORM, "POST /login", &format!("key={KEY}"));
        format!("Cookie: {}\r\n", answer.header("set-cookie").split(';').next().unwrap())
    };
    let status_with = |cookie: &str| served.send_as("", cookie, "GET /", "").status();

    let cookies = Vec::from_iter((0..32).map(|_| log_in()));
    assert_eq!(status_with(&cookies[0]), 200);
    log_in();
    assert_eq!(status_with(&cookies[0]), 401);
    assert_eq!(status_with(&cookies[1]), 200);
}

#[test]
fn files_that_wait_for_their_message() {
    for (room_for, bytes) in [(100, 1), (8, 4 * MIB)] {
        let client = ClientFixture::new();
        let served = serve_capped(&client);
        let upload = || {
            let answer = served.send_as(KEY, "", "POST /files?name=a.txt", &"x".repeat(bytes));
            answer.json()["id"].as_str().unwrap().to_owned()
        };
        let send = |id: &str| served.post_as(KEY, "/send", &format!("text=Hello&files={id}"));

        let ids = Vec::from_iter((0..=room_for).map(|_| upload()));
        assert_contains(&send(&ids[0]).text(), "no longer here");
        assert_eq!(send(&ids[1]).status(), 303);
    }
}

/// The page of a session whose one reply is this.
fn page_with(reply: &str) -> String {
    let client = ClientFixture::new();
    let id = client.server().session([json!({"role": "assistant", "content": reply})]);
    serve_capped(&client).get(&format!("/s/{id}")).text()
}

#[test]
fn code_and_formulas() {
    let code = |lines| format!("```rust\n{}```", "let x = 1;\n".repeat(lines));
    assert_contains(&page_with(&code(2_700)), "class=\"keyword\"");
    assert_lacks(&page_with(&code(9_000)), "class=\"keyword\"");

    let nested = |depth| format!("$$\n{}x{}\n$$", "{".repeat(depth), "}".repeat(depth));
    assert_contains(&page_with(&nested(400)), "<math");
    assert_lacks(&page_with(&nested(40_000)), "<math");

    let long = |terms| format!("$$\n{}1\n$$", "1+".repeat(terms));
    assert_contains(&page_with(&long(990)), "<math");
    assert_lacks(&page_with(&long(40_000)), "<math");
}

#[test]
fn what_a_page_shows_at_once() {
    let with_length = |bytes: usize| page_with(&format!("{}Finis", "word ".repeat(bytes / 5 - 1)));
    assert_contains(&with_length(100_000), "Finis");
    assert_lacks(&with_length(5 * MIB), "Finis");

    let client = ClientFixture::new();
    let said = |number| json!({"role": "user", "content": format!("Otter number {number}.")});
    let id = client.server().session((0..5_000).map(said));
    let served = serve_capped(&client);
    let page = served.get(&format!("/s/{id}")).text();
    assert_contains(&page, "number 4940.");
    assert_lacks(&page, "number 4939.");
    assert_eq!(served.get("/search?q=otter").text().matches("<mark>").count(), 50);
}

#[test]
fn idle_connections_and_half_sent_bodies_keep_nobody_out() {
    let client = ClientFixture::new();
    let program = client.command(&SERVE);
    let mut command = client.home.command("sh");
    command
        .args(["-c", r#"ulimit -S -n 256 && exec "$0" "$@""#])
        .arg(program.get_program())
        .args(SERVE);
    command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let served = Served::start(command.env("CHATBOT_SERVE_KEY", KEY));

    let connect = || TcpStream::connect(("127.0.0.1", served.daemon.port)).unwrap();
    let _idle = Vec::from_iter(std::iter::repeat_with(connect).take(100));
    let head = format!(
        "{COMPLETIONS} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nAuthorization: Bearer {KEY}\r\n",
        served.daemon.port
    );
    let mut half_sent = Vec::from_iter(std::iter::repeat_with(connect).take(300));
    for stream in &mut half_sent {
        write!(stream, "{head}Content-Length: 100\r\n\r\n{{").unwrap();
    }

    assert_eq!(served.get("/health").status(), 200);
    served.filed_in(&history(&["Hello"]));
    let padding = format!("X-Padding: {}\r\n", "a".repeat(200_000));
    assert_eq!(served.send_as(KEY, &padding, "GET /health", "").status(), 431);
}

#[test]
fn standing_instructions() {
    let client = ClientFixture::new();
    let served = serve_capped(&client);
    let save = |length| {
        served.post_as(KEY, "/setup/instructions", &format!("value={}", "a".repeat(length)))
    };

    assert_eq!(save(32_000).status(), 204);
    assert_contains(&save(32_001).text(), "limit of 32000 characters");
}
