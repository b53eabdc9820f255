//! The client that the MCP conformance suite drives: it connects, logs in if asked to, and calls every tool.

use mcp_manager::{Answer, Options, ServerConfig, SessionManager, Trouble};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const LOGINS: usize = 3;

/// Stands in for the user, who would open the page and be sent back.
fn browse(page: &str) {
    let page = page.to_owned();
    tokio::spawn(
        async move { reqwest::Client::builder().no_proxy().build()?.get(page).send().await },
    );
}

async fn use_everything(
    manager: &SessionManager,
    context: &Value,
) -> Result<(), mcp_manager::Error> {
    manager.wait_until_ready("s").await?;
    for call in context["toolCalls"].as_array().into_iter().flatten() {
        manager
            .call("s", call["name"].as_str().unwrap_or_default(), call["arguments"].clone())
            .await?;
    }
    for tool in manager.get_all_tools().iter().filter(|_| context["toolCalls"].is_null()) {
        let example = |(name, field): (&String, &Value)| {
            (
                name.clone(),
                match field["type"].as_str() {
                    Some("string") => json!("a"),
                    // One scenario wants to see the other tool's schema, as we kept it.
                    Some("object") => manager
                        .get_all_tools()
                        .iter()
                        .find(|other| other.name() != tool.name())
                        .map_or(json!({}), |other| other.input_schema().clone()),
                    _ => json!(2),
                },
            )
        };
        let arguments =
            tool.input_schema()["properties"].as_object().into_iter().flatten().map(example);
        match tool.call(arguments.collect()).await {
            Err(error) if matches!(error.trouble, Trouble::LoginRequired) => return Err(error),
            outcome => println!("{outcome:?}"),
        }
    }
    for resource in manager.list_resources("s").await? {
        manager.read_resource("s", &resource.uri).await?;
    }
    for prompt in manager.list_prompts("s").await? {
        manager.get_prompt("s", &prompt.name, &Default::default()).await?;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context: Value =
        serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("null".into()))?;
    let mut server =
        ServerConfig::streamable_http("s", std::env::args().next_back().ok_or("give a URL")?);
    server.timeout = Duration::from_secs(10);
    server.stateless = std::env::var("MCP_CONFORMANCE_PROTOCOL_VERSION")
        .is_ok_and(|version| version.starts_with("2026"));
    server.oauth.client_id = context["client_id"].as_str().map(str::to_owned);
    server.oauth.client_secret = context["client_secret"].as_str().map(str::to_owned);
    server.oauth.client_metadata_url =
        Some("https://conformance-test.local/client-metadata.json".into());
    let (tokens, mut options) = (testkit::Home::default(), Options::default());
    options.token_folder = Some(tokens.path("tokens"));
    options.questioner = Some(Arc::new(|_| Box::pin(async { Answer::Accept(Default::default()) })));

    let manager = SessionManager::initialize_with([server], options);
    let mut outcome = use_everything(&manager, &context).await;
    for _ in 0..LOGINS {
        if outcome.as_ref().is_err_and(|error| matches!(error.trouble, Trouble::LoginRequired)) {
            outcome = async {
                manager.login("s", browse).await?;
                use_everything(&manager, &context).await
            }
            .await;
        }
    }
    manager.close().await;
    Ok(outcome?)
}
