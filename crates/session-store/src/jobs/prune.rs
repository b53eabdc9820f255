//! Retention, and erasing one user. Each is planned first, so that a person can be asked.

use crate::{error::Result, sessions::Sessions, token::Token};
use jiff::Timestamp;
use session_core::{SessionId, UserId, erasure::Erasure, wire::SessionInfo};

/// What would be removed, until it is [carried out](Self::carry_out).
#[must_use = "nothing is removed until the plan is carried out"]
pub struct PrunePlan {
    deletions: Vec<PlannedDeletion>,
    tokens: Vec<Token>,
    scope: Scope,
}

enum Scope {
    OlderThan(Timestamp),
    WholeUser(Sessions),
}

/// A session that a [`PrunePlan`] would delete.
pub struct PlannedDeletion {
    owner: Sessions,
    session: SessionInfo,
}

impl PlannedDeletion {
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
            for session in owner.idle_chats(cutoff)? {
                deletions.push(PlannedDeletion { owner: owner.clone(), session });
            }
        }
        Ok(Self { deletions, tokens: Vec::new(), scope: Scope::OlderThan(cutoff) })
    }

    pub(crate) fn whole_user(owner: Sessions) -> Result<Self> {
        let mut deletions = Vec::new();
        for session in owner.all()?.into_iter().filter(|session| !session.session_id.is_facts()) {
            deletions.push(PlannedDeletion { owner: owner.clone(), session });
        }

        let mut tokens = owner.store().tokens()?;
        tokens.retain(|token| token.user == *owner.user());
        Ok(Self { deletions, tokens, scope: Scope::WholeUser(owner) })
    }

    /// The sessions that would be deleted, each with those that it delegated.
    pub fn deletions(&self) -> &[PlannedDeletion] {
        &self.deletions
    }

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Removes it all, as [`Sessions::erase`] does.
    ///
    /// An old session that was used since the plan was made stays, and `kept` hears of it. A user
    /// who is erased loses every session, even one that is newer than the plan.
    pub fn carry_out(self, kept: &mut dyn FnMut(SessionId)) -> Result<Erasure> {
        let cutoff = match self.scope {
            Scope::WholeUser(owner) => return owner.erase_user(),
            Scope::OlderThan(cutoff) => cutoff,
        };

        let mut total = Erasure::default();
        for of_one_user in self.deletions.chunk_by(|a, b| a.user() == b.user()) {
            let planned: Vec<_> = of_one_user.iter().map(PlannedDeletion::session).collect();
            let (erasure, in_use) = of_one_user[0].owner.prune(&planned, cutoff)?;
            in_use.into_iter().for_each(&mut *kept);

            total.sessions += erasure.sessions;
            total.messages += erasure.messages;
            total.copies.extend(erasure.copies);
            total.unfinished.extend(erasure.unfinished);
            total.out_of_reach.extend(erasure.out_of_reach);
        }
        total.unfinished.dedup();
        total.out_of_reach.dedup();
        Ok(total)
    }
}
