//! The server as other MCP hosts start it and talk to it.

use crate::{
    site::Site,
    support::{Calls, UNKNOWN, assert_lacks, items_of, said, text_of},
};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc, Run, http::Client};

#[test]
fn every_protocol_revision_works() {
    let site = Site::default();
    for revision in ["2024-11-05", "2025-03-26", "2025-11-25"] {
        let mut server = Rpc::spawn(&mut site.command(&[]));
        let discovered = server.result("server/discover", json!({"_meta": Rpc::stateless_meta()}));
        assert!(discovered["supportedVersions"].is_array());

        let greeting = server.result("initialize", Rpc::hello(revision));
        assert_eq!(greeting["protocolVersion"], revision);
        assert_eq!(greeting["serverInfo"]["name"], "chatbot-server");
        assert_eq!(server.text("list_sessions", json!({})), "[]");
    }

    // The newest revision has no handshake.
    let mut server = Rpc::spawn(&mut site.command(&[]));
    let call = json!({"name": "list_sessions", "_meta": Rpc::stateless_meta()});
    assert_eq!(server.result("tools/call", call)["content"][0]["text"], "[]");
}

fn names_with_hint<'a>(tools: &'a Value, hint: &str) -> Vec<&'a str> {
    let hinted = items_of(tools).iter().filter(|tool| tool["annotations"][hint] == true);
    hinted.map(|tool| text_of(&tool["name"])).collect()
}

#[test]
fn schemas_are_flat_and_every_tool_has_hints() {
    let site = Site::default();
    let tools = site.serve().result("tools/list", json!({}))["tools"].take();
    for forbidden in ["$ref", "anyOf", "oneOf", "null", "\"format\""] {
        assert_lacks(&tools.to_string(), forbidden);
    }

    let destroyers = [
        "forget_message",
        "forget_text",
        "delete_session",
        "forget_title",
        "add_erasures",
        "forget_memory",
        "drop_noticed",
    ];
    assert_eq!(names_with_hint(&tools, "destructiveHint"), destroyers);
    let readers = [
        "get_transcript",
        "list_sessions",
        "read_messages",
        "read_context",
        "browse_sessions",
        "search_messages",
        "preview_erasure",
        "list_erasures",
        "list_memories",
        "recall",
        "recall_details",
        "index_messages",
        "embed_messages",
        "describe_meaning",
        "list_unread",
        "list_reading_costs",
        "list_noticed",
        "list_projects",
        "read_project",
        "find_sessions",
        "describe_caller",
        "list_withheld",
    ];
    assert_eq!(names_with_hint(&tools, "readOnlyHint"), readers);

    // A host takes a tool with no hint for a destructive one.
    for tool in items_of(&tools) {
        assert!(tool["annotations"]["destructiveHint"].is_boolean(), "{tool}");
    }
}

#[test]
fn a_failed_call_has_a_code_for_programs() {
    let site = Site::default();
    let mut server = site.serve();
    let session = json!({"sessionId": UNKNOWN});
    assert_eq!(server.error_code("read_messages", session.clone()), "notFound");
    assert_eq!(server.error_code("read_messages", json!({"sessionId": "x"})), "notFound");
    assert_eq!(server.error_code("read_messages", json!({})), "invalid");

    site.home.write(&format!("sessions/{UNKNOWN}.json"), format!("[{} {}]", said("a"), said("b")));
    assert_eq!(server.error_code("read_messages", session), "damaged");
}

#[test]
fn transcripts_are_resources() {
    let site = Site::default();
    let mut server = site.serve();
    server.session([said("hello")]);

    let resource = server.result("resources/list", json!({}))["resources"][0].take();
    assert_eq!(resource["name"], "hello");
    let read = server.result("resources/read", json!({"uri": resource["uri"]}));
    assert_eq!(read["contents"][0]["text"], json!([said("hello")]).to_string());
}

#[test]
fn unreadable_lines_are_answered_and_do_not_end_it() {
    let site = Site::default();
    let mut server = site.serve();
    let cut_off = r#"{"id": 41, "method": "tools/call", "params": {"cut"#;
    let too_long = format!(r#"{{"id":42,"params":{{"x":"{}"}}}}"#, "x".repeat(65 << 20));
    server.write(&format!("\n{cut_off}\n{too_long}\n"));

    for (id, code) in [(41, -32700), (42, -32600)] {
        let answer = server.receive().unwrap();
        assert_eq!(answer["id"], id);
        assert_eq!(answer["error"]["code"], code);
    }
    assert_eq!(server.text("list_sessions", Value::Null), "[]");
}

#[test]
fn the_printed_block_reaches_the_same_store_from_anywhere() {
    let site = Site::default();
    let id = Rpc::start(site.command(&["--store", "~/chats"]).current_dir("/")).session([]);
    let printed = site.run(&["host-config", "--store", "chats"]).ok().json();
    let block = &printed["mcpServers"]["chatbot"];

    let elsewhere = Site::default();
    let mut command = elsewhere.home.command(text_of(&block["command"]));
    command.args(items_of(&block["args"]).iter().map(text_of));
    command.env_remove("CHATBOT_HOME").current_dir("/");
    assert_eq!(Rpc::start(&mut command).session_ids(), json!([id]));

    let for_vscode = site.run(&["host-config", "--host", "vscode"]).ok().json();
    assert_eq!(for_vscode["servers"]["chatbot"]["type"], "stdio");
}

#[test]
fn a_hosts_model_gets_no_erasing_tool_unless_that_is_asked_for() {
    let site = Site::default();
    for (flags, can_erase) in [(&[][..], false), (&["--tools", "all"], true)] {
        let printed = site.run(&[&["host-config", "--host", "cursor"], flags].concat()).ok().json();
        let arguments = items_of(&printed["mcpServers"]["chatbot"]["args"]);
        let mut server =
            Rpc::start(&mut site.command(&Vec::from_iter(arguments.iter().map(text_of))));
        server.session([said("It can still keep a chat")]);
        let tools = server.request("tools/list", json!({})).unwrap().to_string();
        assert_eq!(tools.contains(r#""destructiveHint":true"#), can_erase);
    }
}

#[test]
fn with_a_shared_server_the_block_names_that_and_no_token() {
    let site = Site::default();
    let token = site.token(&["ada"]);
    let server = site.serve_http(&[]);
    let block_for = |host| {
        let mut command = site.command(&["host-config", "--host", host]);
        Run::of(command.env("CHATBOT_SERVER", server.url()).env("CHATBOT_TOKEN", &token), "").ok()
    };
    for host in ["claude", "cursor", "vscode", "claude-code", "codex", "gemini"] {
        let block = block_for(host).out;
        assert!(block.contains(&server.url()) && !block.contains("--store"), "{block}");
        assert_lacks(&block, token.trim());
    }

    let block = block_for("cursor").json();
    let (_, path) = text_of(&block["mcpServers"]["chatbot"]["url"]).rsplit_once('/').unwrap();
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
    let tools = Client::new(server.port, token.trim())
        .send(&format!("POST /{path}"), &list)
        .unwrap()
        .text();
    assert!(
        tools.contains("search_messages") && !tools.contains(r#""destructiveHint":true"#),
        "{tools}"
    );
}
