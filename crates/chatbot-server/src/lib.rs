//! Keeps chat transcripts and serves them over MCP.
//!
//! The library is the whole program, so that `chatbot-client` can start its own executable as the
//! server. Everything else is reached through MCP or the command line.

mod cli;
mod embedder;
mod error;
mod mcp;
mod sharing;
mod transport;

pub use cli::run;
