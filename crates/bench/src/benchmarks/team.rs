//! The shared server on PostgreSQL.

use super::search::{Searcher, three_words};
use crate::{
    measure::alternate,
    options::Options,
    programs,
    report::{at_least, at_most},
    resident,
};
use serde_json::json;
use std::time::{Duration, Instant};
use testkit::{Daemon, Home, Mcp, Run, http::Client, postgres::Postgres};

const TEXT: &str = "A message of an ordinary length";
const WRITERS: usize = 64;
const WRITING_SECONDS: u64 = 3;
const SEARCH_ROUNDS: usize = 101;
const SESSION_LENGTH: usize = 1_000;

/// An HTTP server with one token, on an empty database.
struct TeamServer {
    daemon: Daemon,
    token: String,
    _home: Home,
}

impl TeamServer {
    fn start(store: &str) -> Self {
        let home = Home::default();
        let mut add = programs::server_command(&home, &["token", "add", "team", "--store", store]);
        let token = Run::of(&mut add, "").ok().out.trim().to_owned();

        let arguments = ["--max-requests-per-second", "1000000", "--store", store];
        let daemon = Daemon::http(&mut programs::server_command(&home, &arguments));
        Self { daemon, token, _home: home }
    }

    fn connect(&self) -> Client {
        Client::new(self.daemon.port, &self.token)
    }
}

/// A client that appends to a session of its own.
struct Writer {
    client: Client,
    session_id: String,
    acknowledged: usize,
}

impl Writer {
    fn new(mut client: Client) -> Self {
        let session_id = client.session([]);
        Self { client, session_id, acknowledged: 0 }
    }

    /// It shares the processors with the server, so it neither builds nor parses JSON in its loop.
    fn append_until(&mut self, deadline: Instant) {
        let message = json!({"sessionId": self.session_id, "role": "user", "content": TEXT});
        let params = json!({"name": "add_message", "arguments": message});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let body = request.to_string();

        while Instant::now() < deadline {
            let response = self.client.send("POST /mcp", &body).unwrap().text();
            assert!(response.contains("Message added successfully."), "{response}");
            self.acknowledged += 1;
        }
    }

    fn check_stored(&mut self) {
        let arguments = json!({"sessionId": self.session_id, "limit": 1});
        assert_eq!(self.client.call("read_messages", arguments)["count"], self.acknowledged);
    }
}

/// Many writers on one server.
struct Team {
    writers: Vec<Writer>,
    _server: TeamServer,
}

impl Team {
    fn new(server: TeamServer) -> Self {
        let writers = (0..WRITERS).map(|_| Writer::new(server.connect())).collect();
        Self { writers, _server: server }
    }

    fn acknowledged(&self) -> usize {
        self.writers.iter().map(|writer| writer.acknowledged).sum()
    }

    fn appends_a_second(&mut self) -> f64 {
        let before = self.acknowledged();
        let deadline = Instant::now() + Duration::from_secs(WRITING_SECONDS);
        std::thread::scope(|scope| {
            for writer in &mut self.writers {
                scope.spawn(move || writer.append_until(deadline));
            }
        });

        for writer in &mut self.writers {
            writer.check_stored();
        }
        (self.acknowledged() - before) as f64 / WRITING_SECONDS as f64
    }
}

fn add_user(home: &Home, store: &str, user: &str, sessions: usize) -> Searcher {
    let server = programs::start_server(home, &["--store", store, "--user", user]);
    let mut searcher = Searcher::new(server, sessions, SESSION_LENGTH);
    // The first search builds the user's index.
    searcher.search(three_words);
    searcher
}

pub fn run(options: &Options) {
    let Some(postgres) = Postgres::start() else { return };
    let server = TeamServer::start(&postgres.url());
    size_with_a_crowd(options, &server);

    let mut team = Team::new(server);
    appends_against_pgbench(&postgres, &mut team);
    search_beside_others(options, &postgres);
}

fn size_with_a_crowd(options: &Options, server: &TeamServer) {
    let mut crowd = Vec::new();
    for _ in 0..options.size(1_000).min(4_000) {
        let mut client = server.connect();
        assert_eq!(client.call("list_sessions", json!({})), json!([]));
        crowd.push(client);
    }

    let peak_mib = resident::peak(server.daemon.child.id());
    at_most(&format!("MiB with {} connected clients", crowd.len()), peak_mib, 150.0);
}

fn pgbench_inserts_a_second(postgres: &Postgres) -> f64 {
    let arguments = format!("-n -f insert.sql -j 2 -c {WRITERS} -T {WRITING_SECONDS}");
    let printed = postgres.run("pgbench", &Vec::from_iter(arguments.split(' ')));

    let (_, from_rate) = printed.split_once("tps = ").unwrap();
    let (rate, _) = from_rate.split_once(' ').unwrap();
    rate.parse().unwrap()
}

fn appends_against_pgbench(postgres: &Postgres, team: &mut Team) {
    postgres.sql("CREATE TABLE bare (id bigserial PRIMARY KEY, body text)");
    postgres.home.write("insert.sql", format!("INSERT INTO bare (body) VALUES ('{TEXT}')"));

    let [bare, ours] = alternate(
        3,
        "a second",
        [
            ("pgbench, one-row inserts", &mut || pgbench_inserts_a_second(postgres)),
            ("appends over HTTP", &mut || team.appends_a_second()),
        ],
    );
    at_least("appends against pgbench", ours / bare, 0.4);
}

fn search_beside_others(options: &Options, postgres: &Postgres) {
    let home = Home::default();
    let shared_store = postgres.url();
    let mut alone = add_user(&home, &postgres.create_database(), "one", 10);
    let mut crowded = add_user(&home, &shared_store, "one", 10);
    add_ten_others(options, &home, &shared_store);

    let [alone, crowded] = alternate(
        SEARCH_ROUNDS,
        "ms",
        [
            ("one user's search, alone", &mut || alone.search(three_words)),
            ("beside a million messages of others", &mut || crowded.search(three_words)),
        ],
    );
    at_most("a search beside others against alone", crowded / alone, 2.0);
}

fn add_ten_others(options: &Options, home: &Home, store: &str) {
    std::thread::scope(|scope| {
        for half in [0..5, 5..10] {
            scope.spawn(move || {
                for number in half {
                    add_user(home, store, &format!("other{number}"), options.size(100));
                }
            });
        }
    });
}
