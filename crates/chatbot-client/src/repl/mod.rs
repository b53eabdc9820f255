//! A chat from its first line to its last, typed or piped.

mod commands;
mod line_editor;
mod loops;
pub mod picker;
mod state;

pub use loops::{run_interactively, run_piped_lines};
pub use state::{Repl, ReplOptions, Step};
