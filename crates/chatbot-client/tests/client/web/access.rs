//! Who gets in.

use super::served::{COMPLETIONS, FORM, KEY, SERVE, Served, texts_in};
use crate::fixture::{ClientFixture, assert_contains};
use testkit::{
    Signal, http, kill,
    provider::{Script, words},
    wait_until,
};

#[test]
fn everything_but_health_needs_the_key() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    assert_eq!(served.send_as("", "", "GET /health", "").status(), 200);
    for key in ["", "wrong"] {
        for target in
            ["GET /", "GET /memories", "GET /export?format=json", "POST /send", "GET /v1/models"]
        {
            assert_eq!(served.send_as(key, FORM, target, "").status(), 401, "{target}");
        }
    }
    assert_eq!(
        served.send_as("wrong", "", COMPLETIONS, "{}").json()["error"]["code"],
        "invalid_api_key"
    );
    assert_contains(served.get("/").header("content-security-policy"), "default-src 'none'");
}

#[test]
fn the_link_logs_in_once_and_the_key_is_kept() {
    let client = ClientFixture::new();
    let served = Served::start(&mut client.command(&SERVE));
    let link = format!("GET {}", served.login_url.strip_prefix(&served.url("")).unwrap());
    let first = served.send_as("", "", &link, "");
    assert_contains(first.header("set-cookie"), "; HttpOnly; SameSite=Lax");
    assert_eq!(served.send_as("", "", &link, "").status(), 401);

    let cookie = format!("Cookie: {}\r\n", first.header("set-cookie").split(';').next().unwrap());
    assert_eq!(served.send_as("", &cookie, "GET /", "").status(), 200);
    served.send_as("", &cookie, "POST /logout", "");
    assert_eq!(served.send_as("", &cookie, "GET /", "").status(), 401);

    let key = client.home.read("state/serve-key");
    let again = Served::start(&mut client.command(&SERVE));
    assert_eq!(again.send_as(&key, "", "GET /v1/models", "").status(), 200);
}

#[test]
fn a_foreign_origin_or_host_is_refused_even_with_the_key() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &["--allow-host", "chat.example.com"]);
    let port = served.daemon.port;
    let status_with = |headers: String| {
        let mut http = http::Client::new(port, "");
        http.headers = format!("{headers}\r\nAuthorization: Bearer {KEY}\r\n");
        http.send("GET /v1/models", "").unwrap().status()
    };
    let own = format!("Host: localhost:{port}");
    assert_eq!(status_with(format!("{own}\r\nOrigin: http://localhost:{port}")), 200);
    assert_eq!(
        status_with("Host: chat.example.com\r\nOrigin: https://chat.example.com".into()),
        200
    );
    for other in ["Origin: http://localhost:1", "Origin: null", "Sec-Fetch-Site: same-site"] {
        assert_eq!(status_with(format!("{own}\r\n{other}")), 403, "{other}");
    }
    assert_eq!(status_with(format!("Host: example.com:{port}")), 403);
}

#[test]
fn a_chat_has_one_turn_at_a_time_and_stopping_the_server_stores_it() {
    let client = ClientFixture::playing([Script::Stall(words("Half a reply "))]);
    let mut served = Served::new(&client, &[]);
    let sent = served.post_as(KEY, "/send", "text=Hello");
    let id = sent.header("location").strip_prefix("/s/").unwrap();
    assert_eq!(served.post_as(KEY, "/send", &format!("text=More&session={id}")).status(), 409);

    wait_until("the reply has begun", || !client.home.files_holding("Half a reply").is_empty());
    kill(served.daemon.child.id(), Signal::SIGTERM);
    served.daemon.child.wait().unwrap();
    assert_eq!(texts_in(&client, id), ["Hello", "Half a reply "]);
}

#[test]
fn other_words_after_serve_are_a_prompt() {
    let client = ClientFixture::new();
    client.run(&["serve", "tea"]).ok();
    assert_eq!(client.sent("user"), ["serve tea"]);
}
