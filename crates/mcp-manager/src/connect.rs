//! One attempt to connect, in whichever protocol revision the server speaks.
//!
//! It opens with `initialize`, because many older servers hang or exit on `server/discover`.

use crate::{
    classify,
    config::{ServerConfig, Transport},
    context::ServerContext,
    error::ErrorKind,
    link::{Inbox, Link, Listener},
    oauth,
    transport::{
        child::Child,
        remote::{Remote, header_map},
        sse::LegacySse,
        stdio::Stdio,
        streamable,
    },
};
use chatbot_env::net;
use rmcp::{
    RoleClient,
    model::ProtocolVersion,
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
};
use std::{collections::BTreeMap, sync::Arc, time::Duration};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const TIME_FOR_CANCELLATIONS: Duration = Duration::from_millis(500);
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

type Service = RunningService<RoleClient, Listener>;

/// A connection as its owner holds it.
pub(crate) struct Connection {
    service: Service,
    pub link: Arc<Link>,
}

impl Connection {
    /// Lets the last cancellations reach the server first.
    pub async fn close(mut self) {
        self.link.cancellations.close();
        let _ = timeout(TIME_FOR_CANCELLATIONS, self.link.cancellations.wait()).await;
        let _ = self.service.close_with_timeout(TIME_TO_CLOSE).await;
    }
}

/// Connects. A process that is started goes into `child`, so that the caller can end it whatever
/// happens.
pub(crate) async fn connect(
    context: &Arc<ServerContext>,
    child: &mut Option<Child>,
) -> Result<Connection, ErrorKind> {
    let inbox = Inbox::new(context.config.name.clone(), context.options.questioner.clone());
    let mut connector =
        Connector { context, child, inbox: Arc::new(inbox), lost: CancellationToken::new() };

    let service = connector.negotiate().await?;

    let link = Link {
        peer: service.peer().clone(),
        inbox: connector.inbox,
        lost: connector.lost,
        cancellations: TaskTracker::new(),
    };
    Ok(Connection { service, link: Arc::new(link) })
}

/// A way to open a connection.
#[derive(Clone, Copy, PartialEq)]
enum Handshake {
    Initialize,
    /// That of revision 2026-07-28.
    Discover,
    /// `initialize`, over the HTTP+SSE transport.
    LegacySse,
}

impl Handshake {
    /// The one to try first, and those to fall back on.
    ///
    /// Most servers are old, and some hang or exit on a method that they do not know, so the old
    /// handshake goes first. A server that speaks only the new revision refuses it at once.
    fn order_for(config: &ServerConfig) -> (Self, Vec<Self>) {
        if matches!(config.transport, Transport::Sse { .. }) {
            return (Self::LegacySse, Vec::new());
        }

        let first = if config.stateless { Self::Discover } else { Self::Initialize };
        let second = if config.stateless { Self::Initialize } else { Self::Discover };
        if config.transport.is_stdio() {
            return (first, vec![second]);
        }
        (first, vec![second, Self::LegacySse])
    }

    fn lifecycle(self) -> ClientLifecycleMode {
        match self {
            Self::Initialize | Self::LegacySse => ClientLifecycleMode::Initialize,
            Self::Discover => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
            }
        }
    }
}

struct Connector<'a> {
    context: &'a Arc<ServerContext>,
    child: &'a mut Option<Child>,
    inbox: Arc<Inbox>,
    lost: CancellationToken,
}

impl Connector<'_> {
    /// If every handshake is refused, the error is that of the first, which was the likeliest.
    async fn negotiate(&mut self) -> Result<Service, ErrorKind> {
        let (first, fallbacks) = Handshake::order_for(&self.context.config);

        let refusal = match self.open(first).await {
            Err(refusal @ (ErrorKind::Refused { .. } | ErrorKind::Protocol(_))) => refusal,
            outcome => return outcome,
        };

        for handshake in fallbacks {
            let outcome = self.open(handshake).await;
            if matches!(outcome, Ok(_) | Err(ErrorKind::LoginRequired)) {
                return outcome;
            }
        }
        Err(refusal)
    }

    async fn open(&mut self, handshake: Handshake) -> Result<Service, ErrorKind> {
        let listener = Listener { inbox: self.inbox.clone() };
        let lifecycle = handshake.lifecycle();

        let outcome = match &self.context.config.transport {
            Transport::Stdio { .. } => {
                let transport = self.start_child().await?;
                listener.serve_with_lifecycle(transport, lifecycle).await
            }
            Transport::StreamableHttp { url, headers } | Transport::Sse { url, headers } => {
                let remote = self.remote(url, headers).await?;
                if handshake == Handshake::LegacySse {
                    let transport = LegacySse::open(remote).await?;
                    listener.serve_with_lifecycle(transport, lifecycle).await
                } else {
                    listener.serve_with_lifecycle(streamable::transport(remote), lifecycle).await
                }
            }
        };
        outcome.map_err(classify::handshake_error)
    }

    async fn start_child(&mut self) -> Result<Stdio, ErrorKind> {
        if let Some(earlier) = self.child.take() {
            earlier.end().await;
        }

        let (child, input, output) = Child::spawn(self.context).map_err(ErrorKind::Unreachable)?;
        *self.child = Some(child);
        Ok(Stdio::new(self.context.config.name.clone(), input, output))
    }

    async fn remote(
        &self,
        url: &str,
        headers: &BTreeMap<String, String>,
    ) -> Result<Remote, ErrorKind> {
        let headers = header_map(headers).map_err(ErrorKind::Unreachable)?;
        let client = net::http_client(url)
            .map_err(|error| ErrorKind::Unreachable(net::explain_http_error(&error)))?;
        let auth = oauth::stored_login(self.context, url).await?;

        Ok(Remote {
            context: self.context.clone(),
            url: url.to_owned(),
            headers,
            client,
            auth,
            lost: self.lost.clone(),
        })
    }
}
