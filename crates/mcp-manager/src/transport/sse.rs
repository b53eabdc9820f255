//! The older HTTP+SSE transport, which rmcp lacks: replies come on one long GET, whose first event
//! says where to POST.

use super::{Delivery, decode, streamable::Remote};
use crate::Trouble;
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

pub(crate) struct LegacySse {
    remote: Remote,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

async fn send(remote: &Remote, request: RequestBuilder) -> reqwest::Result<Response> {
    let mut request = request.headers(remote.headers.clone());
    if let Some(auth) = &remote.auth
        && let Ok(token) = auth.get_access_token().await
    {
        request = request.bearer_auth(token);
    }
    let response = request.send().await?;
    if response.status() == StatusCode::UNAUTHORIZED {
        remote.server.demands_login(
            response.headers().get(header::WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()),
        );
    }
    Ok(response)
}

impl LegacySse {
    pub async fn open(remote: Remote) -> Result<Self, Trouble> {
        let request = remote.client.get(&remote.url).header(header::ACCEPT, "text/event-stream");
        let response = send(&remote, request)
            .await
            .map_err(|error| Trouble::Unreachable(explain_http_error(&error)))?;
        match response.status() {
            StatusCode::UNAUTHORIZED => return Err(Trouble::LoginRequired),
            status if !status.is_success() => {
                return Err(Trouble::Protocol(format!(
                    "it answered HTTP {status}; check the URL's path and the transport"
                )));
            }
            _ => {}
        }
        let base = response.url().clone();
        let mut since_line_end = 0;
        let bounded = response.bytes_stream().take_while(move |chunk| {
            let chunk = chunk.as_deref().unwrap_or_default();
            since_line_end =
                if chunk.contains(&b'\n') { chunk.len() } else { since_line_end + chunk.len() };
            std::future::ready(since_line_end <= LINE_BYTES)
        });
        let mut events = SseStream::from_bytes_stream(bounded).boxed();
        while let Some(Ok(event)) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                // Our headers go with every POST, so they must stay with this origin.
                let endpoint = base
                    .join(event.data.unwrap_or_default().trim())
                    .ok()
                    .filter(|endpoint| endpoint.origin() == base.origin());
                let endpoint = endpoint.ok_or_else(|| Trouble::Protocol("it asks for requests at another origin; configure that address if you trust it".into()))?;
                return Ok(Self { remote, endpoint, events });
            }
        }
        Err(Trouble::Protocol(
            "its stream named no endpoint; try \"transport\": \"streamable_http\"".into(),
        ))
    }
}

impl rmcp::transport::Transport<RoleClient> for LegacySse {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (remote, endpoint) = (self.remote.clone(), self.endpoint.clone());
        async move {
            let delivery = Delivery::of(&message);
            delivery.begin()?;
            let (not_taken, cause) =
                match send(&remote, remote.client.post(endpoint).json(&message)).await {
                    Ok(response) if response.status().is_success() => return Ok(()),
                    Ok(response) => (
                        matches!(response.status().as_u16(), 400 | 404),
                        format!("HTTP {}", response.status()),
                    ),
                    Err(error) => (error.is_connect(), explain_http_error(&error)),
                };
            if not_taken {
                delivery.bounce();
            }
            Err(io::Error::other(cause))
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Some(Ok(event)) = self.events.next().await else {
                self.remote.lost.cancel();
                return None;
            };
            if let Some(message) = event.data.and_then(|data| decode(data.as_bytes())) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
