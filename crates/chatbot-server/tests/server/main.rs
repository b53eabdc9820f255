//! The real server, driven over MCP and by its command line.

mod contract;
mod databases;
mod hosts;
mod http;
mod json_store;
mod limits;
mod meaning;
mod official;
mod released;
mod transfer;

use serde_json::{Value, json};
use std::process::Command;
use testkit::{Home, Rpc, Run, postgres::Postgres};

const UNKNOWN: &str = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";

/// A home, and the store that its servers use.
#[derive(Default)]
struct Site {
    home: Home,
    store: Option<String>,
    postgres: Option<Postgres>,
}

impl Site {
    fn sqlite() -> Self {
        let home = Home::default();
        Self {
            store: Some(format!("sqlite:{}", home.path("data/chat.db").display())),
            home,
            postgres: None,
        }
    }

    fn postgres() -> Option<Self> {
        Postgres::start().map(|postgres| Self {
            home: Home::default(),
            store: Some(postgres.url()),
            postgres: Some(postgres),
        })
    }

    fn token(&self, arguments: &[&str]) -> String {
        self.run(&[&["token", "add"], arguments].concat()).ok().out.trim_end().to_owned()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(env!("CARGO_BIN_EXE_chatbot-server"));
        command.args(arguments).envs(self.store.iter().map(|store| ("CHATBOT_STORE", store)));
        command
    }

    fn serve(&self) -> Rpc {
        Rpc::start(self.command(&[]).env("RUST_LOG", "error"))
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }
}

fn said(content: &str) -> Value {
    json!({"role": "user", "content": content})
}

fn contents(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["content"].as_str().unwrap()).collect()
}
