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

mod catalogue;
mod config;
mod connect;
mod elicit;
mod error;
mod global;
mod link;
mod lock;
mod manager;
mod oauth;
mod questions;
mod request;
mod supervisor;
mod tool;
mod transport;

pub use config::{
    AutoApprove, ConfigError, OAuthConfig, ServerConfig, Transport, parse_jsonc, read_servers,
};
pub use elicit::{Answer, Question, Questioner};
pub use error::{Error, Trouble};
pub use global::{cleanup_mcp_sessions, get_session_manager, initialize_mcp_sessions};
pub use manager::{Health, Options, Prompt, Resource, SessionManager};
pub use request::{CallOptions, Progress};
pub use tool::{Content, Tool, ToolResult};
