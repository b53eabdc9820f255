//! `mcp health`, `tools`, `call` and `login`.

use super::{app::App, args::McpCommand, browser::open_browser, status::Status};
use crate::{
    misuse::Misuse,
    screen::{Style, advice},
};
use anyhow::Result;
use chatbot_engine::{Config, Engine, EngineOptions, Frontend};
use chatbot_env::Settings;
use mcp_manager::{CallOptions, Progress, SessionManager};
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// `mcp call` makes one call, so any id tells it apart.
const CALL_ID: &str = "call";

pub(super) async fn run(app: &App, settings: Settings, command: McpCommand) -> Result<Status> {
    let mut config = app.load_config(&settings)?;
    config.servers.retain(|server| server.enabled);
    if let McpCommand::Call { name, .. } | McpCommand::Login { name } = &command {
        keep_only_server(&mut config, name)?;
    } else if config.servers.is_empty() {
        app.screen.notice_no_servers();
    }

    let engine = Engine::new(settings, config, EngineOptions::default());
    let outcome = app.signals.shutdown.run_until_cancelled(execute(app, &engine, command)).await;
    engine.close().await;
    outcome.unwrap_or(Ok(Status::Interrupted))
}

/// So that the others are not started.
fn keep_only_server(config: &mut Config, name: &str) -> Result<(), Misuse> {
    let names: Vec<&str> = config.servers.iter().map(|server| server.name.as_str()).collect();
    if !names.contains(&name) {
        let message = format!("there is no enabled MCP server \"{name}\"; there are: {names:?}");
        return Err(Misuse::new(message));
    }
    config.servers.retain(|server| server.name == name);
    Ok(())
}

async fn execute(app: &App, engine: &Engine, command: McpCommand) -> Result<Status> {
    let servers = engine.tool_servers();
    match command {
        McpCommand::Health => Ok(health(app, engine).await),
        McpCommand::Tools => Ok(tools(app, servers).await),
        McpCommand::Call { name, tool, arguments } => {
            let arguments = parse_arguments(arguments.as_deref().unwrap_or("{}"))?;
            call(app, &servers.tool(&name, &tool).await?, arguments).await
        }
        McpCommand::Login { name } => login(app, servers, &name).await,
    }
}

async fn health(app: &App, engine: &Engine) -> Status {
    let health = engine.tool_servers().health().await;
    let broken = &engine.config().broken_servers;
    if app.common.json {
        let mut report = json!(health);
        for (name, cause) in broken {
            report[name] = json!({"healthy": false, "tools": 0, "error": cause});
        }
        app.screen.print_json(&report);
    } else {
        app.screen.list_health(&health);
    }

    let all_are_well = broken.is_empty() && health.values().all(|server| server.healthy);
    if all_are_well { Status::Done } else { Status::Failed }
}

async fn tools(app: &App, servers: &SessionManager) -> Status {
    let mut report = Map::new();
    for server in servers.server_names() {
        let ready = servers.wait_until_ready(&server).await;
        if let Some(error) = ready.err().or_else(|| servers.warning(&server)) {
            app.screen.warn(&advice::explain(&error.into()));
        }

        let tools = servers.get_tools(&server);
        if app.common.json {
            report.insert(server, tools.iter().map(tool_as_json).collect());
            continue;
        }
        app.screen.print(&[(&server, Style::BOLD)]);
        for tool in &tools {
            app.screen.list_item(tool.name(), tool.description());
        }
    }
    if app.common.json {
        app.screen.print_json(&report);
    }
    Status::Done
}

fn tool_as_json(tool: &mcp_manager::Tool) -> Value {
    json!({"name": tool.name(), "description": tool.description()})
}

fn parse_arguments(json: &str) -> Result<Map<String, Value>, Misuse> {
    const EXPECTED: &str = r#"the arguments must be one JSON object, such as '{"text": "hi"}'"#;
    serde_json::from_str(json).map_err(|error| Misuse::new(format!("{EXPECTED}: {error}")))
}

async fn call(
    app: &App,
    tool: &mcp_manager::Tool,
    arguments: Map<String, Value>,
) -> Result<Status> {
    let mut options = CallOptions::default();
    let screen = app.screen.clone();
    options.on_progress = Some(Arc::new(move |Progress { done, total, message, .. }| {
        screen.show_call_progress(CALL_ID, done, total, message.as_deref());
    }));
    let screen = app.screen.clone();
    options.questioner = Some(Arc::new(move |question| {
        let screen = screen.clone();
        Box::pin(async move { screen.answer(question).await })
    }));

    app.screen.begin_call(CALL_ID, tool.name());
    let outcome = tool.call_with(arguments.into(), &options).await;
    app.screen.end_call(CALL_ID);

    let result = outcome?;
    if app.common.json {
        app.screen.print_json(&json!({
            "text": result.text(),
            "structuredContent": result.structured,
            "isError": result.is_error,
        }));
    } else {
        app.screen.print_verbatim(&result.full_text());
    }
    Ok(if result.is_error { Status::Failed } else { Status::Done })
}

async fn login(app: &App, servers: &SessionManager, name: &str) -> Result<Status> {
    let open = |url: &str| {
        app.screen.tell(&format!("Log in at this address:\n{url}"));
        open_browser(url);
    };
    servers.login(name, open).await?;
    app.screen.tell(&format!("Logged in to {name}."));
    Ok(Status::Done)
}
