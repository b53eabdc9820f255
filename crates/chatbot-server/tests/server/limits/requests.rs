//! What one request or one command may hold.

use super::{KIB, MIB, capped};
use crate::{
    site::Site,
    support::{PING, assert_contains, assert_lacks, items_of, said, said_with_id, zip},
};
use serde_json::{Value, json};
use testkit::{Daemon, Mcp, Rpc, Run, http::Client};

/// A request put together as text, because `messages` may be too deep or too long for a `Value`.
fn append_line(id: &str, messages: &str) -> String {
    let arguments = format!(r#"{{"sessionId":"{id}","messages":{messages}}}"#);
    let params = format!(r#"{{"name":"append_messages","arguments":{arguments}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{params}}}"#) + "\n"
}

/// A list of one message, which has `json` in a field of its own.
fn messages_holding(json: &str) -> String {
    format!(r#"[{{"role":"user","content":"x","x":{json}}}]"#)
}

fn exchange(server: &mut Rpc, line: &str) -> Value {
    server.write(line);
    server.receive().unwrap()
}

struct ArgumentLimit {
    tool: &'static str,
    arguments_of_size: fn(usize) -> Value,
    taken: usize,
    refused: usize,
    refusal: &'static str,
}

const ARGUMENT_LIMITS: [ArgumentLimit; 12] = [
    ArgumentLimit {
        tool: "search_messages",
        arguments_of_size: |size| json!({"query": "q".repeat(size)}),
        taken: 16 * KIB,
        refused: MIB,
        refusal: "limit",
    },
    ArgumentLimit {
        tool: "rename_session",
        arguments_of_size: |size| json!({"title": "é".repeat(size)}),
        taken: 500,
        refused: MIB,
        refusal: "500",
    },
    ArgumentLimit {
        tool: "append_messages",
        arguments_of_size: |size| json!({"messages": [said_with_id("x", &"i".repeat(size))]}),
        taken: 128,
        refused: MIB,
        refusal: "128 bytes",
    },
    ArgumentLimit {
        tool: "append_messages",
        arguments_of_size: |size| json!({"messages": vec![said("x"); size]}),
        taken: 1_000,
        refused: 100_000,
        refusal: "at most 1000",
    },
    ArgumentLimit {
        tool: "add_system_note",
        arguments_of_size: |size| json!({"note": "x".repeat(size)}),
        taken: 6 * MIB - 200,
        refused: 40 * MIB,
        refusal: "limit",
    },
    ArgumentLimit {
        tool: "set_session_agent",
        arguments_of_size: |size| json!({"agent": "a".repeat(size)}),
        taken: 500,
        refused: MIB,
        refusal: "500",
    },
    ArgumentLimit {
        tool: "file_session",
        arguments_of_size: |size| json!({"tag": "é".repeat(size)}),
        taken: 64,
        refused: MIB,
        refusal: "64 characters",
    },
    ArgumentLimit {
        tool: "file_session",
        arguments_of_size: |size| json!({"project": "p".repeat(size)}),
        taken: 4_096,
        refused: MIB,
        refusal: "4096 bytes",
    },
    ArgumentLimit {
        tool: "remember",
        arguments_of_size: |size| json!({"text": "é".repeat(size), "index": 0}),
        taken: 1_000,
        refused: MIB,
        refusal: "1000 characters",
    },
    ArgumentLimit {
        tool: "forget_text",
        arguments_of_size: |size| json!({"text": "z".repeat(size)}),
        taken: 16 * KIB,
        refused: MIB,
        refusal: "16384 bytes",
    },
    ArgumentLimit {
        tool: "forget_text",
        arguments_of_size: |size| json!({"text": "z".repeat(size)}),
        taken: 3,
        refused: 2,
        refusal: "3 to",
    },
    ArgumentLimit {
        tool: "import_sessions",
        arguments_of_size: |size| json!({"sessions": Vec::from_iter((0..size).map(conversation))}),
        taken: 1_000,
        refused: 50_000,
        refusal: "1000",
    },
];

fn conversation(number: usize) -> Value {
    let id = format!("{number:08x}-0000-4000-8000-000000000000");
    let time = "2026-03-01T10:00:00Z";
    json!({"id": id, "createdAt": time, "updatedAt": time, "messages": [said("x")]})
}

impl ArgumentLimit {
    fn arguments(&self, id: &str, size: usize) -> Value {
        let mut arguments = (self.arguments_of_size)(size);
        arguments["sessionId"] = json!(id);
        arguments
    }
}

fn nested_arrays(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn arguments() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let id = server.session([]);

    for limit in ARGUMENT_LIMITS {
        server.text(limit.tool, limit.arguments(&id, limit.taken));
        let error = server.error(limit.tool, limit.arguments(&id, limit.refused));
        assert_contains(&error, limit.refusal);
    }

    let deep = append_line(&id, &messages_holding(&nested_arrays(100)));
    assert_eq!(exchange(&mut server, &deep)["error"], Value::Null);
    let too_deep = append_line(&id, &messages_holding(&nested_arrays(1_000_000)));
    assert_ne!(exchange(&mut server, &too_deep)["error"], Value::Null);

    assert_eq!(server.messages(&id).len(), 1_003);
}

#[test]
fn names() {
    let site = Site::default();
    for command in [["token", "add"], ["check", "--user"]] {
        let longest = Run::of(capped(&site).args(command).arg("n".repeat(64)), "").ok();
        assert_lacks(&longest.err, "64 bytes");
        Run::of(capped(&site).args(command).arg("n".repeat(100_000)), "").fails(2, "64 bytes");
    }
}

#[test]
fn pages() {
    let site = Site::default();
    for number in 0..1_001 {
        site.home.write(&format!("sessions/{number:08x}-0000-4000-8000-000000000000.json"), "[]");
    }
    let mut server = Rpc::start(&mut capped(&site));
    let wordy = server.session(vec![said("word"); 300]);
    let large = server.session(vec![said(&"x".repeat(MIB - 200)); 8]);

    for limit in [1_000, usize::MAX] {
        let page = server.call("browse_sessions", json!({"limit": limit}));
        assert_eq!(items_of(&page["sessions"]).len(), 1_000);
    }
    for limit in [200, usize::MAX] {
        let search = json!({"sessionId": wordy, "query": "word", "limit": limit});
        assert_eq!(server.found(search, "id").len(), 200);
    }
    for bytes in [6 * MIB, usize::MAX] {
        let page = server.call("read_messages", json!({"sessionId": large, "maxBytes": bytes}));
        assert_eq!(items_of(&page["messages"]).len(), 6);
    }
}

fn messages_with_values(count: usize) -> String {
    messages_holding(&format!("[{}0]", "0,".repeat(count)))
}

/// Hosts also send a list as a string.
fn as_list_and_as_string(messages: &str) -> [String; 2] {
    [messages.to_owned(), json!(messages).to_string()]
}

#[test]
fn values_in_a_request() {
    let site = Site::default();
    let server = Daemon::http(capped(&site).arg("--no-auth"));
    let mut http = Client::new(server.port, "");
    let mut stdio = Rpc::start(&mut capped(&site));
    let id = stdio.session([]);

    let many = messages_with_values(999_000);
    for messages in as_list_and_as_string(&many) {
        let answer = exchange(&mut stdio, &append_line(&id, &messages)).to_string();
        assert_contains(&answer, "count");
        assert_lacks(&answer, "1,000,000 values");
    }
    let answer = http.send("POST /mcp", &append_line(&id, &many)).unwrap();
    assert_eq!(answer.status(), 200);
    assert_eq!(answer.json()["result"]["structuredContent"]["count"], 3);

    let too_many = messages_with_values(7_000_000);
    for messages in as_list_and_as_string(&too_many) {
        let answer = exchange(&mut stdio, &append_line(&id, &messages)).to_string();
        assert_lacks(&answer, "count");
        assert_contains(&answer, "1,000,000 values");
    }
    let answer = http.send("POST /mcp", &append_line(&id, &too_many)).unwrap();
    assert_eq!(answer.status(), 413);
}

/// The status of a ping with that much padding in a header, and a body of at least that size.
fn padded_ping(server: &Daemon, header_bytes: usize, body_bytes: usize) -> u16 {
    let mut client = Client::new(server.port, "");
    client.headers += &format!("X-Padding: {}\r\n", "x".repeat(header_bytes));
    let body = " ".repeat(body_bytes.saturating_sub(PING.len())) + PING;
    client.send("POST /mcp", &body).unwrap().status()
}

#[test]
fn http_heads_and_bodies() {
    let site = Site::default();
    let server = Daemon::http(capped(&site).arg("--no-auth"));

    assert_eq!(padded_ping(&server, 63 * KIB, 0), 200);
    assert_eq!(padded_ping(&server, 16 * MIB, 0), 431);
    assert_eq!(padded_ping(&server, 1, 16 * MIB), 200);
    assert_eq!(padded_ping(&server, 1, 200 * MIB), 413);
}

fn import_zip(site: &Site, bytes: Vec<u8>) -> Run {
    site.home.write("chats.zip", bytes);
    Run::of(capped(site).args(["import", "chats.zip"]), "")
}

/// A zip of one chat, after that many spaces.
fn padded_zip(padding: usize) -> Vec<u8> {
    let chat = " ".repeat(padding) + &json!([said("hi")]).to_string();
    zip(&[("a.json", chat.as_bytes())])
}

fn nested_zip(depth: usize) -> Vec<u8> {
    let mut bytes = padded_zip(0);
    for _ in 1..depth {
        bytes = zip(&[("a.zip", &bytes)]);
    }
    bytes
}

#[test]
fn zips() {
    let site = Site::default();
    assert_contains(&import_zip(&site, nested_zip(3)).ok().out, "Imported 1 new");
    import_zip(&site, nested_zip(200)).fails(1, "3 deep");

    let site = Site::default();
    assert_contains(&import_zip(&site, padded_zip(20 * MIB)).ok().out, "Imported 1 new");

    // The size that the zip's directory declares is at offset 24 of its entry.
    let mut bomb = padded_zip(MIB);
    let entry = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    import_zip(&site, bomb).fails(1, "1000 times");
}
