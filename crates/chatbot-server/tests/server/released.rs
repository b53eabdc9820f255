//! Stores that a release wrote. These files are never regenerated: later releases must open them
//! as they are.

use crate::{
    site::Site,
    support::{Calls, assert_contains, said},
};
use serde_json::{Value, json};
use std::{
    fs,
    path::{Path, PathBuf},
};
use testkit::{Mcp, Rpc, Run, http::Client, interop::in_repository};

fn fixtures_of(format: u32) -> PathBuf {
    in_repository(&format!("crates/chatbot-server/tests/stores/{format}"))
}

/// Git keeps no modification times, which are when a folder's sessions were last used.
fn without_last_use(export: &str) -> Vec<Value> {
    let mut sessions: Vec<Value> = serde_json::from_str(export).unwrap();
    sessions.retain(|element| element["sessionId"].is_string());
    for session in &mut sessions {
        session["updatedAt"] = Value::Null;
        // These formats know only a log's folder, and another test checks what becomes of it.
        if session["projectName"] == "shop" {
            session
                .as_object_mut()
                .unwrap()
                .retain(|field, _| field != "projectId" && field != "projectName");
        }
        // A folder dates this one by its file too.
        if session["sessionId"] == session_core::SessionId::MEMORIES.to_string() {
            session["createdAt"] = Value::Null;
        }
    }
    sessions
}

fn assert_opens_whole(site: &Site, fixtures: &Path) {
    for user in ["default", "ada"] {
        let expected = fs::read_to_string(fixtures.join(format!("{user}.json"))).unwrap();
        let exported = site.output(&["export", "--user", user]);
        assert_eq!(without_last_use(&exported), without_last_use(&expected));
    }
    site.run(&["check"]).ok();

    let server = site.serve_http(&[]);
    let token = fs::read_to_string(fixtures.join("token")).unwrap();
    let mut ada = Client::new(server.port, token.trim());
    let id = ada.search("heron", "sessionId").remove(0);
    assert_eq!(ada.append(&id, &[said("still growing")]), 2);
    ada.session([said("and a new one")]);
}

/// Each is a copy of that kind of store among the fixtures.
fn sites_of(format: u32) -> Vec<Site> {
    let fixtures = fixtures_of(format);
    let mut sites = Vec::new();
    for store in [format!("{format}/sessions"), format!("sqlite:{format}/chat.db")] {
        let site = Site { store: Some(store), ..Site::default() };
        Run::of(site.home.command("cp").arg("-r").arg(&fixtures).arg("."), "").ok();
        sites.push(site);
    }
    if let Some(site) = Site::postgres() {
        let dump = fs::read_to_string(fixtures.join("postgres.sql")).unwrap();
        // Only PostgreSQL 17 and later know this setting, which `pg_dump` writes for its own session.
        let dump = dump.replace("SET transaction_timeout = 0;\n", "");
        Run::of(site.database().command("psql").args(["-Xq", "-v", "ON_ERROR_STOP=1"]), dump).ok();
        sites.push(site);
    }
    sites
}

#[test]
fn the_stores_of_format_1_open_whole() {
    for site in sites_of(1) {
        assert_opens_whole(&site, &fixtures_of(1));
    }
}

#[test]
fn the_exports_of_every_format_import_whole() {
    for format in [1, 2, 3] {
        let export = fixtures_of(format).join("default.json");
        let site = Site::default();
        site.run(&["import", export.to_str().unwrap()]).ok();
        let expected = fs::read_to_string(export).unwrap();
        assert_eq!(without_last_use(&site.output(&["export"])), without_last_use(&expected));
    }
}

#[test]
fn the_stores_of_format_2_open_with_their_memories_roles_audit_and_tombstones() {
    let fixtures = fixtures_of(2);
    for site in sites_of(2) {
        assert_opens_whole(&site, &fixtures);
        assert_contains(&site.output(&["audit"]), "delete session");

        let mut server = site.serve();
        let memories = server.call("list_memories", json!({}))["memories"].take();
        assert_eq!(memories.as_array().unwrap().len(), 1);
        assert_eq!(memories[0]["text"], "Lives in Denver");
        let deleted = fs::read(fixtures.join("deleted.json")).unwrap();
        let again = json!({"sessions": [serde_json::from_slice::<Value>(&deleted).unwrap()], "erased": "skip"});
        assert_eq!(server.call("import_sessions", again)["imported"][0]["erased"], 1);

        let http = site.serve_http(&[]);
        let token = fs::read_to_string(fixtures.join("reader-token")).unwrap();
        let mut reader = Client::new(http.port, token.trim());
        assert_contains(&reader.error("start_session", json!({})), "role is reader");
    }
}

#[test]
fn the_logs_of_format_2_fall_into_projects() {
    for site in sites_of(2) {
        let exported = without_last_use(&site.output(&["export"]));
        let log = exported.iter().find(|session| session["project"].is_string()).unwrap();
        let read = json!({"sessionId": log["sessionId"]});
        assert_contains(&site.serve().error("read_messages", read.clone()), "not found");

        let mut within =
            Rpc::start(&mut site.command(&["--project", log["project"].as_str().unwrap()]));
        assert_eq!(within.call("read_messages", read)["count"], log["count"]);
        assert_eq!(
            within.call("browse_sessions", json!({}))["sessions"].as_array().unwrap().len(),
            1
        );
        assert_eq!(within.call("read_project", json!({}))["project"]["name"], "shop");
    }
}

#[test]
fn the_stores_of_format_3_open_with_their_record_of_erasures() {
    let fixtures = fixtures_of(3);
    for site in sites_of(3) {
        assert_opens_whole(&site, &fixtures);
        let report = site.output(&["import", fixtures.join("before.json").to_str().unwrap()]);
        assert_contains(&report, "Skipped 3: messages that you erased here");
        assert!(!site.output(&["export"]).contains("hunter2"));
    }
}
