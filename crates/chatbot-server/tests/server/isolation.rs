//! On a shared server, another user's session looks like none.

use crate::{
    site::Site,
    support::{Calls, UNKNOWN, assert_contains, assert_lacks, items_of, said, text_of},
};
use serde_json::{Map, Value, json};
use testkit::{Mcp, http::Client};

/// The parameters that name a session.
const ID_PARAMETERS: [&str; 3] = ["sessionId", "parent", "id"];

#[derive(Clone, Copy, PartialEq)]
enum Ids {
    AlsoOptional,
    OnlyRequired,
}

/// The tools come from the list that the server gives, so a new one is covered by itself.
#[test]
fn another_users_session_looks_like_none_in_every_tool() {
    for site in Site::of_every_store() {
        let server = site.serve_http(&[]);
        let mut owner = Client::new(server.port, &site.token(&["owner"]));
        let mut stranger = Client::new(server.port, &site.token(&["stranger"]));

        let id = owner.session([said("secret zebra")]);
        assert_eq!(owner.search("zebra", "id").len(), 1);
        let memory = owner.call("remember", json!({"text": "Has a secret zebra"}));
        let before = site.output(&["export", "--user", "owner"]);
        assert_contains(&before, "secret zebra");

        assert_contains(&read_resource(&mut owner, &id), "secret zebra");
        assert_eq!(read_resource(&mut stranger, &id), read_resource(&mut stranger, UNKNOWN));
        assert_contains(&owner.result("resources/list", json!({})).to_string(), &id);
        assert_lacks(&stranger.result("resources/list", json!({})).to_string(), &id);

        let mut tools = items_of(&stranger.result("tools/list", json!({}))["tools"]).to_vec();
        assert!(tools.len() >= 17);
        // It makes a session of the stranger's own under the id, which the others would then find.
        tools.sort_by_key(|tool| text_of(&tool["name"]).starts_with("import_session"));
        for tool in &tools {
            assert_reveals_nothing(&mut stranger, tool, &id, Ids::AlsoOptional);
            assert_reveals_nothing(&mut stranger, tool, &id, Ids::OnlyRequired);
        }

        assert_contains(&answer_to(&mut stranger, "forget_memory", memory), "there is no memory");
        assert_eq!(site.output(&["export", "--user", "owner"]), before);
    }
}

/// The whole response, with the id left out.
fn read_resource(client: &mut Client, id: &str) -> String {
    let uri = format!("chatbot://sessions/{id}");
    let response = client.request("resources/read", json!({"uri": uri})).unwrap();
    response.to_string().replace(id, "ID")
}

fn assert_reveals_nothing(stranger: &mut Client, tool: &Value, id: &str, ids: Ids) {
    let name = text_of(&tool["name"]);
    let mut arguments = arguments_for(&tool["inputSchema"], id, ids);
    if name == "preview_erasure" && ids == Ids::OnlyRequired {
        arguments = json!({"text": "zebra"});
    }
    let names_the_session = arguments.to_string().contains(id);
    let answer = answer_to(stranger, name, arguments);

    if name == "start_draft" {
        // It gives a draft only for an id that is free, and each draft's own id is random.
        assert_contains(&answer, "draftId");
    } else if names_the_session {
        let for_unknown =
            answer_to(stranger, name, arguments_for(&tool["inputSchema"], UNKNOWN, ids));
        assert_eq!(answer.replace(id, "ID"), for_unknown.replace(UNKNOWN, "ID"), "{name}");
    } else {
        assert_lacks(&answer, id);
        assert_lacks(&answer, "secret");
    }
}

fn answer_to(client: &mut Client, tool: &str, arguments: Value) -> String {
    let answer = client.try_call(tool, arguments).unwrap();
    // A call that is refused for its arguments never reaches the store, and so shows nothing.
    if let Err(error) = &answer {
        let is_unknown = error.ends_with("not found.")
            || ["there is no memory", "there is no project", "there is no noticed fact"]
                .iter()
                .any(|none| error.contains(none));
        assert!(is_unknown, "{tool}: {error}");
    }
    format!("{answer:?}")
}

/// Arguments that fit the schema, and name `session` wherever they can.
fn arguments_for(schema: &Value, session: &str, ids: Ids) -> Value {
    let mut arguments = Map::new();
    for (name, property) in schema["properties"].as_object().unwrap() {
        let is_required = items_of(&schema["required"]).contains(&json!(name));
        let is_id = ID_PARAMETERS.contains(&name.as_str());
        if name == "sessions" {
            let time = "2026-01-01T00:00:00Z";
            let one = json!({"id": session, "createdAt": time, "updatedAt": time, "messages": [said("x")]});
            arguments.insert(name.clone(), json!([one]));
        } else if name == "attachments" {
            arguments.insert(
                name.clone(),
                json!([{"name": "x", "mediaType": "text/plain", "text": "x"}]),
            );
        } else if name == "erasures" {
            let record = json!({"titles": {session: "2100-01-01T00:00:00Z"}});
            arguments.insert(name.clone(), json!({"22222222-2222-4222-8222-222222222222": record}));
        } else if is_id && (is_required || ids == Ids::AlsoOptional) {
            arguments.insert(name.clone(), json!(session));
        } else if is_required || name == "query" || (name == "index" && ids == Ids::AlsoOptional) {
            arguments.insert(name.clone(), sample_of(property));
        }
    }
    Value::Object(arguments)
}

fn sample_of(property: &Value) -> Value {
    match text_of(&property["type"]) {
        "integer" => json!(0),
        "array" if property["items"]["type"] == "integer" => json!([0]),
        "array" if property["items"]["properties"]["role"].is_null() => json!([]),
        "array" => json!([said("x")]),
        _ => property["enum"].get(0).cloned().unwrap_or(json!("zebra")),
    }
}
