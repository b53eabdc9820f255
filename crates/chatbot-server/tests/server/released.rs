//! Stores that a release wrote. These files are never regenerated: later releases must open them
//! as they are.

use crate::{
    site::Site,
    support::{Calls, said},
};
use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
};
use testkit::{Mcp, Run, http::Client, interop::in_repository};

fn fixtures_of(format: u32) -> PathBuf {
    in_repository(&format!("crates/chatbot-server/tests/stores/{format}"))
}

/// Git keeps no modification times, which are when a folder's sessions were last used.
fn without_last_use(export: &str) -> Vec<Value> {
    let mut sessions: Vec<Value> = serde_json::from_str(export).unwrap();
    for session in &mut sessions {
        session["updatedAt"] = Value::Null;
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

#[test]
fn the_stores_of_format_1_open_whole() {
    let fixtures = fixtures_of(1);
    for store in ["1/sessions", "sqlite:1/chat.db"] {
        let site = Site { store: Some(store.into()), ..Site::default() };
        Run::of(site.home.command("cp").arg("-r").arg(&fixtures).arg("."), "").ok();
        assert_opens_whole(&site, &fixtures);
    }

    let Some(site) = Site::postgres() else { return };
    let dump = fs::read(fixtures.join("postgres.sql")).unwrap();
    Run::of(site.database().command("psql").args(["-Xq", "-v", "ON_ERROR_STOP=1"]), dump).ok();
    assert_opens_whole(&site, &fixtures);
}
