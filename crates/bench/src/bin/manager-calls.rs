//! Connects to a server, calls it COUNT times, and prints the calls a second. It is a program of
//! its own so that its memory is the manager's alone.

use mcp_manager::{ServerConfig, SessionManager};
use serde_json::json;
use std::time::Instant;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1);
    let command = arguments.next().expect("give COMMAND and COUNT");
    let count: u32 = arguments.next().expect("give COMMAND and COUNT").parse().unwrap();

    let started = Instant::now();
    let manager = SessionManager::initialize([ServerConfig::stdio("s", command, ["tools=echo"])]);
    for _ in 0..count {
        let result = manager.call("s", "echo", json!({"text": "hi"})).await.unwrap();
        assert_eq!(result.text(), "hi");
    }
    println!("{}", f64::from(count) / started.elapsed().as_secs_f64());

    manager.close().await;
}
