//! From the command line to the exit status.

mod app;
mod args;
mod browser;
mod chat;
mod chat_options;
mod configure;
mod first_start;
mod hook;
mod learn;
mod mcp;
mod meaning;
mod memory;
mod parse;
mod project;
mod project_args;
mod reports;
mod run;
mod serve;
mod setup;
mod status;
mod stored;
mod sync;

pub use app::AS_SERVER;
pub use run::run;
