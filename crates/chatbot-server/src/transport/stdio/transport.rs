//! Hands messages to rmcp in order, and tells it of the end only when all are answered.

use super::{outbox::Outbox, reader};
use crate::mcp::{Handler, PlaceInLine};
use rmcp::{
    RoleServer, ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
        RequestId, ServerJsonRpcMessage,
    },
    service::ServerInitializeError,
    transport::Transport,
};
use std::{collections::HashSet, io, sync::Arc};
use tokio::sync::{Semaphore, mpsc, watch};

/// Serves until stdin ends and every request is answered.
pub(crate) async fn serve(handler: Handler) -> Result<(), Box<ServerInitializeError>> {
    let (incoming, inbox) = mpsc::channel(1);
    let outbox = Outbox::default();
    tokio::spawn(reader::read_messages(incoming, outbox.clone()));

    let transport = StdioTransport {
        inbox,
        outbox: outbox.clone(),
        next: None,
        front_of_line: Arc::new(Semaphore::new(1)),
        unanswered: Unanswered::default(),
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

/// The requests that rmcp has been given and has not answered.
#[derive(Default)]
struct Unanswered(watch::Sender<HashSet<RequestId>>);

impl Unanswered {
    fn add(&self, id: &RequestId) {
        self.0.send_if_modified(|ids| ids.insert(id.clone()));
    }

    fn remove(&self, id: &RequestId) {
        self.0.send_if_modified(|ids| ids.remove(id));
    }

    async fn wait_until_none(&self) {
        // This fails only without a sender, and we hold it.
        let _ = self.0.subscribe().wait_for(HashSet::is_empty).await;
    }
}

struct StdioTransport {
    inbox: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Outbox,
    /// Kept here while it waits in line, because `receive` may be cancelled.
    next: Option<ClientJsonRpcMessage>,
    front_of_line: Arc<Semaphore>,
    unanswered: Unanswered,
}

impl StdioTransport {
    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.outbox.send(line);
        Ok(())
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let written = self.write(&message);
        if let Some(id) = answered_request(&message) {
            self.unanswered.remove(id);
        }
        std::future::ready(written)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.next.is_none() {
            self.next = self.inbox.recv().await;
        }

        match &mut self.next {
            Some(JsonRpcMessage::Request(request)) => {
                if uses_the_store(&request.request) {
                    self.outbox.wait_for_room().await;
                    let permit = self.front_of_line.clone().acquire_owned().await.ok()?;
                    request.request.extensions_mut().insert(PlaceInLine::new(permit));
                }
                // A subscription is never answered while it lasts.
                if !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) {
                    self.unanswered.add(&request.id);
                }
            }
            Some(JsonRpcMessage::Notification(notice)) => {
                if let Some(id) = cancelled_request(&notice.notification) {
                    self.unanswered.remove(id);
                }
            }
            Some(_) => {}
            None => self.unanswered.wait_until_none().await,
        }
        self.next.take()
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn uses_the_store(request: &ClientRequest) -> bool {
    matches!(
        request,
        ClientRequest::CallToolRequest(_)
            | ClientRequest::ReadResourceRequest(_)
            | ClientRequest::ListResourcesRequest(_)
    )
}

fn answered_request(message: &ServerJsonRpcMessage) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}

fn cancelled_request(notification: &ClientNotification) -> Option<&RequestId> {
    match notification {
        ClientNotification::CancelledNotification(cancelled) => {
            cancelled.params.request_id.as_ref()
        }
        _ => None,
    }
}
