//! A memory that was saved in a turn goes when the turn is taken back, and returns with it.

use super::{Sessions, outdated::Outdated};
use crate::error::Result;
use jiff::Timestamp;
use session_core::{Message, Role, SessionId, memory::Purpose};

/// What some new messages do to the earlier ones of their chat.
pub(super) struct Undoing {
    chat: SessionId,
    taken_back: Vec<String>,
    /// The keys of the originals of the user's messages that return.
    restored: Vec<String>,
}

impl Undoing {
    pub fn of(chat: SessionId, messages: &[Message]) -> Self {
        let users = messages.iter().filter(|message| message.role == Role::User);

        Self {
            chat,
            taken_back: messages.iter().flat_map(|message| message.retracts.clone()).collect(),
            restored: users.filter_map(|message| Some(message.restores()?.to_owned())).collect(),
        }
    }
}

impl Sessions {
    pub(super) fn follow_undoing(
        &self,
        Undoing { chat, taken_back, restored }: &Undoing,
    ) -> Result<()> {
        if !chat.is_chat() || chat.is_draft() || (taken_back.is_empty() && restored.is_empty()) {
            return Ok(());
        }
        let session = self.project_of(*chat)?.memories();
        let entries = self.memory_entries(session)?;
        let saved_here = Vec::from_iter(entries.iter().filter(|entry| {
            entry.message.derived_from.iter().any(|source| source.session_id == *chat)
        }));
        if saved_here.is_empty() {
            return Ok(());
        }

        let outdated = Outdated::among(&entries);
        let taken_back = taken_back
            .iter()
            .map(|key| self.original_key(*chat, key))
            .collect::<Result<Vec<_>>>()?;
        let mut messages = Vec::new();
        for memory in saved_here {
            let id = memory.key().into_owned();
            let source = self.original_key(*chat, &super::withheld::source_key(&memory.message))?;

            if restored.contains(&source) && outdated.undone.contains(&id) {
                let undos =
                    entries.iter().filter(|entry| entry.message.purpose() == Some(Purpose::Undo));
                let own = undos.filter(|undo| undo.message.retracts.contains(&id));
                messages
                    .push(Message::retraction(own.map(|undo| undo.key().into_owned()).collect()));
            } else if taken_back.contains(&source) && !outdated.undone.contains(&id) {
                let mut undo = Message::retraction(vec![id]);
                undo.set_purpose(Purpose::Undo);
                messages.push(undo);
            }
        }

        let now = Timestamp::now();
        let stamped = Vec::from_iter(messages.into_iter().map(|message| message.stamped(now)));
        if !stamped.is_empty() {
            self.store().append(&self.user, session, &stamped, now)?;
        }
        Ok(())
    }

    /// A message that was restored is a copy, with a key of its own.
    fn original_key(&self, chat: SessionId, key: &str) -> Result<String> {
        let index = self.store().index_of_key(&self.user, chat, key)?;
        let entry =
            index.map(|index| self.store().entry(&self.user, chat, index)).transpose()?.flatten();

        Ok(entry.as_ref().and_then(|entry| entry.message.restores()).unwrap_or(key).to_owned())
    }
}
