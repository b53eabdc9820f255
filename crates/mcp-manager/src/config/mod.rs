//! How to reach a server, and what to take from it.

mod read;

pub use read::{ConfigError, parse_jsonc, read_servers};

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

/// One server. Make it with a constructor or [`read_servers`], then change what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerConfig {
    pub name: String,
    pub transport: Transport,
    /// If there are any, only these tools are loaded.
    pub priority_tools: Vec<String>,
    pub enabled: bool,
    /// How long a call may go without an answer or progress. Progress extends it, to at most 20
    /// times as long. A call also waits this long for a server that is restarting.
    pub timeout: Duration,
    /// How long callers wait for the first connection. The attempt itself goes on.
    pub connect_timeout: Duration,
    /// For the program that asks its user; the manager itself does not.
    pub auto_approve: AutoApprove,
    pub oauth: OAuthConfig,
    /// Open with the 2026-07-28 revision even if the server also takes the older handshake.
    pub stateless: bool,
    /// The child is a part of this program: it gets our whole environment, and its warnings are ours.
    pub trusted: bool,
    /// The caller knows its tools, so they are not listed on connecting, and any name may be called.
    pub unlisted: bool,
}

#[derive(Clone)]
#[non_exhaustive]
pub enum Transport {
    /// A child process. It gets a small safe environment, and `env`.
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    StreamableHttp {
        url: String,
        headers: BTreeMap<String, String>,
    },
    /// The HTTP+SSE transport of protocol revision 2024-11-05.
    Sse {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// Leaves out arguments, variables and headers, which hold secrets.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdio { command, .. } => write!(f, "stdio {command}"),
            Self::StreamableHttp { url, .. } => {
                write!(f, "streamable_http {}", chatbot_env::net::shown_url(url))
            }
            Self::Sse { url, .. } => write!(f, "sse {}", chatbot_env::net::shown_url(url)),
        }
    }
}

/// The tools that may run without asking.
#[derive(Clone, Debug, PartialEq)]
pub enum AutoApprove {
    All,
    Tools(Vec<String>),
}

impl AutoApprove {
    pub fn covers(&self, tool: &str) -> bool {
        match self {
            Self::All => true,
            Self::Tools(names) => names.iter().any(|name| name == tool || name == "*"),
        }
    }
}

/// For authorisation servers that do not let clients register themselves.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct OAuthConfig {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    /// The loopback port that the browser comes back to. 0 is any free one.
    pub callback_port: u16,
}

impl fmt::Debug for OAuthConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthConfig").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

impl ServerConfig {
    pub fn new(name: impl Into<String>, transport: Transport) -> Self {
        Self {
            name: name.into(),
            transport,
            priority_tools: Vec::new(),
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

    pub fn stdio(
        name: impl Into<String>,
        command: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::new(
            name,
            Transport::Stdio { command: command.into(), args, env: BTreeMap::new(), cwd: None },
        )
    }

    pub fn streamable_http(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name, Transport::StreamableHttp { url: url.into(), headers: BTreeMap::new() })
    }

    pub fn sse(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name, Transport::Sse { url: url.into(), headers: BTreeMap::new() })
    }

    /// Blanks the configured secrets in text that came from the server.
    pub(crate) fn redact(&self, text: &str) -> String {
        let (Transport::Stdio { env: values, .. }
        | Transport::StreamableHttp { headers: values, .. }
        | Transport::Sse { headers: values, .. }) = &self.transport;
        // Paths and short values are settings, and the error is of no use without them.
        let secrets = values
            .values()
            .filter(|_| !self.trusted || !matches!(self.transport, Transport::Stdio { .. }))
            .flat_map(|value| value.split(' '))
            .filter(|word| word.len() >= 8 && !word.starts_with('/'));
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
