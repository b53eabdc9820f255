//! Every benchmark, each as a ratio within one run. `docs/performance.md` gives the method.
//!
//! Each checks its answers. A run fails if a target is missed, unless `known_misses.rs` lists it.

mod benchmarks;
mod corpus;
mod data_set;
mod filler;
mod known_misses;
mod measure;
mod options;
mod peers;
mod programs;
mod provider;
mod reach;
mod report;
mod resident;

use benchmarks::BENCHMARKS;
use clap::Parser;
use options::Options;
use std::process::{Command, ExitCode};

/// Runs the benchmarks. Peers that are on the PATH are run beside us, and the others are skipped.
#[derive(Parser)]
struct Arguments {
    /// [default: all]
    #[arg(value_parser = Vec::from_iter(BENCHMARKS.iter().map(|benchmark| benchmark.name)))]
    names: Vec<String>,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let Arguments { names, options } = Arguments::parse();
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
        (benchmark.run)(&options);
    }

    let misses = report::new_misses();
    if misses.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("\nThese targets were missed:\n{}", misses.join("\n"));
    ExitCode::FAILURE
}

/// `cargo run` builds only this program, and not those that it measures.
fn build_programs() {
    let Some(cargo) = std::env::var_os("CARGO") else { return };
    let status = Command::new(cargo).args(["build", "--release", "--workspace"]).status().unwrap();
    assert!(status.success(), "the programs must build");
}
