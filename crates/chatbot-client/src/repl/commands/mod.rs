//! Slash commands. To add one, add a row to [`COMMANDS`]: help and completion follow from it.

mod agents;
mod compose;
mod memory;
mod models;
mod sessions;

use super::{Repl, input::Completions};
use crate::screen::listing;
use anyhow::{Result, bail};
use chatbot_providers::Providers;
use futures::future::LocalBoxFuture;
use session_core::Message;

/// What to do after a line is read.
pub enum Flow {
    Stay,
    Quit,
    /// Send this as the user's message.
    Say(String),
    /// Store these, and get a reply.
    Turn(Vec<Message>),
}

/// What Tab offers after the command.
#[derive(Clone, Copy)]
enum Offers {
    Words(&'static [&'static str]),
    Sessions,
    Models,
    Agents,
    Reconnections,
    Paths,
}

struct Command {
    /// The name, then the arguments.
    usage: &'static str,
    help: &'static str,
    offers: Offers,
    run: for<'a> fn(&'a mut Repl<'_>, &'a str) -> LocalBoxFuture<'a, Result<Flow>>,
}

impl Command {
    fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }
}

macro_rules! command {
    ($usage:literal, $help:literal, $run:path) => {
        command!($usage, $help, $run, Offers::Words(&[]))
    };
    ($usage:literal, $help:literal, $run:path, $offers:expr) => {
        Command {
            usage: $usage,
            help: $help,
            offers: $offers,
            run: |repl, rest| Box::pin($run(repl, rest)),
        }
    };
}

const COMMANDS: &[Command] = &[
    command!("/help", "Show this list", help),
    command!("/new", "Start a new session", sessions::new),
    command!("/sessions", "List recent sessions", sessions::list),
    command!("/resume [ID|TITLE]", "Switch to another session", sessions::resume, Offers::Sessions),
    command!("/rename TITLE", "Give this session a title", sessions::rename),
    command!("/fork [N]", "Go on in a copy, up to before message #N", sessions::fork),
    command!(
        "/history [TURNS|all]",
        "Show the last turns, or all that is stored",
        sessions::history,
        Offers::Words(&["all"])
    ),
    command!("/retry", "Ask for another reply", compose::retry),
    command!("/edit [TEXT]", "Change your last message", compose::edit),
    command!("/undo", "Take the last turn out of view", compose::undo),
    command!("/editor [TEXT]", "Write a message in $EDITOR", compose::editor),
    command!("/attach PATH", "Attach a text file or an image", compose::attach, Offers::Paths),
    command!("/copy", "Copy the last reply", compose::copy),
    command!("/note TEXT", "Add a note that steers every later reply", memory::note),
    command!(
        "/notes [drop N]",
        "List the notes, or drop one",
        memory::notes,
        Offers::Words(&["drop"])
    ),
    command!("/search WORDS", "Search all sessions", memory::search),
    command!(
        "/recall [off|session|all]",
        "Choose what the model may remember",
        memory::recall,
        Offers::Words(&["off", "session", "all"])
    ),
    command!("/context", "Show what the model will see, and why", memory::context),
    command!("/compact", "Fold older turns into the summary now", memory::compact),
    command!("/forget N", "Erase message #N for good", memory::forget),
    command!(
        "/model [NAME]",
        "List the provider's models, or switch",
        models::model,
        Offers::Models
    ),
    command!(
        "/set [NAME VALUE]",
        "Set temperature, max-tokens or reasoning-effort",
        models::set,
        Offers::Words(&["temperature", "max-tokens", "reasoning-effort"])
    ),
    command!("/usage", "Show tokens used, and how full the window is", models::usage),
    command!("/agent [NAME|none]", "List the agents, or switch", agents::agent, Offers::Agents),
    command!("/tools", "List the tools that the model is offered", agents::tools),
    command!(
        "/mcp [reconnect NAME]",
        "Check the MCP servers, or reconnect one",
        agents::mcp,
        Offers::Reconnections
    ),
    command!(
        "/resources [SERVER URI]",
        "List the servers' resources, or attach one",
        agents::resources
    ),
    command!("/prompts", "List the servers' prompts; run one as /SERVER:PROMPT", agents::prompts),
    command!("/quit", "Leave; so do quit, exit, stop and Ctrl-D", quit),
];

async fn help(repl: &mut Repl<'_>, _: &str) -> Result<Flow> {
    COMMANDS.iter().for_each(|command| repl.screen.list_item(command.usage, command.help));
    repl.screen.say("Alt-Enter makes a new line, Tab completes, and Ctrl-C stops a reply. Begin with // to send a /.");
    Ok(Flow::Stay)
}

async fn quit(_: &mut Repl<'_>, _: &str) -> Result<Flow> {
    Ok(Flow::Quit)
}

pub async fn interpret(repl: &mut Repl<'_>, line: &str) -> Result<Flow> {
    let trimmed = line.trim();
    let (word, rest) = trimmed.split_once(char::is_whitespace).unwrap_or((trimmed, ""));
    let name = word.to_lowercase();
    if trimmed.is_empty() {
        return Ok(Flow::Stay);
    }
    if rest.is_empty() && ["quit", "exit", "stop", "/exit", "/q"].contains(&name.as_str()) {
        return Ok(Flow::Quit);
    }
    if let Some(command) = COMMANDS.iter().find(|command| command.name() == name) {
        return (command.run)(repl, rest.trim()).await;
    }
    let Some(bare) = word.strip_prefix('/') else { return Ok(Flow::Say(line.to_owned())) };
    if bare.strip_prefix('/').is_some_and(|escaped| escaped.starts_with(char::is_alphabetic)) {
        return Ok(Flow::Say(trimmed[1..].to_owned()));
    }
    if let Some((server, prompt)) = bare
        .split_once(':')
        .filter(|(server, _)| repl.engine.servers_of(&repl.chat).iter().any(|name| name == server))
    {
        return agents::run_prompt(repl, server, prompt, rest).await;
    }
    let is_word = bare.starts_with(char::is_alphabetic)
        && bare.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    if !is_word || std::path::Path::new(word).exists() {
        return Ok(Flow::Say(line.to_owned()));
    }
    let likeness = |command: &&Command| strsim::jaro_winkler(&command.name()[1..], &name[1..]);
    let nearest = COMMANDS
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .map_or("/help", Command::name);
    bail!(
        "there is no command {word}; did you mean {nearest}? Nothing was sent. To send it as text, begin with //"
    )
}

pub async fn complete(repl: &Repl<'_>, line: &str) -> Completions {
    let (name, typed) = line.split_once(' ').unwrap_or(("", line));
    let engine = repl.engine;
    let mut words: Vec<String> = match COMMANDS
        .iter()
        .find(|command| command.name() == name)
        .map(|command| command.offers)
    {
        None if line.starts_with('/') && !line[1..].contains(['/', ' ']) => {
            COMMANDS.iter().map(|command| command.name().to_owned()).collect()
        }
        None | Some(Offers::Paths) => return Completions::Paths,
        Some(Offers::Words(words)) => words.iter().map(|&word| word.to_owned()).collect(),
        Some(Offers::Agents) => {
            engine.config.agents.keys().cloned().chain(["none".into()]).collect()
        }
        Some(Offers::Reconnections) => engine
            .servers
            .server_names()
            .iter()
            .map(|server| format!("reconnect {server}"))
            .collect(),
        Some(Offers::Models) => {
            let providers =
                Providers::names(&engine.config.providers).map(|name| format!("{name}:"));
            repl.chat
                .model
                .provider_models()
                .await
                .unwrap_or_default()
                .into_iter()
                .chain(providers)
                .collect()
        }
        Some(Offers::Sessions) => {
            let sessions = engine
                .history
                .sessions(200, false)
                .await
                .unwrap_or_default()
                .into_iter()
                .filter(|session| session.count > 0);
            let names = |session: session_core::wire::SessionInfo| {
                [
                    (!typed.is_empty()).then(|| listing::short_id(session.session_id)),
                    Some(session.title),
                ]
            };
            sessions.flat_map(names).flatten().collect()
        }
    };
    words.retain(|word| !word.is_empty() && word.to_lowercase().starts_with(&typed.to_lowercase()));
    Completions::Words(line.len() - typed.len(), words)
}

/// A message's number as `/history` shows it.
fn number(text: &str, usage: &str) -> Result<u64> {
    text.trim_start_matches('#').parse().map_err(|_| anyhow::anyhow!("give a number: {usage}"))
}
