//! One module for each benchmark, and their table.

mod answers;
mod append;
mod clients;
mod embedding;
mod hook;
mod import;
mod limits;
mod listing;
mod local;
mod long;
mod manager;
mod many;
mod neighbours;
mod pdf;
mod reach;
mod recall;
mod recall_turn;
mod render;
mod search;
mod serve;
mod startup;
mod sync;
mod team;

use crate::{builds::Build, options::Options, pair::Pair};

pub struct Benchmark {
    pub name: &'static str,
    /// Measures one build against its peers and targets.
    pub run: fn(&Options, &Build),
    /// Times our build against a baseline.
    pub compare: Option<fn(&Options, &Pair<Build>)>,
}

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "append", run: append::run, compare: Some(append::compare) },
    Benchmark { name: "manager", run: manager::run, compare: Some(manager::compare) },
    Benchmark { name: "clients", run: clients::run, compare: Some(clients::compare) },
    Benchmark { name: "startup", run: startup::run, compare: Some(startup::compare) },
    Benchmark { name: "render", run: render::run, compare: Some(render::compare) },
    Benchmark { name: "long", run: long::run, compare: Some(long::compare) },
    Benchmark { name: "search", run: search::run, compare: Some(search::compare) },
    Benchmark { name: "listing", run: listing::run, compare: Some(listing::compare) },
    Benchmark { name: "import", run: import::run, compare: Some(import::compare) },
    Benchmark { name: "many", run: many::run, compare: Some(many::compare) },
    Benchmark { name: "sync", run: sync::run, compare: None },
    Benchmark { name: "hook", run: hook::run, compare: None },
    Benchmark { name: "pdf", run: pdf::run, compare: None },
    Benchmark { name: "serve", run: serve::run, compare: None },
    Benchmark { name: "limits", run: limits::run, compare: None },
    Benchmark { name: "team", run: team::run, compare: Some(team::compare) },
    Benchmark { name: "neighbours", run: neighbours::run, compare: None },
    Benchmark { name: "recall", run: recall::run, compare: None },
    Benchmark { name: "reach", run: reach::by_words, compare: None },
    Benchmark { name: "reach-meaning", run: reach::with_meaning, compare: None },
    Benchmark { name: "reach-buried", run: reach::buried, compare: None },
    Benchmark { name: "reach-turn", run: recall_turn::run, compare: Some(recall_turn::compare) },
    Benchmark { name: "answers", run: answers::run, compare: None },
    Benchmark { name: "embedding", run: embedding::run, compare: None },
    Benchmark { name: "local", run: local::run, compare: Some(local::compare) },
];
