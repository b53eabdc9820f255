//! The server as other MCP hosts start it and talk to it.

use crate::{Site, said};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc};

#[test]
fn every_protocol_revision_works() {
    let site = Site::default();
    let stateless = json!({"_meta": Rpc::stateless_meta()});
    for revision in ["2024-11-05", "2025-03-26", "2025-11-25"] {
        let mut server = Rpc::spawn(&mut site.command(&[]));
        assert!(server.request("server/discover", stateless.clone()).unwrap()["result"]["supportedVersions"].is_array());
        let result = &server.request("initialize", Rpc::hello(revision)).unwrap()["result"];
        assert_eq!(
            (&result["protocolVersion"], &result["serverInfo"]["name"]),
            (&json!(revision), &json!("chatbot-server"))
        );
        assert_eq!(server.text("list_sessions", json!({})), "[]");
    }
    let answer = Rpc::spawn(&mut site.command(&[]))
        .request("tools/call", json!({"name": "list_sessions", "_meta": Rpc::stateless_meta()}))
        .unwrap();
    assert_eq!(answer["result"]["content"][0]["text"], "[]");
}

#[test]
fn schemas_are_flat_and_every_tool_has_hints() {
    let tools =
        Site::default().serve().request("tools/list", json!({})).unwrap()["result"]["tools"].take();
    for forbidden in ["$ref", "anyOf", "oneOf", "\"null\"", "\"format\""] {
        assert!(!tools.to_string().contains(forbidden), "{forbidden}");
    }
    let hinted = |hint: &str| -> Vec<&Value> {
        tools
            .as_array()
            .unwrap()
            .iter()
            .filter(|tool| tool["annotations"][hint] == true)
            .map(|tool| &tool["name"])
            .collect()
    };
    assert_eq!(hinted("destructiveHint"), ["forget_message", "delete_session"]);
    assert_eq!(
        hinted("readOnlyHint"),
        [
            "get_transcript",
            "list_sessions",
            "read_messages",
            "read_context",
            "browse_sessions",
            "search_messages"
        ]
    );
}

#[test]
fn transcripts_are_resources() {
    let site = Site::default();
    let mut server = site.serve();
    server.session([said("hello")]);
    let resource =
        server.request("resources/list", json!({})).unwrap()["result"]["resources"][0].take();
    assert_eq!(resource["name"], "hello");
    let read = server.request("resources/read", json!({"uri": resource["uri"]})).unwrap();
    assert_eq!(read["result"]["contents"][0]["text"], json!([said("hello")]).to_string());
}

#[test]
fn unreadable_lines_are_answered_and_do_not_end_it() {
    let site = Site::default();
    let mut server = site.serve();
    server.write(&format!("\n{{\"id\": 41, \"method\": \"tools/call\", \"params\": {{\"cut\n{{\"id\":42,\"params\":{{\"x\":\"{}\"}}}}\n", "x".repeat(65 << 20)));
    assert_eq!(
        [0, 1]
            .map(|_| server.receive().unwrap())
            .map(|answer| (answer["id"].clone(), answer["error"]["code"].clone())),
        [(41.into(), (-32700).into()), (42.into(), (-32600).into())]
    );
    assert_eq!(server.text("list_sessions", Value::Null), "[]");
}

#[test]
fn the_printed_block_reaches_the_same_store_from_anywhere() {
    let site = Site::default();
    let id = Rpc::start(site.command(&["--store", "~/chats"]).current_dir("/")).session([]);
    let block =
        site.run(&["host-config", "--store", "chats"]).ok().json()["mcpServers"]["chatbot"].take();
    let arguments =
        block["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    let elsewhere = Site::default();
    let mut hosted = Rpc::start(
        elsewhere
            .home
            .command(block["command"].as_str().unwrap())
            .args(arguments)
            .env_remove("CHATBOT_HOME")
            .current_dir("/"),
    );
    assert_eq!(hosted.call("list_sessions", json!({})), json!([id]));
    assert_eq!(
        site.run(&["host-config", "--host", "vscode"]).ok().json()["servers"]["chatbot"]["type"],
        "stdio"
    );
}
