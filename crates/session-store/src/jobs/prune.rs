//! Retention, and erasing one user. Each is planned first, so that a person can be asked.

use crate::{
    error::{Error, Result},
    sessions::Sessions,
    token::Token,
};
use jiff::Timestamp;
use session_core::{SessionId, UserId, wire::SessionInfo};

/// What would be removed, until it is [carried out](Self::carry_out).
#[must_use = "nothing is removed until the plan is carried out"]
pub struct PrunePlan {
    deletions: Vec<PlannedDeletion>,
    tokens: Vec<Token>,
    /// The user who is to be erased whole.
    erased_user: Option<Sessions>,
}

/// A session that a [`PrunePlan`] would delete.
pub struct PlannedDeletion {
    owner: Sessions,
    session: SessionInfo,
}

impl PlannedDeletion {
    /// Whose session it is.
    pub fn user(&self) -> &UserId {
        self.owner.user()
    }

    /// The session, as it was when the plan was made.
    pub fn session(&self) -> &SessionInfo {
        &self.session
    }
}

impl PrunePlan {
    pub(crate) fn older_than(cutoff: Timestamp, users: &[Sessions]) -> Result<Self> {
        let mut deletions = Vec::new();
        for owner in users {
            for session in owner.all()? {
                // Delegated sessions go when their parents do.
                let is_chat = session.parent.is_none() && session.session_id != SessionId::MEMORIES;
                if is_chat && session.updated_at < cutoff {
                    deletions.push(PlannedDeletion { owner: owner.clone(), session });
                }
            }
        }
        Ok(Self { deletions, tokens: Vec::new(), erased_user: None })
    }

    pub(crate) fn whole_user(owner: Sessions) -> Result<Self> {
        let mut deletions = Vec::new();
        for session in owner.all()? {
            deletions.push(PlannedDeletion { owner: owner.clone(), session });
        }

        let mut tokens = owner.store().tokens()?;
        tokens.retain(|token| token.user == *owner.user());
        Ok(Self { deletions, tokens, erased_user: Some(owner) })
    }

    /// The sessions that would be deleted, each with those that it delegated.
    pub fn deletions(&self) -> &[PlannedDeletion] {
        &self.deletions
    }

    /// The tokens that would be revoked.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Removes it all, for good.
    ///
    /// An old session that has grown since the plan was made is in use again: it stays, and `kept`
    /// hears of it. A user who is erased loses every session, even one that is newer than the plan.
    pub fn carry_out(self, kept: &mut dyn FnMut(SessionId)) -> Result<()> {
        if let Some(owner) = &self.erased_user {
            return erase_user(owner, &self.tokens, kept);
        }
        for PlannedDeletion { owner, session } in &self.deletions {
            // A damaged session cannot be counted.
            let at_most = if session.damage.is_some() { u64::MAX } else { session.count };
            delete(owner, session.session_id, at_most, kept)?;
        }
        Ok(())
    }
}

fn erase_user(owner: &Sessions, tokens: &[Token], kept: &mut dyn FnMut(SessionId)) -> Result<()> {
    for token in tokens {
        owner.store().revoke_token(&token.name)?;
    }
    owner.index().clear()?;

    // Listed anew, since the tokens worked until a moment ago.
    for session in owner.all()? {
        delete(owner, session.session_id, u64::MAX, kept)?;
    }
    Ok(())
}

fn delete(
    owner: &Sessions,
    id: SessionId,
    at_most: u64,
    kept: &mut dyn FnMut(SessionId),
) -> Result<()> {
    match owner.delete_unless_longer(id, at_most) {
        Ok(()) | Err(Error::NotFound(_)) => {}
        Err(Error::Invalid(_)) => kept(id),
        Err(error) => return Err(error),
    }
    Ok(())
}
