//! The manager against servers that we did not write.

use mcp_manager::{ErrorKind, ServerConfig, SessionManager};
use serde_json::json;
use std::{fs, process::Stdio, time::Duration};
use testkit::{Daemon, Home, Run, Signal, http::free_port, interop};

fn start(mut server: ServerConfig) -> SessionManager {
    server.connect_timeout = Duration::from_secs(60);
    SessionManager::initialize([server])
}

/// The tool says "Started" the first time on a connection, and "Stopped" the second.
async fn toggle(manager: &SessionManager) -> String {
    let result = manager.call("s", "toggle-simulated-logging", json!({})).await.unwrap();
    result.text()[..7].to_owned()
}

/// Leaves the toggle on, so that only a new connection says "Started" next.
async fn assert_keeps_state(manager: &SessionManager) {
    assert_eq!(toggle(manager).await, "Started");
    assert_eq!(toggle(manager).await, "Stopped");
    assert_eq!(toggle(manager).await, "Started");
}

#[tokio::test]
async fn the_typescript_server_keeps_state_and_comes_back_on_stdio() {
    let home = Home::default();
    let Some(node) = interop::node(&home, "mcp-server-everything") else { return };
    let pid_file = home.path("pid");
    let mut arguments = vec!["-c", "echo $$ > \"$0\"; exec \"$@\"", pid_file.to_str().unwrap()];
    arguments.push(node.get_program().to_str().unwrap());
    arguments.extend(node.get_args().map(|argument| argument.to_str().unwrap()));

    let manager = start(ServerConfig::stdio("s", "sh", arguments));
    assert_keeps_state(&manager).await;

    let pid = fs::read_to_string(&pid_file).unwrap().trim().parse().unwrap();
    testkit::kill(pid, Signal::SIGKILL);
    testkit::wait_until("it is dead", || !testkit::is_running(pid));

    assert_eq!(toggle(&manager).await, "Started");
    assert!(!manager.list_resources("s").await.unwrap().is_empty());
    assert!(!manager.list_prompts("s").await.unwrap().is_empty());
    manager.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_typescript_server_keeps_state_and_comes_back_on_streamable_http() {
    let port = free_port();
    let config = ServerConfig::streamable_http("s", format!("http://127.0.0.1:{port}/mcp"));

    check_typescript_server_over_http("streamableHttp", port, config).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_typescript_server_keeps_state_and_comes_back_on_sse() {
    let port = free_port();
    let config = ServerConfig::sse("s", format!("http://127.0.0.1:{port}/sse"));

    check_typescript_server_over_http("sse", port, config).await;
}

async fn check_typescript_server_over_http(mode: &str, port: u16, config: ServerConfig) {
    let home = Home::default();
    let Some(mut node) = interop::node(&home, "mcp-server-everything") else { return };
    node.arg(mode).env("PORT", port.to_string());
    node.stdout(Stdio::null()).stderr(Stdio::null());

    let server = Daemon::start(&mut node, port);
    let manager = start(config);
    assert_keeps_state(&manager).await;

    drop(server);
    let mut server = Daemon::start(&mut node, port);
    assert_eq!(toggle(&manager).await, "Started");

    let arguments = json!({"duration": 600, "steps": 1});
    let long_call = manager.call("s", "trigger-long-running-operation", arguments);
    let kill = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        server.child.kill().unwrap();
    };
    let (outcome, ()) = tokio::join!(long_call, kill);

    let error = outcome.unwrap_err();
    assert!(matches!(error.trouble, ErrorKind::Lost(_)), "{error}");
    manager.close().await;
}

/// The tool answers with every formula that it was given on this connection.
async fn note_molecule(manager: &SessionManager, formula: &str) -> String {
    let result = manager.call("s", "note_molecule", json!({"formula": formula})).await;
    result.unwrap().text()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_python_server_keeps_state_and_comes_back() {
    let home = Home::default();
    let port = free_port();
    let Some(mut python) = interop::python(&home, "examples/lab/lab.py") else { return };
    python.arg("chem").env("MCP_CHEM_PORT", port.to_string());

    let server = Daemon::start(&mut python, port);
    let manager = start(ServerConfig::streamable_http("s", format!("http://127.0.0.1:{port}/")));
    assert_eq!(note_molecule(&manager, "H2O").await, "H2O");
    assert_eq!(note_molecule(&manager, "CO2").await, "H2O, CO2");

    drop(server);
    let _server = Daemon::start(&mut python, port);
    assert_eq!(note_molecule(&manager, "NaCl").await, "NaCl");
    manager.close().await;
}

#[test]
fn the_conformance_suites_client_scenarios_pass() {
    let home = Home::default();
    let list = fs::read_to_string(interop::in_repository("interop/client-scenarios.txt")).unwrap();
    let scenarios: Vec<&str> =
        list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    assert!(!scenarios.is_empty());

    for scenario in scenarios {
        let Some(mut suite) = interop::node(&home, "conformance") else { return };
        suite.args(["client", "--scenario", scenario, "--command"]);
        suite.arg(testkit::binary("examples/conformance"));

        Run::of(&mut suite, "").ok();
    }
}
