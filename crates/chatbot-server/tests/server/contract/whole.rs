//! Forks, imports and copies are all or nothing.

use crate::{
    site::Site,
    support::{Calls, items_of, said, text_of},
};
use serde_json::{Value, json};
use std::process::Stdio;
use testkit::{Mcp, wait_until};

const LENGTH: usize = 12_000;

fn many_messages() -> Vec<Value> {
    (0..LENGTH).map(|number| said(&format!("{number} {}", "word ".repeat(40)))).collect()
}

fn counts(site: &Site) -> Vec<u64> {
    let sessions = site.serve().sessions();
    items_of(&sessions).iter().map(|session| session["count"].as_u64().unwrap()).collect()
}

/// Whether the store holds part of a session that is being made.
fn has_draft(site: &Site) -> bool {
    const STARTED: &str =
        "SELECT count(*) FROM chatbot_sessions WHERE id LIKE '64726166%' AND count > 0";
    if let Some(database) = &site.postgres {
        return database.sql(STARTED) != "0";
    }
    if site.store.is_some() {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let database = rusqlite::Connection::open_with_flags(site.home.path("data/chat.db"), flags);
        let count = database.and_then(|db| db.query_row(STARTED, [], |row| row.get(0)));
        return count.is_ok_and(|count: i64| count > 0);
    }
    let drafts =
        std::fs::read_dir(site.home.path("sessions/.chatbot/drafts")).into_iter().flatten();
    drafts.flatten().any(|draft| draft.metadata().is_ok_and(|stat| stat.len() > 2))
}

pub fn a_fork_that_is_killed_leaves_nothing(site: &Site) {
    let mut server = site.serve();
    let id = server.session(many_messages());
    server.send("tools/call", json!({"name": "fork_session", "arguments": {"sessionId": id}}));
    wait_until("the fork is under way", || has_draft(site));
    drop(server);

    assert_eq!(counts(site), [LENGTH as u64]);
    site.run(&["check"]).ok();
    site.serve().call("delete_session", json!({"sessionId": id}));
    assert!(!site.holds("word word"));
}

pub fn an_import_and_a_copy_that_are_killed_leave_no_part_of_a_session(site: &Site) {
    site.run(&["check"]).ok();
    let source = Site::default();
    let file = source.home.write("chat.json", json!(many_messages()).to_string());
    let import = ["import", file.to_str().unwrap()];
    source.serve().session(many_messages());
    let folder = site.home.path("sessions").display().to_string();
    let copy = ["copy", "--to", site.store.as_deref().unwrap_or(&folder)];

    for mut command in [site.command(&import), source.command(&copy)] {
        let mut running = command.stdout(Stdio::null()).spawn().unwrap();
        wait_until("it is under way", || has_draft(site));
        running.kill().unwrap();
        running.wait().unwrap();

        assert_eq!(counts(site).len(), 0);
        site.serve().call("forget_text", json!({"text": "word word"}));
        assert!(!has_draft(site));
    }
    source.output(&copy);
    assert_eq!(counts(site), [LENGTH as u64]);
}

pub fn importing_again_does_not_set_the_date_back(site: &Site) {
    let import = |ids: &[&str]| {
        let messages =
            Vec::from_iter(ids.iter().map(|id| json!({"role": "user", "content": id, "id": id})));
        let export = json!([{
            "chatbotExport": 1, "sessionId": crate::support::UNKNOWN, "title": "Old",
            "createdAt": "2001-01-01T00:00:00Z", "updatedAt": "2001-01-02T00:00:00Z",
            "messages": messages,
        }]);
        site.output(&[
            "import",
            site.home.write("export.json", export.to_string()).to_str().unwrap(),
        ]);
    };
    import(&["a"]);
    let mut server = site.serve();
    let id = text_of(&server.session_ids()[0]).to_owned();
    server.append(&id, &[said("recent work")]);
    import(&["a", "b"]);

    site.output(&["prune", "--older-than", "1y", "--yes"]);
    assert_eq!(counts(site), [3]);
}

pub fn many_sessions_are_imported_at_once_and_what_was_erased_can_stay_out(site: &Site) {
    let time = "2026-08-01T10:00:00Z";
    let id_of = |number: usize| format!("11111111-1111-4111-8111-{number:012}");
    let conversation = |number: usize, length: usize| {
        let message = |index| {
            let id = format!("{number}-{index}");
            json!({"role": "user", "content": format!("word{number}"), "id": id, "createdAt": time})
        };
        let messages = Vec::from_iter((0..length).map(message));
        json!({"id": id_of(number), "createdAt": time, "updatedAt": time, "source": "codex", "messages": messages})
    };
    let mut server = site.serve();

    let mut all = Vec::from_iter((0..40).map(|number| conversation(number, 2)));
    all.extend([conversation(40, 250), conversation(0, 3)]);
    let imported = server.call("import_sessions", json!({"sessions": all}))["imported"].take();
    assert_eq!(imported[39]["added"], 2);
    assert_eq!(imported[41]["added"], 1);
    assert_eq!(server.messages(&id_of(40)).len(), 250);
    assert_eq!(server.found(json!({"query": "word7"}), "sessionId"), [id_of(7), id_of(7)]);
    assert_eq!(
        server.call("browse_sessions", json!({"source": "codex"}))["sessions"][0]["title"],
        "word40"
    );

    server.call("delete_session", json!({"sessionId": id_of(7)}));
    let again = json!({"sessions": [conversation(7, 2)]});
    assert_eq!(
        server.call("import_sessions", again)["imported"],
        json!([{"added": 0, "erased": 2}])
    );
    assert!(!site.holds("word7"));
    let restored = server
        .call("import_sessions", json!({"sessions": [conversation(7, 2)], "erased": "restore"}));
    assert_eq!(restored["imported"][0]["added"], 2);
}
