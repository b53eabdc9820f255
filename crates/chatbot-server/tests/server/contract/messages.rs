//! What is acknowledged is stored: whole, once and in order.

use crate::{
    site::Site,
    support::{
        Calls, UNKNOWN, assert_contains, assert_writers_kept_their_order, contents, said,
        said_with_id,
    },
};
use serde_json::{Value, json};
use std::{thread, time::Duration};
use testkit::{Mcp, Rpc, Signal};

pub fn classic_tools_answer_with_their_exact_texts(site: &Site) {
    let mut server = site.serve();
    let id = server.text("start_session", json!({}));

    let ended = server.text("end_session", json!({"sessionId": id}));
    assert_eq!(ended, format!("Session {id} marked for termination by client."));
    assert_eq!(server.add(&id, "hi").unwrap(), "Message added successfully.");
    let noted = server.text("add_system_note", json!({"sessionId": id, "note": "be brief"}));
    assert_eq!(noted, "System note added successfully.");

    let transcript = server.call("get_transcript", json!({"sessionId": id}));
    assert_eq!(transcript, json!([said("hi"), {"role": "system", "content": "be brief"}]));
    assert_eq!(server.session_ids(), json!([id]));

    for unknown in [UNKNOWN, "../../etc/passwd"] {
        let error = server.error("get_transcript", json!({"sessionId": unknown}));
        assert_eq!(error, format!("Error: Session with ID {unknown} not found."));
    }
}

pub fn bad_input_is_named_and_adds_nothing(site: &Site) {
    let mut server = site.serve();
    let id = server.session([]);
    let robot = json!({"role": "robot", "content": "x"});
    let cases = [
        ("add_message", json!({"role": "system", "content": "x"}), "user or assistant"),
        ("add_message", said(""), "not empty"),
        ("add_message", said(&"x".repeat(7 << 20)), "limit"),
        ("add_system_note", json!({}), "\"note\" is missing"),
        ("append_messages", json!({"messages": [said("fine"), robot]}), "message 1"),
        ("append_messages", json!({"messages": vec![said("x"); 1_001]}), "at most 1000"),
        ("rename_session", json!({"title": "x".repeat(501)}), "limit"),
        ("search_messages", json!({"query": "x", "since": "soon"}), "\"since\" must be"),
    ];

    for (tool, mut arguments, expected) in cases {
        arguments["sessionId"] = json!(id);
        assert_contains(&server.error(tool, arguments), expected);
    }
    assert_eq!(server.messages(&id).len(), 0);
}

pub fn any_text_and_any_field_round_trip(site: &Site) {
    let mut server = site.serve();
    let many_words: String = (0..200_000).map(|number| format!("w{number} ")).collect();
    let odd = json!({
        "role": "tool",
        "content": "nul\0 ]\"\\ 😀",
        "id": "a",
        "createdAt": "2026-03-01T10:30:00+01:00",
        "x": {"\0": [1.5]},
        "index": 0,
    });
    let id = server.session([odd.clone(), said(&many_words), said("\0 title")]);

    let messages = site.serve().messages(&id);
    assert_eq!(messages[0], odd);
    assert_eq!(messages[1]["content"], many_words);
    assert_eq!(server.search("w199999", "sessionId"), [id]);
}

pub fn eight_processes_lose_nothing(site: &Site) {
    const WRITERS: usize = 8;
    const EACH: usize = 100;

    // They also race to create the store.
    let servers: Vec<Rpc> = thread::scope(|scope| {
        let starting: Vec<_> = (0..WRITERS).map(|_| scope.spawn(|| site.serve())).collect();
        starting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let id = &site.serve().session([]);

    thread::scope(|scope| {
        for (writer, mut server) in servers.into_iter().enumerate() {
            scope.spawn(move || {
                for number in 0..EACH {
                    server.add(id, &format!("{writer} {number}")).unwrap();
                }
            });
        }
    });
    assert_writers_kept_their_order(&site.serve().messages(id), WRITERS, EACH);
}

pub fn pipelined_appends_keep_their_order(site: &Site) {
    let mut server = site.serve();
    let id = server.session([]);
    let texts: Vec<_> = (0..200).map(|number| number.to_string()).collect();

    let mut lines = Vec::new();
    for (request_id, text) in (100..).zip(&texts) {
        let arguments = json!({"sessionId": id, "role": "user", "content": text});
        let request = json!({
            "jsonrpc": "2.0",
            "id": request_id,
            "method": "tools/call",
            "params": {"name": "add_message", "arguments": arguments},
        });
        lines.push(request.to_string());
    }
    // The last line has no line end, and stdin closes at once.
    server.write(&lines.join("\n"));
    server.close_input();

    assert_eq!(std::iter::from_fn(|| server.receive()).count(), 200);
    assert!(server.child.wait().unwrap().success());
    assert_eq!(contents(&site.serve().messages(&id)), texts);
}

/// The arguments that append two long messages, whose ids are their indexes.
fn numbered_batch(id: &str, batch: usize) -> Value {
    let padding = "x".repeat(5_000);
    let messages =
        [2 * batch, 2 * batch + 1].map(|index| said_with_id(&padding, &index.to_string()));
    json!({"sessionId": id, "messages": messages})
}

pub fn kill_9_loses_no_acknowledged_message(site: &Site) {
    let mut random = fastrand::Rng::with_seed(9);
    let id = site.serve().session([]);
    let mut acknowledged = 0;

    for _ in 0..20 {
        let mut server = site.serve();
        // The batch that was in flight is sent again, as a client would.
        let answer = server.call("append_messages", numbered_batch(&id, acknowledged));
        acknowledged += 1;
        assert_eq!(answer["count"], 2 * acknowledged);

        let pid = server.child.id();
        let delay = Duration::from_micros(random.u64(..20_000));
        let killer = thread::spawn(move || {
            thread::sleep(delay);
            testkit::kill(pid, Signal::SIGKILL);
        });
        while let Some(outcome) =
            server.try_call("append_messages", numbered_batch(&id, acknowledged))
        {
            outcome.unwrap();
            acknowledged += 1;
        }
        killer.join().unwrap();
    }

    let messages = site.serve().messages(&id);
    assert!(messages.len() >= 2 * acknowledged);
    for (index, message) in messages.iter().enumerate() {
        assert_eq!(message["id"], index.to_string());
    }
    site.run(&["check"]).ok();
}
