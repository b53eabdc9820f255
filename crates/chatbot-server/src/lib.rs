//! Keeps chat transcripts and serves them over MCP.
//!
//! The library is the whole program, so that `chatbot-client` can start its own executable as the
//! server. Everything else is reached through MCP or the command line.

mod browse;
mod cli;
mod error;
mod forget;
mod mcp;
mod search;
mod sessions;
mod store;
mod transport;

pub use cli::run;
