//! The chats that the API began. A resent history is held against all of them, so their list is
//! kept, and only what has changed is read again.

use super::{api_chat_cache::ApiChat, connection::Transcripts, sessions::SessionKinds};
use crate::error::Result;
use jiff::{SignedDuration, Timestamp};
use session_core::{
    ProviderFields, SessionId,
    filing::{FiledSession, SessionFilter},
    project::ProjectId,
    tools::FileSession,
};
use std::{cmp::Reverse, sync::Arc};

const FIRST_PAGE_SESSIONS: usize = 64;
/// An append is dated a moment before others can see it.
const OVERLAP: SignedDuration = SignedDuration::from_secs(1);

impl Transcripts {
    /// Those of one project, last used first. One that was deleted or moved is listed until it is
    /// [forgotten](Self::forget_api_chat).
    pub(crate) async fn api_chats(&self, project: ProjectId) -> Result<Vec<Arc<ApiChat>>> {
        let mut known = self.api.chats.lock().await;
        let asked_at = Timestamp::now();
        let changed = self.used_since(known.known_until).await?;

        // The server's clock may be behind ours, and an import may have a date in the future.
        let latest = changed.first().map(|latest| latest.info.updated_at.min(asked_at));
        known.known_until = latest.and_then(|latest| latest.checked_sub(OVERLAP).ok());
        for FiledSession { info, filing, .. } in changed {
            if let Some(fingerprint) = filing.api {
                let project = filing.project_id.unwrap_or_default();
                known
                    .by_id
                    .insert(info.session_id, Arc::new(ApiChat { info, fingerprint, project }));
            }
        }

        let mut chats =
            Vec::from_iter(known.by_id.values().filter(|chat| chat.project == project).cloned());
        chats.sort_by_key(|chat| Reverse(chat.info.updated_at));
        Ok(chats)
    }

    /// Those chats, and perhaps some older ones.
    async fn used_since(&self, time: Option<Timestamp>) -> Result<Vec<FiledSession>> {
        let mut limit = if time.is_some() { FIRST_PAGE_SESSIONS } else { usize::MAX };
        loop {
            let chats = self.filed(SessionKinds::Chats, &SessionFilter::default(), limit).await?;
            let oldest = chats.last().map(|oldest| oldest.info.updated_at);
            if chats.len() < limit || oldest < time {
                return Ok(chats);
            }
            limit = limit.saturating_mul(16);
        }
    }

    pub(crate) async fn keep_handed_out(&self, key: SessionId, fields: Box<ProviderFields>) {
        let Ok(erasure_count) = self.erasure_count().await else { return };
        let mut cache = self.api.handed_out.lock().await;
        cache.clear_if_erased(erasure_count);
        cache.add(key, fields);
    }

    /// The fields that are kept under any of these keys, each with the place that its key came with.
    pub(crate) async fn handed_out(
        &self,
        mut keys: Vec<(usize, SessionId)>,
    ) -> Vec<(usize, Box<ProviderFields>)> {
        let cache = self.api.handed_out.lock().await;
        keys.retain(|(_, key)| cache.get(*key).is_some());
        drop(cache);
        if keys.is_empty() {
            return Vec::new();
        }
        let Ok(erasure_count) = self.erasure_count().await else { return Vec::new() };
        let mut cache = self.api.handed_out.lock().await;
        cache.clear_if_erased(erasure_count);
        keys.into_iter()
            .filter_map(|(place, key)| Some((place, cache.get(key)?.clone().into())))
            .collect()
    }

    pub(crate) async fn forget_api_chat(&self, id: SessionId) {
        self.api.chats.lock().await.by_id.remove(&id);
    }

    pub(crate) async fn file_as_api_chat(&self, id: SessionId, fingerprint: String) -> Result<()> {
        let change = FileSession { api: Some(fingerprint), ..FileSession::new(id) };
        self.call(change).await?;
        Ok(())
    }
}
