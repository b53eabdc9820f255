//! The server under clients that we did not write.

use crate::site::{SERVER, Site};
use testkit::{Run, interop};

const SCENARIOS: [&str; 8] = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
    "server-session-lifecycle",
    "http-header-validation",
];

#[test]
fn the_official_python_sdk_lists_and_calls_every_tool() {
    for mode in ["legacy", "auto"] {
        run_python_sdk(&Site::default(), mode, SERVER);

        let site = Site::default();
        let server = site.serve_http(&["--no-auth"]);
        run_python_sdk(&site, mode, &server.url());
    }
}

/// `server` is a program to start, or a URL.
fn run_python_sdk(site: &Site, mode: &str, server: &str) {
    let Some(mut sdk) = interop::python(&site.home, "interop/sdk_client.py") else { return };
    Run::of(sdk.args([mode, server, "--project", "all"]), "").ok();
}

#[test]
fn the_conformance_suites_server_scenarios_pass() {
    let site = Site::default();
    let server = site.serve_http(&["--no-auth"]);
    for scenario in SCENARIOS {
        let Some(mut suite) = interop::node(&site.home, "conformance") else { return };
        Run::of(suite.args(["server", "--url", &server.url(), "--scenario", scenario]), "").ok();
    }
}

#[test]
fn the_official_typescript_sdk_takes_the_list_of_every_set_of_tools() {
    for tools in ["no-erasing", "memory", "read-only"] {
        let site = Site::default();
        let server = site.serve_http(&["--no-auth", "--tools", tools]);
        let Some(mut suite) = interop::node(&site.home, "conformance") else { return };
        Run::of(suite.args(["server", "--url", &server.url(), "--scenario", "tools-list"]), "")
            .ok();
    }
}
