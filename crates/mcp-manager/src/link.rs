//! One live connection, and what the server sends on it unasked.

use crate::{Progress, Questioner, questions::QuestionRouter};
use rmcp::{
    ClientHandler, ErrorData, Peer, RoleClient,
    model::{
        ClientConfig, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam,
        ProgressToken, ProtocolVersion,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::json;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};
use tokio::sync::{Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub(crate) struct Link {
    pub peer: Peer<RoleClient>,
    pub inbox: Arc<Inbox>,
    /// Cancelled when the connection is of no more use.
    pub lost: CancellationToken,
    /// Cancellations on their way to the server.
    pub farewells: TaskTracker,
}

impl Link {
    /// Whether the server said that it has `capability`, such as `tools`.
    pub fn offers(&self, capability: &str) -> bool {
        self.peer.peer_info().is_some_and(|info| json!(info.capabilities).get(capability).is_some())
    }

    /// Whether it speaks a revision that has no handshake and no ping.
    pub fn is_stateless(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }
}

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

    pub fn progress(&self) -> MutexGuard<'_, HashMap<ProgressToken, watch::Sender<Progress>>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Listener(pub Arc<Inbox>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let capabilities = if self.0.questions.invites_questions() {
            json!({"elicitation": {"form": {}, "url": {}}})
        } else {
            json!({})
        };
        let identity = Implementation::new("mcp-manager", env!("CARGO_PKG_VERSION"));
        let mut info =
            ClientConfig::new(serde_json::from_value(capabilities).unwrap_or_default(), identity);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let result = self.0.questions.answer_unattributed(&json!(params)).await;
        serde_json::from_value(result)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn on_progress(
        &self,
        params: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        if let Some(call) = self.0.progress().get(&params.progress_token) {
            call.send_replace(Progress {
                done: params.progress,
                total: params.total,
                message: params.message,
            });
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.tools_changed.notify_one();
    }
}
