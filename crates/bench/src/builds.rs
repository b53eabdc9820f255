//! The programs that are measured.

use crate::provider::Provider;
use std::{
    path::{Path, PathBuf},
    process::Command,
};
use testkit::{Home, Rpc};

const CLIENT: &str = "chatbot-client";
const SERVER: &str = "chatbot-server";

/// A folder that holds the programs of one build.
#[derive(Clone)]
pub struct Build {
    folder: PathBuf,
}

impl Build {
    /// The programs that were built with this one.
    pub fn ours() -> Self {
        let client = testkit::binary(CLIENT);
        Self { folder: client.parent().unwrap().to_owned() }
    }

    pub fn in_folder(folder: &str) -> Result<Self, String> {
        // Each program runs in a home of its own, from where a relative path leads nowhere.
        let folder = Path::new(folder).canonicalize().map_err(|error| error.to_string())?;
        for program in [CLIENT, SERVER] {
            if !folder.join(program).is_file() {
                return Err(format!("it holds no {program}"));
            }
        }
        Ok(Self { folder })
    }

    pub fn client_path(&self) -> PathBuf {
        self.folder.join(CLIENT)
    }

    pub fn server_path(&self) -> PathBuf {
        self.folder.join(SERVER)
    }

    /// A baseline may lack this one.
    pub fn manager_calls_path(&self) -> PathBuf {
        self.folder.join("manager-calls")
    }

    pub fn client_command(&self, home: &Home, provider: &Provider, arguments: &[&str]) -> Command {
        let mut command = home.command(self.client_path());
        command.args(arguments).env("OPENAI_BASE_URL", provider.url());
        command
    }

    pub fn server_command(&self, home: &Home, arguments: &[&str]) -> Command {
        let mut command = home.command(self.server_path());
        command.args(arguments).env("RUST_LOG", "warn").envs(testkit::hub_variables());
        command
    }

    /// A server on stdio, past its handshake.
    pub fn start_server(&self, home: &Home, arguments: &[&str]) -> Rpc {
        Rpc::start(&mut self.server_command(home, arguments))
    }
}
