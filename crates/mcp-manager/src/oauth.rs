//! OAuth for remote servers. rmcp does the protocol; here are the token files and the page that
//! the browser comes back to.

use crate::{Transport, Trouble, supervisor::Server};
use chatbot_env::{files, net};
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use std::{path::PathBuf, time::Duration};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::timeout,
};

const LOGIN_TIME: Duration = Duration::from_secs(300);
const TOKEN_FILE_BYTES: usize = 1 << 20;

/// Named after the URL, so that a token never goes to a server that merely took over the name.
#[derive(Clone)]
struct TokenFile(PathBuf);

impl TokenFile {
    fn of(server: &Server, url: &str) -> Option<Self> {
        Some(Self(
            server
                .options
                .token_folder
                .as_ref()?
                .join(format!("{}.json", session_core::SessionId::derived_from(url))),
        ))
    }

    /// The server's challenge at the login, which may be all that says where its metadata is.
    fn challenge_path(&self) -> PathBuf {
        self.0.with_extension("challenge")
    }

    fn failed(&self, error: std::io::Error) -> AuthError {
        AuthError::InternalError(format!("{}: {error}", self.0.display()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let text =
            files::read_text(&self.0, TOKEN_FILE_BYTES).map_err(|error| self.failed(error))?;
        // A damaged file only means logging in again.
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        files::replace(&self.0, serde_json::json!(credentials).to_string().as_bytes())
            .map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        files::if_found(std::fs::remove_file(&self.0)).map(drop).map_err(|error| self.failed(error))
    }
}

fn failed(error: impl std::fmt::Display) -> Trouble {
    Trouble::Login(session_core::text::one_line(&error.to_string(), 400))
}

async fn manager(
    url: &str,
    tokens: TokenFile,
    challenge: Option<&str>,
) -> Result<(AuthorizationManager, reqwest::Client), Trouble> {
    let client = net::http_client(url).map_err(failed)?;
    let mut manager = AuthorizationManager::new(url).await.map_err(failed)?;
    manager.set_credential_store(tokens);
    let found = manager.resolve_metadata_from_challenge(challenge).await.map_err(failed)?;
    manager.set_metadata(found.metadata);
    Ok((manager, client))
}

/// A client that sends and refreshes the stored token, if there is one.
pub(crate) async fn stored_login(
    server: &Server,
    url: &str,
) -> Result<Option<AuthClient<reqwest::Client>>, Trouble> {
    let Some(tokens) = TokenFile::of(server, url).filter(|tokens| tokens.0.exists()) else {
        return Ok(None);
    };
    let challenge = files::read_text(&tokens.challenge_path(), TOKEN_FILE_BYTES).map_err(failed)?;
    let (mut manager, client) = manager(url, tokens, challenge.as_deref()).await?;
    if !manager.initialize_from_store().await.map_err(failed)? {
        return Ok(None);
    }
    if let (Some(id), Some(secret)) =
        (&server.config.oauth.client_id, &server.config.oauth.client_secret)
    {
        manager
            .configure_client(OAuthClientConfig::new(id, url).with_client_secret(secret))
            .map_err(failed)?;
    }
    Ok(Some(AuthClient::new(client, manager)))
}

pub(crate) async fn login(server: &Server, open: impl FnOnce(&str)) -> Result<(), Trouble> {
    let (Transport::StreamableHttp { url, .. } | Transport::Sse { url, .. }) =
        &server.config.transport
    else {
        return Err(failed(
            "only a server with a \"url\" has a login; give this one its key in \"env\"",
        ));
    };
    let tokens =
        TokenFile::of(server, url).ok_or_else(|| failed("there is no folder to keep tokens in"))?;
    let granted = tokens
        .load()
        .await
        .map_err(failed)?
        .map(|stored| stored.granted_scopes)
        .unwrap_or_default();
    let challenge = server.challenge.lock().ok().and_then(|challenge| challenge.clone());
    challenge
        .iter()
        .try_for_each(|challenge| files::replace(&tokens.challenge_path(), challenge.as_bytes()))
        .map_err(failed)?;
    let (manager, _) = manager(url, tokens, challenge.as_deref()).await?;

    let config = &server.config.oauth;
    let listener = TcpListener::bind(("127.0.0.1", config.callback_port)).await.map_err(failed)?;
    let origin = format!("http://{}", listener.local_addr().map_err(failed)?);
    let mut request =
        AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("chatbot");
    request.scopes.clone_from(&config.scopes);
    // A server that wants more keeps what it already granted.
    if let Some(wanted) = challenge
        .as_deref()
        .filter(|_| !granted.is_empty())
        .and_then(|text| text.split_once("scope=\"")?.1.split('"').next())
    {
        request.scopes.extend(granted.into_iter().chain(wanted.split(' ').map(str::to_owned)));
        request.scopes.sort();
        request.scopes.dedup();
    }
    request.client_id.clone_from(&config.client_id);
    request.client_secret.clone_from(&config.client_secret);
    request.client_metadata_url.clone_from(&config.client_metadata_url);
    let session =
        AuthorizationSession::new(manager, request).await.map_err(|(_, error)| failed(error))?;
    if !session.get_authorization_url().starts_with("http") {
        return Err(failed("its login page is not a web address"));
    }
    open(session.get_authorization_url());

    let waited = timeout(LOGIN_TIME, callback(&listener))
        .await
        .map_err(|_| failed("nobody logged in within 5 minutes; try again"))?;
    let (mut browser, path) = waited.map_err(failed)?;
    let outcome =
        session.handle_callback_url(&format!("{origin}{path}")).await.map(drop).map_err(failed);
    let page = if outcome.is_ok() {
        "You are logged in. You can close this tab."
    } else {
        "The login failed. The terminal says why."
    };
    let reply = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{page}",
        page.len()
    );
    let _ = browser.write_all(reply.as_bytes()).await;
    outcome
}

/// The browser's connection and the path that it asks for. Browsers open idle connections too.
async fn callback(listener: &TcpListener) -> std::io::Result<(TcpStream, String)> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        let mut head = String::new();
        let mut reader = BufReader::new((&mut stream).take(64 * 1024));
        let whole_head =
            async { while reader.read_line(&mut head).await.is_ok_and(|read| read > 2) {} };
        let _ = timeout(Duration::from_secs(2), whole_head).await;
        if let Some(path) = head.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) {
            return Ok((stream, path.to_owned()));
        }
    }
}
