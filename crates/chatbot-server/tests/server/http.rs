//! The shared server.

use crate::{Site, UNKNOWN, said};
use serde_json::{Value, json};
use std::{
    io::{BufReader, Write},
    net::TcpStream,
};
use testkit::{
    Daemon, Mcp, Rpc, Signal,
    http::{Client, Message},
};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn status(server: &Daemon, headers: &str, route: &str, body: &str) -> u16 {
    let mut client = Client::new(server.port, "");
    client.headers =
        if headers.starts_with("Host") { headers.into() } else { client.headers + headers };
    client.send(route, body).unwrap().status()
}

#[test]
fn tokens_share_a_user_name_their_author_and_are_revoked_one_by_one() {
    for site in [Site::default(), Site::sqlite()].into_iter().chain(Site::postgres()) {
        let log = std::fs::File::create(site.home.path("log")).unwrap();
        let server = Daemon::http(site.command(&["-vv"]).stderr(log));
        let tokens = ["ada", "bob"].map(|name| site.token(&[name, "--user", "support"]));
        site.run(&["token", "add", "ada"]).fails(1, "already");
        let [mut ada, mut bob] = tokens.clone().map(|token| Client::new(server.port, &token));
        let id =
            ada.session([json!({"role": "user", "content": "confidential", "author": "forged"})]);
        assert_eq!(bob.messages(&id)[0]["author"], "ada");
        for token in ["", "cbt_wrong"] {
            assert_eq!(
                Client::new(server.port, token).send("POST /mcp", PING).unwrap().status(),
                401
            );
        }
        site.run(&["token", "revoke", "ada"]).ok();
        testkit::wait_until("the token stops working", || {
            ada.send("POST /", PING).unwrap().status() == 401
        });
        assert_eq!(bob.send("POST /", PING).unwrap().status(), 200);
        assert!(
            site.home.files_holding(&tokens[1]).is_empty()
                && !site.home.files_holding("confidential").contains(&site.home.path("log"))
        );
    }
}

/// The tools come from the server's own list, so a new one is covered without anyone thinking of it.
#[test]
fn another_users_session_looks_like_none_in_every_tool() {
    for site in [Site::default(), Site::sqlite()].into_iter().chain(Site::postgres()) {
        let server = Daemon::http(site.command(&[]).env("RUST_LOG", "off"));
        let [mut owner, mut stranger] =
            ["owner", "stranger"].map(|name| Client::new(server.port, &site.token(&[name])));
        let id = owner.session([said("secret zebra")]);
        assert_eq!(owner.found(json!({"query": "zebra"}), "id").len(), 1);
        let before = site.run(&["export", "--user", "owner"]).ok().out;
        let tools = stranger.request("tools/list", json!({})).unwrap()["result"]["tools"].take();
        let mut tools = tools.as_array().unwrap().clone();
        // It makes a session of the stranger's own under the id, which the others would then find.
        tools.sort_by_key(|tool| tool["name"] == "import_session");
        assert!(tools.len() >= 17);
        for (tool, with_optional_ids) in tools.iter().flat_map(|tool| [(tool, true), (tool, false)])
        {
            let schema = &tool["inputSchema"];
            let mut answer = |session: &str| {
                let value = |(name, field): (&String, &Value)| {
                    let is_required = schema["required"].as_array().unwrap().contains(&json!(name));
                    let value = match (name.as_str(), field["type"].as_str().unwrap()) {
                        ("sessionId" | "parent" | "id", _) if is_required || with_optional_ids => {
                            json!(session)
                        }
                        _ if !is_required => return None,
                        (_, "integer") => json!(0),
                        (_, "array") => json!([said("x")]),
                        _ => field["enum"].get(0).cloned().unwrap_or("zebra".into()),
                    };
                    Some((name.clone(), value))
                };
                let arguments = Value::Object(
                    schema["properties"].as_object().unwrap().iter().filter_map(value).collect(),
                );
                let is_named = arguments.to_string().contains(session);
                let answer = stranger.try_call(tool["name"].as_str().unwrap(), arguments).unwrap();
                assert!(
                    is_named
                        || !format!("{answer:?}").contains(&id)
                            && !format!("{answer:?}").contains("secret"),
                    "{tool}"
                );
                is_named.then(|| format!("{answer:?}").replace(session, "ID"))
            };
            assert_eq!(answer(&id), answer(UNKNOWN), "{tool}");
            if tool["name"] == "delete_session" {
                let [known, unknown] = [id.as_str(), UNKNOWN].map(|id| {
                    stranger
                        .request(
                            "resources/read",
                            json!({"uri": format!("chatbot://sessions/{id}")}),
                        )
                        .unwrap()
                        .to_string()
                        .replace(id, "ID")
                });
                assert!(
                    known == unknown
                        && !stranger
                            .request("resources/list", json!({}))
                            .unwrap()
                            .to_string()
                            .contains(&id)
                );
            }
        }
        assert_eq!(site.run(&["export", "--user", "owner"]).ok().out, before);
    }
}

#[test]
fn foreign_hosts_and_origins_are_refused_unless_allowed() {
    let site = Site::default();
    let server = Daemon::http(&mut site.command(&[
        "--no-auth",
        "--allow-host",
        "chat.example",
        "--allow-origin",
        "https://app.example",
    ]));
    for (headers, expected) in [
        ("Origin: https://evil.example\r\n", 403),
        ("Origin: null\r\n", 403),
        ("Origin: http://localhost.evil.example\r\n", 403),
        ("Host: evil.example\r\n", 403),
        ("Origin: http://localhost:3000\r\n", 200),
        ("Host: Chat.example:443\r\nOrigin: https://app.example\r\n", 200),
    ] {
        assert_eq!(status(&server, headers, "POST /mcp", PING), expected, "{headers}");
    }
    site.run(&["--http", "0.0.0.0:0", "--no-auth"]).fails(2, "loopback");
}

#[test]
fn old_and_new_revisions_need_no_session() {
    let site = Site::default();
    let server = Daemon::http(&mut site.command(&["--no-auth"]));
    let mut client = Client::new(server.port, "");
    assert_eq!(
        client.request("initialize", Rpc::hello("2025-03-26")).unwrap()["result"]["protocolVersion"],
        "2025-03-26"
    );
    client.headers +=
        "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: list_sessions\r\n";
    assert_eq!(
        client
            .request("tools/call", json!({"name": "list_sessions", "_meta": Rpc::stateless_meta()}))
            .unwrap()["result"]["content"][0]["text"],
        "[]"
    );
}

#[test]
fn limits_are_answered_at_once_and_counted() {
    let site = Site::default();
    let server = Daemon::http(&mut site.command(&[
        "--max-requests-per-second",
        "2",
        "--max-connections",
        "40",
    ]));
    let [greedy, modest] = ["greedy", "modest"]
        .map(|name| format!("Authorization: Bearer {}\r\n", site.token(&[name])));
    assert_eq!(status(&server, &greedy, "POST /mcp", &"x".repeat(17 << 20)), 413);
    assert!((0..30).any(|_| status(&server, &greedy, "POST /mcp", PING) == 429));
    assert_eq!(status(&server, &modest, "POST /mcp", PING), 200);
    let metrics = Client::new(server.port, "").send("GET /metrics", "").unwrap().text();
    assert!(
        metrics.contains("chatbot_http_requests_total{status=\"429\"} 1\n")
            && !metrics.contains("greedy"),
        "{metrics}"
    );
    let _crowd: Vec<_> =
        (0..40).map(|_| TcpStream::connect(("127.0.0.1", server.port)).unwrap()).collect();
    assert_eq!(status(&server, "", "GET /health", ""), 503);
}

#[test]
fn a_slow_client_holds_nobody_up_and_sigterm_lets_it_finish() {
    let site = Site::default();
    let mut server = Daemon::http(&mut site.command(&["--no-auth"]));
    let connect = || TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    let (mut slow, mut silent) = (connect(), connect());
    silent.write_all(b"POST /mc").unwrap();
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream";
    write!(slow, "{head}\r\nContent-Length: {}\r\n\r\n", PING.len()).unwrap();
    let mut answers = BufReader::new(slow.try_clone().unwrap());
    assert_eq!(Message::read(&mut answers).unwrap().status(), 100);
    assert_eq!(status(&server, "", "POST /mcp", PING), 200);
    testkit::kill(server.child.id(), Signal::SIGTERM);
    testkit::wait_until("it stops listening", || {
        TcpStream::connect(("127.0.0.1", server.port)).is_err()
    });
    slow.write_all(PING.as_bytes()).unwrap();
    assert_eq!(Message::read(&mut answers).unwrap().status(), 200);
    assert!(server.child.wait().unwrap().success());
}
