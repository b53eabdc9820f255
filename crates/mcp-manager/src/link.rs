//! One live connection, and what the server sends on it unasked.

use crate::{elicit::Questioner, lock::lock, options::Progress, questions::QuestionRouter};
use rmcp::{
    ClientHandler, ErrorData, Peer, RoleClient,
    model::{
        ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, Implementation,
        ProgressNotificationParam, ProgressToken, ProtocolVersion,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::json;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};
use tokio::sync::{Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// The part of a connection that callers share.
pub(crate) struct Link {
    pub peer: Peer<RoleClient>,
    pub inbox: Arc<Inbox>,
    /// Cancelled when the connection is of no more use.
    pub lost: CancellationToken,
    /// Cancellations on their way to the server.
    pub cancellations: TaskTracker,
}

impl Link {
    /// Whether the server said that it has `capability`, such as `tools`.
    pub fn offers(&self, capability: &str) -> bool {
        let Some(info) = self.peer.peer_info() else { return false };
        json!(info.capabilities).get(capability).is_some()
    }

    /// Whether it speaks a revision that has no handshake and no ping.
    pub fn is_stateless(&self) -> bool {
        let Some(info) = self.peer.peer_info() else { return false };
        !info.protocol_version.has_initialize()
    }

    pub fn announces_tool_changes(&self) -> bool {
        let Some(info) = self.peer.peer_info() else { return false };
        let Some(tools) = &info.capabilities.tools else { return false };
        tools.list_changed == Some(true)
    }
}

/// Where the server's own requests and notifications go.
pub(crate) struct Inbox {
    pub questions: QuestionRouter,
    pub tools_changed: Notify,
    progress: Mutex<HashMap<ProgressToken, watch::Sender<Progress>>>,
}

impl Inbox {
    pub fn new(server: String, questioner: Option<Questioner>) -> Self {
        Self {
            questions: QuestionRouter::new(server, questioner),
            tools_changed: Notify::new(),
            progress: Mutex::default(),
        }
    }

    pub fn watch_progress(&self, token: ProgressToken) -> watch::Receiver<Progress> {
        let (sender, receiver) = watch::channel(Progress::default());
        lock(&self.progress).insert(token, sender);
        receiver
    }

    pub fn stop_watching_progress(&self, token: &ProgressToken) {
        lock(&self.progress).remove(token);
    }
}

/// Introduces us to the server, and fills the inbox.
pub(crate) struct Listener {
    pub inbox: Arc<Inbox>,
}

impl Listener {
    fn capabilities(&self) -> ClientCapabilities {
        if !self.inbox.questions.invites_questions() {
            return ClientCapabilities::default();
        }
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}});
        serde_json::from_value(capabilities).unwrap_or_default()
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("mcp-manager", env!("CARGO_PKG_VERSION"));
        let mut info = ClientConfig::new(self.capabilities(), identity);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = self.inbox.questions.answer_unattributed(&json!(params)).await;
        serde_json::from_value(answer)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn on_progress(
        &self,
        params: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let watchers = lock(&self.inbox.progress);
        let Some(watcher) = watchers.get(&params.progress_token) else { return };

        watcher.send_replace(Progress {
            done: params.progress,
            total: params.total,
            message: params.message,
        });
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.inbox.tools_changed.notify_one();
    }
}
