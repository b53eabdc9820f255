//! `models`, `config` and `usage`, which change nothing.

use super::{
    app::App,
    args::{ChoiceArgs, ModelArgs},
    chat_options::{choice_options, model_label, model_options},
    status::Status,
};
use crate::{misuse::Misuse, screen::advice};
use anyhow::Result;
use chatbot_engine::{ChatOptions, Engine, SettingInForce, time};
use chatbot_env::Settings;
use serde_json::{Map, json};
use std::path::Path;

/// An engine that starts no MCP server.
fn engine_for(app: &App, settings: Settings, model: &ModelArgs) -> Result<Engine> {
    let mut config = app.load_config(&settings)?;
    for server in &mut config.servers {
        server.enabled = false;
    }
    Ok(Engine::new(settings, config, model_options(model)))
}

pub(super) async fn models(app: &App, settings: Settings, args: &ModelArgs) -> Result<Status> {
    let engine = engine_for(app, settings, args)?;
    let mut options = ChatOptions::default();
    options.model = model_label(args);
    let mut label = engine.model_label(&options)?;
    if engine.provider_names().contains(&label) {
        label.push(':');
    }

    let model = engine.model(&label)?;
    let Some(listed) = app.signals.shutdown.run_until_cancelled(model.provider_models()).await
    else {
        return Ok(Status::Interrupted);
    };
    if app.common.json {
        app.screen.print_json(&listed?);
    } else {
        app.screen.list_models(&listed?);
    }
    Ok(Status::Done)
}

pub(super) fn config(app: &App, settings: Settings, choices: &ChoiceArgs) -> Result<Status> {
    let places = places(app, &settings);
    let engine = engine_for(app, settings, &choices.model)?;
    let mut in_force = engine.settings_in_force(&choice_options(choices))?;
    in_force.extend(places);

    if !app.common.json {
        app.screen.list_settings(&in_force);
        return Ok(Status::Done);
    }
    let mut report = Map::new();
    let mut sources = Map::new();
    for SettingInForce { name, value, source } in in_force {
        report.insert(name.to_owned(), value);
        sources.insert(name.to_owned(), advice::word(source).into());
    }
    report.insert("sources".to_owned(), json!(sources));
    app.screen.print_json(&report);
    Ok(Status::Done)
}

/// Where the settings and the sessions are.
fn places(app: &App, settings: &Settings) -> Vec<SettingInForce> {
    let common = &app.common;
    let chosen = |name, flag: Option<String>, variable, usual: Option<String>| {
        let (value, source) = match (flag, settings.source_of(variable)) {
            (Some(value), _) => (Some(value), "a flag".to_owned()),
            (None, Some(source)) => (settings.get(variable), source),
            (None, None) => (usual, "the default".to_owned()),
        };
        SettingInForce::new(name, value.map(|value| without_secrets(name, &value)), source)
    };
    let shown = |path: &Path| Some(path.display().to_string());

    let config = common.config.as_ref().map(|path| path.display().to_string());
    let mut places = vec![
        chosen("home", None, "CHATBOT_HOME", shown(settings.home())),
        chosen("config", config, "", shown(&settings.home().join("config.json"))),
        chosen("user", common.user.clone(), "CHATBOT_USER", None),
    ];
    places.push(match app.named_server(settings) {
        Some(_) => chosen("server", common.server.clone(), "CHATBOT_SERVER", None),
        None => {
            chosen("store", common.store.clone(), "CHATBOT_STORE", shown(&settings.default_store()))
        }
    });
    places
}

/// A URL's user, password, path and query may be secret, and so may a command's arguments.
fn without_secrets(name: &str, value: &str) -> String {
    if name == "server" && !value.starts_with("http") {
        return value.split_whitespace().next().unwrap_or_default().to_owned();
    }
    let Some((scheme, rest)) = value.split_once("://") else {
        return value.to_owned();
    };
    let before_query = rest.split('?').next().unwrap_or_default();
    // A password may hold a question mark that is not escaped.
    if rest.contains('@') && !before_query.contains('@') {
        return format!("{scheme}://…");
    }
    let place = before_query.rsplit('@').next().unwrap_or_default();
    format!("{scheme}://{}", place.split('/').next().unwrap_or_default())
}

pub(super) async fn usage(app: &App, settings: &Settings, since: Option<&str>) -> Result<Status> {
    let mistake = || Misuse::new("--since takes a date such as 2026-12-01");
    let since = since.map(|date| time::start_of(date).ok_or_else(mistake)).transpose()?;

    let transcripts = app.connect_transcripts(settings)?;
    let report = app.signals.shutdown.run_until_cancelled(transcripts.spending(since)).await;
    transcripts.close().await;
    match report.transpose()? {
        None => return Ok(Status::Interrupted),
        Some(report) if app.common.json => app.screen.print_json(&report),
        Some(report) => app.screen.list_spending(&report),
    }
    Ok(Status::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_shown_without_its_secrets() {
        for (name, value, shown) in [
            ("store", "postgres://ada:s/e@cret@db:5432/chat?password=x", "postgres://db:5432"),
            ("store", "postgres://ada:se?cret@db/chat", "postgres://…"),
            ("store", "sqlite:my chats.db", "sqlite:my chats.db"),
            ("server", "https://desk.test/secret/mcp", "https://desk.test"),
            ("server", "chatbot-server --store postgres://a:b@c", "chatbot-server"),
        ] {
            assert_eq!(without_secrets(name, value), shown);
        }
    }
}
