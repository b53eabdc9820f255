//! Logging in, and using a login that was stored.

use super::{callback::CallbackListener, token_file::TokenFile};
use crate::{
    config::{OAuthConfig, Transport},
    context::ServerContext,
    error::ErrorKind,
};
use chatbot_env::net;
use rmcp::transport::auth::{
    AuthClient, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthClientConfig,
};
use session_core::text;
use std::{fmt::Display, time::Duration};
use tokio::time::timeout;

const TIME_TO_LOG_IN: Duration = Duration::from_secs(300);
const CAUSE_CHARS: usize = 400;
const NOT_REMOTE: &str =
    "only a server with a \"url\" has a login; give this one its key in \"env\"";

/// A client that sends and refreshes the stored token, if there is one.
pub(crate) async fn stored_login(
    context: &ServerContext,
    url: &str,
) -> Result<Option<AuthClient<reqwest::Client>>, ErrorKind> {
    let Some(tokens) = TokenFile::for_url(&context.options, url) else { return Ok(None) };
    if !tokens.exists() {
        return Ok(None);
    }

    let challenge = tokens.read_challenge().map_err(login_error)?;
    // Making a client also sets up TLS, which rmcp's own client relies on.
    let client = net::http_client(url).map_err(login_error)?;
    let mut manager = discover(url, tokens, challenge.as_deref()).await?;
    if !manager.initialize_from_store().await.map_err(login_error)? {
        return Ok(None);
    }

    let config = &context.config.oauth;
    if let Some(id) = &config.client_id
        && let Some(secret) = &config.client_secret
    {
        let registration = OAuthClientConfig::new(id, url).with_client_secret(secret);
        manager.configure_client(registration).map_err(login_error)?;
    }
    Ok(Some(AuthClient::new(client, manager)))
}

/// Has `open` show the login page, waits for the browser, and stores the tokens.
pub(crate) async fn login(
    context: &ServerContext,
    open: impl FnOnce(&str),
) -> Result<(), ErrorKind> {
    let url = match &context.config.transport {
        Transport::StreamableHttp { url, .. } | Transport::Sse { url, .. } => url,
        Transport::Stdio { .. } => return Err(login_error(NOT_REMOTE)),
    };
    let Some(tokens) = TokenFile::for_url(&context.options, url) else {
        return Err(login_error("there is no folder to keep tokens in"));
    };

    let granted_scopes = match tokens.load().await.map_err(login_error)? {
        Some(stored) => stored.granted_scopes,
        None => Vec::new(),
    };
    let challenge = context.challenge();
    if let Some(challenge) = &challenge {
        tokens.save_challenge(challenge).map_err(login_error)?;
    }
    // Making a client also sets up TLS, which rmcp's own client relies on.
    net::http_client(url).map_err(login_error)?;
    let manager = discover(url, tokens, challenge.as_deref()).await?;

    let config = &context.config.oauth;
    let listener = CallbackListener::bind(config.callback_port).await.map_err(login_error)?;
    let scopes = scopes_to_request(&config.scopes, granted_scopes, challenge.as_deref());
    let request = authorization_request(config, listener.redirect_uri(), scopes);
    let session = AuthorizationSession::new(manager, request).await;
    let session = session.map_err(|(_, error)| login_error(error))?;

    let page = session.get_authorization_url();
    if !page.starts_with("http") {
        return Err(login_error("its login page is not a web address"));
    }
    open(page);

    finish_in_browser(&session, &listener).await
}

/// Finds the authorisation server.
async fn discover(
    url: &str,
    tokens: TokenFile,
    challenge: Option<&str>,
) -> Result<AuthorizationManager, ErrorKind> {
    let mut manager = AuthorizationManager::new(url).await.map_err(login_error)?;
    manager.set_credential_store(tokens);

    let found = manager.resolve_metadata_from_challenge(challenge).await.map_err(login_error)?;
    manager.set_metadata(found.metadata);
    Ok(manager)
}

/// A server that wants more scopes keeps those that it already granted.
fn scopes_to_request(
    configured: &[String],
    granted: Vec<String>,
    challenge: Option<&str>,
) -> Vec<String> {
    let mut scopes = configured.to_vec();
    if granted.is_empty() {
        return scopes;
    }
    let Some(wanted) = challenge.and_then(scope_parameter) else { return scopes };

    scopes.extend(granted);
    scopes.extend(wanted.split(' ').map(str::to_owned));
    scopes.sort();
    scopes.dedup();
    scopes
}

fn scope_parameter(challenge: &str) -> Option<&str> {
    let (_, rest) = challenge.split_once("scope=\"")?;
    rest.split('"').next()
}

fn authorization_request(
    config: &OAuthConfig,
    redirect_uri: String,
    scopes: Vec<String>,
) -> AuthorizationRequest {
    let mut request = AuthorizationRequest::new(redirect_uri).with_client_name("chatbot");
    request.scopes = scopes;
    request.client_id = config.client_id.clone();
    request.client_secret = config.client_secret.clone();
    request.client_metadata_url = config.client_metadata_url.clone();
    request
}

async fn finish_in_browser(
    session: &AuthorizationSession,
    listener: &CallbackListener,
) -> Result<(), ErrorKind> {
    let Ok(callback) = timeout(TIME_TO_LOG_IN, listener.accept()).await else {
        return Err(login_error("nobody logged in within 5 minutes; try again"));
    };
    let callback = callback.map_err(login_error)?;

    if let Err(error) = session.handle_callback_url(&callback.url).await {
        callback.show("The login failed. The terminal says why.").await;
        return Err(login_error(error));
    }
    callback.show("You are logged in. You can close this tab.").await;
    Ok(())
}

fn login_error(cause: impl Display) -> ErrorKind {
    ErrorKind::Login(text::one_line(&cause.to_string(), CAUSE_CHARS))
}
