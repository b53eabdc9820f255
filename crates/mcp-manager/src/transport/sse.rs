//! The older HTTP+SSE transport, which rmcp lacks: replies come on one long GET, whose first event
//! says where to POST.

use super::{decode::decode, delivery::Delivery, remote::Remote};
use crate::error::ErrorKind;
use chatbot_env::net::explain_http_error;
use futures::{StreamExt, stream::BoxStream};
use reqwest::{RequestBuilder, Response, StatusCode, Url, header};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
};
use session_core::rpc::LINE_BYTES;
use sse_stream::{Sse, SseStream};
use std::io;

const FOREIGN_ENDPOINT: &str =
    "it asks for requests at another origin; configure that address if you trust it";
const NO_ENDPOINT: &str = "its stream named no endpoint; try \"transport\": \"streamable_http\"";

type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

pub(crate) struct LegacySse {
    remote: Remote,
    endpoint: Url,
    events: Events,
}

impl LegacySse {
    pub async fn open(remote: Remote) -> Result<Self, ErrorKind> {
        let response = get_stream(&remote).await?;
        let stream_url = response.url().clone();

        let mut events = bounded_events(response);
        let endpoint = read_endpoint(&mut events, &stream_url).await?;
        Ok(Self { remote, endpoint, events })
    }
}

async fn get_stream(remote: &Remote) -> Result<Response, ErrorKind> {
    let request = remote.client.get(&remote.url).header(header::ACCEPT, "text/event-stream");
    let outcome = send_with_credentials(remote, request).await;
    let response = outcome.map_err(|error| ErrorKind::Unreachable(explain_http_error(&error)))?;

    let status = response.status();
    if status == StatusCode::UNAUTHORIZED {
        return Err(ErrorKind::LoginRequired);
    }
    if !status.is_success() {
        let cause = format!("it answered HTTP {status}; check the URL's path and the transport");
        return Err(ErrorKind::Protocol(cause));
    }
    Ok(response)
}

/// The stream ends at a line that is too long to hold.
fn bounded_events(response: Response) -> Events {
    let mut bytes_since_line_end = 0;
    let bounded = response.bytes_stream().take_while(move |chunk| {
        let chunk = chunk.as_deref().unwrap_or_default();
        if chunk.contains(&b'\n') {
            bytes_since_line_end = 0;
        }
        bytes_since_line_end += chunk.len();
        std::future::ready(bytes_since_line_end <= LINE_BYTES)
    });
    SseStream::from_bytes_stream(bounded).boxed()
}

async fn read_endpoint(events: &mut Events, stream_url: &Url) -> Result<Url, ErrorKind> {
    while let Some(Ok(event)) = events.next().await {
        if event.event.as_deref() != Some("endpoint") {
            continue;
        }

        // Our headers go with every POST, so they must stay with this origin.
        return match stream_url.join(event.data.unwrap_or_default().trim()) {
            Ok(endpoint) if endpoint.origin() == stream_url.origin() => Ok(endpoint),
            _ => Err(ErrorKind::Protocol(FOREIGN_ENDPOINT.into())),
        };
    }
    Err(ErrorKind::Protocol(NO_ENDPOINT.into()))
}

async fn post(remote: Remote, endpoint: Url, message: ClientJsonRpcMessage) -> io::Result<()> {
    let delivery = Delivery::of(&message);
    delivery.begin()?;

    let request = remote.client.post(endpoint).json(&message);
    let status = match send_with_credentials(&remote, request).await {
        Ok(response) => response.status(),
        Err(error) => {
            if error.is_connect() {
                delivery.mark_not_taken();
            }
            return Err(io::Error::other(explain_http_error(&error)));
        }
    };

    if status.is_success() {
        return Ok(());
    }
    if matches!(status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND) {
        delivery.mark_not_taken();
    }
    Err(io::Error::other(format!("HTTP {status}")))
}

/// Adds the headers and the token, and notes the challenge if they are refused.
async fn send_with_credentials(
    remote: &Remote,
    request: RequestBuilder,
) -> reqwest::Result<Response> {
    let mut request = request.headers(remote.headers.clone());
    if let Some(auth) = &remote.auth
        && let Ok(token) = auth.get_access_token().await
    {
        request = request.bearer_auth(token);
    }

    let response = request.send().await?;
    if response.status() == StatusCode::UNAUTHORIZED {
        let challenge = response.headers().get(header::WWW_AUTHENTICATE);
        remote.context.set_challenge(challenge.and_then(|value| value.to_str().ok()));
    }
    Ok(response)
}

impl rmcp::transport::Transport<RoleClient> for LegacySse {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        post(self.remote.clone(), self.endpoint.clone(), message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(Ok(event)) = self.events.next().await {
            let Some(data) = event.data else { continue };
            if let Some(message) = decode(data.as_bytes()) {
                return Some(message);
            }
        }

        self.remote.lost.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
