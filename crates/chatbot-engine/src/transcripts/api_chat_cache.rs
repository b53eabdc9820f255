//! What a connection remembers of the chats that the API began.

use super::handed_out_cache::HandedOutCache;
use jiff::Timestamp;
use session_core::{Entry, SessionId, project::ProjectId, wire::SessionInfo};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::Mutex;

#[derive(Default)]
pub(super) struct ApiCaches {
    pub chats: Mutex<ApiChatCache>,
    pub handed_out: Mutex<HandedOutCache>,
    pub outlines: Mutex<HashMap<SessionId, Outline>>,
}

pub(crate) struct ApiChat {
    pub info: SessionInfo,
    pub fingerprint: String,
    /// As it was when the chat was last used.
    pub project: ProjectId,
}

pub(super) struct Outline {
    pub revision: String,
    /// How many of the chat's messages have been looked at.
    pub count: u64,
    pub entries: Vec<Entry>,
}

#[derive(Default)]
pub(super) struct ApiChatCache {
    pub by_id: HashMap<SessionId, Arc<ApiChat>>,
    /// All that were last used before this are known.
    pub known_until: Option<Timestamp>,
}
