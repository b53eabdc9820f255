//! What the tests and benchmarks share: a scripted provider, misbehaving MCP servers and process
//! helpers. It panics on anything unexpected, which is how a test fails.

mod browser;
mod daemon;
mod file_sync;
mod fuzz;
mod home;
pub mod http;
pub mod interop;
pub mod mcp;
pub mod pdf;
pub mod postgres;
mod process;
pub mod provider;
mod pty;
mod rpc;
mod skip;

pub use browser::Browser;
pub use daemon::Daemon;
pub use file_sync::FileSync;
pub use fuzz::fuzz;
pub use home::{Home, hub_variables};
pub use nix::sys::signal::Signal;
pub use process::{Run, binary, is_running, kill, wait_until};
pub use pty::Pty;
pub use rpc::{Mcp, Rpc};
pub use skip::skip;

pub const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
