//! What is searched: one user's messages, and the text of each.

use crate::{backend::Backend, index::Index, store::Store};
use session_core::{Message, UserId, view};
use std::sync::Arc;

/// One user's messages in a store, with their index.
pub(crate) struct Corpus<'a> {
    pub store: &'a dyn Store,
    pub index: Arc<dyn Index>,
    pub user: &'a UserId,
}

impl<'a> Corpus<'a> {
    pub fn new(backend: &'a Backend, user: &'a UserId) -> Self {
        Self { store: &*backend.store, index: backend.indexes.of(user), user }
    }
}

/// Summaries and lookups only repeat other messages.
pub(super) fn is_searched(message: &Message) -> bool {
    message.summary.is_none() && !message.forgotten && !view::is_lookup(message)
}

/// A message's content and the text attached to it.
pub(super) fn searched_text(message: &Message) -> String {
    let mut text = message.content.clone();
    for attachment in &message.attachments {
        text.push('\n');
        text.push_str(&attachment.name);
        text.push('\n');
        text.push_str(attachment.text.as_deref().unwrap_or_default());
    }
    text
}
