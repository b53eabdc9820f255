//! The client that the MCP conformance suite drives: it connects, logs in if asked to, and calls
//! every tool.

use mcp_manager::{Answer, Error, ErrorKind, Options, ServerConfig, SessionManager, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::{collections::BTreeMap, env, sync::Arc, time::Duration};

const SERVER: &str = "s";
const MAX_LOGINS: usize = 3;
const CLIENT_METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";

/// What the suite tells us of a scenario.
#[derive(Default, Deserialize)]
struct Scenario {
    client_id: Option<String>,
    client_secret: Option<String>,
    /// Without these, every tool is called.
    #[serde(rename = "toolCalls")]
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = env::args().next_back().ok_or("give a URL")?;
    let scenario = match env::var("MCP_CONFORMANCE_CONTEXT") {
        Ok(json) => serde_json::from_str(&json)?,
        Err(_) => Scenario::default(),
    };

    let home = testkit::Home::default();
    let mut options = Options::default();
    options.token_folder = Some(home.path("tokens"));
    options.questioner = Some(Arc::new(|_| Box::pin(async { Answer::Accept(Map::new()) })));
    let manager = SessionManager::initialize_with([server_config(url, &scenario)], options);

    let mut outcome = use_everything(&manager, &scenario).await;
    for _ in 0..MAX_LOGINS {
        if !outcome.as_ref().is_err_and(needs_login) {
            break;
        }
        outcome = log_in_and_use_everything(&manager, &scenario).await;
    }

    manager.close().await;
    Ok(outcome?)
}

fn server_config(url: String, scenario: &Scenario) -> ServerConfig {
    let revision = env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").unwrap_or_default();

    let mut server = ServerConfig::streamable_http(SERVER, url);
    server.timeout = Duration::from_secs(10);
    server.stateless = revision.starts_with("2026");
    server.oauth.client_id = scenario.client_id.clone();
    server.oauth.client_secret = scenario.client_secret.clone();
    server.oauth.client_metadata_url = Some(CLIENT_METADATA_URL.into());
    server
}

fn needs_login(error: &Error) -> bool {
    matches!(error.trouble, ErrorKind::LoginRequired)
}

async fn log_in_and_use_everything(
    manager: &SessionManager,
    scenario: &Scenario,
) -> Result<(), Error> {
    manager.login(SERVER, browse).await?;
    use_everything(manager, scenario).await
}

/// Stands in for the user, who would open the page and be sent back.
fn browse(page: &str) {
    let page = page.to_owned();
    tokio::spawn(async move {
        let browser = reqwest::Client::builder().no_proxy().build()?;
        browser.get(page).send().await
    });
}

async fn use_everything(manager: &SessionManager, scenario: &Scenario) -> Result<(), Error> {
    manager.wait_until_ready(SERVER).await?;

    if let Some(calls) = &scenario.tool_calls {
        for call in calls {
            manager.call(SERVER, &call.name, call.arguments.clone()).await?;
        }
    } else {
        call_every_tool(manager).await?;
    }

    for resource in manager.list_resources(SERVER).await? {
        manager.read_resource(SERVER, &resource.uri).await?;
    }
    for prompt in manager.list_prompts(SERVER).await? {
        manager.get_prompt(SERVER, &prompt.name, &BTreeMap::new()).await?;
    }
    Ok(())
}

/// The suite judges by what its server saw, so only the need for a login stops the calls.
async fn call_every_tool(manager: &SessionManager) -> Result<(), Error> {
    let tools = manager.get_all_tools();
    for tool in &tools {
        match tool.call(example_arguments(tool, &tools)).await {
            Err(error) if needs_login(&error) => return Err(error),
            outcome => println!("{outcome:?}"),
        }
    }
    Ok(())
}

fn example_arguments(tool: &Tool, all_tools: &[Tool]) -> Value {
    let mut arguments = json!({});
    let Some(properties) = tool.input_schema()["properties"].as_object() else { return arguments };

    for (name, property) in properties {
        arguments[name] = match property["type"].as_str() {
            Some("string") => json!("a"),
            Some("object") => other_tools_schema(tool, all_tools),
            _ => json!(2),
        };
    }
    arguments
}

/// One scenario wants to see the other tool's schema, as we kept it.
fn other_tools_schema(tool: &Tool, all_tools: &[Tool]) -> Value {
    match all_tools.iter().find(|other| other.name() != tool.name()) {
        Some(other) => other.input_schema().clone(),
        None => json!({}),
    }
}
