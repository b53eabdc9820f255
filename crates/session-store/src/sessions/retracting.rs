//! Who may take back whose words, on a shared server.

use super::handle::Sessions;
use crate::{
    audit,
    error::{Error, Result},
    token::TokenRole,
};
use session_core::{Message, SessionId};

const NOT_AN_OWNER: &str = "only an owner's token can take back or replace what another wrote; \
    fork the chat, or ask an owner. Nothing was added.";

impl Sessions {
    /// Fails unless the caller may hide all that the new messages retract. An owner's hiding of
    /// another's words goes into the audit record.
    pub(super) fn admit_retractions(&self, id: SessionId, messages: &[Message]) -> Result<()> {
        // A draft is a fork or an import, which hides nothing that anyone has seen.
        if self.author.is_none() || id.is_draft() {
            return Ok(());
        }

        let mut of_others = 0;
        for message in messages.iter().filter(|message| !message.retracts.is_empty()) {
            if let Some(own_id) = &message.id
                && self.store().position(&self.user, id, own_id)?.is_some()
            {
                continue;
            }
            for key in &message.retracts {
                of_others += u64::from(self.is_anothers(id, key)?);
            }
        }

        if of_others == 0 {
            return Ok(());
        }
        if self.role < TokenRole::Owner {
            return Err(Error::Invalid(NOT_AN_OWNER.into()));
        }
        let record =
            self.audit_record("retract", format!("{of_others} messages of others in {id}"));
        audit::put(self.store(), &record.new_name(), &record)
    }

    pub(super) fn is_anothers(&self, id: SessionId, key: &str) -> Result<bool> {
        let Some(index) = self.store().index_of_key(&self.user, id, key)? else { return Ok(false) };
        let entry = self.store().entry(&self.user, id, index)?;
        Ok(entry
            .is_some_and(|entry| !entry.message.forgotten && entry.message.author != self.author))
    }
}
