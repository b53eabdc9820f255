//! Servers that run as our children.

use crate::support::{call, eventually, failing_call, fake_server};
use mcp_manager::{CallOptions, ErrorKind, ServerConfig, SessionManager, Transport};
use serde_json::{Value, json};
use std::{
    env, fs,
    sync::{Arc, Mutex},
    time::Duration,
};
use testkit::{Home, Signal, http};
use tokio::time::timeout;

#[tokio::test]
async fn noise_endless_pages_and_odd_content_do_no_harm() {
    let manager = SessionManager::initialize([fake_server("s", &["noisy", "endless"])]);

    assert_eq!(call(&manager, "count").await, "1");
    assert_eq!(call(&manager, "count").await, "2");
    assert_eq!(manager.get_all_tools().len(), 11);
    assert_eq!(call(&manager, "odd").await, "{\"type\":\"hologram\"}\n[image/png, 3 bytes]");
    assert_eq!(call(&manager, "big").await.len(), 5_000_000);

    call(&manager, "grow").await;
    eventually(async || manager.tool("s", "extra").await.is_ok()).await;

    manager.close().await;
    assert!(matches!(failing_call(&manager, "count").await, ErrorKind::Closed));
}

fn broken_servers() -> Vec<ServerConfig> {
    let mut exits = fake_server("exits", &["exit"]);
    if let Transport::Stdio { env, .. } = &mut exits.transport {
        env.insert("SECRET".into(), "hunter2hunter2".into());
    }

    let mut silent = fake_server("silent", &["silent"]);
    silent.connect_timeout = Duration::from_secs(2);

    let mut mistyped = fake_server("mistyped", &[]);
    mistyped.priority_tools = vec!["ecko".into()];

    let unused_address = format!("http://127.0.0.1:{}/?key=hunter2", http::free_port());
    let refused = ServerConfig::streamable_http("refused", unused_address);
    let absent = ServerConfig::stdio("absent", "no-such-program", ["x"]);

    vec![exits, silent, mistyped, refused, absent]
}

#[tokio::test]
async fn each_failure_is_named_and_delays_nobody() {
    let mut servers = broken_servers();
    servers.push(fake_server("s", &[]));
    let manager = SessionManager::initialize(servers);
    assert_eq!(call(&manager, "count").await, "1");

    let health = manager.health().await;

    let expected_causes = [
        ("exits", "exit status: 7"),
        ("exits", "cannot load the model with [hidden]"),
        ("silent", "timeout"),
        ("silent", "cannot load the model"),
        ("mistyped", "0 tools loaded"),
        ("mistyped", "nearest: \"echo\""),
        ("refused", "connection refused"),
        ("absent", "cannot start `no-such-program`"),
    ];
    for (server, cause) in expected_causes {
        let error = health[server].error.as_ref().unwrap();
        assert!(!health[server].healthy, "{error}");
        assert!(error.starts_with(&format!("MCP server \"{server}\"")), "{error}");
        assert!(error.contains(cause), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
    assert!(health["s"].healthy);
    assert_eq!(manager.active_sessions(), ["mistyped", "s"]);
    manager.close().await;
}

#[tokio::test]
async fn a_death_fails_only_the_call_in_flight() {
    let home = Home::default();
    let log = home.path("log");
    let log_flag = format!("log={}", log.display());
    let manager = SessionManager::initialize([fake_server("s", &[&log_flag])]);
    let count = manager.tool("s", "count").await.unwrap();

    for _ in 0..3 {
        let pid = call(&manager, "pid").await.parse().unwrap();
        testkit::kill(pid, Signal::SIGKILL);
        // This blocks the runtime, so the manager has not noticed when the next call comes.
        testkit::wait_until("it is dead", || !testkit::is_running(pid));

        assert_eq!(count.call(Value::Null).await.unwrap().text(), "1");
    }

    assert!(matches!(failing_call(&manager, "crash").await, ErrorKind::Lost(_)));
    assert_eq!(call(&manager, "count").await, "1");
    assert_eq!(fs::read_to_string(log).unwrap(), "crash\n");
    manager.close().await;
}

#[tokio::test]
async fn progress_extends_a_call_and_giving_up_cancels_it() {
    let manager = SessionManager::initialize([fake_server("s", &[])]);
    let sleep = manager.tool("s", "sleep").await.unwrap();
    let last_report = Arc::new(Mutex::new(None));
    let recorded = last_report.clone();
    let mut options = CallOptions::default();
    options.on_progress = Some(Arc::new(move |report| *recorded.lock().unwrap() = Some(report)));
    options.timeout = Some(Duration::from_secs(1));

    let reporting = sleep.call_with(json!({"steps": 15, "progress": true}), &options).await;
    assert_eq!(reporting.unwrap().text(), "rested");
    let report = last_report.lock().unwrap().take().unwrap();
    assert!(report.done > 0.0);
    assert_eq!(report.message.as_deref(), Some("working"));

    let silent = sleep.call_with(json!({"steps": 600}), &options).await;
    assert!(matches!(silent.unwrap_err().trouble, ErrorKind::Timeout(_)));

    let dropped = timeout(Duration::from_millis(100), sleep.call(json!({"steps": 600}))).await;
    assert!(dropped.is_err());

    eventually(async || call(&manager, "cancelled").await == "2").await;
    manager.close().await;
}

#[tokio::test]
async fn a_child_gets_no_secrets_and_leaves_no_process() {
    let program = testkit::binary("test-mcp-server");
    let script = format!("trap '' TERM; {} stubborn; true", program.display());
    let manager = SessionManager::initialize([ServerConfig::stdio("s", "sh", ["-c", &script])]);

    let environment = call(&manager, "env").await;
    assert!(env::var("CARGO_MANIFEST_DIR").is_ok());
    assert!(!environment.contains("CARGO_MANIFEST_DIR"));
    assert!(environment.contains("PATH"));

    let grandchild = call(&manager, "pid").await.parse().unwrap();
    assert!(testkit::is_running(grandchild));
    manager.close().await;
    testkit::wait_until("the grandchild is gone", || !testkit::is_running(grandchild));
}
