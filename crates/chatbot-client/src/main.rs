//! A terminal chatbot. `docs/architecture.md` maps the modules.

mod cli;
mod repl;
mod screen;

use chatbot_engine::{Misuse, attach, clock, config, context, engine, history, model};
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
