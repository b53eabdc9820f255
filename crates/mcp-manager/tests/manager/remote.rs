//! Servers on streamable HTTP.

use crate::support::{call, eventually, failing_call};
use mcp_manager::{ErrorKind, ServerConfig, SessionManager, Transport};
use serde_json::json;
use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};
use testkit::{http, mcp::HttpServer};

#[tokio::test]
async fn an_http_server_joins_late_and_restarts_unnoticed() {
    let port = http::free_port();
    let url = format!("http://127.0.0.1:{port}/mcp");
    let manager = SessionManager::initialize([ServerConfig::streamable_http("s", url)]);
    assert!(manager.wait_until_ready("s").await.is_err());

    let server = HttpServer::start_on(port, |_, _| false);
    eventually(async || !manager.get_tools("s").is_empty()).await;

    server.restart(404);
    assert_eq!(call(&manager, "count").await, "1");
    server.restart(400);
    assert_eq!(call(&manager, "count").await, "2");
    assert!(matches!(failing_call(&manager, "crash").await, ErrorKind::Lost(_)));

    drop(server);
    assert!(!manager.health().await["s"].healthy);

    let _server = HttpServer::start_on(port, |_, _| false);
    assert_eq!(call(&manager, "count").await, "1");
    manager.close().await;
}

#[tokio::test]
async fn a_session_that_is_lost_behind_a_401_or_a_503_is_replaced_before_the_next_call() {
    for status in [401, 503] {
        let server = HttpServer::start();
        let manager =
            SessionManager::initialize([ServerConfig::streamable_http("s", server.url())]);
        assert_eq!(call(&manager, "count").await, "1");

        server.restart(status);
        // It may fail, since nothing says that it did not run.
        let first = manager.call("s", "count", json!({})).await;
        assert_eq!(call(&manager, "count").await, if first.is_ok() { "3" } else { "2" });
        manager.close().await;
    }
}

#[tokio::test]
async fn no_header_follows_a_redirect_to_another_origin() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let elsewhere = http::Server::start(0, move |_, _| {
        counter.fetch_add(1, Ordering::SeqCst);
    });
    let location = format!("Location: {}/mcp\r\n", elsewhere.origin());
    let redirecting =
        http::Server::start(0, move |_, stream| http::respond(stream, 307, &location, ""));

    let headers = BTreeMap::from([("X-Api-Key".to_owned(), "secret".to_owned())]);
    let transport = Transport::StreamableHttp { url: redirecting.origin(), headers };
    let manager = SessionManager::initialize([ServerConfig::new("s", transport)]);
    let error = manager.wait_until_ready("s").await.unwrap_err().to_string();

    assert!(error.contains("another origin"), "{error}");
    assert_eq!(visits.load(Ordering::SeqCst), 0);
    manager.close().await;
}

#[tokio::test]
async fn a_results_meta_reaches_the_caller() {
    let server = HttpServer::start_on(0, |request, stream| {
        let call = request.json();
        if call["params"]["name"] != "echo" {
            return false;
        }
        let result = json!({"content": [], "isError": true, "_meta": {"code": "not_found"}});
        let reply = json!({"jsonrpc": "2.0", "id": call["id"], "result": result});
        http::respond(stream, 200, http::JSON, &reply.to_string());
        true
    });
    let manager = SessionManager::initialize([ServerConfig::streamable_http("s", server.url())]);

    let with_meta = manager.call("s", "echo", json!({})).await.unwrap();
    assert_eq!(with_meta.meta, Some(json!({"code": "not_found"})));

    let without_meta = manager.call("s", "count", json!({})).await.unwrap();
    assert_eq!(without_meta.meta, None);
    manager.close().await;
}
