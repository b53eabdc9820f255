//! Each error names the server, the cause and what to try.

use std::time::Duration;

/// Something went wrong with one server.
#[derive(Clone, Debug, thiserror::Error)]
#[error("MCP server \"{server}\": {trouble}")]
#[non_exhaustive]
pub struct Error {
    pub server: String,
    pub trouble: Trouble,
}

/// What went wrong. No text here holds a configured header or environment value.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Trouble {
    #[error("no enabled server has that name; there are: {}", list(.known))]
    UnknownServer { known: Vec<String> },
    #[error("it has no loaded tool \"{name}\"; its tools are: {}", list(.known))]
    UnknownTool { name: String, known: Vec<String> },
    /// There is no connection, and the request was not sent.
    #[error("{0}")]
    Unreachable(String),
    #[error(
        "it asks for authorisation; log in with `mcp login`, or check the token that it is given"
    )]
    LoginRequired,
    #[error("the login failed: {0}")]
    Login(String),
    #[error("timeout: no answer within {} s, so the call was cancelled; if it needs longer, raise its \"timeout\"", .0.as_secs_f32())]
    Timeout(Duration),
    /// The request may have run, so it was not sent again.
    #[error("the connection was lost during the call, which may or may not have run{0}")]
    Lost(String),
    /// The server answered with a protocol error.
    #[error("it refused the request: {message} (code {code})")]
    Refused { code: i32, message: String },
    #[error("{0}")]
    Protocol(String),
    #[error("its connection was closed")]
    Closed,
}

fn list(names: &[String]) -> String {
    if names.is_empty() { "none".into() } else { names[..names.len().min(50)].join(", ") }
}
