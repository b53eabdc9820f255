//! rmcp's streamable HTTP client, watched so that a dead or restarted server is noticed at once.

use super::{decode::lost_reply, delivery::Delivery, remote::Remote};
use futures::{StreamExt, stream::BoxStream};
use http::{HeaderName, HeaderValue};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage, RequestId},
    transport::{
        StreamableHttpClientTransport,
        common::client_side_sse::SseRetryPolicy,
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse as PostResponse, StreamableHttpResponseLimits,
        },
    },
};
use serde_json::value::RawValue;
use session_core::{rpc::LINE_BYTES, text};
use sse_stream::Sse;
use std::{collections::HashMap, sync::Arc, time::Duration};

const MAX_CONCURRENT_REQUESTS: usize = 256;
const STREAM_RETRIES: usize = 3;
const FIRST_STREAM_RETRY_MILLIS: u64 = 200;

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Event = Result<Sse, sse_stream::Error>;
type Events = BoxStream<'static, Event>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub(crate) fn transport(remote: Remote) -> StreamableHttpClientTransport<Remote> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str());
    for (name, value) in &remote.headers {
        config.custom_headers.insert(name.clone(), value.clone());
    }
    config.retry_config = Arc::new(LimitedRetries);
    config.max_concurrent_requests = MAX_CONCURRENT_REQUESTS;
    // The supervisor redoes the handshake, and so also reloads the tools.
    config.reinit_on_expired_session = false;

    StreamableHttpClientTransport::with_client(remote, config)
}

/// rmcp's own policy tries to reopen a stream for ever.
#[derive(Debug)]
struct LimitedRetries;

impl SseRetryPolicy for LimitedRetries {
    fn retry(&self, failures: usize) -> Option<Duration> {
        if failures >= STREAM_RETRIES {
            return None;
        }
        Some(Duration::from_millis(FIRST_STREAM_RETRY_MILLIS << failures))
    }
}

/// The status of a failed request, which rmcp gives in several forms.
pub(crate) fn status(error: &HttpError) -> Option<u16> {
    match error {
        HttpError::SessionExpired => Some(404),
        HttpError::AuthRequired(_) => Some(401),
        HttpError::InsufficientScope(_) => Some(403),
        HttpError::HttpStatus(failure) => Some(failure.status),
        HttpError::Client(error) => error.status().map(|status| status.as_u16()),
        HttpError::UnexpectedServerResponse(text) => {
            let digits = text.strip_prefix("HTTP ")?.get(..3)?;
            digits.parse().ok()
        }
        _ => None,
    }
}

fn is_unreachable(error: &HttpError) -> bool {
    matches!(error, HttpError::Client(error) if error.is_connect())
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
    ) -> Result<PostResponse, HttpError> {
        let post = Post {
            delivery: Delivery::of(&message),
            request_id: request_id(&message),
            had_session: session.is_some(),
        };
        post.delivery.begin().map_err(|_| HttpError::TransportChannelClosed)?;

        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = LINE_BYTES;
        limits.max_json_response_size = LINE_BYTES;
        let outcome = if let Some(auth) = &self.auth {
            auth.post_message_with_response_limits(uri, message, session, token, headers, limits)
                .await
        } else {
            self.client
                .post_message_with_response_limits(uri, message, session, token, headers, limits)
                .await
        };

        match outcome {
            Ok(response) => post.check_response(response),
            Err(error) => {
                post.note_failure(self, &error);
                Err(error)
            }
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
        let is_resuming = last_event.is_some();
        let outcome = match &self.auth {
            Some(auth) => auth.get_stream(uri, session, last_event, token, headers).await,
            None => self.client.get_stream(uri, session, last_event, token, headers).await,
        };

        // A server may refuse GET altogether, but one that cannot resume its own stream is gone.
        if let Err(error) = &outcome
            && (is_resuming || is_unreachable(error))
        {
            self.lost.cancel();
        }
        Ok(WatchedEvents { events: outcome?, unanswered: None }.into_stream())
    }
}

fn request_id(message: &ClientJsonRpcMessage) -> Option<RequestId> {
    match message {
        JsonRpcMessage::Request(request) => Some(request.id.clone()),
        _ => None,
    }
}

/// What must be remembered of a POST to understand its outcome.
struct Post {
    delivery: Delivery,
    /// `None` for a notification or a response.
    request_id: Option<RequestId>,
    had_session: bool,
}

impl Post {
    fn check_response(self, response: PostResponse) -> Result<PostResponse, HttpError> {
        match response {
            PostResponse::Sse(events, session) => {
                let events = events.fuse().boxed();
                let watched = WatchedEvents { events, unanswered: self.request_id };
                Ok(PostResponse::Sse(watched.into_stream(), session))
            }
            PostResponse::Json(JsonRpcMessage::Error(mut error), session) => {
                if self.is_session_forgotten(&error) {
                    self.delivery.mark_not_taken();
                    return Err(HttpError::SessionExpired);
                }
                // Under any other id, the error would never reach the caller.
                error.id = self.request_id;
                Ok(PostResponse::Json(JsonRpcMessage::Error(error), session))
            }
            response => Ok(response),
        }
    }

    fn is_session_forgotten(&self, error: &JsonRpcError) -> bool {
        if !self.had_session {
            return false;
        }
        let message = &error.error.message;

        // An error under another id is about the HTTP request itself. Servers that have forgotten
        // our session say so this way.
        if error.id != self.request_id {
            let message = message.to_lowercase();
            return message.contains("session") || message.contains("not initialized");
        }

        // The wording with which the official SDKs' examples turn a request away before it runs.
        message.starts_with("Bad Request")
            && (message.contains("session ID") || message.contains("not initialized"))
    }

    fn note_failure(&self, remote: &Remote, error: &HttpError) {
        let status = status(error);
        let is_session_refused = self.had_session && matches!(status, Some(400 | 404));

        if self.had_session && matches!(status, Some(401 | 503)) {
            self.delivery.doubt_session();
        }
        if is_unreachable(error) || is_session_refused {
            self.delivery.mark_not_taken();
        } else if status == Some(401) || error.auth_challenge().is_some() {
            remote.context.set_challenge(error.auth_challenge());
        }
    }
}

/// Repairs events, and ends a request's stream with an error if its reply can no longer come.
struct WatchedEvents {
    events: Events,
    /// The request whose reply is lost if the stream ends now.
    unanswered: Option<RequestId>,
}

impl WatchedEvents {
    fn into_stream(self) -> Events {
        let stream = futures::stream::unfold(self, |mut watched| async move {
            let event = watched.next().await?;
            Some((event, watched))
        });
        stream.boxed()
    }

    async fn next(&mut self) -> Option<Event> {
        let mut event = match self.events.next().await {
            Some(Ok(event)) => event,
            ending => return self.lost_reply_event().map(Ok).or(ending),
        };

        // A stream with ids can be resumed, and rmcp does that.
        if self.unanswered.is_some() && (event.id.is_some() || is_reply(&event)) {
            self.unanswered = None;
        }

        if let Some(data) = &event.data
            && let Some(repaired) = text::repair_surrogates(data.as_bytes())
        {
            event.data = String::from_utf8(repaired).ok();
        }
        Some(Ok(event))
    }

    fn lost_reply_event(&mut self) -> Option<Sse> {
        let id = self.unanswered.take()?;
        let error = lost_reply(id.into_json_value(), "its reply stream broke")?;
        let data = serde_json::to_string(&error).ok()?;
        Some(Sse::default().data(data))
    }
}

fn is_reply(event: &Sse) -> bool {
    let Some(data) = &event.data else { return false };
    match serde_json::from_str::<HashMap<&str, &RawValue>>(data) {
        Ok(fields) => !fields.contains_key("method"),
        Err(_) => false,
    }
}
