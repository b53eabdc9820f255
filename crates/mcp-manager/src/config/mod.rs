//! How to reach a server, and what to take from it.

mod entry;
mod fields;
mod file;
mod server;
mod variables;

pub use file::{ConfigError, parse_jsonc, read_servers, server_block};
pub use server::{AutoApprove, OAuthConfig, ServerConfig, Transport};
