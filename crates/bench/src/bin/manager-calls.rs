//! Connects to a server, calls it COUNT times, and prints the calls a second. It is a program of its
//! own so that its memory is the manager's alone.

use mcp_manager::{ServerConfig, SessionManager};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let [_, command, count] =
        Vec::from_iter(std::env::args()).try_into().expect("give COMMAND and COUNT");
    let (count, started) = (count.parse::<u32>().unwrap(), std::time::Instant::now());
    let manager = SessionManager::initialize([ServerConfig::stdio("s", command, ["tools=echo"])]);
    for _ in 0..count {
        manager.call("s", "echo", serde_json::json!({"text": "hi"})).await.unwrap();
    }
    println!("{}", f64::from(count) / started.elapsed().as_secs_f64());
    manager.close().await;
}
