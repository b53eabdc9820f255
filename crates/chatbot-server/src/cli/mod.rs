//! The command line.

mod args;
mod audit;
mod copy;
mod host_config;
mod maintain;
mod output;
mod prune;
mod quota;
mod run;
mod serve;
mod tokens;
mod transfer;

pub use run::run;
