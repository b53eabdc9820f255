//! The programs that are measured, which were built with this one.

use crate::provider::Provider;
use std::{path::PathBuf, process::Command};
use testkit::{Home, Rpc};

pub fn client_path() -> PathBuf {
    testkit::binary("chatbot-client")
}

pub fn server_path() -> PathBuf {
    testkit::binary("chatbot-server")
}

pub fn client_command(home: &Home, provider: &Provider, arguments: &[&str]) -> Command {
    let mut command = home.command(client_path());
    command.args(arguments).env("OPENAI_BASE_URL", provider.url());
    command
}

pub fn server_command(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(server_path());
    command.args(arguments).env("RUST_LOG", "warn").envs(testkit::hub_variables());
    command
}

/// A server on stdio, past its handshake.
pub fn start_server(home: &Home, arguments: &[&str]) -> Rpc {
    Rpc::start(&mut server_command(home, arguments))
}
