//! Agents, and what their MCP servers offer.

use super::{Flow, Repl};
use crate::attach;
use anyhow::{Context, Result, bail, ensure};
use mcp_manager::Content;
use session_core::{Message, Role};
use std::collections::BTreeMap;

pub async fn agent(repl: &mut Repl<'_>, name: &str) -> Result<Flow> {
    let engine = repl.engine;
    if name.is_empty() {
        for (name, agent) in &engine.config.agents {
            repl.screen.list_item(
                name,
                agent.as_ref().map_or_else(String::as_str, |agent| {
                    agent.description.as_deref().unwrap_or_default()
                }),
            );
        }
    } else {
        let is_none = name == "none" && !engine.config.agents.contains_key(name);
        let agent = (!is_none).then(|| engine.config.agent(name).cloned()).transpose()?;
        let had_own_model = repl.chat.agent.as_ref().is_some_and(|agent| agent.model.is_some());
        let model = match agent.as_ref().and_then(|agent| agent.model.as_deref()) {
            Some(label) => engine.model(label)?,
            None if had_own_model => engine.model_for(None, None)?,
            None => repl.chat.model.clone(),
        };
        repl.chat.take_on(engine, agent).await?;
        repl.chat.model = model;
    }
    let current = repl.chat.agent.as_ref().map_or("none", |agent| &agent.name);
    repl.screen.say(&format!("The agent is {current}, on {}.", repl.chat.model.label()));
    Ok(Flow::Stay)
}

pub async fn tools(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    repl.engine.await_servers(&repl.chat).await;
    repl.screen.settle();
    repl.engine
        .table(&repl.chat)
        .offers()
        .for_each(|offer| repl.screen.list_item(&offer.name, &offer.description));
    Ok(Flow::Stay)
}

pub async fn mcp(repl: &mut Repl<'_>, action: &str) -> Result<Flow> {
    let servers = &repl.engine.servers;
    match action.split_once(' ') {
        Some(("reconnect", name)) => servers.reconnect(name.trim()).await?,
        None if action.is_empty() => {}
        _ => bail!("use /mcp, or /mcp reconnect NAME"),
    }
    repl.engine.config.broken_servers.values().for_each(|cause| repl.screen.warn(cause));
    if servers.server_names().is_empty() {
        repl.screen
            .notice("No MCP server is enabled. Add them to config.json, under \"mcpServers\".");
    }
    repl.screen.list_health(&servers.health().await);
    Ok(Flow::Stay)
}

pub async fn resources(repl: &mut Repl<'_>, which: &str) -> Result<Flow> {
    let servers = &repl.engine.servers;
    if let Some((server, uri)) = which.split_once(' ') {
        for content in servers.read_resource(server, uri.trim()).await? {
            repl.attachments.push(attach::resource(uri.trim(), content)?);
        }
        repl.screen.notice(&format!("{uri} goes with your next message."));
        return Ok(Flow::Stay);
    }
    for server in repl
        .engine
        .servers_of(&repl.chat)
        .iter()
        .filter(|server| which.is_empty() || *server == which)
    {
        for resource in servers
            .list_resources(server)
            .await
            .inspect_err(|error| repl.screen.warn(&error.to_string()))
            .unwrap_or_default()
        {
            repl.screen.list_item(
                &format!("{server} {}", resource.uri),
                &resource.description.or(resource.name).unwrap_or_default(),
            );
        }
    }
    repl.screen.notice("Attach one with /resources SERVER URI.");
    Ok(Flow::Stay)
}

pub async fn prompts(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    for server in repl.engine.servers_of(&repl.chat) {
        for prompt in repl
            .engine
            .servers
            .list_prompts(&server)
            .await
            .inspect_err(|error| repl.screen.warn(&error.to_string()))
            .unwrap_or_default()
        {
            let arguments: String = prompt
                .arguments
                .iter()
                .map(
                    |(name, required)| {
                        if *required { format!(" {name}=…") } else { format!(" [{name}=…]") }
                    },
                )
                .collect();
            repl.screen
                .list_item(&format!("/{server}:{}{arguments}", prompt.name), &prompt.description);
        }
    }
    Ok(Flow::Stay)
}

/// Arguments are `name=value`, or bare values in the prompt's own order.
pub async fn run_prompt(
    repl: &mut Repl<'_>,
    server: &str,
    name: &str,
    given: &str,
) -> Result<Flow> {
    let servers = &repl.engine.servers;
    let prompts = servers.list_prompts(server).await?;
    let prompt = prompts
        .iter()
        .find(|prompt| prompt.name == name)
        .with_context(|| format!("{server} has no prompt \"{name}\"; /prompts lists them"))?;
    let is_known = |name: &str| prompt.arguments.iter().any(|(known, _)| known == name);
    let is_one_value = prompt.arguments.len() == 1
        && !given.is_empty()
        && !given.starts_with(['"', '\''])
        && !given.split_once('=').is_some_and(|(name, _)| is_known(name));
    let mut arguments = BTreeMap::new();
    for word in if is_one_value { vec![given.to_owned()] } else { shell_words::split(given)? } {
        let next = prompt
            .arguments
            .iter()
            .map(|(name, _)| name.as_str())
            .find(|name| !arguments.contains_key(*name));
        let (name, value) = word
            .split_once('=')
            .filter(|(name, _)| is_known(name))
            .or(next.zip(Some(&word)))
            .context("too many arguments; quote values that have spaces")?;
        arguments.insert(name.to_owned(), value.to_owned());
    }
    if let Some((missing, _)) =
        prompt.arguments.iter().find(|(name, required)| *required && !arguments.contains_key(name))
    {
        bail!("the prompt needs {missing}=…");
    }
    let mut messages = Vec::new();
    for (role, content) in servers.get_prompt(server, name, &arguments).await? {
        let mut message = Message::bare(
            if role == "assistant" { Role::Assistant } else { Role::User },
            content.to_string(),
        );
        if matches!(content, Content::Binary { .. }) {
            message.attachments.extend(attach::resource(name, content).ok());
        }
        message.outside = true;
        messages.push(message);
    }
    ensure!(!messages.is_empty(), "the prompt is empty");
    Ok(Flow::Turn(messages))
}
