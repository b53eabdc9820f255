//! What the MCP servers offer: `/tools`, `/mcp`, `/resources`, `/prompts` and `/SERVER:PROMPT`.

use super::action::Action;
use crate::repl::state::Repl;
use anyhow::{Context, Result, bail};
use chatbot_engine::{ServerPrompt, ServerResource};
use mcp_manager::Prompt;
use std::collections::BTreeMap;

pub async fn tools(repl: &mut Repl, _: &str) -> Result<Action> {
    let tools = repl.chat.tools(&*repl.screen).await;
    repl.screen.stop_waiting();
    for tool in tools {
        repl.screen.list_item(&tool.name, &tool.description);
    }
    Ok(Action::Nothing)
}

pub async fn mcp(repl: &mut Repl, words: &str) -> Result<Action> {
    let engine = repl.chat.engine();
    let servers = engine.tool_servers();
    if let Some(name) = words.strip_prefix("reconnect ") {
        servers.reconnect(name.trim()).await?;
    } else if !words.is_empty() {
        bail!("use /mcp, or /mcp reconnect NAME");
    }

    for cause in engine.config().broken_servers.values() {
        repl.screen.warn(cause);
    }
    if servers.server_names().is_empty() {
        repl.screen.notice_no_servers();
    }
    repl.screen.list_health(&servers.health().await);
    Ok(Action::Nothing)
}

pub async fn resources(repl: &mut Repl, words: &str) -> Result<Action> {
    if let Some((server, uri)) = words.split_once(' ') {
        let attachments = repl.chat.read_resource(server, uri.trim()).await?;
        repl.attachments.extend(attachments);
        repl.screen.notice(&format!("{uri} goes with your next message."));
        return Ok(Action::Nothing);
    }

    let only_server = if words.is_empty() { None } else { Some(words) };
    let resources = repl.chat.resources(only_server, &*repl.screen).await;
    if resources.is_empty() {
        repl.screen.notice("No server offers resources.");
        return Ok(Action::Nothing);
    }
    for listed in resources {
        let ServerResource { server, resource } = listed;
        let description = resource.description.or(resource.name).unwrap_or_default();
        repl.screen.list_item(&format!("{server} {}", resource.uri), &description);
    }
    repl.screen.notice("Attach one with /resources SERVER URI.");
    Ok(Action::Nothing)
}

pub async fn prompts(repl: &mut Repl, _: &str) -> Result<Action> {
    let prompts = repl.chat.prompts(&*repl.screen).await;
    if prompts.is_empty() {
        repl.screen.notice("No server offers prompts.");
    }
    for ServerPrompt { server, prompt } in prompts {
        let mut usage = format!("/{server}:{}", prompt.name);
        for (name, is_required) in &prompt.arguments {
            usage += &if *is_required { format!(" {name}=…") } else { format!(" [{name}=…]") };
        }
        repl.screen.list_item(&usage, &prompt.description);
    }
    Ok(Action::Nothing)
}

pub async fn run_prompt(repl: &Repl, server: &str, name: &str, typed: &str) -> Result<Action> {
    let prompt = repl.chat.find_prompt(server, name).await?;
    let arguments = parse_prompt_arguments(&prompt.prompt, typed)?;
    Ok(Action::RunPrompt { prompt, arguments })
}

/// Arguments are `name=value`, or bare values in the prompt's own order.
fn parse_prompt_arguments(prompt: &Prompt, typed: &str) -> Result<BTreeMap<String, String>> {
    let names: Vec<&str> = prompt.arguments.iter().map(|(name, _)| name.as_str()).collect();

    // The value of a prompt's only argument needs no quotes.
    let is_bare_text = !typed.is_empty() && !typed.starts_with(['"', '\'']);
    let is_one_value = names.len() == 1 && is_bare_text && named_value(typed, &names).is_none();
    let words = if is_one_value { vec![typed.to_owned()] } else { shell_words::split(typed)? };

    let mut arguments = BTreeMap::new();
    for word in &words {
        if let Some((name, value)) = named_value(word, &names) {
            arguments.insert(name.to_owned(), value.to_owned());
            continue;
        }
        let next = names.iter().find(|name| !arguments.contains_key(**name));
        let next = next.context("too many arguments; quote values that have spaces")?;
        arguments.insert((*next).to_owned(), word.clone());
    }
    Ok(arguments)
}

fn named_value<'a>(word: &'a str, names: &[&str]) -> Option<(&'a str, &'a str)> {
    let (name, value) = word.split_once('=')?;
    names.contains(&name).then_some((name, value))
}
