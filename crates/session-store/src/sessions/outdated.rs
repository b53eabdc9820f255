//! Which of a project's memories no longer hold.

use session_core::{Entry, memory::Purpose};
use std::collections::HashSet;

/// The keys of those memories.
#[derive(Default)]
pub(super) struct Outdated {
    /// A later one has taken their place.
    pub replaced: HashSet<String>,
    /// They were saved in a turn that is taken back.
    pub undone: HashSet<String>,
}

impl Outdated {
    /// `entries` are oldest first.
    pub fn among<'a>(
        entries: impl IntoIterator<Item = &'a Entry, IntoIter: DoubleEndedIterator>,
    ) -> Self {
        let mut outdated = Self::default();

        for entry in entries.into_iter().rev() {
            let (key, message) = (entry.key(), &entry.message);
            let is_replaced = outdated.replaced.contains(key.as_ref());
            let is_void = message.forgotten || outdated.undone.contains(key.as_ref());

            if message.purpose() == Some(Purpose::Undo) {
                outdated.undone.extend(message.retracts.iter().filter(|_| !is_replaced).cloned());
            } else if !is_void || is_replaced {
                // What a void memory replaced is in force again, unless a later one replaces both.
                outdated.replaced.extend(message.retracts.iter().cloned());
            }
        }
        outdated
    }

    pub fn includes(&self, entry: &Entry) -> bool {
        self.replaced.contains(entry.key().as_ref()) || self.undone.contains(entry.key().as_ref())
    }
}
