//! A terminal chatbot. `docs/architecture.md` maps the modules.

mod attach;
mod cli;
mod clock;
mod config;
mod context;
mod engine;
mod history;
mod model;
mod repl;
mod screen;
mod tools;

use std::process::ExitCode;

/// With this first argument the executable is the transcript server, so that installing the
/// client alone is enough and the two can never differ in version.
const AS_SERVER: &str = "--as-server";

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(first) if first == AS_SERVER => chatbot_server::run(arguments, &[AS_SERVER]),
        _ => cli::run(),
    }
}

/// A mistake in the command line or the configuration, which exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);
