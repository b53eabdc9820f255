//! A durable append through MCP.

use crate::{
    corpus,
    measure::{alternate, time},
    options::Options,
    programs,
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
    fn new(store: &str, length: usize) -> Self {
        let home = Home::default();
        let mut server = programs::start_server(&home, &["--store", store]);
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

pub fn run(options: &Options) {
    let home = Home::default();
    let bare_file = File::create(home.path("bare")).unwrap();
    against_a_bare_file(options, &bare_file);
    against_a_bare_commit(&home);
}

fn append_bare(mut file: &File) -> f64 {
    let appended = time(|| {
        file.write_all(TEXT.as_bytes()).unwrap();
        file.sync_data().unwrap();
    });
    appended.milliseconds
}

fn against_a_bare_file(options: &Options, bare_file: &File) {
    let mut short = Appender::new(JSON, 100);
    let mut long = Appender::new(JSON, options.size(100_000));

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

fn against_a_bare_commit(home: &Home) {
    let database = Connection::open(home.path("bare.db")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").unwrap();
    database.execute_batch("CREATE TABLE t (text)").unwrap();
    let mut appender = Appender::new(SQLITE, 100);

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
