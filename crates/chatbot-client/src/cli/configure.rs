//! The subcommands that edit `config.json`.

use super::{
    app::App,
    args::{ConfigChange, McpSettings},
    status::Status,
};
use anyhow::Result;
use chatbot_engine::ConfigFile;
use chatbot_env::Settings;
use serde_json::{Map, json};

pub(super) fn setting(app: &App, settings: &Settings, change: ConfigChange) -> Result<Status> {
    let file = ConfigFile::new(app.common.config.as_deref(), settings.home());
    let done = match change {
        ConfigChange::Set { key, value } => {
            file.set(&key, &value).map(|()| format!("{key} is set"))?
        }
        ConfigChange::Unset { key } if file.unset(&key)? => format!("{key} is no longer set"),
        ConfigChange::Unset { key } => format!("{key} was not set"),
    };
    app.screen.notice(&format!("{done} in {}", file.path().display()));
    Ok(Status::Done)
}

pub(super) fn servers(app: &App, settings: &Settings, command: McpSettings) -> Result<Status> {
    let file = ConfigFile::new(app.common.config.as_deref(), settings.home());
    match command {
        McpSettings::Add { name, url, command } => {
            let entry = match command.split_first() {
                Some((program, arguments)) => json!({"command": program, "args": arguments}),
                None => json!({"url": url}),
            };
            file.add_server(&name, &entry)?;
        }
        McpSettings::Remove { name } => file.remove_server(&name)?,
        McpSettings::Allow { name, tool } => file.set_allowed(&name, &tool, true)?,
        McpSettings::Disallow { name, tool } => file.set_allowed(&name, &tool, false)?,
        McpSettings::Allowed => return list_allowed(app, settings),
    }
    app.screen.notice(&format!("Saved in {}", file.path().display()));
    Ok(Status::Done)
}

fn list_allowed(app: &App, settings: &Settings) -> Result<Status> {
    let mut report = Map::new();
    for server in app.load_config(settings)?.servers {
        let tools = server.auto_approve.names();
        for tool in tools.iter().filter(|_| !app.common.json) {
            app.screen.say(&format!("{} {tool}", server.name));
        }
        if !tools.is_empty() {
            report.insert(server.name, tools.into());
        }
    }
    if app.common.json {
        app.screen.print_json(&report);
    } else if report.is_empty() {
        app.screen.notice("Every server's tools are asked about.");
    }
    Ok(Status::Done)
}
