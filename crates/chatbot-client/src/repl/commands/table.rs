//! Every slash command. To add one, add a row to [`COMMANDS`]: help and completion follow from it.

use super::{
    action::Action, agents, branches, clipboard, compose, context, forget, memory, models, notes,
    projects, servers, sessions,
};
use crate::repl::state::Repl;
use anyhow::Result;
use futures::future::LocalBoxFuture;

const KEYS_HELP: &str = "Alt-Enter makes a new line, Tab completes, and Ctrl-C stops a reply. \
    Begin with // to send a /.";

pub(super) struct Command {
    /// The name, then the arguments.
    usage: &'static str,
    help: &'static str,
    pub completion: Completion,
    pub run: for<'a> fn(&'a mut Repl, &'a str) -> LocalBoxFuture<'a, Result<Action>>,
}

/// What Tab offers after a command.
#[derive(Clone, Copy)]
pub(super) enum Completion {
    Words(&'static [&'static str]),
    Sessions,
    Models,
    Agents,
    Reconnections,
    Paths,
}

impl Command {
    pub fn named(name: &str) -> Option<&'static Self> {
        COMMANDS.iter().find(|command| command.name() == name)
    }

    pub fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }
}

macro_rules! command {
    ($usage:literal, $help:literal, $run:path) => {
        command!($usage, $help, $run, Completion::Words(&[]))
    };
    ($usage:literal, $help:literal, $run:path, $completion:expr) => {
        Command {
            usage: $usage,
            help: $help,
            completion: $completion,
            run: |repl, rest| Box::pin($run(repl, rest)),
        }
    };
}

pub(super) const COMMANDS: &[Command] = &[
    command!("/help", "Show this list", help),
    command!("/new", "Start a new session", sessions::new),
    command!("/sessions [TAG]", "List recent sessions", sessions::list),
    command!(
        "/resume [ID|TITLE]",
        "Switch to another session",
        sessions::resume,
        Completion::Sessions
    ),
    command!("/rename TITLE", "Give this session a title", sessions::rename),
    command!(
        "/project [NAME|none]",
        "List the projects, or move this session to one",
        projects::project,
        Completion::Words(&["none"])
    ),
    command!(
        "/private [on|off]",
        "Keep this session from models in all others, or stop that",
        projects::private,
        Completion::Words(&["on", "off"])
    ),
    command!("/fork [N]", "Go on in a copy, up to before message #N", sessions::fork),
    command!("/branches [N]", "List this session's forks, or switch to one", branches::branches),
    command!(
        "/tag [[drop] NAME]",
        "List this session's tags, add one or drop one",
        sessions::tag,
        Completion::Words(&["drop"])
    ),
    command!(
        "/history [TURNS|all]",
        "Show the last turns, or all that is stored",
        sessions::history,
        Completion::Words(&["all"])
    ),
    command!("/retry", "Ask for another reply", compose::retry),
    command!(
        "/replies [N]",
        "List the replies to your last message, or choose one",
        branches::replies
    ),
    command!("/continue", "Go on with a reply that was cut", compose::continue_reply),
    command!("/edit [TEXT]", "Change your last message", compose::edit),
    command!("/undo", "Take the last turn out of view", compose::undo),
    command!("/redo", "Take back an undo", compose::redo),
    command!("/editor [TEXT]", "Write a message in $EDITOR", compose::editor),
    command!(
        "/attach PATH|URL",
        "Attach a file, a photo, a recording, a folder or a web page",
        compose::attach,
        Completion::Paths
    ),
    command!("/copy", "Copy the last reply", clipboard::copy),
    command!("/raw", "Switch between formatted replies and their source", raw),
    command!("/note TEXT", "Add a note that steers every later reply", notes::note),
    command!(
        "/notes [drop N]",
        "List the notes, or drop one",
        notes::notes,
        Completion::Words(&["drop"])
    ),
    command!(
        "/remember TEXT",
        "Save a fact or wish for the project's later chats",
        memory::remember
    ),
    command!(
        "/memory [noticed|keep ID|drop ID]",
        "List the memories with their sources, or erase one",
        memory::memory,
        Completion::Words(&["drop"])
    ),
    command!("/search WORDS", "Search all sessions", sessions::search),
    command!(
        "/recall [off|session|all]",
        "Choose what the model may remember",
        context::recall,
        Completion::Words(&["off", "session", "all"])
    ),
    command!("/context", "Show what the model will see, and why", context::context),
    command!("/compact", "Fold older turns into the summary now", context::compact),
    command!(
        "/forget N|TEXT",
        "Erase message #N, or all that holds the text, for good",
        forget::forget
    ),
    command!(
        "/model [NAME]",
        "List the provider's models, or switch",
        models::model,
        Completion::Models
    ),
    command!(
        "/set [NAME VALUE]",
        "Set temperature, max-tokens or reasoning-effort",
        models::set,
        Completion::Words(&["temperature", "max-tokens", "reasoning-effort"])
    ),
    command!(
        "/web [on|off]",
        "Let the model search the web, or stop that",
        models::web,
        Completion::Words(&["on", "off"])
    ),
    command!("/usage", "Show tokens and cost, and how full the window is", context::usage),
    command!("/agent [NAME|none]", "List the agents, or switch", agents::agent, Completion::Agents),
    command!("/tools", "List the tools that the model is offered", servers::tools),
    command!(
        "/mcp [reconnect NAME]",
        "Check the MCP servers, or reconnect one",
        servers::mcp,
        Completion::Reconnections
    ),
    command!(
        "/resources [SERVER URI]",
        "List the servers' resources, or attach one",
        servers::resources
    ),
    command!("/prompts", "List the servers' prompts; run one as /SERVER:PROMPT", servers::prompts),
    command!("/quit", "Leave; so do quit, exit, stop and Ctrl-D", quit),
];

async fn help(repl: &mut Repl, _: &str) -> Result<Action> {
    for command in COMMANDS {
        repl.screen.list_item(command.usage, command.help);
    }
    repl.screen.say(KEYS_HELP);
    Ok(Action::Nothing)
}

async fn raw(repl: &mut Repl, _: &str) -> Result<Action> {
    let is_raw = !repl.screen.is_raw();
    repl.screen.set_raw(is_raw);
    let manner = if is_raw { "as they were written" } else { "formatted" };
    repl.screen.notice(&format!("Replies are shown {manner}. /history 1 shows the last again."));
    Ok(Action::Nothing)
}

async fn quit(_: &mut Repl, _: &str) -> Result<Action> {
    Ok(Action::Quit)
}
