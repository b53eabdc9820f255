//! An account's temporary chats. They are in a store that is only in memory, as with `--no-save`.

use crate::failure::Result;
use chatbot_engine::{ServerCommand, SessionKinds, Transcripts};
use session_core::{SessionId, erasure::Target};
use std::sync::OnceLock;

const CHATS_KEPT: usize = 20;

#[derive(Default)]
pub(crate) struct TemporaryChats(OnceLock<Transcripts>);

impl TemporaryChats {
    /// Their store, in which the oldest have made room for one more. It is started at the first need.
    pub async fn with_room(&self, server: &ServerCommand) -> Result<Transcripts> {
        let store = self.0.get_or_init(|| Transcripts::spawn_unsaved(server.clone()));
        for old in
            store.sessions(SessionKinds::Chats, usize::MAX).await?.iter().skip(CHATS_KEPT - 1)
        {
            self.erase(&Target::Session(old.session_id)).await?;
        }
        Ok(store.clone())
    }

    /// Their store, if `id` is one of them.
    pub async fn holding(&self, id: SessionId) -> Option<Transcripts> {
        let store = self.0.get()?;
        store.version(id).await.is_ok().then(|| store.clone())
    }

    pub async fn erase(&self, target: &Target) -> Result<()> {
        if let Some(store) = self.0.get() {
            store.erase(target, &store.preview_erasure(target, None).await?).await?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        if let Some(store) = self.0.get() {
            store.close().await;
        }
    }
}
