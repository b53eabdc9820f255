//! The ways in which one user has held up the rest.

use super::site::{Neighbour, Site, Store, Stored};
use serde_json::{Value, json};
use session_core::limits::MIB;
use std::{
    io, thread,
    time::{Duration, Instant},
};
use testkit::{Mcp, Signal, http::Client, kill};

const AT_ONCE: usize = 10;

pub const NEIGHBOURS: &[Neighbour] = &[
    Neighbour {
        name: "an outside reader, a forget and a rename",
        store: Store::Sqlite,
        stored: Stored::Mebibytes(1),
        flags: &[],
        misbehave: forget_beside_a_reader,
    },
    Neighbour {
        name: "a replica that freezes in mid-append",
        store: Store::Postgres,
        stored: Stored::Mebibytes(1),
        flags: &[],
        misbehave: freeze_a_replica,
    },
    Neighbour {
        name: "100 unread replies of 20 MiB",
        store: Store::Sqlite,
        stored: Stored::Mebibytes(20),
        flags: &[],
        misbehave: leave_replies_unread,
    },
    Neighbour {
        name: "ten transcripts of 120 MiB",
        store: Store::Sqlite,
        stored: Stored::Mebibytes(120),
        flags: &[],
        misbehave: |site, until| read_at_once(site, until, "get_transcript", 110 * MIB),
    },
    Neighbour {
        name: "the context of a session with notes of 6 MiB",
        store: Store::Sqlite,
        stored: Stored::LargeNotes(500),
        flags: &[],
        misbehave: |site, until| read_at_once(site, until, "read_context", 6 * MIB),
    },
    Neighbour {
        name: "ten forks of 100 MiB",
        store: Store::Sqlite,
        stored: Stored::Mebibytes(100),
        flags: &["--max-user-bytes", "350MiB"],
        misbehave: fork_at_once,
    },
    Neighbour {
        name: "guessed tokens",
        store: Store::Postgres,
        stored: Stored::Mebibytes(0),
        flags: &[],
        misbehave: guess_tokens,
    },
];

fn own_session(site: &Site) -> Value {
    json!({"sessionId": site.session_id})
}

fn sleep_until(time: Instant) {
    thread::sleep(time.saturating_duration_since(Instant::now()));
}

fn at_once<T: Send>(work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let running: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(&work)).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn forget_beside_a_reader(site: &Site, until: Instant) {
    let reader = rusqlite::Connection::open(site.home.path("chat.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM chatbot_messages").unwrap();

    let mut client = site.connect_to(&site.server);
    while Instant::now() < until {
        client.call("rename_session", json!({"sessionId": site.session_id, "title": "Renamed"}));
        let answer =
            client.call("forget_message", json!({"sessionId": site.session_id, "index": 0}));
        assert!(answer["erasure"]["unfinished"].is_array());
    }
}

/// It is stopped again and again, so that it is caught at many points of an append.
fn freeze_a_replica(site: &Site, until: Instant) {
    let replica = site.start_replica();
    let message = json!({"sessionId": site.session_id, "role": "user", "content": "Hello"});
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut client = site.connect_to(&replica);
            while Instant::now() < until {
                client.text("add_message", message.clone());
            }
        });
        while Instant::now() < until {
            thread::sleep(Duration::from_millis(20));
            kill(replica.child.id(), Signal::SIGSTOP);
            site.connect_to(&site.server).text("add_message", message.clone());
            thread::sleep(Duration::from_millis(300));
            kill(replica.child.id(), Signal::SIGCONT);
        }
    });
}

fn leave_replies_unread(site: &Site, until: Instant) {
    let ask =
        |_| site.connect_to(&site.server).call_without_reading("get_transcript", own_session(site));
    let _unread: Vec<_> = (0..100).map(ask).collect();
    sleep_until(until);
}

/// The replies are only counted, since this shares the processors with the server.
fn read_at_once(site: &Site, until: Instant, tool: &str, least_bytes: usize) {
    at_once(|| {
        while Instant::now() < until {
            let mut client = site.connect_to(&site.server);
            client.headers += "Connection: close\r\n";
            let mut reply = client.call_without_reading(tool, own_session(site));
            assert!(io::copy(&mut reply, &mut io::sink()).unwrap() as usize > least_bytes);
        }
    });
}

fn fork_at_once(site: &Site, until: Instant) {
    let forks =
        at_once(|| site.connect_to(&site.server).try_call("fork_session", own_session(site)));
    let made: Vec<String> = forks.into_iter().flatten().flatten().collect();
    assert_eq!(made.len(), 2, "the quota has room for two");
    for fork in made {
        site.connect_to(&site.server).call("delete_session", serde_json::from_str(&fork).unwrap());
    }
    sleep_until(until);
}

fn guess_tokens(site: &Site, until: Instant) {
    at_once(|| {
        while Instant::now() < until {
            let mut stranger = Client::new(site.server.port, &format!("cbt_{}", fastrand::u64(..)));
            assert!(matches!(stranger.send("POST /mcp", "{}").unwrap().status(), 401 | 429));
        }
    });
}
