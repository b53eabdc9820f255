//! The programs that are measured, which were built with this one.

use crate::{
    measure::{Timed, time},
    provider::Provider,
};
use serde_json::json;
use std::{fs::File, path::PathBuf, process::Command};
use testkit::{Home, Rpc, Run};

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

/// Times `hook prompt`. The answer is what it printed.
pub fn time_hook(home: &Home, prompt: &str) -> Timed<String> {
    let input = json!({"session_id": "1", "cwd": "/home/ada/shop", "prompt": prompt});
    let mut command = home.command(client_path());
    command.args(["hook", "prompt", "--project", "none"]).envs(testkit::hub_variables());
    command.stdin(File::open(home.write("input", input.to_string())).unwrap());

    let run = time(|| command.output().unwrap());
    Timed { answer: Run::from(run.answer).ok().out, milliseconds: run.milliseconds }
}
