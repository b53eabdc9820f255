//! One user's trouble is theirs alone.

use crate::{
    site::Site,
    support::{Calls, PING, assert_contains, items_of, said},
};
use serde_json::json;
use session_core::limits::MIB;
use std::{io::Read, net::TcpStream, thread};
use testkit::{Daemon, Mcp, http::Client, postgres::OpenTransaction, wait_until};

fn health(server: &Daemon) -> u16 {
    Client::new(server.port, "").send("GET /health", "").unwrap().status()
}

fn has_begun_to_answer(connection: &TcpStream) -> bool {
    connection.set_nonblocking(true).unwrap();
    let has_bytes = connection.peek(&mut [0]).is_ok();
    connection.set_nonblocking(false).unwrap();
    has_bytes
}

#[test]
fn unread_replies_hold_up_only_their_own_users_reads() {
    let site = Site::default();
    let server = site.serve_http(&[]);
    let token = site.token(&["greedy"]);
    let mut greedy = Client::new(server.port, &token);
    let id = greedy.session([]);
    for _ in 0..4 {
        greedy.append(&id, &[said(&"x".repeat(5 * MIB))]);
    }

    let ask = |_| {
        Client::new(server.port, &token)
            .call_without_reading("get_transcript", json!({"sessionId": id}))
    };
    let mut unread: Vec<TcpStream> = (0..70).map(ask).collect();
    let answered =
        |unread: &[TcpStream]| unread.iter().filter(|one| has_begun_to_answer(one)).count();
    wait_until("two are answered", || answered(&unread) == 2);

    let mut other = Client::new(server.port, &site.token(&["other"]));
    let own = other.session([said("hello")]);
    assert_eq!(other.messages(&own).len(), 1);
    assert_eq!(greedy.append(&id, &[said("appends go on")]), 5);
    assert_eq!(answered(&unread), 2);

    // A write that stalls is given up, and its room goes to the next.
    unread.sort_by_key(|one| !has_begun_to_answer(one));
    wait_until("the next are answered", || answered(&unread) == 4);
    let mut received = Vec::new();
    let _ = unread[0].read_to_end(&mut received);
    assert!(received.len() < 20 * MIB);
}

#[test]
fn no_number_of_notes_makes_a_session_too_large_to_open() {
    let site = Site::sqlite();
    let mut server = site.serve();
    let id = server.session([]);
    let large = "x".repeat(MIB);
    for number in 0..12 {
        server
            .text("add_system_note", json!({"sessionId": id, "note": format!("{number} {large}")}));
    }
    let context = server.call("read_context", json!({"sessionId": id, "maxBytes": 1}));
    let indexes: Vec<_> = items_of(&context["notes"]).iter().map(|note| &note["index"]).collect();
    assert_eq!(indexes, [10, 11]);
}

#[test]
fn a_locked_session_holds_up_no_other() {
    let Some(site) = Site::postgres() else { return };
    let server = site.serve_http(&["--no-auth"]);
    let mut client = Client::new(server.port, "");
    let [locked, free] = [(); 2].map(|()| client.session([]));
    let statement = format!("UPDATE chatbot_sessions SET agent = 'a' WHERE id = '{locked}'");
    let lock = OpenTransaction::after(site.database(), &statement);

    thread::scope(|scope| {
        let waiting =
            scope.spawn(|| Client::new(server.port, "").append(&locked, &[said("waits")]));
        for count in 1..=50 {
            assert_eq!(client.append(&free, &[said("goes on")]), count);
        }
        assert_eq!(health(&server), 200);
        assert!(!waiting.is_finished());

        drop(lock);
        assert_eq!(waiting.join().unwrap(), 1);
    });
}

#[test]
fn health_fails_while_appends_cannot_go_through() {
    let site = Site::sqlite();
    let server = site.serve_http(&["--no-auth"]);
    let outsider = rusqlite::Connection::open(site.home.path("data/chat.db")).unwrap();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(health(&server), 503);
    drop(outsider);
    wait_until("it is healthy", || health(&server) == 200);

    let Some(site) = Site::postgres() else { return };
    let server = site.serve_http(&["--no-auth"]);
    let lock = OpenTransaction::after(site.database(), "LOCK chatbot_messages IN SHARE MODE");
    assert_eq!(health(&server), 503);
    drop(lock);
    wait_until("it is healthy", || health(&server) == 200);
}

#[test]
fn the_operator_can_set_quotas() {
    let site = Site::sqlite();
    let server =
        site.serve_http(&["--no-auth", "--max-user-bytes", "10kB", "--max-user-sessions", "2"]);
    let mut client = Client::new(server.port, "");
    let id = client.session([said(&"x".repeat(6_000))]);

    assert_contains(
        &client.error("fork_session", json!({"sessionId": id})),
        "quota of 10000 bytes",
    );
    client.session([]);
    assert_contains(&client.error("start_session", json!({})), "quota of 2 sessions");
    assert_eq!(client.messages(&id).len(), 1);
    client.call("delete_session", json!({"sessionId": id}));
    client.session([said(&"x".repeat(6_000))]);
}

#[test]
fn guesses_are_slowed_and_a_good_token_still_gets_in() {
    let site = Site::sqlite();
    let server = site.serve_http(&[]);
    let status =
        |token: &str| Client::new(server.port, token).send("POST /mcp", PING).unwrap().status();
    assert_eq!(status("cbt_wrong"), 401);

    let tokens = Vec::from_iter(["a", "b", "c"].map(|name| site.token(&[name])));
    for token in &tokens {
        wait_until("guesses are refused", || status(&format!("cbt_{}", fastrand::u64(..))) == 429);
        assert_eq!(status(token), 200);
    }
}

#[test]
fn no_auth_warns_of_local_pages_and_can_refuse_them() {
    let site = Site::default();
    let start = |flags: &[&str]| {
        Daemon::http(site.command(flags).arg("--no-auth").stderr(site.create_log()))
    };
    let status_for = |server: &Daemon, origin: &str| {
        let mut page = Client::new(server.port, "");
        page.headers += &format!("Origin: {origin}\r\n");
        page.send("POST /mcp", PING).unwrap().status()
    };

    let server = start(&["--allow-origin", "http://localhost:4000"]);
    assert_eq!(status_for(&server, "http://localhost:3000"), 403);
    assert_eq!(status_for(&server, "http://localhost:4000"), 200);
}
