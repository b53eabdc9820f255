//! rmcp's streamable HTTP client, watched so that a dead or restarted server is noticed at once.

use super::{Delivery, failure};
use crate::supervisor::Server;
use futures::{StreamExt, stream::BoxStream};
use http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage},
    transport::{
        StreamableHttpClientTransport,
        auth::AuthClient,
        common::client_side_sse::SseRetryPolicy,
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse as Posted, StreamableHttpResponseLimits,
        },
    },
};
use serde_json::Value;
use session_core::{rpc::LINE_BYTES, text};
use sse_stream::Sse;
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;

/// One attempt's way to a server over HTTP.
#[derive(Clone)]
pub(crate) struct Remote {
    pub server: Arc<Server>,
    pub url: String,
    pub headers: HeaderMap,
    pub client: reqwest::Client,
    pub auth: Option<AuthClient<reqwest::Client>>,
    /// Tells the supervisor to connect anew.
    pub lost: CancellationToken,
}

#[derive(Debug)]
struct Retry;

impl SseRetryPolicy for Retry {
    fn retry(&self, failures: usize) -> Option<Duration> {
        (failures < 3).then(|| Duration::from_millis(200 << failures))
    }
}

impl Remote {
    pub fn transport(self) -> StreamableHttpClientTransport<Self> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        config.custom_headers =
            self.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        config.retry_config = Arc::new(Retry);
        config.max_concurrent_requests = 256;
        // The supervisor redoes the handshake, and so also reloads the tools.
        config.reinit_on_expired_session = false;
        StreamableHttpClientTransport::with_client(self, config)
    }
}

/// The status of a failed request, which rmcp gives in several forms.
pub(crate) fn status(error: &HttpError) -> Option<u16> {
    match error {
        StreamableHttpError::SessionExpired => Some(404),
        StreamableHttpError::AuthRequired(_) => Some(401),
        StreamableHttpError::InsufficientScope(_) => Some(403),
        StreamableHttpError::HttpStatus(failure) => Some(failure.status),
        StreamableHttpError::Client(error) => error.status().map(|status| status.as_u16()),
        StreamableHttpError::UnexpectedServerResponse(text) => {
            text.strip_prefix("HTTP ")?.get(..3)?.parse().ok()
        }
        _ => None,
    }
}

fn is_unreachable(error: &HttpError) -> bool {
    matches!(error, StreamableHttpError::Client(error) if error.is_connect())
}

/// Mends events, and ends a request's stream with an error if its reply can no longer come.
fn watched(events: Events, request: Option<Value>) -> Events {
    let mend = |mut event: Sse| {
        if let Some(mended) =
            event.data.as_ref().and_then(|data| text::mend_surrogates(data.as_bytes()))
        {
            event.data = String::from_utf8(mended).ok();
        }
        event
    };
    let stream =
        futures::stream::unfold((events, request), move |(mut events, mut request)| async move {
            let event = match events.next().await {
                Some(Ok(event)) => {
                    // A stream with ids can be resumed, and rmcp does that.
                    let is_reply = || {
                        event
                            .data
                            .as_deref()
                            .and_then(|data| {
                                serde_json::from_str::<HashMap<&str, &serde_json::value::RawValue>>(
                                    data,
                                )
                                .ok()
                            })
                            .is_some_and(|message| !message.contains_key("method"))
                    };
                    request.take_if(|_| event.id.is_some() || is_reply());
                    Ok(mend(event))
                }
                ending => match request.take().and_then(|id| {
                    serde_json::to_string(&failure(id, "its reply stream broke")?).ok()
                }) {
                    Some(error) => Ok(Sse::default().data(error)),
                    None => ending?,
                },
            };
            Some((event, (events, request)))
        });
    stream.boxed()
}

impl StreamableHttpClient for Remote {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, HttpError> {
        let delivery = Delivery::of(&message);
        delivery.begin().map_err(|_| StreamableHttpError::TransportChannelClosed)?;
        let request = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let had_session = session.is_some();
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (LINE_BYTES, LINE_BYTES);
        let posted = match &self.auth {
            Some(auth) => {
                auth.post_message_with_response_limits(
                    uri, message, session, token, headers, limits,
                )
                .await
            }
            None => {
                self.client
                    .post_message_with_response_limits(
                        uri, message, session, token, headers, limits,
                    )
                    .await
            }
        };
        match posted {
            Ok(Posted::Sse(events, session)) => Ok(Posted::Sse(
                watched(events.fuse().boxed(), request.map(|id| id.into_json_value())),
                session,
            )),
            // An error under another id is about the HTTP request itself. Servers that have
            // forgotten our session say so this way.
            Ok(Posted::Json(JsonRpcMessage::Error(mut error), session)) if error.id != request => {
                let text = error.error.message.to_lowercase();
                if had_session && (text.contains("session") || text.contains("not initialized")) {
                    delivery.bounce();
                    return Err(StreamableHttpError::SessionExpired);
                }
                error.id = request;
                Ok(Posted::Json(JsonRpcMessage::Error(error), session))
            }
            Ok(Posted::Json(JsonRpcMessage::Error(error), _))
                if had_session && is_about_our_session(&error.error.message) =>
            {
                delivery.bounce();
                Err(StreamableHttpError::SessionExpired)
            }
            Err(error) => {
                if is_unreachable(&error)
                    || had_session && matches!(status(&error), Some(400 | 404))
                {
                    delivery.bounce();
                } else if status(&error) == Some(401) || error.auth_challenge().is_some() {
                    self.server.demands_login(error.auth_challenge());
                }
                Err(error)
            }
            posted => posted,
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        match &self.auth {
            Some(auth) => auth.delete_session(uri, session, token, headers).await,
            None => self.client.delete_session(uri, session, token, headers).await,
        }
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let resuming = last_event.is_some();
        let events = match &self.auth {
            Some(auth) => auth.get_stream(uri, session, last_event, token, headers).await,
            None => self.client.get_stream(uri, session, last_event, token, headers).await,
        };
        // A server may refuse GET altogether, but one that cannot resume its own stream is gone.
        if events.as_ref().is_err_and(|error| resuming || is_unreachable(error)) {
            self.lost.cancel();
        }
        Ok(watched(events?, None))
    }
}

/// The wording with which the official SDKs' examples turn a request away before it runs.
fn is_about_our_session(message: &str) -> bool {
    message.starts_with("Bad Request")
        && (message.contains("session ID") || message.contains("not initialized"))
}
