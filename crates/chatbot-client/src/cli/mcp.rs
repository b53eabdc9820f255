//! `mcp health`, `tools`, `call` and `login`.

use super::{App, FAILED, args::McpCommand};
use crate::{
    Misuse,
    config::Config,
    engine::{Event, Frontend},
    screen::{Style, terminal},
};
use anyhow::{Result, ensure};
use chatbot_env::Settings;
use mcp_manager::{CallOptions, SessionManager};
use serde_json::{Map, Value, json};
use std::{process::Stdio, sync::Arc};

pub(super) async fn run(app: &App, settings: &Settings, command: McpCommand) -> Result<u8> {
    let config = app.config(settings)?;
    let mut wanted: Vec<_> =
        config.servers.iter().filter(|server| server.enabled).cloned().collect();
    if let McpCommand::Call { name, .. } | McpCommand::Login { name } = &command {
        let names: Vec<_> = wanted.iter().map(|server| server.name.clone()).collect();
        ensure!(
            names.contains(name),
            Misuse(format!("there is no enabled MCP server \"{name}\"; there are: {names:?}"))
        );
        wanted.retain(|server| server.name == *name);
    } else if wanted.is_empty() {
        app.screen
            .notice("No MCP server is enabled. Add them to config.json, under \"mcpServers\".");
    }
    let servers = app.servers(settings, wanted);
    let outcome =
        app.signals.shutdown.run_until_cancelled(execute(app, &config, &servers, command)).await;
    servers.close().await;
    Ok(if outcome.transpose()? == Some(true) { 0 } else { FAILED })
}

/// Says whether all went well.
async fn execute(
    app: &App,
    config: &Config,
    servers: &SessionManager,
    command: McpCommand,
) -> Result<bool> {
    let screen = &app.screen;
    match command {
        McpCommand::Health => {
            let health = servers.health().await;
            let mut report = json!(health);
            for (name, cause) in &config.broken_servers {
                report[name] = json!({"healthy": false, "tools": 0, "error": cause});
            }
            if app.common.json {
                screen.print_json(&report)
            } else {
                screen.list_health(&health)
            }
            Ok(config.broken_servers.is_empty() && health.values().all(|health| health.healthy))
        }
        McpCommand::Tools => {
            let mut report = Map::new();
            for server in servers.server_names() {
                let trouble = servers
                    .wait_until_ready(&server)
                    .await
                    .err()
                    .or_else(|| servers.warning(&server));
                trouble.iter().for_each(|trouble| screen.warn(&trouble.to_string()));
                let tools = servers.get_tools(&server);
                if !app.common.json {
                    screen.print(&[(&server, Style::BOLD)]);
                    tools.iter().for_each(|tool| screen.list_item(tool.name(), tool.description()));
                }
                report.insert(
                    server,
                    tools
                        .iter()
                        .map(|tool| json!({"name": tool.name(), "description": tool.description()}))
                        .collect(),
                );
            }
            if app.common.json {
                screen.print_json(&report);
            }
            Ok(true)
        }
        McpCommand::Call { name, tool, arguments } => {
            let arguments: Map<String, Value> = serde_json::from_str(
                arguments.as_deref().unwrap_or("{}"),
            )
            .map_err(|error| {
                Misuse(format!(
                    "the arguments must be one JSON object, such as '{{\"text\": \"hi\"}}': {error}"
                ))
            })?;
            let handle = servers.tool(&name, &tool).await?;
            let (reporter, mut options) = (screen.clone(), CallOptions::default());
            options.on_progress = Some(Arc::new(move |progress| {
                reporter.show(Event::CallProgress { id: "", progress: &progress })
            }));
            screen.show(Event::CallStarted { id: "", tool: &tool });
            let result = handle.call_with(arguments.into(), &options).await;
            screen.clear_call("");
            let result = result?;
            match app.common.json {
                true => screen.print_json(&json!({"text": result.text(), "structuredContent": result.structured, "isError": result.is_error})),
                false => screen.say(&result.text()),
            }
            Ok(!result.is_error)
        }
        McpCommand::Login { name } => {
            let open = |url: &str| {
                screen.tell(&format!("Log in at this address:\n{url}"));
                open_browser(url);
            };
            servers.login(&name, open).await?;
            screen.tell(&format!("Logged in to {name}."));
            Ok(true)
        }
    }
}

/// The address is on the screen too, so a failure here needs no report.
fn open_browser(url: &str) {
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else {
        "xdg-open"
    };
    let named = std::env::var("BROWSER").ok().and_then(|browser| shell_words::split(&browser).ok());
    if let Some([program, arguments @ ..]) =
        named.or_else(|| terminal::has_user().then(|| vec![usual.into()])).as_deref()
    {
        let _ = tokio::process::Command::new(program)
            .args(arguments)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}
