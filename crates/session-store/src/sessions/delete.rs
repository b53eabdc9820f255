//! Deleting a session, with those that it delegated.

use super::handle::Sessions;
use crate::error::{Error, Result, unless_gone};
use session_core::SessionId;

impl Sessions {
    /// Removes a session and those that it delegated, from the store and from search, for good. The
    /// memories that came from it go too.
    pub fn delete(&self, id: SessionId) -> Result<()> {
        if id != SessionId::MEMORIES {
            self.forget_memories_from_session(id)?;
        }
        self.delete_unless_longer(id, u64::MAX)
    }

    /// As [`delete`](Self::delete), but fails with [`Error::Invalid`] if it has any message.
    pub fn delete_if_empty(&self, id: SessionId) -> Result<()> {
        self.delete_unless_longer(id, 0)
    }

    /// Fails with [`Error::Invalid`] if the session itself has more than `at_most` messages.
    pub(crate) fn delete_unless_longer(&self, id: SessionId, at_most: u64) -> Result<()> {
        // A session's children are known only while it is there.
        let mut descendants = self.children(id)?;
        if !self.store().delete(&self.user, id, at_most)? {
            return Err(Error::Invalid("the session is not empty, so it was kept.".into()));
        }
        self.index().remove(id)?;

        while let Some(descendant) = descendants.pop() {
            let children = self.children(descendant)?;
            if unless_gone(self.store().delete(&self.user, descendant, u64::MAX))?.is_some() {
                descendants.extend(children);
            }
            self.index().remove(descendant)?;
        }
        Ok(())
    }

    /// A session that is not there has none to erase: its memories may have been imported alone, or
    /// spared when it was pruned.
    fn forget_memories_from_session(&self, id: SessionId) -> Result<()> {
        if let Err(gone @ Error::NotFound(_)) = self.head(id) {
            return Err(gone);
        }
        self.forget_memories_from(|source| source.session_id == id)
    }

    /// Damage must not keep a session from being deleted.
    fn children(&self, id: SessionId) -> Result<Vec<SessionId>> {
        match self.store().children(&self.user, id) {
            Err(Error::Damaged { .. }) => Ok(Vec::new()),
            children => children,
        }
    }
}
