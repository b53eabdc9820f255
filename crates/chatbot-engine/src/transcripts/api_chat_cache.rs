//! What a connection remembers of the chats that the API began.

use jiff::Timestamp;
use session_core::{SessionId, project::ProjectId, wire::SessionInfo};
use std::{collections::HashMap, sync::Arc};

pub(crate) struct ApiChat {
    pub info: SessionInfo,
    pub fingerprint: String,
    /// As it was when the chat was last used.
    pub project: ProjectId,
}

#[derive(Default)]
pub(super) struct ApiChatCache {
    pub by_id: HashMap<SessionId, Arc<ApiChat>>,
    /// All that were last used before this are known.
    pub known_until: Option<Timestamp>,
}
