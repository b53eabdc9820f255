//! Listing sessions, carrying one on, and keeping users apart.

use crate::{
    site::Site,
    support::{Calls, assert_contains, contents, items_of, said, text_of},
};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc};

fn titles_and_counts(page: &Value) -> Vec<(&str, u64)> {
    let mut listed = Vec::new();
    for session in items_of(&page["sessions"]) {
        listed.push((text_of(&session["title"]).trim(), session["count"].as_u64().unwrap()));
    }
    listed
}

fn cursor_after_first(server: &mut Rpc) -> Value {
    server.call("browse_sessions", json!({"limit": 1}))["nextCursor"].take()
}

pub fn browsing_pages_by_last_use(site: &Site) {
    let mut server = site.serve();
    let [one, two, three] = ["one", "two", "three"].map(|text| server.session([said(text)]));
    server.text("start_session", json!({"parent": one}));
    server.call("rename_session", json!({"sessionId": two, "title": "Second\n\u{1b}"}));
    server.append(&one, &[said("again")]);

    let first = server.call("browse_sessions", json!({"limit": "2", "cursor": null}));
    assert_eq!(titles_and_counts(&first), [("one", 2), ("three", 1)]);
    let last = server.call("browse_sessions", json!({"limit": "2", "cursor": first["nextCursor"]}));
    assert_eq!(titles_and_counts(&last), [("Second", 1)]);
    assert_eq!(last["nextCursor"], Value::Null);

    let cursor = cursor_after_first(&mut server);
    let with_delegated =
        server.call("browse_sessions", json!({"cursor": cursor, "delegated": true}));
    assert_eq!(with_delegated["sessions"][0]["parent"], one);

    // A cursor is good on a server that did not give it, and skips what was deleted since.
    let doomed = server.session([said("doomed")]);
    server.session([said("newest")]);
    let next = json!({"limit": 1, "cursor": cursor_after_first(&mut server)});
    let mut other = site.serve();
    assert_eq!(other.call("browse_sessions", next.clone())["sessions"][0]["title"], "doomed");
    other.call("delete_session", json!({"sessionId": doomed}));
    assert_eq!(server.call("browse_sessions", next)["sessions"][0]["title"], "one");

    // What a session delegated is deleted with it.
    let newest = other.session_ids()[0].take();
    other.call("delete_session", json!({"sessionId": newest}));
    server.call("delete_session", json!({"sessionId": one}));
    assert_eq!(server.session_ids(), json!([three, two]));
}

/// A message whose id is its text.
fn named(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text, "id": text})
}

pub fn context_is_notes_summary_and_tail(site: &Site) {
    let mut server = site.serve();
    let id = server.session([
        named("system", "kept note"),
        named("system", "dropped note"),
        named("user", "old"),
        named("user", "recent"),
        json!({"role": "system", "content": "gist", "summary": {"firstKept": "recent"}}),
        named("assistant", "undone"),
        json!({"role": "system", "content": "", "retracts": ["undone", "dropped note"]}),
        named("assistant", "latest"),
    ]);

    let context = server.call("read_context", json!({"sessionId": id}));
    assert_eq!(contents(items_of(&context["notes"])), ["kept note"]);
    assert_eq!(context["summary"]["content"], "gist");
    assert_eq!(contents(items_of(&context["messages"])), ["recent", "latest"]);

    let smallest = server.call("read_context", json!({"sessionId": id, "maxBytes": 1}));
    assert_eq!(smallest["start"], 7);
    assert_eq!(server.search("undone gist old", "content"), ["old", "recent", "kept note"]);
}

pub fn users_never_see_each_other(site: &Site) {
    let mut ada = site.serve_user("../Ada");
    let id = ada.session([said("private zebra")]);

    for user in ["../ada", "default"] {
        let mut other = site.serve_user(user);
        assert_eq!(other.session_ids(), json!([]));
        assert_contains(&other.error("read_messages", json!({"sessionId": id})), "not found");
        assert_eq!(other.search("zebra", "id").len(), 0);
    }
    assert_eq!(ada.search("zebra", "sessionId"), [id]);
}

pub fn finding_follows_what_another_process_changes(site: &Site) {
    let (mut reader, mut writer) = (site.serve(), site.serve());
    let mut titles = |arguments| {
        let found = reader.call("find_sessions", arguments);
        Vec::from_iter(
            items_of(&found["sessions"]).iter().map(|one| text_of(&one["title"]).to_owned()),
        )
    };
    let otters = writer.session([said("Otters")]);
    assert_eq!(titles(json!({})), ["Otters"]);

    let herons = writer.session([said("Herons")]);
    assert_eq!(titles(json!({})), ["Herons", "Otters"]);
    writer.call("rename_session", json!({"sessionId": otters, "title": "Élan of the river"}));
    assert_eq!(titles(json!({"words": "riv élan"})), ["Élan of the river"]);
    writer.call("file_session", json!({"sessionId": herons, "tag": "birds"}));
    assert_eq!(titles(json!({"words": "bird"})), ["Herons"]);

    writer.call("delete_session", json!({"sessionId": herons}));
    assert_eq!(titles(json!({"limit": 1})), ["Élan of the river"]);
    assert_eq!(titles(json!({"tag": "birds"})).len(), 0);
}

pub fn a_suggested_title_yields_to_the_users_and_goes_with_its_message(site: &Site) {
    let mut server = site.serve();
    let [named, unnamed] =
        ["Otters", "Herons"].map(|text| server.session([said(text), said("More")]));
    server.call("rename_session", json!({"sessionId": named, "title": "Mine"}));
    for id in [&named, &unnamed] {
        server.call("suggest_title", json!({"sessionId": id, "title": "Wildlife"}));
    }
    let found = server.call("find_sessions", json!({"words": "wildlife"}));
    assert_eq!(items_of(&found["sessions"]).len(), 1);
    assert_eq!(found["sessions"][0]["sessionId"], unnamed);

    server.call("forget_message", json!({"sessionId": unnamed, "index": 0}));
    assert_eq!(server.call("find_sessions", json!({"words": "wildlife"}))["sessions"], json!([]));
}
