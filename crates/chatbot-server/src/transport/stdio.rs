//! MCP on stdin and stdout. Unlike rmcp's own transport, it keeps requests in their order of
//! arrival, answers all of them before it ends, and answers lines that it cannot read.

use super::outbox::Outbox;
use crate::mcp::{Handler, Turn};
use rmcp::{
    RoleServer, ServiceExt,
    model::{
        CallToolRequest, ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions,
        InitializedNotification, JsonRpcMessage, JsonRpcRequest, RequestId, ServerJsonRpcMessage,
    },
    service::ServerInitializeError,
    transport::Transport,
};
use serde_json::{Value, json};
use session_core::{
    limits::MIB,
    rpc::{LINE_BYTES, id_near_ends},
    text,
};
use std::{collections::HashSet, io, sync::Arc};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    sync::{Semaphore, mpsc, watch},
};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// Serves until stdin ends and every request is answered.
pub(crate) async fn serve(handler: Handler) -> Result<(), Box<ServerInitializeError>> {
    let (incoming, inbox) = mpsc::channel(1);
    let outbox = Outbox::default();
    let refusals = outbox.clone();
    tokio::spawn(async move { read_lines(&incoming, &refusals).await });
    let transport = Stdio {
        inbox,
        outbox: outbox.clone(),
        next: None,
        line: Arc::new(Semaphore::new(1)),
        unanswered: watch::Sender::default(),
    };
    let outcome = match handler.serve(transport).await {
        Ok(running) => {
            let _ = running.waiting().await;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Box::new(error)),
    };
    outbox.finish();
    outcome
}

/// A pipe is read on this thread, which spares each request a hand-over between two.
fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    if let Ok(pipe) = std::os::fd::AsFd::as_fd(&io::stdin())
        .try_clone_to_owned()
        .and_then(tokio::net::unix::pipe::Receiver::from_owned_fd)
    {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdin())
}

/// rmcp tries each kind of message in turn, and the usual ones come late.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    if let Ok(call) = serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        return Ok(JsonRpcMessage::request(call.request.into(), call.id));
    }
    if line == br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"# {
        return Ok(JsonRpcMessage::notification(InitializedNotification::default().into()));
    }
    serde_json::from_slice(line)
}

async fn read_lines(incoming: &mpsc::Sender<ClientJsonRpcMessage>, refusals: &Outbox) {
    let refuse = |id: Value, code: i32, message: String| {
        let answer =
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
        refusals.send(format!("{answer}\n").into_bytes());
    };
    let mut stdin = BufReader::with_capacity(64 * 1024, input());
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await.unwrap_or(0)
            == 0
        {
            return;
        }
        if line.len() > LINE_BYTES {
            let rest = if line.ends_with(b"\n") {
                Vec::new()
            } else {
                last_bytes_of_line(&mut stdin).await
            };
            let id = id_near_ends(&line, &rest);
            refuse(
                id,
                INVALID_REQUEST,
                "the request is larger than the limit of 64 MiB; send less at once".into(),
            );
            continue;
        }
        if let Err(cause) = super::check_values(&line) {
            refuse(id_near_ends(&line, &line), INVALID_REQUEST, cause.into());
            continue;
        }
        let line = super::acceptable(line);
        let line = line.strip_prefix(text::BOM).unwrap_or(&line).trim_ascii();
        match parse(line) {
            Ok(message) => {
                if incoming.send(message).await.is_err() {
                    return;
                }
            }
            Err(_) if line.is_empty() => {}
            Err(error) => match text::parse_json::<Value>(line) {
                Ok(value) if value["method"].is_string() && value["id"].is_null() => {}
                Ok(value) => refuse(
                    value["id"].clone(),
                    INVALID_REQUEST,
                    "this is not an MCP request".into(),
                ),
                Err(_) => refuse(
                    id_near_ends(line, line),
                    PARSE_ERROR,
                    format!("this line is not JSON: {error}"),
                ),
            },
        }
    }
}

/// Skips the rest of a line without keeping more than its end.
async fn last_bytes_of_line(input: &mut (impl AsyncBufRead + Unpin)) -> Vec<u8> {
    let mut kept = Vec::new();
    while (&mut *input).take(MIB as u64).read_until(b'\n', &mut kept).await.unwrap_or(0) > 0
        && !kept.ends_with(b"\n")
    {
        kept.drain(..kept.len().saturating_sub(128));
    }
    kept
}

struct Stdio {
    inbox: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Outbox,
    /// Kept here while it waits for its turn, because `receive` may be cancelled.
    next: Option<ClientJsonRpcMessage>,
    line: Arc<Semaphore>,
    unanswered: watch::Sender<HashSet<RequestId>>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let sent = serde_json::to_vec(&message).map(|mut line| {
            line.push(b'\n');
            self.outbox.send(line);
        });
        self.unanswered.send_if_modified(|ids| answered.is_some_and(|id| ids.remove(id)));
        std::future::ready(sent.map_err(io::Error::from))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.next.is_none() {
            self.next = self.inbox.recv().await;
        }
        match &mut self.next {
            Some(JsonRpcMessage::Request(request)) => {
                if let ClientRequest::CallToolRequest(_)
                | ClientRequest::ReadResourceRequest(_)
                | ClientRequest::ListResourcesRequest(_) = request.request
                {
                    let turn = Turn::new(self.line.clone().acquire_owned().await.ok()?);
                    request.request.extensions_mut().insert(turn);
                }
                // A subscription is never answered while it lasts.
                if !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) {
                    self.unanswered.send_if_modified(|ids| ids.insert(request.id.clone()));
                }
            }
            Some(JsonRpcMessage::Notification(notice)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    let id = cancelled.params.request_id.as_ref();
                    self.unanswered.send_if_modified(|ids| id.is_some_and(|id| ids.remove(id)));
                }
            }
            Some(_) => {}
            None => drop(self.unanswered.subscribe().wait_for(HashSet::is_empty).await),
        }
        self.next.take()
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
