//! MCP on stdin and stdout. Unlike rmcp's own transport, it keeps requests in their order of
//! arrival, answers all of them before it ends, and answers lines that it cannot read.

use super::outbox::Outbox;
use crate::mcp::{Handler, Turn};
use rmcp::{
    RoleServer, ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
        RequestId, ServerJsonRpcMessage,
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
use std::{
    collections::HashSet,
    io::{self, BufRead, Read},
    sync::Arc,
};
use tokio::sync::{Semaphore, mpsc, watch};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// Serves until stdin ends and every request is answered.
pub(crate) async fn serve(handler: Handler) -> Result<(), Box<ServerInitializeError>> {
    let (incoming, inbox) = mpsc::channel(1);
    let outbox = Outbox::default();
    let refusals = outbox.clone();
    std::thread::spawn(move || read_lines(&incoming, &refusals));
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

fn read_lines(incoming: &mpsc::Sender<ClientJsonRpcMessage>, refusals: &Outbox) {
    let refuse = |id: Value, code: i32, message: String| {
        let answer =
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}});
        refusals.send(format!("{answer}\n").into_bytes());
    };
    let mut stdin = io::BufReader::with_capacity(64 * 1024, io::stdin());
    loop {
        let mut line = Vec::new();
        if stdin.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).unwrap_or(0) == 0
        {
            return;
        }
        if line.len() > LINE_BYTES {
            let rest = (!line.ends_with(b"\n")).then(|| last_bytes_of_line(&mut stdin));
            let id = id_near_ends(&line, &rest.unwrap_or_default());
            refuse(
                id,
                INVALID_REQUEST,
                "the request is larger than the limit of 64 MiB; send less at once".into(),
            );
            continue;
        }
        let line = super::acceptable(line);
        let line = line.strip_prefix(text::BOM).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice(line) {
            Ok(message) => {
                if incoming.blocking_send(message).is_err() {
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
fn last_bytes_of_line(input: &mut impl BufRead) -> Vec<u8> {
    let mut kept = Vec::new();
    while input.by_ref().take(MIB as u64).read_until(b'\n', &mut kept).unwrap_or(0) > 0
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
