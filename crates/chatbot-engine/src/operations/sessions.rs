//! Going from one session to another, and leaving.

use super::unstored::save_aside;
use crate::{
    chat::{Beginning, Chat},
    error::{ErrorKind, Result},
    event::Unstored,
    transcripts::{Branch, without_waiting},
};
use session_core::{Entry, SessionId};

/// Enough for turns with many tool rounds, without reading a long session whole.
const MESSAGES_READ_PER_TURN: u64 = 50;

/// What became of a chat that was left.
#[derive(Debug)]
pub struct Departure {
    /// The session was new and stayed empty, so it is gone and cannot be resumed.
    pub is_removed: bool,
    /// Where the words are that the store still did not take.
    pub unstored: Option<Unstored>,
}

impl Chat {
    /// A chat in a new session, with this one's project, agent, model, settings and approvals so far.
    pub async fn start_another(&self) -> Result<Self> {
        let setup = self.setup.separate_copy();
        let beginning = Beginning { project: self.project().clone(), name: None, parent: None };
        let mut chat = setup.start(self.agent.clone(), self.model.clone(), beginning).await?;
        chat.take_settings_of(self);
        Ok(chat)
    }

    /// A chat in another of the user's sessions, with its own agent and model, and with the options
    /// and the approvals so far of this one.
    pub async fn open_another(&self, id: SessionId) -> Result<Self> {
        self.setup.separate_copy().open(id, None).await
    }

    /// A chat in a copy of this session: of the messages before index `before`, or of all. It has
    /// this one's model, settings and approvals so far. The original does not change.
    pub async fn fork(&self, before: Option<u64>) -> Result<Self> {
        let id = self.transcripts().fork(self.id(), before).await?;
        let mut chat = self.open_another(id).await?;
        chat.take_settings_of(self);
        Ok(chat)
    }

    /// This session's tree: its original, with all forks of that.
    pub async fn branches(&self) -> Result<Vec<Branch>> {
        self.transcripts().branches(self.id()).await
    }

    fn take_settings_of(&mut self, other: &Self) {
        self.model = other.model.clone();
        self.recall = other.recall;
        self.web = other.web;
        self.sampling = other.sampling.clone();
    }

    /// Gives the session a title.
    pub async fn rename(&self, title: &str) -> Result<()> {
        self.transcripts().rename(self.id(), title).await
    }

    /// The end of the transcript, with enough in it for the last `turns` turns and usually more.
    pub async fn recent_messages(&mut self, turns: u64) -> Result<Vec<Entry>> {
        self.refresh().await?;
        let wanted = turns.saturating_mul(MESSAGES_READ_PER_TURN);
        let from = self.session().count.saturating_sub(wanted);
        self.transcripts().read_from(self.id(), from).await
    }

    /// Tells the server that the user is done for now. The session can still be resumed. A stalled
    /// store is not waited for.
    pub async fn end_session(&self) -> Result<()> {
        match without_waiting(self.transcripts().end_session(self.id())).await {
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Cancelled) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Stores what is still unsent or, if the store fails or stalls, saves it aside. It also removes
    /// a new session that stayed empty. Call it before a chat is dropped.
    pub async fn leave(&mut self) -> Departure {
        let mut unstored = None;
        if without_waiting(self.view.send_unsent()).await.is_err() {
            let unsent = std::mem::take(&mut self.view.unsent);
            unstored = Some(save_aside(self, &unsent));
        }

        let mut is_removed = false;
        if self.is_new && self.view.is_stored && self.session().count == 0 {
            is_removed =
                without_waiting(self.transcripts().delete_if_empty(self.id())).await.is_ok();
        }
        Departure { is_removed, unstored }
    }
}
