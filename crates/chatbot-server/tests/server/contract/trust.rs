//! Roles, authors and the audit record.

use crate::{
    site::Site,
    support::{Calls, assert_contains, assert_lacks, items_of, said, text_of},
};
use serde_json::json;
use testkit::{Mcp, http::Client};

fn tool_names(client: &mut Client) -> Vec<String> {
    let listed = client.result("tools/list", json!({}));
    items_of(&listed["tools"]).iter().map(|tool| text_of(&tool["name"]).to_owned()).collect()
}

pub fn a_role_lists_and_runs_only_its_own_tools(site: &Site) {
    let server = site.serve_http(&[]);
    let [mut owner, mut writer, mut reader] = ["owner", "writer", "reader"].map(|role| {
        Client::new(server.port, &site.token(&[role, "--user", "desk", "--role", role]))
    });
    let id = writer.session([json!({"role": "user", "content": "otter", "name": "the boss"})]);

    let all = tool_names(&mut owner);
    let of_writer = tool_names(&mut writer);
    let of_reader = tool_names(&mut reader);
    let mut only_owners = all.clone();
    only_owners.retain(|tool| !of_writer.contains(tool));
    let erasing = [
        "forget_message",
        "forget_text",
        "delete_session",
        "forget_title",
        "preview_erasure",
        "add_erasures",
        "forget_memory",
        "drop_noticed",
    ];
    assert_eq!(only_owners, erasing);
    let reading = [
        "get_transcript",
        "list_sessions",
        "read_messages",
        "read_context",
        "browse_sessions",
        "search_messages",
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
    assert_eq!(of_reader, reading);

    for (client, listed) in [(&mut writer, of_writer), (&mut reader, of_reader)] {
        for tool in all.iter().filter(|tool| !listed.contains(tool)) {
            let arguments = json!({"sessionId": id, "index": 0, "text": "otter", "note": "x"});
            assert_contains(&client.error(tool, arguments), "this token's role is");
        }
    }
    assert_eq!(owner.messages(&id).len(), 1);
    assert_eq!(reader.search("otter", "name"), ["writer"]);
    let recalled = reader.text("recall", json!({"query": "otter"}));
    assert_contains(&recalled, "writer");
    assert_lacks(&recalled, "the boss");

    assert_contains(&site.output(&["token", "list", "reader"]), "\treader\n");
    site.run(&["token", "add", "x", "--role", "admin"]).fails(2, "owner, writer or reader");
    owner.call("delete_session", json!({"sessionId": id}));
}

pub fn the_audit_record_says_who_and_when_and_holds_no_text(site: &Site) {
    let server = site.serve_http(&[]);
    let mut ada = Client::new(server.port, &site.token(&["ada", "--user", "desk"]));
    let id = ada.session([said("plugh77"), said("xyzzy42")]);
    ada.call("forget_message", json!({"sessionId": id, "index": 0}));
    ada.call("forget_text", json!({"text": "xyzzy42"}));
    ada.call("delete_session", json!({"sessionId": id}));
    site.output(&["prune", "--erase-user", "desk", "--yes"]);
    site.token(&["bob"]);

    let records = site.run(&["audit", "--json", "--user", "desk"]).ok().json();
    let mut done = Vec::new();
    for record in items_of(&records) {
        assert!(text_of(&record["at"]).parse::<jiff::Timestamp>().is_ok());
        done.push(format!("{}: {}", text_of(&record["actor"]), text_of(&record["action"])));
    }
    let expected = [
        "operator: add token",
        "token ada: forget message",
        "token ada: forget text",
        "token ada: delete session",
        "operator: erase user",
        "operator: revoke token",
    ];
    assert_eq!(done, expected);
    assert_contains(&site.output(&["audit"]), &format!("#0 of {id}"));
    assert_contains(&site.output(&["audit"]), "bob (owner)");
    assert!(!site.holds("plugh77"));
    assert!(!site.holds("xyzzy42"));

    let copy = site.home.path("copy").display().to_string();
    site.output(&["copy", "--to", &copy]);
    assert_eq!(site.output(&["audit", "--store", &copy]), site.output(&["audit"]));
}
