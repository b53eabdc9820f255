//! What the Tab key offers.

use super::table::{COMMANDS, Command, Completion};
use crate::repl::line_editor::Completions;
use chatbot_engine::{Chat, SessionKinds};

const SESSIONS_OFFERED: usize = 200;

pub async fn complete(chat: &Chat, line: &str) -> Completions {
    let (name, typed) = line.split_once(' ').unwrap_or(("", line));
    let mut words = match Command::named(name).map(|command| command.completion) {
        None if is_start_of_command(line) => command_names(),
        None | Some(Completion::Paths) => return Completions::Paths,
        Some(Completion::Words(words)) => words.iter().map(|&word| word.to_owned()).collect(),
        Some(Completion::Agents) => agents(chat),
        Some(Completion::Reconnections) => reconnections(chat),
        Some(Completion::Models) => models(chat).await,
        Some(Completion::Sessions) => sessions(chat, typed).await,
    };
    let wanted = typed.to_lowercase();
    words.retain(|word| !word.is_empty() && word.to_lowercase().starts_with(&wanted));
    Completions::Words { start: line.len() - typed.len(), words }
}

fn is_start_of_command(line: &str) -> bool {
    line.strip_prefix('/').is_some_and(|name| !name.contains(['/', ' ']))
}

fn command_names() -> Vec<String> {
    COMMANDS.iter().map(|command| command.name().to_owned()).collect()
}

fn agents(chat: &Chat) -> Vec<String> {
    let mut names: Vec<String> = chat.engine().config().agents.keys().cloned().collect();
    names.push("none".to_owned());
    names
}

fn reconnections(chat: &Chat) -> Vec<String> {
    let servers = chat.engine().tool_servers().server_names();
    servers.iter().map(|server| format!("reconnect {server}")).collect()
}

async fn models(chat: &Chat) -> Vec<String> {
    let models = chat.model().provider_models().await.unwrap_or_default();
    let mut labels: Vec<String> = models.into_iter().map(|model| model.name).collect();
    for provider in chat.engine().provider_names() {
        labels.push(format!("{provider}:"));
    }
    labels
}

async fn sessions(chat: &Chat, typed: &str) -> Vec<String> {
    let listed = chat.transcripts().sessions(SessionKinds::Chats, SESSIONS_OFFERED).await;
    let mut names = Vec::new();
    for session in listed.unwrap_or_default() {
        if session.count == 0 {
            continue;
        }
        // Ids would crowd out the titles in a list of everything.
        if !typed.is_empty() {
            names.push(session.session_id.short());
        }
        names.push(session.title);
    }
    names
}
