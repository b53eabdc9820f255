//! The logs of coding agents.
//!
//! `reading` takes a log line by line to its program's module, which picks out what was said. The
//! `recorder` makes a session of that, without what is `known` from other logs.

mod claude_code;
mod codex;
mod format;
mod gemini;
mod known;
mod lines;
mod reading;
mod recorder;
mod session;
mod stored;
mod talk;
#[cfg(test)]
mod tests;

pub(crate) use {
    known::Known,
    lines::Place,
    reading::{program_of, read, resume},
};
