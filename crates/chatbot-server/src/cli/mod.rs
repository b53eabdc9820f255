//! The command line.

mod args;
mod copy;
mod host_config;
mod maintain;
mod output;
mod prune;
mod run;
mod serve;
mod tokens;
mod transfer;

pub use run::run;
