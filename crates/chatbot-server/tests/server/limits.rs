//! Limits from just below and from far above, in a server whose memory and processor time are capped.
//! The `limits` benchmark tries those that are too large for a test.

use crate::{Site, said, transfer::zip};
use serde_json::{Value, json};
use std::process::Command;
use testkit::{Daemon, Mcp, Rpc, Run, http::Client};

fn capped(site: &Site) -> Command {
    site.home.capped(env!("CARGO_BIN_EXE_chatbot-server"))
}

#[test]
fn arguments() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let id = server.session([]);
    type Arguments = fn(usize) -> Value;
    let limits: [(&str, Arguments, usize, usize); 6] = [
        ("search_messages", |size| json!({"query": "q".repeat(size)}), 16 << 10, 1 << 20),
        ("rename_session", |size| json!({"title": "é".repeat(size)}), 500, 1 << 20),
        (
            "append_messages",
            |size| json!({"messages": [{"role": "user", "content": "x", "id": "i".repeat(size)}]}),
            128,
            1 << 20,
        ),
        ("append_messages", |size| json!({"messages": vec![said("x"); size]}), 1_000, 100_000),
        ("add_system_note", |size| json!({"note": "x".repeat(size)}), (6 << 20) - 200, 40 << 20),
        ("set_session_agent", |size| json!({"agent": "a".repeat(size)}), 500, 1 << 20),
    ];
    for (tool, arguments, below, above) in limits {
        let outcomes = [below, above].map(|size| {
            let mut arguments = arguments(size);
            arguments["sessionId"] = id.as_str().into();
            server.try_call(tool, arguments).unwrap().is_ok()
        });
        assert_eq!(outcomes, [true, false], "{tool}");
    }
    for (depth, is_taken) in [(100, true), (1_000_000, false)] {
        let message = format!(
            "{{\"role\":\"user\",\"content\":\"x\",\"x\":{}{}}}",
            "[".repeat(depth),
            "]".repeat(depth)
        );
        let params = format!(
            "{{\"name\":\"append_messages\",\"arguments\":{{\"sessionId\":\"{id}\",\"messages\":[{message}]}}}}"
        );
        server.write(&format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/call\",\"params\":{params}}}\n"
        ));
        assert_eq!(server.receive().unwrap()["error"].is_null(), is_taken);
    }
    assert_eq!(server.messages(&id).len(), 1_003);
}

#[test]
fn names() {
    let site = Site::default();
    for (length, code) in [(64, 0), (100_000, 2)] {
        let name = "n".repeat(length);
        for arguments in [["token", "add", &name], ["check", "--user", &name]] {
            let run = Run::of(capped(&site).args(arguments), "");
            assert_eq!((run.code, run.err.contains("64 bytes")), (code, code == 2));
        }
    }
}

#[test]
fn pages() {
    let site = Site::default();
    for n in 0..1_001 {
        site.home.write(&format!("sessions/{n:08x}-0000-4000-8000-000000000000.json"), "[]");
    }
    let mut server = Rpc::start(&mut capped(&site));
    let id = server.session(vec![said("word"); 300]);
    let large = server.session(vec![said(&"x".repeat((1 << 20) - 200)); 8]);
    for (tool, mut arguments, size, list, [limit, most]) in [
        ("browse_sessions", json!({}), "limit", "sessions", [1_000, 1_000]),
        ("search_messages", json!({"sessionId": id, "query": "word"}), "limit", "hits", [200, 200]),
        ("read_messages", json!({"sessionId": large}), "maxBytes", "messages", [6 << 20, 6]),
    ] {
        for asked in [limit, usize::MAX] {
            arguments[size] = asked.into();
            assert_eq!(server.call(tool, arguments.clone())[list].as_array().unwrap().len(), most);
        }
    }
}

#[test]
fn values_in_a_request() {
    let site = Site::default();
    let server = Daemon::http(capped(&site).arg("--no-auth"));
    let (mut stdio, mut http) = (Rpc::start(&mut capped(&site)), Client::new(server.port, ""));
    let id = stdio.session([]);
    for (count, is_taken) in [(999_000, true), (7_000_000, false)] {
        let messages =
            format!(r#"[{{"role":"user","content":"x","x":[{}0]}}]"#, "0,".repeat(count));
        let request = |messages: &str| {
            let params = format!(
                r#"{{"name":"append_messages","arguments":{{"sessionId":"{id}","messages":{messages}}}}}"#
            );
            format!(
                "{{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"tools/call\",\"params\":{params}}}\n"
            )
        };
        // Hosts also send a list as a string.
        for messages in [messages.clone(), json!(messages).to_string()] {
            stdio.write(&request(&messages));
            let answer = stdio.receive().unwrap().to_string();
            assert_eq!(
                (answer.contains("count"), answer.contains("1,000,000 values")),
                (is_taken, !is_taken),
                "{answer}"
            );
        }
        let status = http.send("POST /mcp", &request(&messages)).unwrap().status();
        assert_eq!(status, if is_taken { 200 } else { 413 });
    }
}

#[test]
fn http_heads_and_bodies() {
    let site = Site::default();
    let server = Daemon::http(capped(&site).arg("--no-auth"));
    let status = |head: usize, body: usize| {
        let mut client = Client::new(server.port, "");
        client.headers += &format!("X-Padding: {}\r\n", "x".repeat(head));
        let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
        client
            .send("POST /mcp", &(" ".repeat(body.saturating_sub(ping.len())) + ping))
            .unwrap()
            .status()
    };
    assert_eq!([status(63 << 10, 0), status(16 << 20, 0)], [200, 431]);
    assert_eq!([status(1, 16 << 20), status(1, 200 << 20)], [200, 413]);
}

#[test]
fn zips() {
    let site = Site::default();
    let import = |bytes: Vec<u8>| {
        site.home.write("chats.zip", bytes);
        Run::of(capped(&site).args(["import", "chats.zip"]), "")
    };
    let chat = json!([said("hi")]).to_string();
    let nested = |depth| {
        (1..depth).fold(zip(&[("a.json", chat.as_bytes())]), |inner, _| zip(&[("a.zip", &inner)]))
    };
    import(nested(3)).ok();
    import(nested(200)).fails(1, "3 deep");
    let padded = |mib: usize| zip(&[("a.json", (" ".repeat(mib << 20) + &chat).as_bytes())]);
    import(padded(20)).ok();
    // The size that the zip's directory declares is at offset 24 of its entry.
    let mut bomb = padded(1);
    let entry = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    import(bomb).fails(1, "1000 times");
}
