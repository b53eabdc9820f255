//! What only the database stores have: schemas, outages, TLS, and copying between stores.

use crate::{Site, contents, said};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use testkit::{Daemon, Mcp, Rpc, Run, http::Client, postgres::PASSWORD};

fn everything(site: &Site) -> [Value; 3] {
    [
        site.run(&["export"]).ok().json(),
        site.run(&["export", "--user", "Ada B"]).ok().json(),
        site.run(&["token", "list"]).ok().out.into(),
    ]
}

#[test]
fn copy_moves_everything_through_every_store_and_can_be_run_again() {
    let first = Site::default();
    let mut server = first.serve();
    let id = server.session((0..1_200).map(|n| said(&format!("nul\0 {n}"))));
    server.text("start_session", json!({"title": "Child", "agent": "a", "parent": id}));
    Rpc::start(&mut first.command(&["--user", "Ada B"])).session([said("hers")]);
    first.token(&["ada", "--user", "Ada B"]);
    let mut last = Site::default();
    last.store = Some(last.home.path("copy").display().to_string());
    let sites: Vec<Site> =
        [first, Site::sqlite()].into_iter().chain(Site::postgres()).chain([last]).collect();
    for _ in 0..2 {
        for pair in sites.windows(2) {
            assert!(
                pair[0]
                    .run(&["copy", "--to", pair[1].store.as_ref().unwrap()])
                    .ok()
                    .out
                    .contains("verified 3 sessions")
            );
            assert_eq!(everything(&pair[1]), everything(&sites[0]));
        }
        // The target now holds only a start, as after an interruption.
        server.call("append_messages", json!({"sessionId": id, "messages": [said("later")]}));
        server.call("forget_message", json!({"sessionId": id, "index": 5}));
    }
    sites[1]
        .serve()
        .call("append_messages", json!({"sessionId": id, "messages": [said("diverged")]}));
    sites[0]
        .run(&["copy", "--to", sites[1].store.as_ref().unwrap()])
        .fails(1, "other messages under this id");
}

#[test]
fn a_newer_schema_is_refused_untouched() {
    let site = Site::sqlite();
    site.run(&["check"]).ok();
    let path = site.home.path("data/chat.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = std::fs::read(&path).unwrap();
    site.run(&[]).fails(1, "format 99");
    assert_eq!(std::fs::read(&path).unwrap(), before);

    let Some(site) = Site::postgres() else { return };
    site.run(&["check"]).ok();
    let database = site.postgres.as_ref().unwrap();
    database.sql("UPDATE chatbot_schema SET version = 99");
    site.run(&[]).fails(1, "format 99");
    assert_eq!(database.sql("SELECT version FROM chatbot_schema"), "99");
}

#[test]
fn an_outage_is_a_clear_error_and_passes_by_itself() {
    let Some(site) = Site::postgres() else { return };
    let database = site.postgres.as_ref().unwrap();
    let mut server = site.serve();
    let id = server.session([said("before")]);
    database.crash();
    let shared = Daemon::http(&mut site.command(&["--no-auth"]));
    let health = || Client::new(shared.port, "").send("GET /health", "").unwrap().status();
    let error =
        server.error("add_message", json!({"sessionId": id, "role": "user", "content": "x"}));
    assert!(error.contains("the database is unavailable") && !error.contains(PASSWORD), "{error}");
    assert!(!site.run(&["check", "-vv"]).fails(1, "refused").err.contains(PASSWORD));
    assert_eq!(health(), 503);
    database.up("");
    assert_eq!((contents(&server.messages(&id)), health()), (vec!["before"], 200));
}

#[test]
fn libpqs_variables_and_tls_modes_work() {
    let Some(site) = Site::postgres() else { return };
    let database = site.postgres.as_ref().unwrap();
    let check = |store: &str| {
        Run::of(
            site.command(&["check", "--store", store])
                .env("PGPORT", database.port.to_string())
                .env("PGUSER", "chat"),
            "",
        )
    };
    check("postgres://127.0.0.1/postgres").fails(1, "password");
    site.home.write(".pgpass", format!("*:*:*:chat:{PASSWORD}\n"));
    check("postgres://127.0.0.1/postgres").ok();
    check("postgres://127.0.0.1/postgres?sslmode=require").fails(1, "TLS");

    let script = "for name in other server; do openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name -days 2 \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE -keyout data/$name.key -out data/$name.crt; done; \
        chown --reference data data/server.key";
    Run::of(database.home.command("sh").args(["-ec", script]), "").ok();
    database.crash();
    database.up("-l");
    let with_root = |host: &str, mode: &str, root: &str| {
        check(&format!(
            "postgres://{host}/postgres?sslmode={mode}&sslrootcert={}",
            database.home.path(root).display()
        ))
    };
    check("postgres://127.0.0.1/postgres?sslmode=require").ok();
    with_root("localhost", "verify-full", "data/server.crt").ok();
    with_root("127.0.0.1", "verify-ca", "data/server.crt").ok();
    with_root("127.0.0.1", "verify-full", "data/server.crt").fails(1, "certificate");
    with_root("localhost", "verify-ca", "data/other.crt").fails(1, "certificate");
}

#[test]
fn sixteen_writers_survive_a_dead_replica_and_a_database_restart() {
    const EACH: usize = 40;
    let Some(site) = Site::postgres() else { return };
    let token = site.token(&["team"]);
    let [mut doomed, survivor] =
        [(); 2].map(|()| Daemon::http(site.command(&[]).env("RUST_LOG", "off")));
    let ports = [doomed.port, survivor.port];
    let id = Client::new(survivor.port, &token).session([]);
    let (acknowledged, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let (id, token, acknowledged, failures) = (&id, &token, &acknowledged, &failures);
            scope.spawn(move || {
                let mut clients = ports.map(|port| Client::new(port, token));
                for n in 0..EACH {
                    let text = format!("{writer} {n}");
                    let append = json!({"sessionId": id, "messages": [{"role": "user", "content": text, "id": text}]});
                    let mut attempt = writer + n;
                    testkit::wait_until("an append is acknowledged", || {
                        attempt += 1;
                        let is_stored = matches!(clients[attempt % 2].try_call("append_messages", append.clone()), Some(Ok(_)));
                        if is_stored { acknowledged } else { failures }.fetch_add(1, SeqCst);
                        is_stored
                    });
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            });
        }
        testkit::wait_until("the writers are under way", || acknowledged.load(SeqCst) > 100);
        doomed.child.kill().unwrap();
        testkit::wait_until("they have gone on", || acknowledged.load(SeqCst) > 200);
        site.postgres.as_ref().unwrap().crash();
        assert!(acknowledged.load(SeqCst) < 16 * EACH, "the restart came in mid-run");
        site.postgres.as_ref().unwrap().up("");
    });
    let messages = Client::new(survivor.port, &token).messages(&id);
    assert!(messages.len() == 16 * EACH && failures.load(SeqCst) > 0);
    for writer in 0..16 {
        let own: Vec<_> = contents(&messages)
            .into_iter()
            .filter(|text| text.starts_with(&format!("{writer} ")))
            .collect();
        assert_eq!(own, Vec::from_iter((0..EACH).map(|n| format!("{writer} {n}"))));
    }
}
