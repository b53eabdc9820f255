//! Each error names the server, the cause and what to try.

use std::time::Duration;

const NAMES_SHOWN: usize = 50;

/// Something went wrong with one server.
#[derive(Clone, Debug, thiserror::Error)]
#[error("MCP server \"{server}\": {trouble}")]
#[non_exhaustive]
pub struct Error {
    /// The server's name.
    pub server: String,
    /// What went wrong.
    pub trouble: ErrorKind,
}

/// What went wrong. No text here holds a configured header or environment value.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The manager has no such server.
    #[error("no enabled server has that name; there are: {}", list_names(.known))]
    UnknownServer {
        /// The enabled servers.
        known: Vec<String>,
    },
    /// The server has no such tool, or its `priority_tools` leave it out.
    #[error("it has no loaded tool \"{name}\"; its tools are: {}", list_names(.known))]
    UnknownTool {
        /// The tool that was asked for.
        name: String,
        /// The loaded tools.
        known: Vec<String>,
    },
    /// There is no connection, and the request was not sent.
    #[error("{0}")]
    Unreachable(String),
    /// The server wants a token, or one with more scopes. See
    /// [`SessionManager::login`](crate::SessionManager::login).
    #[error("it asks for authorisation; check the token that it is given, or log in")]
    LoginRequired,
    /// A login could not be made, or a stored one could not be used.
    #[error("the login failed: {0}")]
    Login(String),
    /// No answer came within this time, and the server was told to stop.
    #[error(
        "timeout: no answer within {} s, so the call was cancelled; \
         if it needs longer, raise its \"timeout\"",
        .0.as_secs_f32()
    )]
    Timeout(Duration),
    /// The request may have run, so it was not sent again.
    #[error("the connection was lost during the call, which may or may not have run{0}")]
    Lost(String),
    /// The server answered with a protocol error.
    #[error("it refused the request: {message} (code {code})")]
    Refused {
        /// The JSON-RPC error code.
        code: i32,
        /// The server's message, on one line.
        message: String,
    },
    /// The server, or a request for it, does not fit the protocol or the configuration.
    #[error("{0}")]
    Protocol(String),
    /// The manager was closed.
    #[error("its connection was closed")]
    Closed,
}

fn list_names(names: &[String]) -> String {
    if names.is_empty() {
        return "none".into();
    }
    let shown = names.len().min(NAMES_SHOWN);
    names[..shown].join(", ")
}
