//! One attempt to connect, in whichever protocol revision the server speaks.

use crate::{
    Transport, Trouble,
    link::{Inbox, Link, Listener},
    oauth,
    supervisor::Server,
    transport::{
        child::Child,
        sse::LegacySse,
        stdio::Stdio,
        streamable::{self, HttpError, Remote},
    },
};
use chatbot_env::net;
use rmcp::{
    RoleClient, ServiceError,
    model::{ErrorData, ProtocolVersion},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};
use session_core::text;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub(crate) type Service = RunningService<RoleClient, Listener>;

/// Connects. A process that is started goes into `child`, so that the caller can end it whatever happens.
pub(crate) async fn connect(
    server: &Arc<Server>,
    child: &mut Option<Child>,
) -> Result<(Service, Link), Trouble> {
    let inbox = Arc::new(Inbox::new(server.config.name.clone(), server.options.questioner.clone()));
    let lost = CancellationToken::new();
    let mut attempt = async |mode: ClientLifecycleMode, legacy_sse: bool| {
        let listener = Listener(inbox.clone());
        let service = match &server.config.transport {
            Transport::Stdio { .. } => {
                if let Some(earlier) = child.take() {
                    earlier.end().await;
                }
                let (process, input, output) =
                    Child::spawn(server).map_err(Trouble::Unreachable)?;
                *child = Some(process);
                listener
                    .serve_with_lifecycle(
                        Stdio::new(server.config.name.clone(), input, output),
                        mode,
                    )
                    .await
            }
            Transport::StreamableHttp { url, headers } | Transport::Sse { url, headers } => {
                let remote = Remote {
                    server: server.clone(),
                    url: url.clone(),
                    headers: header_map(headers).map_err(Trouble::Unreachable)?,
                    client: net::http_client(url)
                        .map_err(|error| Trouble::Unreachable(net::explain_http_error(&error)))?,
                    auth: oauth::stored_login(server, url).await?,
                    lost: lost.clone(),
                };
                match legacy_sse {
                    true => {
                        listener.serve_with_lifecycle(LegacySse::open(remote).await?, mode).await
                    }
                    false => listener.serve_with_lifecycle(remote.transport(), mode).await,
                }
            }
        };
        service.map_err(handshake_trouble)
    };
    // Most servers are old, and some hang or exit on a method that they do not know, so the old
    // handshake goes first. A server that speaks only the new revision refuses it at once.
    let was_refused = |outcome: &Result<Service, Trouble>| {
        matches!(outcome, Err(Trouble::Refused { .. } | Trouble::Protocol(_)))
    };
    let is_sse = matches!(server.config.transport, Transport::Sse { .. });
    let is_http = matches!(server.config.transport, Transport::StreamableHttp { .. });
    let mut modes = [
        ClientLifecycleMode::Initialize,
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
    ];
    modes.rotate_left(usize::from(server.config.stateless && !is_sse));
    let [first, second] = modes;
    let mut outcome = attempt(first, is_sse).await;
    for (mode, legacy_sse, applies) in
        [(second, false, !is_sse), (ClientLifecycleMode::Initialize, true, is_http)]
    {
        if applies && was_refused(&outcome) {
            let other = attempt(mode, legacy_sse).await;
            if other.is_ok() || matches!(other, Err(Trouble::LoginRequired)) {
                outcome = other;
            }
        }
    }
    let service = outcome?;
    let link = Link { peer: service.peer().clone(), inbox, lost, farewells: Default::default() };
    Ok((service, link))
}

fn refused(error: &ErrorData) -> Trouble {
    Trouble::Refused { code: error.code.0, message: text::one_line(&error.message, 2_000) }
}

fn handshake_trouble(error: ClientInitializeError) -> Trouble {
    match error {
        ClientInitializeError::JsonRpcError(error) => refused(&error),
        ClientInitializeError::TransportError { error, .. } => transport_trouble(&error),
        ClientInitializeError::ConnectionClosed(_) => {
            Trouble::Unreachable("it closed the connection before it was ready".into())
        }
        other => Trouble::Protocol(format!(
            "its handshake is not MCP as we know it: {}",
            text::one_line(&other.to_string(), 300)
        )),
    }
}

pub(crate) fn trouble_of(error: &ServiceError) -> Trouble {
    match error {
        ServiceError::McpError(error) => refused(error),
        ServiceError::TransportSend(error) => transport_trouble(error),
        ServiceError::TransportClosed => Trouble::Unreachable("the connection closed".into()),
        other => Trouble::Protocol(text::one_line(&other.to_string(), 300)),
    }
}

fn transport_trouble(error: &DynamicTransportError) -> Trouble {
    let Some(http) = error.error.downcast_ref::<HttpError>() else {
        return Trouble::Unreachable(error.error.to_string());
    };
    match (streamable::status(http), http) {
        (Some(401), _) | (_, StreamableHttpError::InsufficientScope(_)) => Trouble::LoginRequired,
        (Some(413), _) => {
            Trouble::Protocol("it answered HTTP 413: the request is too large for it".into())
        }
        (Some(status @ (429 | 500..)), _) => Trouble::Unreachable(format!(
            "it answered HTTP {status}; try again soon, or look at its log"
        )),
        (Some(status), _) => Trouble::Protocol(format!(
            "it answered HTTP {status}; check the URL's path, the headers and the transport"
        )),
        (None, StreamableHttpError::Client(error)) => {
            Trouble::Unreachable(net::explain_http_error(error))
        }
        (None, StreamableHttpError::TransportChannelClosed) => {
            Trouble::Unreachable("the connection closed".into())
        }
        (None, other) => Trouble::Protocol(text::one_line(&other.to_string(), 300)),
    }
}

fn header_map(
    headers: &std::collections::BTreeMap<String, String>,
) -> Result<http::HeaderMap, String> {
    let pair = |(name, value): (&String, &String)| {
        let parsed = name
            .parse::<http::HeaderName>()
            .ok()
            .zip(value.trim().parse::<http::HeaderValue>().ok());
        let (name, mut value) = parsed.ok_or(format!(
            "the header \"{name}\" holds a character that a header cannot; correct it"
        ))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    headers.iter().map(pair).collect()
}
