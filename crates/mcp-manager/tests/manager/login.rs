//! Logging in with OAuth.

use crate::support::call;
use mcp_manager::{ErrorKind, Options, ServerConfig, SessionManager};
use reqwest::Url;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};
use testkit::{Home, http, mcp::HttpServer};

const RESOURCE_METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Stands in front of an MCP server. It issues the tokens t1, t2 and so on, and takes the newest.
#[derive(Default)]
struct AuthorizationServer {
    valid_token: AtomicUsize,
}

impl AuthorizationServer {
    /// Says whether it has answered the request, which otherwise goes on to the MCP server.
    fn intercept(&self, request: &http::Message, stream: &TcpStream) -> bool {
        let origin = format!("http://{}", request.header("host"));
        if let Some(body) = self.answer(request, &origin) {
            http::respond(stream, 200, http::JSON, &body.to_string());
            return true;
        }

        let credentials = format!("Bearer t{}", self.valid_token.load(SeqCst));
        if request.header("authorization") == credentials {
            return false;
        }

        let metadata_url = format!("{origin}{RESOURCE_METADATA_PATH}");
        let challenge =
            format!("WWW-Authenticate: Bearer resource_metadata=\"{metadata_url}\"\r\n");
        http::respond(stream, 401, &challenge, "");
        true
    }

    fn answer(&self, request: &http::Message, origin: &str) -> Option<Value> {
        let body = match request.path() {
            RESOURCE_METADATA_PATH => json!({
                "resource": format!("{origin}/mcp/"),
                "authorization_servers": [origin],
            }),
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }),
            "/register" => json!({
                "client_id": "us",
                "redirect_uris": request.json()["redirect_uris"],
            }),
            "/token" => self.issue_token(&request.text()),
            _ => return None,
        };
        Some(body)
    }

    fn issue_token(&self, form: &str) -> Value {
        let is_first = self.valid_token.load(SeqCst) == 0;
        let proof = if is_first { "code_verifier" } else { "refresh_token=again" };
        assert!(form.contains(proof), "{form}");

        self.expire_token();
        json!({
            "access_token": format!("t{}", self.valid_token.load(SeqCst)),
            "token_type": "Bearer",
            "refresh_token": "again",
            "expires_in": 3600,
        })
    }

    fn expire_token(&self) {
        self.valid_token.fetch_add(1, SeqCst);
    }
}

fn start_manager(server: &HttpServer, home: &Home) -> SessionManager {
    let config = ServerConfig::streamable_http("s", server.url() + "/");
    let mut options = Options::default();
    options.token_folder = Some(home.path("tokens"));
    SessionManager::initialize_with([config], options)
}

/// Comes back from the login page as a browser would.
fn browse(page: &str) {
    let page = Url::parse(page).unwrap();
    let query: HashMap<_, _> = page.query_pairs().collect();
    let callback = format!("{}?code=c&state={}", query["redirect_uri"], query["state"]);

    let browser = chatbot_env::net::http_client(&callback).unwrap();
    tokio::spawn(browser.get(callback).send());
}

#[tokio::test]
async fn a_login_is_stored_privately_and_refreshed() {
    let authorization = Arc::new(AuthorizationServer::default());
    let gate = authorization.clone();
    let server = HttpServer::start_on(0, move |request, stream| gate.intercept(request, stream));
    let home = Home::default();

    let manager = start_manager(&server, &home);
    let error = manager.wait_until_ready("s").await.unwrap_err();
    assert!(matches!(error.trouble, ErrorKind::LoginRequired), "{error}");
    manager.login("s", browse).await.unwrap();
    manager.close().await;

    let token_file = home.files_holding("again").remove(0);
    let mode = token_file.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    authorization.expire_token();
    let later_manager = start_manager(&server, &home);
    assert_eq!(call(&later_manager, "count").await, "1");
    assert_eq!(home.files_holding("\"t3\"").len(), 1);
    later_manager.close().await;
}
