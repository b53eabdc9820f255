//! `mcp-manager` beside bare rmcp and beside Python.

use crate::{
    builds::Build,
    measure::{alternate, time},
    options::Options,
    pair::Pair,
    peers,
    report::{self, at_least, at_most},
    resident,
};
use mcp_manager::{ServerConfig, SessionManager, Tool};
use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use serde_json::json;
use std::process::{Command, Stdio};
use testkit::Home;
use tokio::runtime::Runtime;

const FAKE_SERVER: &str = "test-mcp-server";

/// A program that connects to the fake server, calls it many times, checks each result, and prints
/// the calls a second.
struct Caller {
    command: Command,
    peak_mib: f64,
}

impl Caller {
    fn new(mut command: Command, options: &Options) -> Self {
        command.arg(testkit::binary(FAKE_SERVER)).arg(options.size(3_000).to_string());
        Self { command, peak_mib: 0.0 }
    }

    fn calls_a_second(&mut self) -> f64 {
        let watched = resident::watch(&mut self.command, resident::own_peak);
        self.peak_mib = watched.peak_mib;
        watched.run.ok().out.trim().parse().unwrap()
    }
}

pub fn compare(options: &Options, builds: &Pair<Build>) {
    if !builds.baseline.manager_calls_path().is_file() {
        report::skipped("the baseline has no manager-calls");
        return;
    }

    let home = Home::default();
    let programs = builds.map(Build::manager_calls_path);
    let mut callers = programs.map(|program| Caller::new(home.command(program), options));
    callers.compare("1,000 calls, with connecting", 21, |caller| 1e6 / caller.calls_a_second());
}

pub fn run(options: &Options, build: &Build) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _entered = runtime.enter();

    slow_servers(options, &runtime);
    against_bare_rmcp(options, &runtime);
    against_langchain(options, build);
}

fn fake_server(name: &str, flags: &[&str]) -> ServerConfig {
    let program = testkit::binary(FAKE_SERVER).display().to_string();
    ServerConfig::stdio(name, program, flags.iter().copied())
}

fn start_slow_servers(runtime: &Runtime, count: usize) -> f64 {
    let names: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    let configs = names.iter().map(|name| fake_server(name, &["delay=1000", "tools=echo"]));
    let manager = SessionManager::initialize(configs);

    let started = time(|| {
        for name in &names {
            runtime.block_on(manager.wait_until_ready(name)).unwrap();
        }
    });
    assert_eq!(manager.get_all_tools().len(), count);

    runtime.block_on(manager.close());
    started.milliseconds
}

fn slow_servers(options: &Options, runtime: &Runtime) {
    let [one, five] = alternate(
        3,
        "ms",
        [
            ("one slow server", &mut || start_slow_servers(runtime, 1)),
            ("five", &mut || start_slow_servers(runtime, options.size(5))),
        ],
    );
    at_most("five servers against one", five / one, 1.2);
}

fn call_bare(runtime: &Runtime, client: &RunningService<RoleClient, ()>) -> f64 {
    let called = time(|| {
        let arguments = json!({"text": "hi"}).as_object().unwrap().clone();
        let params = CallToolRequestParams::new("echo").with_arguments(arguments);
        runtime.block_on(client.call_tool(params)).unwrap()
    });
    assert_eq!(json!(called.answer)["content"][0]["text"], "hi");
    called.milliseconds
}

fn call_managed(runtime: &Runtime, tool: &Tool) -> f64 {
    let called = time(|| runtime.block_on(tool.call(json!({"text": "hi"}))).unwrap());
    assert_eq!(called.answer.text(), "hi");
    called.milliseconds
}

fn against_bare_rmcp(options: &Options, runtime: &Runtime) {
    let manager = SessionManager::initialize([fake_server("s", &["tools=echo"])]);
    let tool = runtime.block_on(manager.tool("s", "echo")).unwrap();

    let mut command = tokio::process::Command::new(testkit::binary(FAKE_SERVER));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap();
    let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
    let client = runtime.block_on(().serve(pipes)).unwrap();

    let [bare, managed] = alternate(
        options.size(5_000),
        "ms",
        [
            ("a bare rmcp call", &mut || call_bare(runtime, &client)),
            ("through the manager", &mut || call_managed(runtime, &tool)),
        ],
    );
    at_most("the manager against bare rmcp", managed / bare, 1.1);
    runtime.block_on(manager.close());
}

fn against_langchain(options: &Options, build: &Build) {
    let home = Home::default();
    let Some(python) = peers::python(&home, "langchain_mcp_adapters", "langchain_calls.py") else {
        return;
    };
    let mut ours = Caller::new(home.command(build.manager_calls_path()), options);
    let mut theirs = Caller::new(python, options);

    let [our_rate, their_rate] = alternate(
        3,
        "calls/s",
        [
            ("ours, connecting and calling", &mut || ours.calls_a_second()),
            ("langchain-mcp-adapters", &mut || theirs.calls_a_second()),
        ],
    );
    at_least("calls a second against langchain", our_rate / their_rate, 5.0);

    let sizes = format!("{:.1} and {:.1} MiB", ours.peak_mib, theirs.peak_mib);
    at_most(&format!("memory against langchain ({sizes})"), ours.peak_mib / theirs.peak_mib, 0.1);
}
