//! Every benchmark, each as a ratio within one run. `docs/performance.md` gives the method.

mod append;
mod clients;
mod fixtures;
mod limits;
mod local;
mod manager;
mod measure;
mod recall;
mod scale;
mod team;

use clap::Parser;
use std::path::PathBuf;

type Benchmark = fn(&Options);

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("append", append::run),
    ("manager", manager::run),
    ("clients", clients::turns),
    ("startup", clients::server_start),
    ("render", clients::render),
    ("long", scale::long_sessions),
    ("search", scale::search),
    ("listing", scale::listing),
    ("import", scale::import),
    ("limits", limits::run),
    ("team", team::run),
    ("recall", recall::run),
    ("local", local::run),
];

/// Runs the benchmarks. Peers that are on the PATH are run beside us, and the others are skipped.
#[derive(Parser)]
struct Options {
    /// [default: all]
    #[arg(value_parser = Vec::from_iter(BENCHMARKS.iter().map(|benchmark| benchmark.0)))]
    names: Vec<String>,
    /// Multiplies the size of each workload
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// LoCoMo's locomo10.json, or conversations in our own format, for `recall`
    #[arg(long, value_name = "PATH")]
    locomo: Option<PathBuf>,
}

impl Options {
    fn size(&self, usual: usize) -> usize {
        (usual as f64 * self.scale) as usize
    }
}

fn main() {
    let options = Options::parse();
    if let Some(cargo) = std::env::var_os("CARGO") {
        let built =
            std::process::Command::new(cargo).args(["build", "--release", "--workspace"]).status();
        assert!(built.is_ok_and(|status| status.success()), "the programs must build");
    }
    if options.scale != 1.0 {
        println!(
            "The labels name the usual sizes. The larger of each is multiplied by {}.",
            options.scale
        );
    }
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| {
        options.names.is_empty() || options.names.iter().any(|wanted| wanted == name)
    }) {
        println!("\n# {name}");
        run(&options);
    }
}
