//! How to reach a server, and what to take from it.

mod entry;
mod fields;
mod file;
mod server;

pub use file::{ConfigError, parse_jsonc, read_servers};
pub use server::{AutoApprove, OAuthConfig, ServerConfig, Transport};
