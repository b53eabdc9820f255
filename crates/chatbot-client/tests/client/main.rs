//! The real client with its real server. Only the model provider is scripted.

mod agents;
mod chat;
mod limits;
#[cfg(feature = "local")]
mod local;
mod memory;
mod providers;
mod reference;
mod shared;
mod terminal;

use serde_json::{Value, json};
use std::process::Command;
use testkit::{
    Home, Pty, Rpc, Run,
    provider::{Provider, Script},
};

struct Desk {
    home: Home,
    provider: Provider,
}

impl Desk {
    fn playing(scripts: impl IntoIterator<Item = Script>) -> Self {
        Self { home: Home::default(), provider: Provider::playing(scripts) }
    }

    fn answering(answer: impl Fn(&Value) -> Script + Send + Sync + 'static) -> Self {
        Self { home: Home::default(), provider: Provider::answering(answer) }
    }

    /// The client with no model set up.
    fn bare(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(env!("CARGO_BIN_EXE_chatbot-client"));
        command.args(arguments);
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare(arguments);
        command.env("OPENAI_BASE_URL", self.provider.url());
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }

    fn lines(&self, arguments: &[&str], lines: &str) -> Run {
        Run::of(self.command(arguments).arg("--lines"), lines)
    }

    fn terminal(&self, arguments: &[&str]) -> Pty {
        Pty::spawn(&self.command(arguments))
    }

    /// Another host on the same store.
    fn server(&self) -> Rpc {
        Rpc::start(&mut self.bare(&["--as-server"]))
    }

    fn configure(&self, config: Value) {
        self.home.write("config.json", config.to_string());
    }

    #[track_caller]
    fn only_session(&self) -> String {
        let [id] = self.home.session_ids().try_into().unwrap();
        id
    }

    #[track_caller]
    fn stored(&self) -> Vec<Value> {
        self.home.stored(&self.only_session())
    }

    /// The contents of the last request's messages of one role.
    fn sent(&self, role: &str) -> Vec<String> {
        testkit::provider::contents(&self.provider.last(), role)
    }
}

fn fake_server(flags: &[&str]) -> Value {
    json!({"command": testkit::binary("test-mcp-server"), "args": flags})
}

/// The ids of the processes that a run with `-v` says that it started.
fn started_processes(log: &str) -> Vec<u32> {
    log.split("started process ")
        .skip(1)
        .map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap())
        .collect()
}
