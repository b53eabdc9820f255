//! The shared server on PostgreSQL.

use crate::{
    Options, fixtures,
    measure::{self, alternate, at_least, at_most, milliseconds},
};
use serde_json::json;
use std::time::{Duration, Instant};
use testkit::{Daemon, Home, Mcp, Run, http::Client, postgres::Postgres};

const CLIENTS: usize = 64;
const SECONDS: u64 = 3;

pub fn run(options: &Options) {
    let Some(database) = Postgres::start() else { return };
    let (home, store) = (Home::default(), database.url());
    let command = |arguments: &[&str]| {
        fixtures::server_command(&home, &[arguments, &["--store", &store]].concat())
    };
    let token = Run::of(&mut command(&["token", "add", "team"]), "").ok().out.trim().to_owned();
    let server = Daemon::http(&mut command(&["--max-requests-per-second", "1000000"]));
    let crowd: Vec<_> = (0..options.size(1_000).min(4_000))
        .map(|_| Client::new(server.port, &token))
        .map(|mut client| (client.text("list_sessions", json!({})), client))
        .collect();
    at_most(
        &format!("MiB with {} connected clients", crowd.len()),
        measure::peak(server.child.id()),
        150.0,
    );
    drop(crowd);

    database.sql("CREATE TABLE bare (id bigserial PRIMARY KEY, body text)");
    database
        .home
        .write("insert.sql", "INSERT INTO bare (body) VALUES ('A message of an ordinary length')");
    let mut pgbench = || {
        let report = database.run(
            "pgbench",
            &[
                "-n",
                "-f",
                "insert.sql",
                "-j",
                "2",
                "-c",
                &CLIENTS.to_string(),
                "-T",
                &SECONDS.to_string(),
            ],
        );
        report.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()).unwrap()
    };
    let mut clients: Vec<_> = (0..CLIENTS)
        .map(|_| Client::new(server.port, &token))
        .map(|mut client| (client.session([]), client))
        .collect();
    let mut ours = || {
        let end = Instant::now() + Duration::from_secs(SECONDS);
        let write = |(id, client): &mut (String, Client)| {
            let call = json!({"name": "add_message", "arguments": {"sessionId": id, "role": "user", "content": "A message of an ordinary length"}});
            let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
                .to_string();
            std::iter::from_fn(|| {
                (Instant::now() < end).then(|| {
                    assert!(
                        client.send("POST /mcp", &body).unwrap().text().contains("successfully")
                    )
                })
            })
            .count()
        };
        let done: usize = std::thread::scope(|scope| {
            Vec::from_iter(clients.iter_mut().map(|client| scope.spawn(move || write(client))))
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .sum()
        });
        done as f64 / SECONDS as f64
    };
    let [bare, ours] = alternate(
        3,
        "a second",
        [("pgbench, one-row inserts", &mut pgbench), ("appends over HTTP", &mut ours)],
    );
    at_least("appends against pgbench", ours / bare, 0.4);

    database.sql("CREATE DATABASE alone");
    let alone_store = store.replace("/postgres", "/alone");
    let [mut alone, mut crowded] = [&alone_store, &store].map(|store| {
        let mut server = fixtures::server(&home, &["--store", store, "--user", "one"]);
        (0..10).for_each(|seed| _ = server.session(fixtures::messages(1_000, seed)));
        let mut random = fastrand::Rng::with_seed(77);
        move || {
            milliseconds(|| {
                server.text("search_messages", json!({"query": fixtures::sentence(&mut random, 3)}))
            })
        }
    });
    std::thread::scope(|scope| {
        for half in 0..2 {
            let (home, store) = (&home, &store);
            scope.spawn(move || {
                for user in 0..5 {
                    let mut other = fixtures::server(
                        home,
                        &["--store", store, "--user", &format!("other{half}{user}")],
                    );
                    (0..options.size(100) as u64)
                        .for_each(|seed| _ = other.session(fixtures::messages(1_000, seed)));
                    other.text("search_messages", json!({"query": "index it"}));
                }
            });
        }
    });
    let [alone, crowded] = alternate(
        101,
        "ms",
        [
            ("one user's search, alone", &mut alone),
            ("beside a million messages of others", &mut crowded),
        ],
    );
    at_most("a search beside others against alone", crowded / alone, 2.0);
}
