//! Making a session whole or not at all. It is filled as a draft, which no listing or search shows,
//! and then takes its real id in one step.

use super::{
    handle::Sessions,
    wall::Wall,
    write::{ONE_SESSION, checked_labels},
};
use crate::{
    error::{Error, Result, explain_lost_draft, unless_gone},
    quota::Amount,
    store::NewSession,
};
use jiff::{SignedDuration, Timestamp};
use session_core::{SessionId, SessionKind};

/// Small, because on SQLite everyone waits while a page is written.
const FORK_PAGE_BYTES: usize = 128 * 1024;
/// A draft that has not grown for this long was cut off.
const DRAFT_LIFE: SignedDuration = SignedDuration::from_hours(1);

impl Sessions {
    /// Starts a draft for the session `id`, and returns the draft's own id, or `None` if that session
    /// is there already. Add to it with [`restore`](Self::restore), and then
    /// [`publish`](Self::publish) it.
    pub fn start_draft(&self, id: SessionId) -> Result<Option<SessionId>> {
        if unless_gone(self.head(id))?.is_some() {
            return Ok(None);
        }
        self.new_draft().map(Some)
    }

    /// Makes `session` from a draft's messages. If another has taken the id meanwhile, the draft is
    /// dropped. Returns the session's length.
    pub fn publish(&self, draft: SessionId, session: NewSession) -> Result<u64> {
        if !draft.is_draft() {
            return Err(Error::Invalid(format!("{draft} is not the id of a draft.")));
        }
        let session = checked_labels(session)?;
        // A repeat after a lost answer finds the session, and no draft.
        if let Some(head) = unless_gone(self.head(session.id))? {
            self.discard(draft);
            return Ok(head.info.count);
        }
        if session.id.kind() == SessionKind::Project {
            self.check_has_all_projects()?;
        }
        let session = self.in_own_project(session)?;
        let published = self.store().publish(&self.user, draft, &session);
        if !explain_lost_draft(published, draft)? {
            self.discard(draft);
        }
        // The draft had no id that the record could name.
        self.enforce(self.find_due([session.id])?)?;
        Ok(unless_gone(self.head(session.id))?.map_or(0, |head| head.info.count))
    }

    /// Copies the first `count` messages, or all, into a new session, and returns its id.
    pub fn fork(&self, id: SessionId, count: Option<u64>) -> Result<SessionId> {
        let account = self.shared.accounts.of(&self.user);
        let _one_at_a_time = account.forking.lock();

        if !id.is_chat() {
            return Err(Error::Invalid("only a chat can be forked.".into()));
        }
        let head = self.head(id)?;
        let count = count.unwrap_or(u64::MAX).min(head.info.count);
        if count == head.info.count && self.shared.accounts.limits_bytes() {
            let whole = Amount { bytes: self.store().size(&self.user, id)?, sessions: 1 };
            self.shared.accounts.check_room(self.store(), &self.user, whole)?;
        }

        // With no message of the original's, no erasure of one would reach its title.
        let title = if count == 0 { None } else { self.title_for_fork_of(&head)? };
        let mut filing = head.filing;
        filing.title_is_derived &= title.is_some();
        filing.forked_from = Some(id);
        let standing = Wall::new(self)?.standing_of(id)?;
        filing.family = standing.map(|standing| standing.family);
        // A delegate's session is private through its parent, and its fork has none.
        filing.private =
            standing.and_then(|standing| standing.is_private.then_some(true)).or(filing.private);
        filing.forked_at = Some(count);
        // No other program has a log of the fork, or a history that belongs in it.
        filing.source = None;
        filing.api = None;
        filing.tags.remove(session_core::filing::PINNED);
        // Otherwise a JSON folder would date it by its first message, like all of its siblings.
        let created_at = Some(Timestamp::now());
        let agent = head.info.agent;
        let fork = NewSession { title, agent, filing, created_at, ..NewSession::new() };
        let fork_id = fork.id;
        self.create_whole(fork, |draft| {
            self.walk_in_pages(id, count, FORK_PAGE_BYTES, |entries| {
                let messages: Vec<_> = entries.into_iter().map(|entry| entry.message).collect();
                self.store_messages(draft, &messages, Timestamp::now())?;
                Ok(())
            })
        })?;
        Ok(fork_id)
    }

    /// Makes `session` from what `fill` adds to the draft whose id it is given.
    pub(crate) fn create_whole(
        &self,
        session: NewSession,
        fill: impl FnOnce(SessionId) -> Result<()>,
    ) -> Result<()> {
        let draft = self.new_draft()?;
        let made = fill(draft).and_then(|()| self.publish(draft, session));
        if made.is_err() {
            self.discard(draft);
        }
        explain_lost_draft(made, draft)?;
        Ok(())
    }

    fn new_draft(&self) -> Result<SessionId> {
        let now = Timestamp::now();
        for draft in self.store().drafts(&self.user)? {
            if now.duration_since(draft.updated_at) > DRAFT_LIFE {
                self.discard(draft.id);
            }
        }

        self.charge(ONE_SESSION)?;
        let draft = NewSession { id: SessionId::random_draft(), ..NewSession::new() };
        self.store().create(&self.user, &draft)?;
        Ok(draft.id)
    }

    /// One that stays is removed later, by an erasure or by its age.
    fn discard(&self, draft: SessionId) {
        let _ = self.remove_whole(draft);
        self.shared.accounts.forget_usage(&self.user);
    }
}
