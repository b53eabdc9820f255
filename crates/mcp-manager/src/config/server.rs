//! One server's settings.

use chatbot_env::net::shown_url;
use serde::Deserialize;
use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

const SHORTEST_SECRET: usize = 8;

/// One server. Make it with a constructor or [`read_servers`](crate::read_servers), then change
/// what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerConfig {
    /// How callers and errors name it.
    pub name: String,
    /// How it is reached.
    pub transport: Transport,
    /// If there are any, only these tools are loaded.
    pub priority_tools: Vec<String>,
    /// These tools are never loaded.
    pub excluded_tools: Vec<String>,
    /// The manager leaves out a server that is not enabled.
    pub enabled: bool,
    /// How long a call may go without an answer or progress. Progress extends it, to at most 20
    /// times as long. A call also waits this long for a server that is restarting.
    pub timeout: Duration,
    /// How long callers wait for the first connection. The attempt itself goes on.
    pub connect_timeout: Duration,
    /// For the program that asks its user; the manager itself does not.
    pub auto_approve: AutoApprove,
    /// How to log in, where the defaults do not do.
    pub oauth: OAuthConfig,
    /// Open with the 2026-07-28 revision even if the server also takes the older handshake.
    pub stateless: bool,
    /// The child is a part of this program: it gets our whole environment, and its warnings are
    /// ours.
    pub trusted: bool,
    /// The caller knows its tools, so they are not listed on connecting, and any name may be
    /// called.
    pub unlisted: bool,
}

impl ServerConfig {
    /// An enabled server with all its tools, 60 seconds for a call and 10 to connect.
    pub fn new(name: impl Into<String>, transport: Transport) -> Self {
        Self {
            name: name.into(),
            transport,
            priority_tools: Vec::new(),
            excluded_tools: Vec::new(),
            enabled: true,
            timeout: Duration::from_secs(60),
            connect_timeout: Duration::from_secs(10),
            auto_approve: AutoApprove::Tools(Vec::new()),
            oauth: OAuthConfig::default(),
            stateless: false,
            trusted: false,
            unlisted: false,
        }
    }

    /// A server that runs as our child. No shell reads `command`.
    pub fn stdio(
        name: impl Into<String>,
        command: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let transport = Transport::Stdio {
            command: command.into(),
            args: args.into_iter().map(Into::into).collect(),
            env: BTreeMap::new(),
            cwd: None,
        };
        Self::new(name, transport)
    }

    /// A server at a URL. If it refuses streamable HTTP, HTTP+SSE is tried too.
    pub fn streamable_http(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name, Transport::StreamableHttp { url: url.into(), headers: BTreeMap::new() })
    }

    /// A server that speaks only HTTP+SSE.
    pub fn sse(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name, Transport::Sse { url: url.into(), headers: BTreeMap::new() })
    }

    /// Blanks the configured secrets in text that came from the server.
    pub(crate) fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if self.trusted && self.transport.is_stdio() {
            return text;
        }

        if let Transport::StreamableHttp { url, .. } | Transport::Sse { url, .. } = &self.transport
        {
            text = without_secrets_of(url, &text);
        }
        let values = match &self.transport {
            Transport::Stdio { env, .. } => env,
            Transport::StreamableHttp { headers, .. } | Transport::Sse { headers, .. } => headers,
        };
        for word in values.values().flat_map(|value| value.split(' ')) {
            // Paths and short values are settings, and the error is of no use without them.
            if word.len() >= SHORTEST_SECRET && !word.starts_with('/') {
                text = text.replace(word, "[hidden]");
            }
        }
        text
    }
}

/// Some hosted servers have the user's key as a part of the path.
fn without_secrets_of(url: &str, text: &str) -> String {
    let mut text = text.to_owned();
    let Ok(url) = reqwest::Url::parse(url) else { return text };
    for part in url.path().split('/') {
        let has_digit = part.bytes().any(|byte| byte.is_ascii_digit());
        if part.len() >= 2 * SHORTEST_SECRET || (has_digit && part.len() >= SHORTEST_SECRET) {
            text = text.replace(part, "[hidden]");
        }
    }
    text
}

/// The way to a server.
#[derive(Clone)]
pub enum Transport {
    /// A child process.
    Stdio {
        /// The program's name or path.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables that it gets beside a small safe part of our environment.
        env: BTreeMap<String, String>,
        /// Its working folder, if not ours.
        cwd: Option<PathBuf>,
    },
    /// The usual transport of remote servers.
    StreamableHttp {
        /// The MCP endpoint.
        url: String,
        /// Sent with every request, and never to another origin.
        headers: BTreeMap<String, String>,
    },
    /// The HTTP+SSE transport of protocol revision 2024-11-05.
    Sse {
        /// The address of the event stream.
        url: String,
        /// Sent with every request, and never to another origin.
        headers: BTreeMap<String, String>,
    },
}

impl Transport {
    pub(crate) fn is_stdio(&self) -> bool {
        matches!(self, Self::Stdio { .. })
    }
}

/// Leaves out arguments, variables and headers, which hold secrets.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdio { command, .. } => write!(f, "stdio {command}"),
            Self::StreamableHttp { url, .. } => {
                write!(f, "streamable_http {}", without_secrets_of(url, &shown_url(url)))
            }
            Self::Sse { url, .. } => write!(f, "sse {}", without_secrets_of(url, &shown_url(url))),
        }
    }
}

/// The tools that may run without asking.
#[derive(Clone, Debug, PartialEq)]
pub enum AutoApprove {
    /// Every tool of the server.
    All,
    /// The tools with these names. `*` stands for all.
    Tools(Vec<String>),
}

impl AutoApprove {
    /// The tools' names, with `*` for all.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::All => vec!["*".to_owned()],
            Self::Tools(names) => names.clone(),
        }
    }

    /// Whether the tool of this name may run without asking.
    pub fn covers(&self, tool: &str) -> bool {
        match self {
            Self::All => true,
            Self::Tools(names) => names.iter().any(|name| name == tool || name == "*"),
        }
    }
}

/// For authorisation servers that do not let clients register themselves.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct OAuthConfig {
    /// The id under which we were registered beforehand.
    pub client_id: Option<String>,
    /// The secret that goes with `client_id`.
    pub client_secret: Option<String>,
    /// The address of a document that describes us, for servers that take one as an id.
    pub client_metadata_url: Option<String>,
    /// The scopes to ask for.
    pub scopes: Vec<String>,
    /// The loopback port that the browser comes back to. 0 is any free one.
    pub callback_port: u16,
}

/// Leaves out the secret.
impl fmt::Debug for OAuthConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthConfig").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}
