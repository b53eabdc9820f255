//! A server, from process start to its list of tools.

use crate::{
    builds::Build,
    measure::{alternate, time},
    options::Options,
    pair::Pair,
    peers,
    report::at_most,
    resident,
};
use serde_json::json;
use std::process::{Command, Stdio};
use testkit::{Home, Mcp, Rpc};

/// A server that is started again and again.
struct Starter {
    command: Command,
    /// One of the tools that it must list.
    tool: &'static str,
    peak_mib: f64,
    _home: Home,
}

impl Starter {
    fn new(home: Home, mut command: Command, tool: &'static str) -> Self {
        command.stderr(Stdio::null());
        Self { command, tool, peak_mib: 0.0, _home: home }
    }

    fn ours(build: &Build) -> Self {
        let home = Home::default();
        let command = build.server_command(&home, &[]);
        Self::new(home, command, "start_session")
    }

    fn start(&mut self) -> f64 {
        let started = time(|| {
            let mut server = Rpc::start(&mut self.command);
            let response = server.request("tools/list", json!({})).unwrap();
            (server, response)
        });
        let (server, response) = started.answer;
        self.peak_mib = resident::peak(server.child.id());

        let tools = response["result"]["tools"].as_array().expect("a list of tools");
        assert!(tools.iter().any(|tool| tool["name"] == self.tool), "{response}");
        started.milliseconds
    }
}

pub fn compare(_: &Options, builds: &Pair<Build>) {
    builds.map(Starter::ours).compare("from start to tools/list", 501, Starter::start);
}

pub fn run(_: &Options, build: &Build) {
    let Some(program) = peers::find("mcp-server-memory") else { return };
    let home = Home::default();
    let command = home.command(program);
    let mut theirs = Starter::new(home, command, "create_entities");
    let mut ours = Starter::ours(build);

    let [our_time, their_time] = alternate(
        15,
        "ms",
        [("ours, to tools/list", &mut || ours.start()), ("server-memory", &mut || theirs.start())],
    );
    at_most("start against server-memory", our_time / their_time, 0.02);

    let sizes = format!("{:.1} and {:.1} MiB", ours.peak_mib, theirs.peak_mib);
    at_most(&format!("memory against it ({sizes})"), ours.peak_mib / theirs.peak_mib, 0.2);
}
