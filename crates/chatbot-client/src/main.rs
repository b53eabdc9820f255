//! A terminal chatbot: the command line, the readline loop and the screen, over `chatbot-engine`.
//! `docs/architecture.md` maps the modules.

mod attaching;
mod choices;
mod cli;
mod erasing;
mod misuse;
mod repl;
mod screen;
mod signals;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(first) if first == cli::AS_SERVER => chatbot_server::run(arguments, &[cli::AS_SERVER]),
        Some(first) if first == attaching::AS_READER => {
            chatbot_files::run_helper(&arguments.next().unwrap_or_default().to_string_lossy())
        }
        _ => cli::run(),
    }
}
