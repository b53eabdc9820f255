//! `config.json`: providers, MCP servers, agents and defaults.

mod agent;
mod file;
mod limits;
mod spelling;

pub use agent::{Agent, Recall};
pub use file::Config;
pub use limits::Limits;
