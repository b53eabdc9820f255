//! The manager against servers that misbehave.

use mcp_manager::{Answer, CallOptions, Options, ServerConfig, SessionManager, Transport, Trouble};
use serde_json::{Value, json};
use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};
use testkit::{Home, Signal, http, mcp::HttpServer};

fn fake(name: &str, flags: &[&str]) -> ServerConfig {
    ServerConfig::stdio(
        name,
        testkit::binary("test-mcp-server").to_str().unwrap(),
        flags.iter().copied(),
    )
}

async fn text(manager: &SessionManager, tool: &str) -> String {
    manager.call("s", tool, json!({})).await.unwrap().text()
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

#[tokio::test]
async fn noise_endless_pages_and_odd_content_do_no_harm() {
    let manager = SessionManager::initialize([fake("s", &["noisy", "endless"])]);
    assert_eq!([text(&manager, "count").await, text(&manager, "count").await], ["1", "2"]);
    assert_eq!(manager.get_all_tools().len(), 11);
    assert_eq!(text(&manager, "odd").await, "{\"type\":\"hologram\"}\n[image/png, 3 bytes]");
    assert_eq!(text(&manager, "big").await.len(), 5_000_000);
    text(&manager, "grow").await;
    eventually(async || manager.tool("s", "extra").await.is_ok()).await;
    manager.close().await;
    assert!(matches!(
        manager.call("s", "count", json!({})).await.unwrap_err().trouble,
        Trouble::Closed
    ));
}

#[tokio::test]
async fn each_trouble_is_named_and_delays_nobody() {
    let (mut exits, mut silent, mut mistyped) =
        (fake("exits", &["exit"]), fake("silent", &["silent"]), fake("mistyped", &[]));
    if let Transport::Stdio { env, .. } = &mut exits.transport {
        env.insert("SECRET".into(), "hunter2hunter2".into());
    }
    silent.connect_timeout = Duration::from_secs(2);
    mistyped.priority_tools = vec!["ecko".into()];
    let refused = ServerConfig::streamable_http(
        "refused",
        format!("http://127.0.0.1:{}/?key=hunter2", http::free_port()),
    );
    let manager = SessionManager::initialize([
        exits,
        silent,
        mistyped,
        refused,
        ServerConfig::stdio("absent", "no-such-program", ["x"]),
        fake("s", &[]),
    ]);
    assert_eq!(text(&manager, "count").await, "1");
    let health = manager.health().await;
    for (server, expected) in [
        ("exits", "exit status: 7"),
        ("exits", "cannot load the model with [hidden]"),
        ("silent", "timeout"),
        ("silent", "cannot load the model"),
        ("mistyped", "0 tools loaded"),
        ("mistyped", "nearest: \"echo\""),
        ("refused", "connection refused"),
        ("absent", "cannot start `no-such-program`"),
    ] {
        let error = health[server].error.as_ref().unwrap();
        assert!(
            !health[server].healthy
                && error.contains(server)
                && error.contains(expected)
                && !error.contains("hunter2"),
            "{error}"
        );
    }
    assert!(health["s"].healthy);
    assert_eq!(manager.active_sessions(), ["mistyped", "s"]);
    manager.close().await;
}

#[tokio::test]
async fn a_death_fails_only_the_call_in_flight() {
    let home = Home::default();
    let manager =
        SessionManager::initialize([fake("s", &[&format!("log={}", home.path("log").display())])]);
    let count = manager.tool("s", "count").await.unwrap();
    for _ in 0..3 {
        let pid = text(&manager, "pid").await.parse().unwrap();
        testkit::kill(pid, Signal::SIGKILL);
        // This blocks the runtime, so the manager has not noticed when the next call comes.
        testkit::wait_until("it is dead", || !testkit::is_running(pid));
        assert_eq!(count.call(Value::Null).await.unwrap().text(), "1");
    }
    assert!(matches!(
        manager.call("s", "crash", json!({})).await.unwrap_err().trouble,
        Trouble::Lost(_)
    ));
    assert_eq!(text(&manager, "count").await, "1");
    assert_eq!(std::fs::read_to_string(home.path("log")).unwrap(), "crash\n");
    manager.close().await;
}

#[tokio::test]
async fn progress_extends_a_call_and_giving_up_cancels_it() {
    let manager = SessionManager::initialize([fake("s", &[])]);
    let sleep = manager.tool("s", "sleep").await.unwrap();
    let (reports, mut options) = (Arc::new(AtomicUsize::new(0)), CallOptions::default());
    let seen = reports.clone();
    options.on_progress = Some(Arc::new(move |_| _ = seen.fetch_add(1, Ordering::SeqCst)));
    options.timeout = Some(Duration::from_secs(1));
    assert_eq!(
        sleep.call_with(json!({"steps": 15, "progress": true}), &options).await.unwrap().text(),
        "rested"
    );
    assert!(reports.load(Ordering::SeqCst) > 0);
    assert!(matches!(
        sleep.call_with(json!({"steps": 600}), &options).await.unwrap_err().trouble,
        Trouble::Timeout(_)
    ));
    tokio::time::timeout(Duration::from_millis(100), sleep.call(json!({"steps": 600})))
        .await
        .unwrap_err();
    eventually(async || text(&manager, "cancelled").await == "2").await;
    manager.close().await;
}

#[tokio::test]
async fn a_child_gets_no_secrets_and_leaves_no_process() {
    let script =
        format!("trap '' TERM; {} stubborn; true", testkit::binary("test-mcp-server").display());
    let manager = SessionManager::initialize([ServerConfig::stdio("s", "sh", ["-c", &script])]);
    let environment = text(&manager, "env").await;
    assert!(
        std::env::var("CARGO_MANIFEST_DIR").is_ok()
            && !environment.contains("CARGO_MANIFEST_DIR")
            && environment.contains("PATH")
    );
    let grandchild = text(&manager, "pid").await.parse().unwrap();
    manager.close().await;
    testkit::wait_until("the grandchild is gone", || !testkit::is_running(grandchild));
}

#[tokio::test]
async fn questions_are_answered_in_old_and_new_revisions() {
    for flags in [&[][..], &["modern"]] {
        let mut options = Options::default();
        options.questioner = Some(Arc::new(|question| {
            Box::pin(async move {
                Answer::Accept(
                    [("age".to_owned(), question.message.len().into())].into_iter().collect(),
                )
            })
        }));
        let manager = SessionManager::initialize_with([fake("s", flags)], options);
        let answer: Value = serde_json::from_str(&text(&manager, "ask").await).unwrap();
        assert_eq!(answer, json!({"action": "accept", "content": {"age": 4, "city": "Oslo"}}));
        manager.close().await;
    }
}

#[tokio::test]
async fn an_http_server_joins_late_and_restarts_unnoticed() {
    let port = http::free_port();
    let manager = SessionManager::initialize([ServerConfig::streamable_http(
        "s",
        format!("http://127.0.0.1:{port}/mcp"),
    )]);
    manager.wait_until_ready("s").await.unwrap_err();
    let server = HttpServer::start_on(port, |_, _| false);
    eventually(async || !manager.get_tools("s").is_empty()).await;
    for (status, count) in [(404, "1"), (400, "2")] {
        server.restart(status);
        assert_eq!(text(&manager, "count").await, count);
    }
    assert!(matches!(
        manager.call("s", "crash", json!({})).await.unwrap_err().trouble,
        Trouble::Lost(_)
    ));
    drop(server);
    assert!(!manager.health().await["s"].healthy);
    let _server = HttpServer::start_on(port, |_, _| false);
    assert_eq!(text(&manager, "count").await, "1");
    manager.close().await;
}

#[tokio::test]
async fn no_header_follows_a_redirect_to_another_origin() {
    let visits = Arc::new(AtomicUsize::new(0));
    let seen = visits.clone();
    let elsewhere = http::Server::start(0, move |_, _| _ = seen.fetch_add(1, Ordering::SeqCst));
    let location = format!("Location: {}/mcp\r\n", elsewhere.origin());
    let redirects =
        http::Server::start(0, move |_, stream| http::respond(stream, 307, &location, ""));
    let headers = [("X-Api-Key".to_owned(), "secret".to_owned())].into();
    let manager = SessionManager::initialize([ServerConfig::new(
        "s",
        Transport::StreamableHttp { url: redirects.origin(), headers },
    )]);
    assert!(
        manager.wait_until_ready("s").await.unwrap_err().to_string().contains("another origin")
    );
    assert_eq!(visits.load(Ordering::SeqCst), 0);
    manager.close().await;
}

#[tokio::test]
async fn a_login_is_stored_privately_and_refreshed() {
    use std::os::unix::fs::PermissionsExt;
    let valid = Arc::new(Mutex::new(0));
    let issued = valid.clone();
    let server = HttpServer::start_on(0, move |request, stream| {
        let origin = format!("http://{}", request.header("host"));
        let mut token = issued.lock().unwrap();
        let body = match request.path() {
            "/.well-known/oauth-protected-resource" => {
                json!({"resource": format!("{origin}/mcp/"), "authorization_servers": [origin]})
            }
            "/.well-known/oauth-authorization-server" => {
                json!({"issuer": origin, "authorization_endpoint": format!("{origin}/authorize"), "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"), "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]})
            }
            "/register" => {
                json!({"client_id": "us", "redirect_uris": request.json()["redirect_uris"]})
            }
            "/token" => {
                assert!(request.text().contains(if *token == 0 {
                    "code_verifier"
                } else {
                    "refresh_token=again"
                }));
                *token += 1;
                json!({"access_token": format!("t{token}"), "token_type": "Bearer", "refresh_token": "again", "expires_in": 3600})
            }
            _ if request.header("authorization") == format!("Bearer t{token}") => return false,
            _ => {
                http::respond(
                    stream,
                    401,
                    &format!(
                        "WWW-Authenticate: Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource\"\r\n"
                    ),
                    "",
                );
                return true;
            }
        };
        http::respond(stream, 200, http::JSON, &body.to_string());
        true
    });
    let home = Home::default();
    let start = || {
        let mut options = Options::default();
        options.token_folder = Some(home.path("tokens"));
        SessionManager::initialize_with(
            [ServerConfig::streamable_http("s", server.url() + "/")],
            options,
        )
    };
    let manager = start();
    assert!(matches!(
        manager.wait_until_ready("s").await.unwrap_err().trouble,
        Trouble::LoginRequired
    ));
    let browser = |page: &str| {
        let query: std::collections::HashMap<_, _> =
            reqwest::Url::parse(page).unwrap().query_pairs().into_owned().collect();
        let back = format!("{}?code=c&state={}", query["redirect_uri"], query["state"]);
        tokio::spawn(chatbot_env::net::http_client(&back).unwrap().get(back).send());
    };
    manager.login("s", browser).await.unwrap();
    manager.close().await;
    assert_eq!(
        home.files_holding("again")[0].metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    *valid.lock().unwrap() += 1;
    let later = start();
    assert_eq!(text(&later, "count").await, "1");
    assert_eq!(home.files_holding("\"t3\"").len(), 1);
    later.close().await;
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
