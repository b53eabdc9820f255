//! What the tests and benchmarks share: a scripted provider, misbehaving MCP servers and process helpers.
//! It panics on anything unexpected, which is how a test fails.

mod home;
pub mod http;
pub mod mcp;
pub mod provider;
mod pty;
mod rpc;

pub use home::{Home, Run, binary, is_running, kill, wait_until};
pub use nix::sys::signal::Signal;
pub use pty::Pty;
pub use rpc::{Mcp, Rpc};
