//! One module for each benchmark, and their table.

mod answers;
mod api;
mod append;
mod chats;
mod clients;
mod embedding;
mod hook;
mod import;
mod limits;
mod listing;
mod local;
mod long;
mod many;
mod meaning;
mod neighbours;
mod pdf;
mod projects;
mod reach;
mod render;
mod search;
mod serve;
mod sync;
mod team;
mod tools;
mod whose;

use crate::options::Options;

pub struct Benchmark {
    pub name: &'static str,
    pub run: fn(&Options),
}

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "append", run: append::run },
    Benchmark { name: "clients", run: clients::run },
    Benchmark { name: "render", run: render::run },
    Benchmark { name: "long", run: long::run },
    Benchmark { name: "search", run: search::run },
    Benchmark { name: "listing", run: listing::run },
    Benchmark { name: "import", run: import::run },
    Benchmark { name: "many", run: many::run },
    Benchmark { name: "sync", run: sync::run },
    Benchmark { name: "hook", run: hook::run },
    Benchmark { name: "projects", run: projects::run },
    Benchmark { name: "pdf", run: pdf::run },
    Benchmark { name: "serve", run: serve::run },
    Benchmark { name: "api", run: api::run },
    Benchmark { name: "limits", run: limits::run },
    Benchmark { name: "team", run: team::run },
    Benchmark { name: "neighbours", run: neighbours::run },
    Benchmark { name: "reach", run: reach::by_words },
    Benchmark { name: "reach-meaning", run: reach::with_meaning },
    Benchmark { name: "reach-buried", run: reach::buried },
    Benchmark { name: "whose", run: whose::run },
    Benchmark { name: "meaning", run: meaning::run },
    Benchmark { name: "chats", run: chats::run },
    Benchmark { name: "answers", run: answers::run },
    Benchmark { name: "noticing", run: whose::with_built_in_model },
    Benchmark { name: "tools", run: tools::run },
    Benchmark { name: "embedding", run: embedding::run },
    Benchmark { name: "local", run: local::run },
];
