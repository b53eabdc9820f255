//! What only the database stores have: schemas, outages, TLS, and copying between stores.

use crate::{
    site::Site,
    support::{
        Calls, assert_contains, assert_lacks, assert_writers_kept_their_order, contents, said,
        said_with_id,
    },
};
use serde_json::json;
use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
    time::Duration,
};
use testkit::{Daemon, Mcp, Run, http::Client, postgres::PASSWORD, wait_until};

fn copy(source: &Site, target: &Site) -> Run {
    source.run(&["copy", "--to", target.store.as_ref().unwrap()])
}

fn assert_same_content(copy: &Site, original: &Site) {
    for export in [&["export"][..], &["export", "--user", "Ada B"]] {
        assert_eq!(copy.run(export).ok().json(), original.run(export).ok().json());
    }
    let tokens = copy.output(&["token", "list"]);
    assert_contains(&tokens, "Ada B");
    assert_eq!(tokens, original.output(&["token", "list"]));
}

#[test]
fn copy_moves_everything_through_every_store_and_can_be_run_again() {
    let mut sites = Site::of_every_store();
    let mut last = Site::default();
    last.store = Some(last.home.path("copy").display().to_string());
    sites.push(last);

    let first = &sites[0];
    let mut server = first.serve();
    let id = server.session((0..1_200).map(|number| said(&format!("nul\0 {number}"))));
    server.text("start_session", json!({"title": "Child", "agent": "a", "parent": id}));
    first.serve_user("Ada B").session([said("hers")]);
    first.token(&["ada", "--user", "Ada B"]);

    for _ in 0..2 {
        for (source, target) in sites.iter().zip(&sites[1..]) {
            assert_contains(&copy(source, target).ok().out, "verified 3 sessions");
            assert_same_content(target, first);
        }
        // After this the targets hold only a start, as after an interruption.
        server.append(&id, &[said("later")]);
        server.call("forget_message", json!({"sessionId": id, "index": 5}));
    }

    sites[1].serve().append(&id, &[said("diverged")]);
    copy(first, &sites[1]).ok();
    assert_eq!(sites[1].serve().messages(&id).len(), 1_203);
}

#[test]
fn a_newer_schema_is_refused_untouched() {
    let site = Site::sqlite();
    site.run(&["check"]).ok();
    let path = site.home.path("data/chat.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    let before = fs::read(&path).unwrap();
    site.run(&[]).fails(1, "format 99");
    assert_eq!(fs::read(&path).unwrap(), before);

    let Some(site) = Site::postgres() else { return };
    site.run(&["check"]).ok();
    site.database().sql("UPDATE chatbot_schema SET version = 99");
    site.run(&[]).fails(1, "format 99");
    assert_eq!(site.database().sql("SELECT version FROM chatbot_schema"), "99");
}

fn health(server: &Daemon) -> u16 {
    Client::new(server.port, "").send("GET /health", "").unwrap().status()
}

#[test]
fn an_outage_is_a_clear_error_and_passes_by_itself() {
    let Some(site) = Site::postgres() else { return };
    let mut server = site.serve();
    let id = server.session([said("before")]);

    site.database().crash();
    let shared = site.serve_http(&["--no-auth"]);
    let error = server.add(&id, "x").unwrap_err();
    assert_contains(&error, "the database is unavailable");
    assert_lacks(&error, PASSWORD);
    assert_eq!(server.error_code("list_sessions", json!({})), "unavailable");
    assert_lacks(&site.run(&["check", "-vv"]).fails(1, "refused").err, PASSWORD);
    assert_eq!(health(&shared), 503);

    site.database().up("");
    assert_eq!(contents(&server.messages(&id)), ["before"]);
    assert_eq!(health(&shared), 200);
}

/// Makes `data/server.crt`, which PostgreSQL presents, and `data/other.crt`, which it does not.
const MAKE_CERTIFICATES: &str = "
    for name in other server; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
            -subj /CN=$name -addext subjectAltName=DNS:localhost \
            -addext basicConstraints=critical,CA:FALSE \
            -keyout data/$name.key -out data/$name.crt
    done
    chown --reference data data/server.key";

/// Checks a store whose port and user come from libpq's variables.
fn check(site: &Site, store: &str) -> Run {
    let mut command = site.command(&["check", "--store", store]);
    command.env("PGPORT", site.database().port.to_string()).env("PGUSER", "chat");
    Run::of(&mut command, "")
}

fn check_trusting(site: &Site, host: &str, mode: &str, certificate: &str) -> Run {
    let root = site.database().home.path(certificate);
    let root = root.display();
    check(site, &format!("postgres://{host}/postgres?sslmode={mode}&sslrootcert={root}"))
}

#[test]
fn libpqs_variables_and_tls_modes_work() {
    let Some(site) = Site::postgres() else { return };
    check(&site, "postgres://127.0.0.1/postgres").fails(1, "password");
    site.home.write(".pgpass", format!("*:*:*:chat:{PASSWORD}\n"));
    check(&site, "postgres://127.0.0.1/postgres").ok();
    check(&site, "postgres://127.0.0.1/postgres?sslmode=require").fails(1, "TLS");

    let database = site.database();
    let Some(()) = database.make_certificates(MAKE_CERTIFICATES) else { return };
    database.crash();
    database.up("-l");

    check(&site, "postgres://127.0.0.1/postgres?sslmode=require").ok();
    check_trusting(&site, "localhost", "verify-full", "data/server.crt").ok();
    check_trusting(&site, "127.0.0.1", "verify-ca", "data/server.crt").ok();
    check_trusting(&site, "127.0.0.1", "verify-full", "data/server.crt").fails(1, "certificate");
    check_trusting(&site, "localhost", "verify-ca", "data/other.crt").fails(1, "certificate");
}

const WRITERS: usize = 16;
const APPENDS_EACH: usize = 40;

/// Writers who share one session on two replicas.
struct Team {
    ports: [u16; 2],
    token: String,
    session: String,
    acknowledged: AtomicUsize,
    failures: AtomicUsize,
}

impl Team {
    /// Sends each message to the replicas in turn, until one acknowledges it.
    fn write(&self, writer: usize) {
        let mut clients = self.ports.map(|port| Client::new(port, &self.token));
        for number in 0..APPENDS_EACH {
            let text = format!("{writer} {number}");
            let mut attempt = writer + number;
            wait_until("an append is acknowledged", || {
                attempt += 1;
                self.try_append(&mut clients[attempt % 2], &text)
            });
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn try_append(&self, client: &mut Client, text: &str) -> bool {
        let arguments = json!({"sessionId": self.session, "messages": [said_with_id(text, text)]});
        let is_stored = matches!(client.try_call("append_messages", arguments), Some(Ok(_)));
        let counter = if is_stored { &self.acknowledged } else { &self.failures };
        counter.fetch_add(1, SeqCst);
        is_stored
    }
}

#[test]
fn sixteen_writers_survive_a_dead_replica_and_a_database_restart() {
    let Some(site) = Site::postgres() else { return };
    let token = site.token(&["team"]);
    let mut doomed = site.serve_http(&[]);
    let survivor = site.serve_http(&[]);
    let team = &Team {
        ports: [doomed.port, survivor.port],
        session: Client::new(survivor.port, &token).session([]),
        token,
        acknowledged: AtomicUsize::new(0),
        failures: AtomicUsize::new(0),
    };

    thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || team.write(writer));
        }

        wait_until("the writers are under way", || team.acknowledged.load(SeqCst) > 100);
        doomed.child.kill().unwrap();

        wait_until("they have gone on", || team.acknowledged.load(SeqCst) > 200);
        site.database().crash();
        let acknowledged = team.acknowledged.load(SeqCst);
        assert!(acknowledged < WRITERS * APPENDS_EACH, "the restart came in mid-run");
        site.database().up("");
    });

    assert!(team.failures.load(SeqCst) > 0);
    let messages = Client::new(survivor.port, &team.token).messages(&team.session);
    assert_writers_kept_their_order(&messages, WRITERS, APPENDS_EACH);
}

#[test]
fn sqlite_with_no_room_says_how_to_make_some() {
    let site = Site::sqlite();
    site.serve().session([said("words")]);
    let mut command = site.home.command("sh");
    let pruning = r#"ulimit -f 1; exec "$0" prune --erase-user default --yes --store "$1""#;
    command.args(["-c", pruning]).arg(testkit::binary("chatbot-server")).args(&site.store);
    assert_contains(&Run::of(&mut command, "").err, "To make room");
}

#[test]
fn every_store_ranks_alike() {
    let texts =
        ["otters", "An otter swam by the mill", "mill mill mill", "Who saw the otter?", "tea"];
    let orders = Site::of_every_store().into_iter().map(|site| {
        let mut server = site.serve();
        server.session(texts.map(said));
        server.search("otter at the mill", "content")
    });
    let orders: Vec<_> = orders.collect();
    assert_eq!(orders[0][0], texts[1]);
    assert!(orders.iter().all(|order| *order == orders[0]), "{orders:?}");
}
