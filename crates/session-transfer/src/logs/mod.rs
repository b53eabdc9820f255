//! The logs of coding agents.
//!
//! `reading` takes a log line by line to its program's module, which picks out what was said. The
//! `recorder` makes a session of that, without what is `known` from other logs.

mod answers;
mod chain;
mod claude_code;
mod claude_input;
mod codex;
mod codex_input;
mod format;
mod gemini;
mod gemini_calls;
mod known;
mod line_ids;
mod lines;
mod reading;
mod recorder;
mod session;
mod stored;
mod talk;
#[cfg(test)]
mod tests;
mod thread_names;

pub(crate) use {
    known::Known,
    reading::{Progress, program_of, read, resume},
    thread_names::{ThreadNames, thread_of},
};
