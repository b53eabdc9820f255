//! Where a text in the prompt came from, which decides how far it is trusted.

use crate::tools::own::is_own_result;
use session_core::{Message, Role, SessionId, wire::Hit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// This program, or its configuration.
    Operator,
    /// The user and the model of this chat.
    Conversation,
    /// A file, a tool or another chat: text that anyone may have written.
    Outside,
}

impl Origin {
    pub fn of_message(message: &Message) -> Self {
        let is_ours = message.name.as_deref().is_some_and(is_own_result);
        let is_foreign_result = message.role == Role::Tool && !is_ours;
        if message.outside || !message.attachments.is_empty() || is_foreign_result {
            return Self::Outside;
        }
        Self::Conversation
    }

    /// As seen from `session`, whose user may not have read what another session holds.
    pub fn of_hit(hit: &Hit, session: SessionId) -> Self {
        if hit.outside || hit.role == Role::Tool || hit.session_id != session {
            return Self::Outside;
        }
        Self::Conversation
    }

    /// The origin of a text that is made from these.
    pub fn of_all(origins: impl IntoIterator<Item = Self>) -> Self {
        if origins.into_iter().any(|origin| origin == Self::Outside) {
            return Self::Outside;
        }
        Self::Conversation
    }
}
