//! The copy by which a message that was taken back returns to the conversation.

use crate::message::{Entry, Message};

pub(crate) const RESTORES: &str = "restores";

impl Entry {
    /// A new message that says the same. What writing it cost stays with the original.
    pub fn restored(&self) -> Message {
        let mut copy = self.message.clone();
        let original = self.message.restores().map_or(self.key(), Into::into);
        copy.extra.insert(RESTORES.to_owned(), original.into());
        copy.id = None;
        copy.usage = None;
        copy.usage_details = None;
        copy
    }
}

impl Message {
    /// If it is such a copy, the [`Entry::key`] of the first message that said this.
    pub fn restores(&self) -> Option<&str> {
        self.extra.get(RESTORES)?.as_str()
    }
}
