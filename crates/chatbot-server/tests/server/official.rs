//! The server under clients that we did not write.

use crate::Site;
use testkit::{Daemon, Run, interop};

#[test]
fn the_official_python_sdk_lists_and_calls_every_tool() {
    for (mode, over_http) in [("legacy", false), ("auto", false), ("legacy", true), ("auto", true)]
    {
        let site = Site::default();
        let Some(mut sdk) = interop::python(&site.home, "interop/sdk_client.py") else { return };
        let server = over_http.then(|| Daemon::http(&mut site.command(&["--no-auth"])));
        Run::of(
            sdk.arg(mode).arg(
                server.as_ref().map_or(env!("CARGO_BIN_EXE_chatbot-server").into(), Daemon::url),
            ),
            "",
        )
        .ok();
    }
}

#[test]
fn the_conformance_suites_server_scenarios_pass() {
    let site = Site::default();
    let server = Daemon::http(&mut site.command(&["--no-auth"]));
    let scenarios = "server-initialize ping tools-list resources-list server-sse-multiple-streams dns-rebinding-protection server-session-lifecycle http-header-validation";
    for scenario in scenarios.split(' ') {
        let Some(mut suite) = interop::node(&site.home, "conformance") else { return };
        Run::of(suite.args(["server", "--url", &server.url(), "--scenario", scenario]), "").ok();
    }
}
