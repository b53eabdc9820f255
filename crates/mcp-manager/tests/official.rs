//! The manager against servers that we did not write.

use mcp_manager::{ServerConfig, SessionManager, Trouble};
use serde_json::json;
use std::{process::Stdio, time::Duration};
use testkit::{Daemon, Home, Run, http::free_port, interop};

fn start(mut server: ServerConfig) -> SessionManager {
    server.connect_timeout = Duration::from_secs(60);
    SessionManager::initialize([server])
}

/// The tool says "Started" the first time on a connection, and "Stopped" the second.
async fn toggle(manager: &SessionManager) -> String {
    manager.call("s", "toggle-simulated-logging", json!({})).await.unwrap().text()[..7].to_owned()
}

#[tokio::test]
async fn the_typescript_server_keeps_state_and_comes_back_on_stdio() {
    let home = Home::default();
    let Some(node) = interop::node(&home, "mcp-server-everything") else { return };
    let words =
        [node.get_program()].into_iter().chain(node.get_args()).map(|word| word.to_str().unwrap());
    let pid_file = home.path("pid");
    let manager = start(ServerConfig::stdio(
        "s",
        "sh",
        ["-c", "echo $$ > \"$0\"; exec \"$@\"", pid_file.to_str().unwrap()]
            .into_iter()
            .chain(words),
    ));
    assert_eq!(
        [toggle(&manager).await, toggle(&manager).await, toggle(&manager).await],
        ["Started", "Stopped", "Started"]
    );
    let pid = std::fs::read_to_string(&pid_file).unwrap().trim().parse().unwrap();
    testkit::kill(pid, testkit::Signal::SIGKILL);
    testkit::wait_until("it is dead", || !testkit::is_running(pid));
    assert_eq!(toggle(&manager).await, "Started");
    assert!(
        !manager.list_resources("s").await.unwrap().is_empty()
            && !manager.list_prompts("s").await.unwrap().is_empty()
    );
    manager.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_typescript_server_keeps_state_and_comes_back_on_both_http_transports() {
    for (mode, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let (home, port) = (Home::default(), free_port());
        let Some(mut node) = interop::node(&home, "mcp-server-everything") else { return };
        node.arg(mode).env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
        let url = format!("http://127.0.0.1:{port}/{path}");
        let server = Daemon::start(&mut node, port);
        let manager = start(if mode == "sse" {
            ServerConfig::sse("s", url)
        } else {
            ServerConfig::streamable_http("s", url)
        });
        assert_eq!(
            [toggle(&manager).await, toggle(&manager).await, toggle(&manager).await],
            ["Started", "Stopped", "Started"]
        );
        drop(server);
        let mut server = Daemon::start(&mut node, port);
        assert_eq!(toggle(&manager).await, "Started", "{mode}");

        let long_call = manager.call(
            "s",
            "trigger-long-running-operation",
            json!({"duration": 600, "steps": 1}),
        );
        let kill = async {
            tokio::time::sleep(Duration::from_millis(500)).await;
            server.child.kill().unwrap();
        };
        assert!(
            matches!(tokio::join!(long_call, kill).0.unwrap_err().trouble, Trouble::Lost(_)),
            "{mode}"
        );
        manager.close().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_python_server_keeps_state_and_comes_back() {
    let (home, port) = (Home::default(), free_port());
    let Some(mut python) = interop::python(&home, "examples/lab/lab.py") else { return };
    python.arg("chem").env("MCP_CHEM_PORT", port.to_string());
    let server = Daemon::start(&mut python, port);
    let manager = start(ServerConfig::streamable_http("s", format!("http://127.0.0.1:{port}/")));
    let note = async |formula: &str| {
        manager.call("s", "note_molecule", json!({"formula": formula})).await.unwrap().text()
    };
    assert_eq!([note("H2O").await, note("CO2").await], ["H2O", "H2O, CO2"]);
    drop(server);
    let _server = Daemon::start(&mut python, port);
    assert_eq!(note("NaCl").await, "NaCl");
    manager.close().await;
}

#[test]
fn the_conformance_suites_client_scenarios_pass() {
    let home = Home::default();
    let listed =
        std::fs::read_to_string(interop::in_repository("interop/client-scenarios.txt")).unwrap();
    for scenario in listed.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(mut suite) = interop::node(&home, "conformance") else { return };
        Run::of(
            suite
                .args(["client", "--scenario", scenario, "--command"])
                .arg(testkit::binary("examples/conformance")),
            "",
        )
        .ok();
    }
}
