//! A durable append through MCP.

use crate::{
    builds::Build,
    corpus,
    measure::{alternate, time},
    options::Options,
    pair::Pair,
    peers,
    report::at_most,
};
use rusqlite::Connection;
use serde_json::json;
use std::{fs::File, io::Write};
use testkit::{Home, Mcp, Rpc};

const TEXT: &str =
    "A message of an ordinary length, such as a person would type into a chat in one go.";
const JSON: &str = "sessions";
const SQLITE: &str = "sqlite:ours.db";
const ROUNDS: usize = 1_000;
/// A read between two appends may change what the second costs, so few appends are read back.
const APPENDS_BETWEEN_CHECKS: usize = 100;

/// A server whose store holds one session.
struct Appender {
    server: Rpc,
    session_id: String,
    length: usize,
    _home: Home,
}

impl Appender {
    fn new(build: &Build, store: &str, length: usize) -> Self {
        let home = Home::default();
        let mut server = build.start_server(&home, &["--store", store]);
        let session_id = server.session(corpus::messages(length, 1));
        Self { server, session_id, length, _home: home }
    }

    fn append(&mut self) -> f64 {
        let appended = time(|| {
            let message = json!({"sessionId": self.session_id, "role": "user", "content": TEXT});
            self.server.text("add_message", message)
        });
        assert_eq!(appended.answer, "Message added successfully.");

        self.length += 1;
        if self.length.is_multiple_of(APPENDS_BETWEEN_CHECKS) {
            self.check_stored();
        }
        appended.milliseconds
    }

    fn check_stored(&mut self) {
        let last = json!({"sessionId": self.session_id, "from": self.length - 1});
        let page = self.server.call("read_messages", last);
        assert_eq!(page["count"], self.length);
        assert_eq!(page["messages"][0]["content"], TEXT);
    }
}

pub fn compare(options: &Options, builds: &Pair<Build>) {
    for (what, store, length) in [
        ("an append", JSON, 100),
        ("an append at 100,000 messages", JSON, options.size(100_000)),
        ("an append on SQLite", SQLITE, 100),
    ] {
        let mut appenders = builds.map(|build| Appender::new(build, store, length));
        appenders.compare(what, 3 * ROUNDS, Appender::append);
    }
}

pub fn run(options: &Options, build: &Build) {
    let home = Home::default();
    let bare_file = File::create(home.path("bare")).unwrap();
    against_a_bare_file(options, build, &bare_file);
    against_a_bare_commit(build, &home);
    against_sqlite_session(options, build, &home, &bare_file);
}

fn append_bare(mut file: &File) -> f64 {
    let appended = time(|| {
        file.write_all(TEXT.as_bytes()).unwrap();
        file.sync_data().unwrap();
    });
    appended.milliseconds
}

fn against_a_bare_file(options: &Options, build: &Build, bare_file: &File) {
    let mut short = Appender::new(build, JSON, 100);
    let mut long = Appender::new(build, JSON, options.size(100_000));

    let [bare, short, long] = alternate(
        ROUNDS,
        "ms",
        [
            ("bare append and fdatasync", &mut || append_bare(bare_file)),
            ("ours, from 100 messages", &mut || short.append()),
            ("ours, from 100,000", &mut || long.append()),
        ],
    );
    at_most("an append in ms, against 1.5 × bare + 0.3", short, 1.5 * bare + 0.3);
    at_most("100,000 messages against 100", long / short, 1.1);
}

fn commit_bare(database: &Connection) -> f64 {
    let inserted = time(|| {
        let mut insert = database.prepare_cached("INSERT INTO t VALUES (?)").unwrap();
        insert.execute([TEXT]).unwrap()
    });
    assert_eq!(inserted.answer, 1);
    inserted.milliseconds
}

fn against_a_bare_commit(build: &Build, home: &Home) {
    let database = Connection::open(home.path("bare.db")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").unwrap();
    database.execute_batch("CREATE TABLE t (text)").unwrap();
    let mut appender = Appender::new(build, SQLITE, 100);

    let [bare, ours] = alternate(
        ROUNDS,
        "ms",
        [
            ("bare one-row commit", &mut || commit_bare(&database)),
            ("ours on SQLite", &mut || appender.append()),
        ],
    );
    at_most("a SQLite append in ms, against 1.5 × bare + 0.3", ours, 1.5 * bare + 0.3);
}

fn ping(server: &mut Rpc) -> f64 {
    let response = time(|| server.request("ping", json!({})).unwrap());
    assert!(response.answer["result"].is_object(), "{}", response.answer);
    response.milliseconds
}

/// The script times itself, so that its figure leaves out the pipes.
fn append_in_python(script: &mut Rpc) -> f64 {
    script.write("\n");
    script.receive().unwrap().as_f64().unwrap()
}

fn against_sqlite_session(options: &Options, build: &Build, home: &Home, bare_file: &File) {
    let Some(mut python) = peers::python(home, "agents", "sqlite_session.py") else { return };
    let length = options.size(10_000);
    let mut script = Rpc::spawn(python.arg(length.to_string()).arg(TEXT));
    let mut appender = Appender::new(build, JSON, length);
    let mut idle_server = build.start_server(home, &[]);

    let [bare, _, ours, theirs] = alternate(
        ROUNDS,
        "ms",
        [
            ("bare append and fdatasync", &mut || append_bare(bare_file)),
            ("a ping, which crosses the pipes and touches no file", &mut || ping(&mut idle_server)),
            ("ours, from 10,000", &mut || appender.append()),
            ("SQLiteSession, in its own process", &mut || append_in_python(&mut script)),
        ],
    );
    script.close_input();
    assert_eq!(script.receive(), Some(json!(length + ROUNDS)), "the items that it stored");

    println!(
        "  ours takes {:.2} of SQLiteSession's time, and {:.2} of bare",
        ours / theirs,
        ours / bare
    );
}
