//! One account's turns that are running, and what is kept of its latest chats between turns.

use crate::{
    failure::{Failure, Result},
    turn::{Audience, Progress, Turn},
};
use axum::http::StatusCode;
use chatbot_engine::Chat;
use parking_lot::Mutex;
use session_core::SessionId;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const OPEN_TURNS: usize = 256;
const CHATS_KEPT: usize = 8;
const BUSY: &str = "a reply is still being written in this chat; wait for it, or stop it";

pub(crate) struct Turns {
    places: Arc<Semaphore>,
    running: Arc<Mutex<HashMap<SessionId, Arc<Turn>>>>,
    /// Oldest first.
    idle: Mutex<VecDeque<IdleChat>>,
}

/// The chat keeps its model and approvals, and the turn its reasoning and failure, which are not stored.
struct IdleChat {
    chat: Chat,
    last_turn: Option<Arc<Turn>>,
}

/// The right to change one session. Dropping it ends its turn.
pub(crate) struct Claim {
    pub turn: Arc<Turn>,
    session: Option<SessionId>,
    running: Arc<Mutex<HashMap<SessionId, Arc<Turn>>>>,
    _place: OwnedSemaphorePermit,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            places: Arc::new(Semaphore::new(OPEN_TURNS)),
            running: Arc::default(),
            idle: Mutex::default(),
        }
    }
}

impl Turns {
    /// The claim is for no session yet.
    pub fn admit(&self, turn: Turn) -> Result<Claim> {
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            let message =
                format!("the limit of {OPEN_TURNS} turns at once is reached; wait for one to end");
            return Err(Failure::too_many(message));
        };
        Ok(Claim {
            turn: Arc::new(turn),
            session: None,
            running: self.running.clone(),
            _place: place,
        })
    }

    pub fn running(&self, id: SessionId) -> Option<Arc<Turn>> {
        self.running.lock().get(&id).cloned()
    }

    /// A request with no session id claims a chat to see whether it is its own, and lets go of it if not.
    /// That must not get the chat's real caller refused.
    pub async fn wait_for_lookups(&self, id: SessionId) {
        let has_begun = |progress: &Progress| progress.is_over || !progress.model.is_empty();
        while let Some(turn) = self.running(id).filter(|turn| !has_begun(&turn.progress.borrow())) {
            turn.wait_until(has_begun).await;
        }
    }

    pub fn take_chat(&self, id: SessionId) -> Option<Chat> {
        let mut idle = self.idle.lock();
        let place = idle.iter().position(|one| one.chat.id() == id)?;
        idle.remove(place).map(|one| one.chat)
    }

    pub fn keep(&self, chat: Chat, last_turn: Option<Arc<Turn>>) {
        self.take_chat(chat.id());
        if last_turn.as_ref().is_some_and(|turn| turn.audience == Audience::Program) {
            return;
        }
        let mut idle = self.idle.lock();
        if idle.len() == CHATS_KEPT {
            idle.pop_front();
        }
        idle.push_back(IdleChat { chat, last_turn });
    }

    /// `count` is the session's length now. A turn that others have written after is not the last.
    pub fn last_turn(&self, id: SessionId, count: u64) -> Option<Arc<Turn>> {
        let idle = self.idle.lock();
        let IdleChat { chat, last_turn } = idle.iter().find(|one| one.chat.id() == id)?;
        last_turn.clone().filter(|_| chat.session().count >= count)
    }

    pub fn model_of(&self, id: SessionId) -> Option<String> {
        if let Some(turn) = self.running(id) {
            return Some(turn.progress.borrow().model.clone());
        }
        let idle = self.idle.lock();
        Some(idle.iter().find(|one| one.chat.id() == id)?.chat.model().label().to_owned())
    }

    /// Whether it may search the web, if it is at hand.
    pub fn web_of(&self, id: SessionId) -> Option<bool> {
        if let Some(turn) = self.running(id) {
            return Some(turn.progress.borrow().searches_web);
        }
        Some(self.idle.lock().iter().find(|one| one.chat.id() == id)?.chat.searches_web())
    }

    /// For when they may hold erased words, or old settings.
    pub fn drop_idle(&self) {
        self.idle.lock().clear();
    }
}

impl Claim {
    pub fn take(&mut self, id: SessionId) -> Result<()> {
        if self.session == Some(id) {
            return Ok(());
        }
        let mut running = self.running.lock();
        if running.contains_key(&id) {
            return Err(Failure::new(StatusCode::CONFLICT, BUSY));
        }
        running.insert(id, self.turn.clone());
        if let Some(former) = self.session.replace(id) {
            running.remove(&former);
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(id) = self.session {
            self.running.lock().remove(&id);
        }
        self.turn.progress.send_modify(|progress| progress.is_over = true);
    }
}
