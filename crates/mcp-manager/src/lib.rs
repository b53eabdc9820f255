//! Persistent, supervised connections to many MCP servers.
//!
//! A [`SessionManager`] keeps one connection to each server for as long as it lives. Servers
//! connect side by side and in the background, and one that dies is started again. A [`Tool`] is a
//! cheap handle that keeps working across those restarts.
//!
//! ```
//! use mcp_manager::{ServerConfig, SessionManager};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), mcp_manager::Error> {
//! # let server = testkit::mcp::HttpServer::start(); let url = server.url();
//! let manager = SessionManager::initialize([ServerConfig::streamable_http("lab", url)]);
//! manager.wait_until_ready("lab").await?;
//!
//! let tools = manager.get_tools("lab");
//! let echo = tools.iter().find(|tool| tool.name() == "echo").expect("the server has it");
//! assert_eq!(echo.call(json!({"text": "hello"})).await?.text(), "hello");
//!
//! assert!(manager.health().await["lab"].healthy);
//! manager.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! # Where to look
//!
//! - [`ServerConfig`] says how to reach a server. [`read_servers`] reads the files of other hosts.
//! - [`CallOptions`] gives one call progress reports, a time limit or its own [`Questioner`].
//! - [`Error`] names the server, and its [`ErrorKind`] says whether the request may have run.
//! - [`initialize_mcp_sessions`] keeps one manager for the whole process.
//!
//! A request is sent again only if it provably never ran.

#![warn(missing_docs)]

mod catalogue;
mod classify;
mod config;
mod connect;
mod content;
mod context;
mod elicit;
mod error;
mod global;
mod health;
mod link;
mod listing;
mod lock;
mod manager;
mod oauth;
mod options;
mod prompt;
mod questions;
mod request;
mod resource;
mod server;
mod supervisor;
mod tool;
mod transport;

pub use config::{
    AutoApprove, ConfigError, OAuthConfig, ServerConfig, Transport, parse_jsonc, read_servers,
    server_block,
};
pub use content::Content;
pub use elicit::{Answer, Question, Questioner};
pub use error::{Error, ErrorKind};
pub use global::{cleanup_mcp_sessions, get_session_manager, initialize_mcp_sessions};
pub use health::Health;
pub use manager::SessionManager;
pub use options::{CallOptions, Options, Progress};
pub use prompt::Prompt;
pub use resource::Resource;
pub use tool::{Tool, ToolResult};
