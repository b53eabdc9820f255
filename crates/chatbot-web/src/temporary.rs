//! An account's temporary chats. They are in a store that is only in memory, as with `--no-save`.

use crate::failure::Result;
use chatbot_engine::{ServerCommand, SessionKinds, Transcripts};
use session_core::{
    SessionId,
    erasure::{Preview, Target},
};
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

    /// Their store, if `id` is one of them. It also has copies of projects, which do not count.
    pub async fn holding(&self, id: SessionId) -> Option<Transcripts> {
        let store = self.0.get().filter(|_| id.is_chat())?;
        store.version(id).await.is_ok().then(|| store.clone())
    }

    /// What erasing `target` takes from them. `None` if they have nothing of it.
    pub async fn preview(&self, target: &Target) -> Result<Option<Preview>> {
        let Some(store) = self.0.get() else { return Ok(None) };
        let is_here = match target {
            Target::Text(_) => true,
            Target::Session(id) => store.version(*id).await.is_ok(),
            Target::Memory(_) | Target::Message(_) | Target::Title(_) => false,
        };
        if !is_here {
            return Ok(None);
        }
        Ok(Some(store.preview_erasure(target, None).await?))
    }

    pub async fn erase(&self, target: &Target) -> Result<()> {
        if let Some((store, preview)) = self.0.get().zip(self.preview(target).await?) {
            store.erase(target, &preview).await?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        if let Some(store) = self.0.get() {
            store.close().await;
        }
    }
}
