//! `--tools memory` and `--tools read-only`.

use crate::{
    site::Site,
    support::{Calls, items_of, said, text_of},
};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc};

const RESULT_BYTES: usize = 12_500;

fn offering(site: &Site, tools: &str) -> Rpc {
    Rpc::start(&mut site.command(&["--tools", tools]))
}

fn names(list: &Value) -> Vec<&str> {
    items_of(&list["tools"]).iter().map(|tool| text_of(&tool["name"])).collect()
}

#[test]
fn the_memory_tools_are_few_and_their_results_small() {
    let site = Site::default();
    let long = "heron \"é\"\n".repeat(4_000);
    let id = site.serve().session((0..30).map(|number| said(&format!("{number} {long}"))));
    let mut server = offering(&site, "memory");

    let list = server.result("tools/list", json!({}));
    assert_eq!(names(&list), ["recall", "remember", "search_messages", "read_messages"]);
    assert!(list.to_string().len() < 4_000, "{}", list.to_string().len());

    for (tool, arguments) in [
        ("search_messages", json!({"query": "heron", "limit": 200})),
        ("recall", json!({"query": "heron", "maxBytes": 1_000_000})),
        ("read_messages", json!({"sessionId": id})),
    ] {
        let result = server.text(tool, arguments);
        assert!(result.contains("heron"), "{tool}");
        assert!(result.len() < RESULT_BYTES, "{tool}: {}", result.len());
    }

    let mut read = String::new();
    let mut next = json!({"from": 29});
    while next.is_object() {
        next["sessionId"] = id[..8].into();
        let mut page = server.call("read_messages", next);
        read += text_of(&page["messages"][0]["content"]);
        next = page["next"].take();
    }
    assert_eq!(read, format!("29 {long}"));
}

#[test]
fn read_only_offers_no_change_and_makes_none() {
    let site = Site::default();
    let id = site.serve().session([said("heron")]);
    let name = format!("sessions/{id}.json");
    let torn = site.home.read(&name).replace("\n]", ",\n{\"role\":");
    site.home.write(&name, &torn);

    let mut server = offering(&site, "read-only");
    let list = server.result("tools/list", json!({}));
    let expected =
        ["recall", "search_messages", "read_messages", "browse_sessions", "list_memories"];
    assert_eq!(names(&list), expected);
    for tool in &expected[..4] {
        let result = server.text(tool, json!({"query": "heron", "sessionId": id}));
        assert!(result.contains("heron"), "{tool}");
    }
    assert_eq!(server.call("list_memories", json!({}))["count"], 0);

    for tool in ["remember", "delete_session", "start_session"] {
        let call = json!({"name": tool, "arguments": {"text": "x", "sessionId": id}});
        assert!(server.request("tools/call", call).unwrap()["error"].is_object(), "{tool}");
    }
    let resource = json!({"uri": format!("chatbot://sessions/{id}")});
    assert!(server.request("resources/read", resource).unwrap()["error"].is_object());
    assert_eq!(site.home.session_ids(), [id]);
    assert_eq!(site.home.read(&name), torn);
}
