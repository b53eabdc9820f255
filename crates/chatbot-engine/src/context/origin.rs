//! Where a text in the prompt came from, which decides how far it is trusted.

use session_core::{Message, recall::Quotation, view};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user and the model, in this chat or another, and our configuration.
    Conversation,
    /// A file or a tool: text that anyone may have written.
    Outside,
}

impl Origin {
    pub fn of_message(message: &Message) -> Self {
        if view::holds_outside_text(message) { Self::Outside } else { Self::Conversation }
    }

    pub fn of_quotations(quotations: &[Quotation]) -> Self {
        let has_outside_text = quotations.iter().any(|quotation| quotation.outside);
        if has_outside_text { Self::Outside } else { Self::Conversation }
    }

    /// The origin of a text that is made from these.
    pub fn of_all(origins: impl IntoIterator<Item = Self>) -> Self {
        if origins.into_iter().any(|origin| origin == Self::Outside) {
            return Self::Outside;
        }
        Self::Conversation
    }
}
