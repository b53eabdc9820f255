//! One manager for the whole process, for programs that would rather not pass it around.

use crate::{config::ServerConfig, lock::lock, manager::SessionManager};
use std::sync::Mutex;

static MANAGER: Mutex<Option<SessionManager>> = Mutex::new(None);

/// Starts the process-wide manager, unless it is running, and waits until each server has
/// connected, failed or used up its connect timeout.
///
/// ```
/// use mcp_manager::*;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// # let server = testkit::mcp::HttpServer::start(); let url = server.url();
/// initialize_mcp_sessions([ServerConfig::streamable_http("lab", url)]).await;
/// assert_eq!(get_session_manager().unwrap().active_sessions(), ["lab"]);
/// cleanup_mcp_sessions().await;
/// assert!(get_session_manager().is_none());
/// # }
/// ```
pub async fn initialize_mcp_sessions(
    configs: impl IntoIterator<Item = ServerConfig>,
) -> SessionManager {
    let manager = lock(&MANAGER).get_or_insert_with(|| SessionManager::initialize(configs)).clone();

    for server in manager.server_names() {
        if let Err(error) = manager.wait_until_ready(&server).await {
            tracing::warn!("{error}");
        }
    }
    manager
}

/// The process-wide manager, if it is running.
pub fn get_session_manager() -> Option<SessionManager> {
    lock(&MANAGER).clone()
}

/// Closes the process-wide manager. It can be initialised again afterwards.
pub async fn cleanup_mcp_sessions() {
    let manager = lock(&MANAGER).take();
    if let Some(manager) = manager {
        manager.close().await;
    }
}
