//! The shared server.

use crate::{
    site::Site,
    support::{Calls, PING, assert_contains, assert_lacks},
};
use serde_json::json;
use std::{
    io::{self, BufReader, Write},
    net::{Shutdown, TcpStream},
};
use testkit::{
    Daemon, Mcp, Rpc, Signal,
    http::{Client, Message},
};

const NO_TOKEN: &str = "";
const MCP_HEAD: &str = "POST /mcp HTTP/1.1\r\n\
    Host: localhost\r\n\
    Content-Type: application/json\r\n\
    Accept: application/json, text/event-stream\r\n";

/// Sends one request on a new connection. `headers` may begin with a `Host` to replace the usual.
fn send(server: &Daemon, headers: &str, route: &str, body: &str) -> Message {
    let mut client = Client::new(server.port, NO_TOKEN);
    if headers.starts_with("Host") {
        client.headers.clear();
    }
    client.headers += headers;
    client.send(route, body).unwrap()
}

fn ping(server: &Daemon, headers: &str) -> Message {
    send(server, headers, "POST /mcp", PING)
}

fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

fn connect(server: &Daemon) -> io::Result<TcpStream> {
    TcpStream::connect(("127.0.0.1", server.port))
}

#[test]
fn tokens_share_a_user_name_their_author_and_are_revoked_one_by_one() {
    for site in Site::of_every_store() {
        let server = Daemon::http(site.command(&["-vv"]).stderr(site.create_log()));
        let adas_token = site.token(&["ada", "--user", "support"]);
        let bobs_token = site.token(&["bob", "--user", "support"]);
        site.run(&["token", "add", "ada"]).fails(1, "already");

        let mut ada = Client::new(server.port, &adas_token);
        let mut bob = Client::new(server.port, &bobs_token);
        let id =
            ada.session([json!({"role": "user", "content": "confidential", "author": "forged"})]);
        assert_eq!(bob.messages(&id)[0]["author"], "ada");
        for headers in [String::new(), bearer("cbt_wrong")] {
            let refusal = ping(&server, &headers);
            assert_eq!(refusal.status(), 401);
            assert_eq!(refusal.header("www-authenticate"), "Bearer");
        }

        site.run(&["token", "revoke", "ada"]).ok();
        testkit::wait_until("the token stops working", || {
            ada.send("POST /", PING).unwrap().status() == 401
        });
        assert_eq!(bob.send("POST /", PING).unwrap().status(), 200);

        assert!(site.holds("confidential"));
        assert!(!site.holds(&bobs_token));
        assert_contains(&site.log(), "append_messages");
        assert_lacks(&site.log(), "confidential");
    }
}

#[test]
fn foreign_hosts_and_origins_are_refused_unless_allowed() {
    let site = Site::default();
    let server = site.serve_http(&[
        "--no-auth",
        "--allow-host",
        "chat.example",
        "--allow-origin",
        "https://app.example",
    ]);
    let cases = [
        ("Origin: https://evil.example\r\n", 403),
        ("Origin: null\r\n", 403),
        ("Origin: http://localhost.evil.example\r\n", 403),
        ("Host: evil.example\r\n", 403),
        ("Origin: http://localhost:3000\r\n", 403),
        ("Host: localhost:3000\r\nOrigin: http://localhost:3000\r\n", 200),
        ("Host: Chat.example:443\r\nOrigin: https://app.example\r\n", 200),
    ];
    for (headers, expected) in cases {
        assert_eq!(ping(&server, headers).status(), expected, "{headers}");
    }

    site.run(&["--http", "0.0.0.0:0", "--no-auth"]).fails(2, "loopback");
}

#[test]
fn only_a_page_at_an_allowed_origin_may_read_answers() {
    let site = Site::default();
    let server = site.serve_http(&["--allow-origin", "https://app.example"]);
    let allowed =
        "Origin: https://app.example\r\nAccess-Control-Request-Headers: authorization\r\n";

    let preflight = send(&server, allowed, "OPTIONS /mcp", "");
    assert_eq!(preflight.status(), 204);
    assert_eq!(preflight.header("access-control-allow-origin"), "https://app.example");
    assert_eq!(preflight.header("access-control-allow-headers"), "authorization");

    let refusal = ping(&server, allowed);
    assert_eq!(refusal.status(), 401);
    assert_eq!(refusal.header("access-control-allow-origin"), "https://app.example");

    let foreign = send(&server, "Origin: https://other.example\r\n", "OPTIONS /mcp", "");
    assert_eq!(foreign.status(), 403);
    assert_eq!(foreign.header("access-control-allow-origin"), "");
}

#[test]
fn only_mcp_needs_a_token_and_any_other_route_points_to_it() {
    let site = Site::default();
    let server = site.serve_http(&[]);
    let cases = [
        ("GET /health", 200),
        ("GET /metrics", 200),
        ("OPTIONS /anything", 204),
        ("POST /", 401),
        ("GET /mcp", 401),
        ("POST /mcp/", 401),
        ("POST /health", 404),
        ("POST /metrics", 404),
        ("GET /mcp/tools", 404),
    ];
    for (route, expected) in cases {
        let answer = send(&server, "", route, "");
        assert_eq!(answer.status(), expected, "{route}");
        assert_eq!(answer.header("content-type"), "text/plain; charset=utf-8", "{route}");
        assert_eq!(answer.header("allow"), "", "{route}");
    }
    assert_eq!(send(&server, "", "GET /sse", "").text(), "MCP is at /mcp\n");
}

#[test]
fn a_body_that_is_cut_off_or_grows_past_the_limit_is_refused() {
    let site = Site::default();
    let server = site.serve_http(&["--no-auth"]);

    let mut cut = connect(&server).unwrap();
    write!(cut, "{MCP_HEAD}Content-Length: 100\r\n\r\n{PING}").unwrap();
    cut.shutdown(Shutdown::Write).unwrap();
    assert_eq!(Message::read(&mut BufReader::new(cut)).unwrap().status(), 400);

    let mut chunked = connect(&server).unwrap();
    let chunk = " ".repeat((16 << 20) + 1);
    write!(chunked, "{MCP_HEAD}Transfer-Encoding: chunked\r\n\r\n").unwrap();
    write!(chunked, "{:x}\r\n{chunk}", chunk.len()).unwrap();
    let refusal = Message::read(&mut BufReader::new(chunked)).unwrap();
    assert_eq!(refusal.status(), 413);
    assert_contains(&refusal.text(), "16 MiB");
}

#[test]
fn old_and_new_revisions_need_no_session() {
    let site = Site::default();
    let server = site.serve_http(&["--no-auth"]);
    let mut client = Client::new(server.port, NO_TOKEN);

    let greeting = client.result("initialize", Rpc::hello("2025-03-26"));
    assert_eq!(greeting["protocolVersion"], "2025-03-26");

    client.headers += "MCP-Protocol-Version: 2026-07-28\r\n";
    client.headers += "Mcp-Method: tools/call\r\nMcp-Name: list_sessions\r\n";
    let call = json!({"name": "list_sessions", "_meta": Rpc::stateless_meta()});
    assert_eq!(client.result("tools/call", call)["content"][0]["text"], "[]");
}

#[test]
fn limits_are_answered_at_once_and_counted() {
    let site = Site::default();
    let server = site.serve_http(&["--max-requests-per-second", "2", "--max-connections", "40"]);
    let greedy = bearer(&site.token(&["greedy"]));
    let modest = bearer(&site.token(&["modest"]));

    assert_eq!(send(&server, &greedy, "POST /mcp", &"x".repeat(17 << 20)).status(), 413);
    let mut answers = (0..30).map(|_| ping(&server, &greedy));
    let refusal = answers.find(|answer| answer.status() == 429).expect("one is refused");
    assert_eq!(refusal.header("retry-after"), "1");
    assert_eq!(ping(&server, &modest).status(), 200);

    let metrics = send(&server, "", "GET /metrics", "").text();
    assert_contains(&metrics, "chatbot_http_requests_total{status=\"429\"} 1\n");
    assert_lacks(&metrics, "greedy");

    let _crowd: Vec<_> = (0..40).map(|_| connect(&server).unwrap()).collect();
    assert_eq!(send(&server, "", "GET /health", "").status(), 503);
}

#[test]
fn a_slow_client_holds_nobody_up_and_sigterm_lets_it_finish() {
    let site = Site::default();
    let mut server = site.serve_http(&["--no-auth"]);

    let mut slow = connect(&server).unwrap();
    let mut silent = connect(&server).unwrap();
    silent.write_all(b"POST /mc").unwrap();
    let length = PING.len();
    write!(slow, "{MCP_HEAD}Expect: 100-continue\r\nContent-Length: {length}\r\n\r\n").unwrap();
    let mut answers = BufReader::new(slow.try_clone().unwrap());
    assert_eq!(Message::read(&mut answers).unwrap().status(), 100);
    assert_eq!(ping(&server, "").status(), 200);

    testkit::kill(server.child.id(), Signal::SIGTERM);
    testkit::wait_until("it stops listening", || connect(&server).is_err());
    slow.write_all(PING.as_bytes()).unwrap();
    assert_eq!(Message::read(&mut answers).unwrap().status(), 200);
    assert!(server.child.wait().unwrap().success());
}
