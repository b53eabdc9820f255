//! Recall in a project of ten messages: alone, beside a large project, and beside many small ones.

use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    provider::Provider,
    report::at_most,
};
use serde_json::{Value, json};
use session_core::{SessionId, project::ProjectId};
use std::{
    fs::File,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};
use testkit::{
    Home, Mcp, Rpc, Run, http,
    postgres::Postgres,
    provider::{Provider as Embedder, Script},
};

const OWN_FOLDER: &str = "/home/ada/shop";
const QUESTION: &str = "When is the invoice for the harbour job due?";
const WORDS: [&str; 16] = [
    "invoice", "harbour", "job", "due", "March", "paint", "ladder", "quote", "roof", "the", "is",
    "for", "when", "client", "paid", "Friday",
];
const TIME: &str = "2026-03-01T10:00:00Z";
const ROUNDS: usize = 201;
const PROCESS_ROUNDS: usize = 41;
const DIMENSIONS: usize = 64;
const MESSAGES_AT_ONCE: usize = 5_000;

/// A store with the small project, and a server that keeps to it.
struct Site {
    home: Home,
    store: String,
    server: Rpc,
}

/// All projects use the same few words, so that every other message competes.
fn chat(folder: &str, number: usize, length: usize) -> Value {
    let id = SessionId::derived_from(&format!("{folder} {number}"));
    let mut random = fastrand::Rng::with_seed(hash_of(&id.to_string()));
    let messages = Vec::from_iter((0..length).map(|index| {
        let words = Vec::from_iter((0..10).map(|_| WORDS[random.usize(..WORDS.len())]));
        json!({"role": corpus::role(index), "content": words.join(" "), "createdAt": TIME})
    }));
    json!({
        "id": id, "createdAt": TIME, "updatedAt": TIME, "messages": messages,
        "projectId": ProjectId::of_folder(folder), "projectName": folder,
    })
}

fn hash_of(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

/// Counts words. A real model would take half an hour for each store, and add the same time to each query.
fn embed(request: &Value) -> Script {
    let rows = request["input"].as_array().unwrap().iter().map(|text| {
        let mut vector = vec![0; DIMENSIONS];
        for word in text.as_str().unwrap().split(' ') {
            vector[hash_of(word) as usize % DIMENSIONS] += 1;
        }
        json!({"embedding": vector})
    });
    Script::Status(200, http::JSON, json!({"data": Vec::from_iter(rows)}).to_string())
}

impl Site {
    fn new(store: String, others: &[Value], embedder: &Embedder) -> Self {
        let home = Home::default();
        let config = json!({"providers": {"p": {"baseUrl": embedder.url()}}});
        home.write("config.json", config.to_string());

        let mut owner = programs::start_server(&home, &["--store", &store, "--project", "all"]);
        let own = [chat(OWN_FOLDER, 0, 6), chat(OWN_FOLDER, 1, 4)];
        let length = others.first().map_or(1, |chat| chat["messages"].as_array().unwrap().len());
        for batch in
            [&own[..]].into_iter().chain(others.chunks((MESSAGES_AT_ONCE / length).min(250)))
        {
            owner.call("import_sessions", json!({"sessions": batch}));
        }
        drop(owner);
        let server = Self::index(&home, &store, &[]);
        Self { home, store, server }
    }

    fn index(home: &Home, store: &str, flags: &[&str]) -> Rpc {
        Run::of(programs::server_command(home, &["index", "--store", store]).args(flags), "").ok();
        programs::start_server(home, &["--store", store, "--project", OWN_FOLDER])
    }

    fn recalled(&mut self) -> String {
        self.server.text("recall", json!({"query": QUESTION, "now": TIME}))
    }

    fn time_recall(&mut self, expected: &str) -> f64 {
        let recall = time(|| self.recalled());
        assert_eq!(recall.answer, expected);
        recall.milliseconds
    }

    fn time_hook(&self) -> f64 {
        let input = json!({"session_id": "1", "cwd": OWN_FOLDER, "prompt": QUESTION});
        let mut hook = self.home.command(programs::client_path());
        hook.args(["hook", "prompt", "--store", &self.store]);
        hook.stdin(File::open(self.home.write("input", input.to_string())).unwrap());
        let run = time(|| hook.output().unwrap());
        assert!(Run::from(run.answer).ok().out.contains("[Quotations recalled"));
        run.milliseconds
    }

    fn time_turn(&self, provider: &Provider) -> f64 {
        let flags = ["--store", &self.store, "--project", OWN_FOLDER, "--recall", "all", QUESTION];
        let turn = time_program(&mut programs::client_command(&self.home, provider, &flags));
        assert!(provider.take_request().to_string().contains("[Quotations recalled"));
        turn.milliseconds
    }
}

fn compare(what: &str, rounds: usize, sites: &mut [Site; 3], measure: impl Fn(&mut Site) -> f64) {
    let [one, two, three] = sites;
    let [alone, beside_large, beside_many] = alternate(
        rounds,
        "ms",
        [
            (&format!("{what}, alone"), &mut || measure(one)),
            ("beside a large project", &mut || measure(two)),
            ("beside many small ones", &mut || measure(three)),
        ],
    );
    at_most(&format!("{what} beside a large project"), beside_large / alone, 1.3);
    at_most(&format!("{what} beside many small ones"), beside_many / alone, 1.3);
}

fn run_on(kind: &str, others: [&[Value]; 3], new_store: impl Fn() -> String) {
    let embedder = Embedder::answering(embed);
    let mut sites = others.map(|others| Site::new(new_store(), others, &embedder));
    let by_words = sites[0].recalled();
    assert!(by_words.contains("[Quotations recalled"), "{by_words}");
    compare(&format!("{kind}: recall by words"), ROUNDS, &mut sites, |site| {
        site.time_recall(&by_words)
    });
    compare(&format!("{kind}: the hook"), PROCESS_ROUNDS, &mut sites, |site| site.time_hook());

    for site in &mut sites {
        site.server = Site::index(&site.home, &site.store, &["--embeddings", "p:counts"]);
        embedder.take_requests();
    }
    let by_meaning = sites[0].recalled();
    assert!(embedder.last().to_string().contains(QUESTION));
    compare(&format!("{kind}: recall by meaning"), ROUNDS, &mut sites, |site| {
        site.time_recall(&by_meaning)
    });

    let provider = Provider::replying("I see.");
    compare(&format!("{kind}: a turn"), PROCESS_ROUNDS, &mut sites, |site| {
        site.time_turn(&provider)
    });
}

pub fn run(options: &Options) {
    let large =
        Vec::from_iter((0..options.size(2_000)).map(|number| chat("/home/ada/large", number, 50)));
    let many = Vec::from_iter(
        (0..options.size(10_000)).map(|number| chat(&format!("/home/ada/{number}"), 0, 10)),
    );
    let others = [&[][..], &large, &many];

    run_on("a folder", others, || "sessions".into());
    run_on("SQLite", others, || "sqlite:chat.db".into());
    if let Some(postgres) = Postgres::start() {
        run_on("PostgreSQL", others, || postgres.create_database());
    }
}
