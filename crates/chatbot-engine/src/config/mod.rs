//! `config.json`: providers, MCP servers, agents and defaults.

mod agent;
mod edit;
mod file;
mod limits;
mod spelling;

pub use agent::{Agent, Recall};
pub use edit::ConfigFile;
pub use file::Config;
pub use limits::Limits;
