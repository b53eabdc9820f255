//! Every benchmark, each as a ratio within one run. `docs/performance.md` gives the method.
//!
//! A benchmark's work is a type or a function that takes a [`Build`], times one step and checks
//! its answer. `run` sets that work beside its peers and targets, and `compare` sets it beside the
//! same work done by another build.

mod benchmarks;
mod builds;
mod corpus;
mod filler;
mod locomo;
mod measure;
mod options;
mod pair;
mod peers;
mod provider;
mod reach;
mod report;
mod resident;

use benchmarks::{BENCHMARKS, Benchmark};
use builds::Build;
use clap::Parser;
use options::Options;
use pair::Pair;
use std::process::Command;

/// Runs the benchmarks. Peers that are on the PATH are run beside us, and the others are skipped.
#[derive(Parser)]
struct Arguments {
    /// [default: all]
    #[arg(value_parser = Vec::from_iter(BENCHMARKS.iter().map(|benchmark| benchmark.name)))]
    names: Vec<String>,
    /// In place of the peers, compare with the chatbot-client, chatbot-server and manager-calls of
    /// another build, which are in this folder
    #[arg(long, value_name = "DIR", value_parser = Build::in_folder)]
    baseline: Option<Build>,
    #[command(flatten)]
    options: Options,
}

fn main() {
    let Arguments { names, baseline, options } = Arguments::parse();
    build_programs();

    if options.scale != 1.0 {
        let scale = options.scale;
        println!("The labels name the usual sizes. The larger of each is multiplied by {scale}.");
    }
    for benchmark in BENCHMARKS {
        let is_wanted = names.is_empty() || names.iter().any(|name| name == benchmark.name);
        if !is_wanted {
            continue;
        }

        println!("\n# {}", benchmark.name);
        match &baseline {
            Some(baseline) => compare(benchmark, &options, baseline),
            None => (benchmark.run)(&options, &Build::ours()),
        }
    }
}

/// `cargo run` builds only this program, and not those that it measures.
fn build_programs() {
    let Some(cargo) = std::env::var_os("CARGO") else { return };
    let status = Command::new(cargo).args(["build", "--release", "--workspace"]).status().unwrap();
    assert!(status.success(), "the programs must build");
}

fn compare(benchmark: &Benchmark, options: &Options, baseline: &Build) {
    match benchmark.compare {
        Some(compare) => compare(options, &Pair::new(Build::ours(), baseline.clone())),
        None => report::skipped("it does not measure speed"),
    }
}
