//! A shared server, and what its bad neighbour has stored.

use crate::programs;
use serde_json::json;
use session_core::limits::MIB;
use std::time::Instant;
use testkit::{Daemon, Home, Mcp, Run, http::Client, postgres::Postgres};

/// Just under the limit of a message.
const LARGE_NOTE_BYTES: usize = 6 * MIB - 200;
const MESSAGE_BYTES: usize = 10_000;
const MESSAGES_PER_APPEND: usize = 100;

pub struct Neighbour {
    pub name: &'static str,
    pub store: Store,
    pub stored: Stored,
    /// The server's.
    pub flags: &'static [&'static str],
    /// Goes on until at least that time.
    pub misbehave: fn(&Site, Instant),
}

pub enum Store {
    Sqlite,
    Postgres,
}

/// What its session holds.
pub enum Stored {
    Mebibytes(usize),
    LargeNotes(usize),
}

pub struct Site {
    pub server: Daemon,
    pub home: Home,
    /// The bad neighbour's one session.
    pub session_id: String,
    token: String,
    store: String,
    _postgres: Option<Postgres>,
}

impl Site {
    /// `None` if it needs PostgreSQL, and that is not installed.
    pub fn new(neighbour: &Neighbour) -> Option<Self> {
        let postgres = match neighbour.store {
            Store::Sqlite => None,
            Store::Postgres => Some(Postgres::start()?),
        };
        let store = postgres.as_ref().map_or("sqlite:chat.db".to_owned(), Postgres::url);
        let home = Home::default();

        // Another process stores it, so that the server's peak is of the benchmark alone.
        let mut filler = programs::start_server(&home, &["--store", &store, "--user", "bad"]);
        let session_id = filler.session([]);
        fill(&mut filler, &session_id, &neighbour.stored);
        drop(filler);

        let arguments = [&["--store", &store], neighbour.flags].concat();
        let server = Daemon::http(&mut programs::server_command(&home, &arguments));
        let token = String::new();
        let mut site = Self { server, home, session_id, token, store, _postgres: postgres };
        site.token = site.add_token("bad");
        Some(site)
    }

    pub fn add_token(&self, name: &str) -> String {
        let mut add =
            programs::server_command(&self.home, &["token", "add", name, "--store", &self.store]);
        Run::of(&mut add, "").ok().out.trim().to_owned()
    }

    pub fn start_replica(&self) -> Daemon {
        Daemon::http(&mut programs::server_command(&self.home, &["--store", &self.store]))
    }

    /// The bad neighbour, on a new connection.
    pub fn connect_to(&self, server: &Daemon) -> Client {
        Client::new(server.port, &self.token)
    }
}

fn fill(server: &mut impl Mcp, id: &str, stored: &Stored) {
    match *stored {
        Stored::Mebibytes(size) => {
            let message = json!({"role": "user", "content": "x".repeat(MESSAGE_BYTES)});
            let batch = json!({"sessionId": id, "messages": vec![message; MESSAGES_PER_APPEND]});
            for _ in 0..size * MIB / (MESSAGE_BYTES * MESSAGES_PER_APPEND) {
                server.call("append_messages", batch.clone());
            }
        }
        Stored::LargeNotes(count) => {
            let note = json!({"sessionId": id, "note": "x".repeat(LARGE_NOTE_BYTES)});
            for _ in 0..count {
                server.text("add_system_note", note.clone());
            }
        }
    }
}
