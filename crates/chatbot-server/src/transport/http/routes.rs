//! One HTTP request, from its headers to its answer.

use super::{
    Options,
    gate::Gate,
    metrics::Metrics,
    quota::{Quotas, Ticket},
};
use crate::{error::off_thread, mcp::Handler};
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::body::{Body, Bytes, Incoming};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use session_core::limits::MIB;
use session_store::{SessionStore, Sessions};
use std::{
    convert::Infallible,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio_util::task::TaskTracker;

const BODY_BYTES: usize = 16 * MIB;
const BODY_TIME: Duration = Duration::from_secs(60);
const HEALTH_TIME: Duration = Duration::from_secs(5);

type Answer = Response<BoxBody<Bytes, Infallible>>;
type Refusal = (StatusCode, &'static str);

pub(super) struct Routes {
    store: SessionStore,
    /// Those that are served under `--no-auth`.
    sessions: Sessions,
    needs_token: bool,
    gate: Gate,
    quotas: Quotas,
    pub metrics: Metrics,
    pub connections: TaskTracker,
    mcp: StreamableHttpService<Handler, NeverSessionManager>,
}

fn plain(status: StatusCode, text: impl Into<Bytes>) -> Answer {
    let mut answer = Response::new(Full::new(text.into()).boxed());
    *answer.status_mut() = status;
    let headers = answer.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    match status.as_u16() {
        401 => headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
        429 | 503 => headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
        _ => None,
    };
    answer
}

const STORE_DOWN: Refusal =
    (StatusCode::SERVICE_UNAVAILABLE, "the store is unavailable; the server's log says why");
const OVER_QUOTA: Refusal =
    (StatusCode::TOO_MANY_REQUESTS, "this user has too many requests going; slow down");
const TOO_MANY_VALUES: Refusal = (
    StatusCode::PAYLOAD_TOO_LARGE,
    "the request holds more than the limit of 1,000,000 values; send less at once",
);
const TOO_LARGE: Refusal = (
    StatusCode::PAYLOAD_TOO_LARGE,
    "the body is larger than the limit of 16 MiB; send less at once",
);

impl Routes {
    pub fn new(store: SessionStore, sessions: Sessions, options: &Options) -> Self {
        // With no MCP sessions, any request may go to any replica. The gate checks Host and Origin.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(2 * BODY_BYTES);
        Self {
            store,
            sessions,
            needs_token: !options.no_auth,
            gate: Gate::new(&options.allow_host, &options.allow_origin),
            quotas: Quotas::new(options.max_requests_per_second),
            metrics: Metrics::default(),
            connections: TaskTracker::new(),
            mcp: StreamableHttpService::new(|| Ok(Handler::per_request()), Arc::default(), config),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>, own: IpAddr) -> Answer {
        let started = Instant::now();
        let verdict = self
            .gate
            .check_headers(request.headers(), own)
            .map_err(|cause| (StatusCode::FORBIDDEN, cause));
        let origin = request.headers().get(header::ORIGIN).filter(|_| verdict.is_ok()).cloned();
        let asked_headers = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let answer = async {
            verdict?;
            self.route(request).await
        }
        .await;
        let mut answer =
            answer.unwrap_or_else(|(status, cause)| plain(status, format!("{cause}\n")));
        // A page at an allowed origin needs these to read the answer.
        if let Some(origin) = origin {
            answer.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            answer
                .headers_mut()
                .extend(asked_headers.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
        }
        self.metrics.record(answer.status().as_u16(), started.elapsed());
        answer
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Answer, Refusal> {
        match (request.method(), request.uri().path()) {
            (&Method::OPTIONS, _) => Ok(plain(StatusCode::NO_CONTENT, "")),
            (&Method::GET | &Method::HEAD, "/health") => {
                let store = self.store.clone();
                let checked = tokio::time::timeout(HEALTH_TIME, off_thread(move || store.ping()))
                    .await
                    .map_err(|_| STORE_DOWN)?;
                checked
                    .map(|()| plain(StatusCode::OK, "ok\n"))
                    .inspect_err(|error| tracing::warn!("{error}"))
                    .map_err(|_| STORE_DOWN)
            }
            (&Method::GET, "/metrics") => {
                Ok(plain(StatusCode::OK, self.metrics.render(self.connections.len())))
            }
            (_, "/" | "/mcp" | "/mcp/") => self.mcp(request).await,
            _ => Err((StatusCode::NOT_FOUND, "MCP is at /mcp")),
        }
    }

    async fn mcp(&self, request: Request<Incoming>) -> Result<Answer, Refusal> {
        let (mut head, body) = request.into_parts();
        let mut caller = self.sessions.clone();
        if self.needs_token {
            let token = self
                .gate
                .token(&head.headers, &self.store)
                .await
                .inspect_err(|error| tracing::warn!("{error}"))
                .map_err(|_| STORE_DOWN)?;
            let token = token.ok_or((
                StatusCode::UNAUTHORIZED,
                "send a token from `chatbot-server token add` as Authorization: Bearer",
            ))?;
            caller = self.store.sessions(token.user).with_author(token.name.to_string());
        }
        let mut ticket = self.quotas.admit(caller.user()).ok_or(OVER_QUOTA)?;
        let body = tokio::time::timeout(BODY_TIME, read_body(body, &mut ticket)).await;
        let body = body
            .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 60 s"))??;
        crate::value_limit::check(&body).map_err(|_| TOO_MANY_VALUES)?;
        ticket.wait_for_a_worker().await;
        head.extensions.insert(caller);
        head.headers.remove(header::CONTENT_LENGTH);
        Ok(self
            .mcp
            .handle(Request::from_parts(
                head,
                Full::new(Bytes::from(crate::transport::mend::mend_request(body))),
            ))
            .await)
    }
}

async fn read_body(mut body: Incoming, ticket: &mut Ticket) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    while bytes.len() as u64 + body.size_hint().lower() <= BODY_BYTES as u64 {
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let data = frame
            .map_err(|_| (StatusCode::BAD_REQUEST, "the body is cut off"))?
            .into_data()
            .unwrap_or_default();
        ticket.hold(data.len()).then_some(()).ok_or(OVER_QUOTA)?;
        bytes.extend(data);
    }
    Err(TOO_LARGE)
}
