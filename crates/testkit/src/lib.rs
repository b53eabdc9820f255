//! What the tests and benchmarks share: a scripted provider, misbehaving MCP servers and process helpers.
//! It panics on anything unexpected, which is how a test fails.

mod fuzz;
mod home;
pub mod http;
pub mod interop;
pub mod mcp;
pub mod postgres;
pub mod provider;
mod pty;
mod rpc;

pub use fuzz::fuzz;
pub use home::{Daemon, Home, Run, binary, hub_variables, is_running, kill, wait_until};
pub use nix::sys::signal::Signal;
pub use pty::Pty;
pub use rpc::{Mcp, Rpc};

/// The chat model that tests download.
pub const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Says that a test cannot run here, past the test runner's capture. In CI it fails instead.
pub fn skip(because: &str) {
    use std::io::Write;
    assert!(std::env::var_os("CI").is_none(), "{because}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {because}\n").as_bytes()).unwrap();
}
