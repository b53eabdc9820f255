//! Connects to the servers of a config file, lists their tools, and calls one if it is named.
//!
//! ```sh
//! cargo run -p mcp-manager --example call -- \
//!     examples/lab/config.json chem get_molecular_weight '{"formula": "H2O"}'
//! ```

use mcp_manager::{
    ServerConfig, cleanup_mcp_sessions, initialize_mcp_sessions, parse_jsonc, read_servers,
};
use std::{env, error::Error, fs};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let config_path = arguments.first().ok_or("give a config file")?;
    let manager = initialize_mcp_sessions(read_config(config_path)?).await;

    for (server, health) in manager.health().await {
        match health.error {
            Some(error) => println!("{server}: {error}"),
            None => println!("{server}: {:?}", manager.get_tools(&server)),
        }
    }

    if let [_, server, tool, json] = arguments.as_slice() {
        let result = manager.call(server, tool, serde_json::from_str(json)?).await?;
        println!("{}", result.text());
    }

    cleanup_mcp_sessions().await;
    Ok(())
}

fn read_config(path: &str) -> Result<Vec<ServerConfig>, Box<dyn Error>> {
    let file = parse_jsonc(&fs::read_to_string(path)?)?;

    let mut servers = Vec::new();
    for server in read_servers(&file, &|name| env::var(name).ok()) {
        servers.push(server?);
    }
    Ok(servers)
}
