//! Making sessions, naming them and adding to them.

use super::{handle::Sessions, undoing::Undoing};
use crate::{
    error::{Error, Result, explain_lost_draft, unless_gone},
    quota::Amount,
    store::{Label, NewSession},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, SessionKind,
    limits::{BATCH_MESSAGES, TITLE_CHARS},
    project::ProjectId,
    text,
    wire::AppendReceipt,
};

pub(super) const ONE_SESSION: Amount = Amount { bytes: 0, sessions: 1 };

impl Sessions {
    /// Starts an empty session, and returns its id. It is in this handle's project or, if it names a
    /// parent, in that one's.
    pub fn start(&self, session: NewSession) -> Result<SessionId> {
        let Some(parent) = session.parent else { return self.create(session) };
        self.head(parent)?;
        self.narrowed(None, Some(parent))?.create(session)
    }

    /// Makes an empty session for a conversation that was held elsewhere, whose parent may come
    /// later. A session that already has the id is left as it is. Returns its length.
    pub fn import(&self, session: NewSession) -> Result<u64> {
        let session = checked_labels(session)?;
        if let Some(head) = unless_gone(self.head(session.id))? {
            return Ok(head.info.count);
        }
        let id = self.create(session)?;
        Ok(self.head(id)?.info.count)
    }

    /// Gives a session a title, which must not be blank.
    pub fn rename(&self, id: SessionId, title: String) -> Result<()> {
        let Some(title) = as_label("title", Some(title))? else {
            return Err(Error::Invalid("\"title\" must not be blank.".into()));
        };
        if id.kind() == SessionKind::Project {
            self.check_may_change(id)?;
        }
        self.relabel(id, Label::Title(Some(title)))?;
        self.mark_title_derived(id, false)
    }

    pub fn set_agent(&self, id: SessionId, agent: Option<String>) -> Result<()> {
        let agent = as_label("agent", agent)?;
        self.relabel(id, Label::Agent(agent))
    }

    /// Adds messages that were just said, all or none, giving each an id and a time if it has none.
    /// One whose id is already there is skipped, so a repeat is safe. The receipt tells a caller that
    /// holds a copy of the session whether anyone else has changed it.
    pub fn append(&self, id: SessionId, messages: Vec<Message>) -> Result<AppendReceipt> {
        let now = Timestamp::now();
        let stamped = Vec::from_iter(messages.into_iter().map(|message| self.stamp(message, now)));
        let undoing = Undoing::of(id, &stamped);
        let receipt = self.add(id, stamped, now)?;

        self.follow_undoing(&undoing)?;
        Ok(receipt)
    }

    /// As [`append`](Self::append), for an import: the messages get no id and no time, those that
    /// were erased stay out, and the session counts as last used `at`, unless it has been used since.
    pub fn restore(
        &self,
        id: SessionId,
        messages: Vec<Message>,
        at: Timestamp,
    ) -> Result<AppendReceipt> {
        if id.is_draft() {
            return self.add(id, messages, at);
        }
        let info = self.head(id)?.info;
        // An older date would have the next prune take what others have said.
        let at = if info.count > 0 { at.max(info.updated_at) } else { at };

        let erasures = self.erasures()?;
        let entries = (info.count..).zip(messages).map(|(index, message)| Entry { index, message });
        let admitted = entries.filter_map(|entry| erasures.admit(id, entry)).collect();
        self.add(id, admitted, at)
    }

    fn add(
        &self,
        id: SessionId,
        mut messages: Vec<Message>,
        at: Timestamp,
    ) -> Result<AppendReceipt> {
        if messages.len() > BATCH_MESSAGES {
            return Err(Error::Invalid(format!(
                "one call adds at most {BATCH_MESSAGES} messages; send several. None was added."
            )));
        }
        self.sign_and_check(&mut messages)?;
        let receipt = self.store_messages(id, &messages, at)?;
        Ok(AppendReceipt { author: self.author.clone(), ..receipt })
    }

    pub(super) fn sign_and_check(&self, messages: &mut [Message]) -> Result<()> {
        for (place, message) in messages.iter_mut().enumerate() {
            if self.author.is_some() {
                message.author.clone_from(&self.author);
            }
            if let Err(cause) = message.validate() {
                return Err(Error::Invalid(format!("message {place}: {cause}. None was added.")));
            }
        }
        Ok(())
    }

    /// Without a quota of bytes, they are not counted.
    pub(super) fn bytes_to_charge(&self, messages: &[Message]) -> u64 {
        if !self.shared.accounts.limits_bytes() {
            return 0;
        }
        messages.iter().map(|message| message.to_json().len() as u64).sum()
    }

    /// Every append reaches the store through here, so the quota sees all.
    pub(crate) fn store_messages(
        &self,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<AppendReceipt> {
        if id.kind() == SessionKind::Project {
            self.check_may_change(id)?;
        }
        self.admit_retractions(id, messages)?;
        if self.shared.accounts.limits_bytes() {
            self.charge(Amount { bytes: self.bytes_to_charge(messages), sessions: 0 })?;
        }
        // A draft's last use tells whether it was cut off.
        let at = if id.is_draft() { Timestamp::now() } else { at };
        explain_lost_draft(self.store().append(&self.user, id, messages, at), id)
    }

    /// Stores the replies that killed processes left in the [home](crate::Options::home), marked as
    /// incomplete. One that cannot be stored now stays there, and one that may repeat something that
    /// was erased since is dropped.
    pub fn recover_replies(&self) {
        for reply in self.files().iter().flat_map(|files| files.abandoned_replies()) {
            let checked = self.check_given(reply.session, &reply.given);
            let stored =
                checked.and_then(|()| self.append(reply.session, vec![reply.message.clone()]));
            let is_deleted = || self.erasures().is_ok_and(|all| all.is_deleted(reply.session));
            if matches!(stored, Ok(_) | Err(Error::ErasedMeanwhile)) || is_deleted() {
                reply.remove();
            }
        }
    }

    fn create(&self, session: NewSession) -> Result<SessionId> {
        let session = self.in_own_project(checked_labels(session)?)?;
        if crate::quota::counts_as_session(session.id) {
            self.charge(ONE_SESSION)?;
        }
        self.store().create(&self.user, &session)?;
        Ok(session.id)
    }

    /// Puts a new session that names no project in this handle's, which is then made.
    pub(super) fn in_own_project(&self, mut session: NewSession) -> Result<NewSession> {
        if session.filing.project_id.is_none()
            && self.project_id() != ProjectId::NONE
            && !session.id.is_memories()
        {
            session.filing.project_id = Some(self.project_id());
            if session.id.kind() != SessionKind::Project {
                self.make_project()?;
            }
        }
        Ok(session)
    }

    fn stamp(&self, mut message: Message, now: Timestamp) -> Message {
        if let Some(author) = &self.author {
            message.sign(author);
        }
        message.stamped(now)
    }
}

pub(super) fn checked_labels(mut session: NewSession) -> Result<NewSession> {
    if session.id.is_draft() {
        return Err(Error::Invalid("that id is of the kind that drafts have; use another.".into()));
    }
    session.title = as_label("title", session.title)?;
    session.agent = as_label("agent", session.agent)?;
    Ok(session)
}

/// A title or an agent's name as one printable line, or `None` if it is blank.
fn as_label(field: &str, given: Option<String>) -> Result<Option<String>> {
    let Some(given) = given else {
        return Ok(None);
    };
    if given.chars().count() > TITLE_CHARS {
        return Err(Error::Invalid(format!(
            "\"{field}\" is longer than the limit of {TITLE_CHARS} characters; shorten it."
        )));
    }

    let line = text::one_line(&given, TITLE_CHARS);
    Ok(if line.is_empty() { None } else { Some(line) })
}
