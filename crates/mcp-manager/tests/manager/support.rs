//! What the tests share. A test with one server names it "s".

use mcp_manager::{ErrorKind, ServerConfig, SessionManager};
use serde_json::json;
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// Each flag turns on one misbehaviour.
pub fn fake_server(name: &str, flags: &[&str]) -> ServerConfig {
    let program = testkit::binary("test-mcp-server");
    ServerConfig::stdio(name, program.to_str().unwrap(), flags.iter().copied())
}

/// Calls a tool with no arguments, and returns its text.
pub async fn call(manager: &SessionManager, tool: &str) -> String {
    manager.call("s", tool, json!({})).await.unwrap().text()
}

pub async fn failing_call(manager: &SessionManager, tool: &str) -> ErrorKind {
    manager.call("s", tool, json!({})).await.unwrap_err().trouble
}

pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(60), wait).await.unwrap();
}
