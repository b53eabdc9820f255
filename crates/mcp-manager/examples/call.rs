//! Connects to the servers of a config file, lists their tools, and calls one if it is named.
//!
//! `cargo run -p mcp-manager --example call -- examples/lab/config.json chem get_molecular_weight '{"formula": "H2O"}'`

use mcp_manager::{cleanup_mcp_sessions, initialize_mcp_sessions, parse_jsonc, read_servers};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let file =
        parse_jsonc(&std::fs::read_to_string(arguments.first().ok_or("give a config file")?)?)?;
    let servers = read_servers(&file, &|name| std::env::var(name).ok())
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;

    let manager = initialize_mcp_sessions(servers).await;
    for (server, health) in manager.health().await {
        println!(
            "{server}: {}",
            health.error.unwrap_or_else(|| format!("{:?}", manager.get_tools(&server)))
        );
    }
    if let [_, server, tool, json] = &arguments[..] {
        println!("{}", manager.call(server, tool, serde_json::from_str(json)?).await?.text());
    }
    cleanup_mcp_sessions().await;
    Ok(())
}
