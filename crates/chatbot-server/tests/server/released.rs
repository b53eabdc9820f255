//! Stores that a release wrote. These files are never regenerated: later releases must open them as they are.

use crate::Site;
use serde_json::{Value, json};
use testkit::{Daemon, Mcp, Run, http::Client, interop::in_repository};

fn opens_whole(site: &Site, format: &str) {
    let fixture = |name: &str| {
        std::fs::read_to_string(in_repository(&format!(
            "crates/chatbot-server/tests/stores/{format}/{name}"
        )))
        .unwrap()
    };
    // Git keeps no modification times, which are when a folder's sessions were last used.
    let timeless = |mut export: Value| {
        export
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|session| session["updatedAt"] = Value::Null);
        export
    };
    for user in ["default", "ada"] {
        let expected = serde_json::from_str(&fixture(&format!("{user}.json"))).unwrap();
        assert_eq!(timeless(site.run(&["export", "--user", user]).ok().json()), timeless(expected));
    }
    site.run(&["check"]).ok();
    let server = Daemon::http(site.command(&[]).env("RUST_LOG", "off"));
    let mut ada = Client::new(server.port, fixture("token").trim());
    let id = ada.found(json!({"query": "heron"}), "sessionId").remove(0);
    assert_eq!(
        ada.call(
            "append_messages",
            json!({"sessionId": id, "messages": [crate::said("still growing")]})
        )["count"],
        2
    );
    ada.session([crate::said("and a new one")]);
}

#[test]
fn the_stores_of_format_1_open_whole() {
    let source = in_repository("crates/chatbot-server/tests/stores/1");
    for (mut site, store) in
        [(Site::default(), "1/sessions"), (Site::default(), "sqlite:1/chat.db")]
    {
        Run::of(site.home.command("cp").arg("-r").arg(&source).arg("."), "").ok();
        site.store = Some(store.into());
        opens_whole(&site, "1");
    }
    let Some(site) = Site::postgres() else { return };
    let dump = std::fs::read(source.join("postgres.sql")).unwrap();
    Run::of(
        site.postgres.as_ref().unwrap().command("psql").args(["-Xq", "-v", "ON_ERROR_STOP=1"]),
        dump,
    )
    .ok();
    opens_whole(&site, "1");
}
