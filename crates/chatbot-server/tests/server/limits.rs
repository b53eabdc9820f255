//! Limits from just below and from far above, in a server whose memory is capped.

use crate::{Site, said};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc};

#[test]
fn input_just_below_each_limit_is_taken_and_far_above_it_refused() {
    let site = Site::default();
    let mut server = Rpc::start(site.home.command("sh").args([
        "-c",
        "ulimit -d 1000000; exec \"$0\"",
        env!("CARGO_BIN_EXE_chatbot-server"),
    ]));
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
