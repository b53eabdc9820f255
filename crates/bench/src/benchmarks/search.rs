//! A search of a million messages.

use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    report::at_most,
};
use fastrand::Rng;
use rusqlite::Connection;
use serde_json::{Value, json};
use std::collections::HashSet;
use testkit::{Home, Mcp, Rpc};

const SESSION_LENGTH: usize = 2_000;
const ROUNDS: usize = 61;
const QUERY_SEED: u64 = 999_999;
const BARE_SEARCH: &str = "SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10";

/// Draws a query.
pub type QueryKind = fn(&mut Rng) -> String;

const QUERY_KINDS: [(&str, QueryKind); 2] =
    [("three words", three_words), ("one rare word", one_rare_word)];

pub fn three_words(random: &mut Rng) -> String {
    corpus::sentence(random, 3)
}

fn one_rare_word(random: &mut Rng) -> String {
    format!("w{}", random.u32(20_000..50_000))
}

fn content(message: &Value) -> &str {
    message["content"].as_str().unwrap()
}

/// The words that were stored, which say whether a search should find something.
#[derive(Default)]
struct Vocabulary(HashSet<String>);

impl Vocabulary {
    fn add(&mut self, messages: &[Value]) {
        for word in messages.iter().flat_map(|message| content(message).split(' ')) {
            if !self.0.contains(word) {
                self.0.insert(word.to_owned());
            }
        }
    }

    fn check_hits(&self, query: &str, hits: &[impl AsRef<str>]) {
        let wanted: Vec<_> = query.split(' ').collect();
        let is_stored = wanted.iter().any(|word| self.0.contains(*word));
        let mut found = hits.iter().flat_map(|hit| hit.as_ref().split(' '));
        let is_found = found.any(|word| wanted.contains(&word));
        assert_eq!(is_found, is_stored, "whether a hit holds a word of {query:?}");
    }
}

/// A server that has seeded sessions, and is asked seeded queries.
pub struct Searcher {
    server: Rpc,
    vocabulary: Vocabulary,
    queries: Rng,
}

impl Searcher {
    pub fn new(mut server: Rpc, sessions: usize, session_length: usize) -> Self {
        let mut vocabulary = Vocabulary::default();
        for seed in 0..sessions {
            let messages = corpus::messages(session_length, seed as u64);
            vocabulary.add(&messages);
            server.session(messages);
        }
        Self { server, vocabulary, queries: Rng::with_seed(QUERY_SEED) }
    }

    pub fn search(&mut self, kind: QueryKind) -> f64 {
        let query = kind(&mut self.queries);
        let searched = time(|| self.server.text("search_messages", json!({"query": query})));

        let result: Value = serde_json::from_str(&searched.answer).unwrap();
        let hits: Vec<_> = result["hits"].as_array().unwrap().iter().map(content).collect();
        self.vocabulary.check_hits(&query, &hits);
        searched.milliseconds
    }
}

/// A million messages in the JSON store, with their index built.
struct IndexedStore {
    searcher: Searcher,
    home: Home,
}

impl IndexedStore {
    fn new(sessions: usize) -> Self {
        let home = Home::default();
        let searcher = Searcher::new(programs::start_server(&home, &[]), sessions, SESSION_LENGTH);

        let indexed = time_program(&mut programs::server_command(&home, &["index"]));
        println!("  indexing took {:.0} ms", indexed.milliseconds);
        Self { searcher, home }
    }
}

/// The same messages and queries on a bare FTS5 table.
struct BareIndex {
    database: Connection,
    vocabulary: Vocabulary,
    queries: Rng,
}

impl BareIndex {
    fn new(home: &Home, sessions: usize) -> Self {
        let database = Connection::open(home.path("bare.db")).unwrap();
        let mut vocabulary = Vocabulary::default();

        database.execute_batch("CREATE VIRTUAL TABLE t USING fts5(text); BEGIN").unwrap();
        for seed in 0..sessions {
            let messages = corpus::messages(SESSION_LENGTH, seed as u64);
            vocabulary.add(&messages);
            let mut insert = database.prepare_cached("INSERT INTO t VALUES (?)").unwrap();
            for message in &messages {
                insert.execute([content(message)]).unwrap();
            }
        }
        database.execute_batch("COMMIT; INSERT INTO t (t) VALUES ('optimize')").unwrap();

        Self { database, vocabulary, queries: Rng::with_seed(QUERY_SEED) }
    }

    fn search(&mut self, kind: QueryKind) -> f64 {
        let query = kind(&mut self.queries);
        let any_word = query.replace(' ', " OR ");
        let searched = time(|| {
            let mut select = self.database.prepare_cached(BARE_SEARCH).unwrap();
            let rows = select.query_map([any_word], |row| row.get(0)).unwrap();
            rows.collect::<Result<Vec<String>, _>>().unwrap()
        });

        self.vocabulary.check_hits(&query, &searched.answer);
        searched.milliseconds
    }
}

pub fn run(options: &Options) {
    let sessions = options.size(500);
    let mut store = IndexedStore::new(sessions);
    let mut bare_index = BareIndex::new(&store.home, sessions);

    for (name, kind) in QUERY_KINDS {
        let [bare, ours] = alternate(
            ROUNDS,
            "ms",
            [
                (&format!("bare FTS5, {name}"), &mut || bare_index.search(kind)),
                ("search_messages", &mut || store.searcher.search(kind)),
            ],
        );
        let what = format!("a search of a million messages for {name} against bare FTS5");
        at_most(&what, ours / bare, 2.0);
    }
}
