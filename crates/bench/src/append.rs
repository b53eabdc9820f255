//! A durable append through MCP.

use crate::{
    Options, fixtures,
    measure::{self, alternate, at_most, milliseconds},
};
use serde_json::json;
use std::io::Write;
use testkit::{Home, Mcp, Rpc};

const TEXT: &str =
    "A message of an ordinary length, such as a person would type into a chat in one go.";
const ROUNDS: usize = 1_000;

fn appender(mut server: Rpc, length: usize) -> impl FnMut() -> f64 {
    let id = server.session(fixtures::messages(length, 1));
    move || {
        milliseconds(|| {
            server.text("add_message", json!({"sessionId": id, "role": "user", "content": TEXT}))
        })
    }
}

pub fn run(options: &Options) {
    let home = Home::default();
    let [mut short, mut middle, mut long] = [100, options.size(10_000), options.size(100_000)]
        .map(|length| appender(fixtures::server(&home, &[]), length));
    let mut file = std::fs::File::create(home.path("sessions/bare")).unwrap();
    let mut bare = || {
        milliseconds(|| file.write_all(TEXT.as_bytes()).and_then(|()| file.sync_data()).unwrap())
    };
    let [floor, at_100, at_100k] = alternate(
        ROUNDS,
        "ms",
        [
            ("bare append and fdatasync", &mut bare),
            ("ours, from 100 messages", &mut short),
            ("ours, from 100,000", &mut long),
        ],
    );
    at_most("an append in ms, against 1.5 × bare + 0.3", at_100, 1.5 * floor + 0.3);
    at_most("100,000 messages against 100", at_100k / at_100, 1.1);

    let db = rusqlite::Connection::open(home.path("bare.db")).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (text)")
        .unwrap();
    let mut commit = || {
        milliseconds(|| {
            db.prepare_cached("INSERT INTO t VALUES (?)").unwrap().execute([TEXT]).unwrap()
        })
    };
    let mut sqlite = appender(fixtures::server(&home, &["--store", "sqlite:ours.db"]), 100);
    let [commit, sqlite] = alternate(
        ROUNDS,
        "ms",
        [("bare one-row commit", &mut commit), ("ours on SQLite", &mut sqlite)],
    );
    at_most("a SQLite append in ms, against 1.5 × bare + 0.3", sqlite, 1.5 * commit + 0.3);

    let Some(mut peer) = fixtures::python(&home, "agents", "sqlite_session.py") else {
        return measure::skipped("openai-agents is not installed");
    };
    let mut peer = Rpc::spawn(peer.arg(options.size(10_000).to_string()).arg(TEXT));
    let mut theirs = || {
        peer.write("\n");
        peer.receive().unwrap().as_f64().unwrap()
    };
    let mut idle = fixtures::server(&home, &[]);
    let mut ping = || milliseconds(|| idle.request("ping", json!({})).unwrap());
    let [floor, _, ours, theirs] = alternate(
        ROUNDS,
        "ms",
        [
            ("bare append and fdatasync", &mut bare),
            ("a ping, which crosses the pipes and touches no file", &mut ping),
            ("ours, from 10,000", &mut middle),
            ("SQLiteSession, in its own process", &mut theirs),
        ],
    );
    measure::at_least("our speed against SQLiteSession's", theirs / ours, 10.0);
    at_most("or ours against bare", ours / floor, 1.2);
}
