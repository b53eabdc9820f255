//! Costs that must not grow with what is stored.

use crate::{
    Options, fixtures,
    measure::{self, alternate, at_most, milliseconds},
};
use serde_json::json;
use std::{io::Write, process::Stdio};
use testkit::{Home, Mcp, Rpc, Run};

pub fn long_sessions(options: &Options) {
    let provider = fixtures::provider("I see.");
    let homes = [1_000, options.size(100_000)].map(|length| {
        let home = Home::default();
        fixtures::server(&home, &[]).session(fixtures::messages(length, 2));
        home
    });
    // The window is small enough that both sessions have a summary, and recall runs at every turn.
    let client = |home, arguments: &[&str]| {
        fixtures::client(
            home,
            &provider,
            &[&["-c", "-q", "--context-tokens", "16000"], arguments].concat(),
        )
    };
    let [mut short, mut long] = homes.each_ref().map(|home| {
        Run::of(&mut client(home, &["w1"]), "").ok();
        let (mut chat, mut random) =
            (Rpc::spawn(&mut client(home, &["--lines", "--json"])), fastrand::Rng::with_seed(3));
        move || {
            let line = format!("what was it about {}?\n", fixtures::sentence(&mut random, 4));
            milliseconds(|| {
                chat.write(&line);
                chat.receive().unwrap()
            })
        }
    });
    let [short, long] =
        alternate(301, "ms", [("a turn at 1,000 messages", &mut short), ("at 100,000", &mut long)]);
    at_most("a turn at 100,000 against 1,000", long / short, 1.2);
    let [mut short, mut long] = homes.each_ref().map(|home| {
        move || {
            milliseconds(|| {
                assert!(
                    client(home, &["hello again"])
                        .stdin(Stdio::null())
                        .output()
                        .unwrap()
                        .status
                        .success()
                )
            })
        }
    });
    let [short, long] = alternate(
        41,
        "ms",
        [("a resume and its turn at 1,000 messages", &mut short), ("at 100,000", &mut long)],
    );
    at_most("a resume at 100,000 against 1,000", long / short, 1.2);
}

pub fn search(options: &Options) {
    let home = Home::default();
    let mut server = fixtures::server(&home, &[]);
    let db = rusqlite::Connection::open(home.path("bare.db")).unwrap();
    db.execute_batch("CREATE VIRTUAL TABLE t USING fts5(text); BEGIN").unwrap();
    for seed in 0..options.size(500) as u64 {
        let messages: Vec<_> = fixtures::messages(2_000, seed).collect();
        messages.iter().for_each(|message| {
            _ = db
                .prepare_cached("INSERT INTO t VALUES (?)")
                .unwrap()
                .execute([message["content"].as_str()])
                .unwrap()
        });
        server.session(messages);
    }
    db.execute_batch("COMMIT; INSERT INTO t (t) VALUES ('optimize')").unwrap();
    println!(
        "  indexing took {:.0} ms",
        milliseconds(|| Run::of(&mut fixtures::server_command(&home, &["index"]), "").ok())
    );
    let three_words = |random: &mut fastrand::Rng| fixtures::sentence(random, 3);
    let one_rare_word = |random: &mut fastrand::Rng| format!("w{}", random.u32(20_000..50_000));
    for (kind, query) in [
        ("three words", three_words as fn(&mut fastrand::Rng) -> String),
        ("one rare word", one_rare_word),
    ] {
        let [mut for_bare, mut for_ours] =
            [fastrand::Rng::with_seed(999_999), fastrand::Rng::with_seed(999_999)];
        let mut bare = || {
            let words = query(&mut for_bare).replace(' ', " OR ");
            milliseconds(|| {
                db.prepare_cached("SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10")
                    .unwrap()
                    .query_map([words], |row| row.get::<_, String>(0))
                    .unwrap()
                    .count()
            })
        };
        let mut ours = || {
            milliseconds(|| server.text("search_messages", json!({"query": query(&mut for_ours)})))
        };
        let [bare, ours] = alternate(
            61,
            "ms",
            [(&format!("bare FTS5, {kind}"), &mut bare), ("search_messages", &mut ours)],
        );
        at_most(
            &format!("a search of a million messages for {kind} against bare FTS5"),
            ours / bare,
            2.0,
        );
    }
}

pub fn listing(options: &Options) {
    let home = Home::default();
    let paths: Vec<_> = (0..options.size(10_000))
        .map(|n| {
            home.write(
                &format!("sessions/{n:08x}-0000-4000-8000-000000000000.json"),
                r#"[{"role":"user","content":"hi"}]"#,
            )
        })
        .collect();
    let [mut for_ids, mut for_page, mut for_all] = [(); 3].map(|()| fixtures::server(&home, &[]));
    let mut stat =
        || milliseconds(|| paths.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>());
    let mut ids = || milliseconds(|| for_ids.text("list_sessions", json!({})));
    let mut page = || milliseconds(|| for_page.text("browse_sessions", json!({})));
    let mut all = || {
        let mut cursor = json!("");
        milliseconds(|| {
            while !cursor.is_null() {
                cursor = for_all.call("browse_sessions", json!({"limit": 1_000, "cursor": cursor}))
                    ["nextCursor"]
                    .take()
            }
        })
    };
    let [stat, ids, page] = alternate(
        15,
        "ms",
        [
            ("a bare stat of each", &mut stat),
            ("list_sessions", &mut ids),
            ("browse_sessions, the first page", &mut page),
        ],
    );
    at_most("list_sessions against stat", ids / stat, 3.0);
    at_most("browse_sessions against stat", page / stat, 3.0);
    let [all] = alternate(3, "ms", [("browse_sessions, every page", &mut all)]);
    at_most("every title and date against stat", all / stat, 3.0);
}

pub fn import(options: &Options) {
    let home = Home::default();
    let mut file =
        std::io::BufWriter::new(std::fs::File::create(home.path("conversations.json")).unwrap());
    let (mut random, mut written) = (fastrand::Rng::with_seed(5), 0);
    while written < options.size(500_000_000) {
        let node = |n: usize| {
            let message = json!({"author": {"role": (["user", "assistant"][n % 2])}, "create_time": 1.7e9, "content": {"parts": [fixtures::sentence(&mut random, 200)]}, "metadata": {"other": "x".repeat(900)}});
            (
                n.to_string(),
                json!({"parent": n.checked_sub(1).map(|parent| parent.to_string()), "message": message}),
            )
        };
        let chat = json!({"id": written.to_string(), "title": "Chat", "current_node": "99", "mapping": serde_json::Map::from_iter((0..100).map(node))}).to_string();
        write!(file, "{}{chat}", if written == 0 { '[' } else { ',' }).unwrap();
        written += chat.len();
    }
    file.write_all(b"]").and_then(|()| file.flush()).unwrap();
    let mut peak = 0.0;
    let took = milliseconds(|| {
        peak = measure::peak_of(
            &mut fixtures::server_command(&home, &["import", "conversations.json"]),
            measure::peak,
        )
        .0
    });
    at_most(
        &format!(
            "peak MiB for {} MB, imported and indexed in {:.0} s",
            written / 1_000_000,
            took / 1e3
        ),
        peak,
        200.0,
    );
}
