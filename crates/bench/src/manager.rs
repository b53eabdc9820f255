//! `mcp-manager` beside bare rmcp and beside Python.

use crate::{
    Options, fixtures,
    measure::{self, alternate, at_least, at_most, milliseconds},
};
use mcp_manager::{ServerConfig, SessionManager};
use rmcp::{ServiceExt, model::CallToolRequestParams};
use serde_json::json;
use std::process::Stdio;
use testkit::Home;

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

fn config(name: usize, flags: &[&str]) -> ServerConfig {
    ServerConfig::stdio(
        name.to_string(),
        testkit::binary("test-mcp-server").display().to_string(),
        flags.iter().copied().chain(["tools=echo"]),
    )
}

pub fn run(options: &Options) {
    let runtime = runtime();
    let _entered = runtime.enter();
    let start = |count| {
        let manager =
            SessionManager::initialize((0..count).map(|name| config(name, &["delay=1000"])));
        let took = milliseconds(|| {
            manager
                .server_names()
                .iter()
                .for_each(|name| runtime.block_on(manager.wait_until_ready(name)).unwrap())
        });
        runtime.block_on(manager.close());
        took
    };
    let [one, five] = alternate(
        3,
        "ms",
        [("one slow server", &mut || start(1)), ("five", &mut || start(options.size(5)))],
    );
    at_most("five servers against one", five / one, 1.2);

    let manager = SessionManager::initialize([config(0, &[])]);
    let tool = runtime.block_on(manager.tool("0", "echo")).unwrap();
    let mut command = tokio::process::Command::new(testkit::binary("test-mcp-server"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let bare = runtime
        .block_on(().serve((child.stdout.take().unwrap(), child.stdin.take().unwrap())))
        .unwrap();
    let params = || {
        CallToolRequestParams::new("echo")
            .with_arguments(json!({"text": "hi"}).as_object().unwrap().clone())
    };
    let mut direct = || milliseconds(|| runtime.block_on(bare.call_tool(params())).unwrap());
    let mut managed =
        || milliseconds(|| runtime.block_on(tool.call(json!({"text": "hi"}))).unwrap());
    let [direct, managed] = alternate(
        options.size(5_000),
        "ms",
        [("a bare rmcp call", &mut direct), ("through the manager", &mut managed)],
    );
    at_most("the manager against bare rmcp", managed / direct, 1.1);
    runtime.block_on(manager.close());

    let (home, calls) = (Home::default(), options.size(3_000).to_string());
    let Some(mut python) = fixtures::python(&home, "langchain_mcp_adapters", "langchain_calls.py")
    else {
        return measure::skipped("langchain-mcp-adapters is not installed");
    };
    python.arg(testkit::binary("test-mcp-server")).arg(&calls);
    let mut ours = home.command(testkit::binary("manager-calls"));
    ours.arg(testkit::binary("test-mcp-server")).arg(&calls);
    let mut memory = [0.0; 2];
    let rate = |command: &mut std::process::Command, memory: &mut f64| {
        let (peak, printed) = measure::peak_of(command, measure::own_peak);
        *memory = peak;
        printed.trim().parse().unwrap()
    };
    let [our_memory, their_memory] = &mut memory;
    let [ours, theirs] = alternate(
        3,
        "calls/s",
        [
            ("ours, connecting and calling", &mut || rate(&mut ours, our_memory)),
            ("langchain-mcp-adapters", &mut || rate(&mut python, their_memory)),
        ],
    );
    at_least("calls a second against langchain", ours / theirs, 5.0);
    at_most(
        &format!("memory against langchain ({:.1} and {:.1} MiB)", memory[0], memory[1]),
        memory[0] / memory[1],
        0.1,
    );
}
