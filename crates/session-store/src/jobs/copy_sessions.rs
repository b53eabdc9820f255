//! Copying one store's sessions to another. It adds what the target lacks and has not erased, so it
//! can be run again.

use super::copy::CopyReport;
use crate::{
    audit,
    error::{Error, Result, unless_gone},
    progress::Progress,
    sessions::{Due, ERASE_USER, Merge, Relabellings, Sessions, Shared},
    store::{Book, Head, Label, NewSession, Span},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId,
    erasure::{ErasureRecord, Erasures},
    filing::Filing,
    project::ProjectId,
    wire::SessionInfo,
};
use std::sync::Arc;

const MESSAGES_DIFFER: &str = "the target holds other messages under this id, \
    or the source repeats a message id; repair one of them, and copy again.";

/// One user's sessions on their way.
struct UserCopy<'a> {
    from: &'a Sessions,
    to: Sessions,
    /// What the target keeps out.
    erasures: Erasures,
    /// When the target erased the user. Nothing from before that comes in.
    erased_at: Option<Timestamp>,
    relabelled_here: Relabellings,
    relabelled_there: Relabellings,
    /// What the source has markers for. Format 2 kept no record of most of them.
    due: Due,
}

pub(crate) fn copy_sessions(
    users: &[Sessions],
    target: &Arc<Shared>,
    report: &dyn Fn(Progress),
) -> Result<CopyReport> {
    let listed: Vec<Vec<SessionInfo>> =
        users.iter().map(in_copying_order).collect::<Result<_>>()?;
    // A session counts as one more than its messages, so that empty ones show too.
    let total = listed.iter().flatten().map(|session| session.count + 1).sum();
    let mut done = 0;
    let mut advance = |count| {
        done += count;
        report(Progress::new("Copying", done, total));
    };

    let mut copied = CopyReport::default();
    for (from, sessions) in users.iter().zip(listed) {
        let mut copy = UserCopy::new(from, Sessions::new(target.clone(), from.user().clone()))?;
        for SessionInfo { session_id: id, .. } in sessions {
            match copy.copy_session(id, &mut copied, &mut advance) {
                Ok(()) | Err(Error::NotFound(_)) => {}
                Err(error @ (Error::Damaged { .. } | Error::Invalid(_))) => {
                    copied.faults.push(format!("session {id} of {}: {error}", from.user()));
                }
                Err(error) => return Err(Error::CopyStopped(Box::new(error))),
            }
            advance(1);
        }
        // Last, since the source may hold what was said in a session after it was deleted.
        copy.copy_readings()?;
        copy.copy_erasures(&mut copied)?;
    }
    Ok(copied)
}

/// Parents come before the sessions that they delegated.
fn in_copying_order(sessions: &Sessions) -> Result<Vec<SessionInfo>> {
    let mut all = sessions.all()?;
    all.sort_by_key(|session| (session.parent.is_some(), session.created_at));
    Ok(all)
}

impl<'a> UserCopy<'a> {
    fn new(from: &'a Sessions, to: Sessions) -> Result<Self> {
        to.reconcile_now()?;
        let mut records = to.whole_erasures()?.records().clone();
        for (name, record) in from.erasures()?.records() {
            let restored = record.restored.clone();
            records.entry(*name).or_insert(ErasureRecord { restored, ..ErasureRecord::default() });
        }

        // One that the source knows of has taken all there that it was meant to.
        let here = audit::all(from.store(), Some(from.user()))?;
        let mut there = audit::all(to.store(), Some(to.user()))?;
        there.retain(|one| one.1.action == ERASE_USER && !here.contains(one));
        Ok(Self {
            erasures: Erasures::new(records),
            erased_at: there.last().map(|(_, record)| record.at),
            relabelled_here: from.relabellings()?,
            relabelled_there: to.relabellings()?,
            due: Due::default(),
            from,
            to,
        })
    }

    fn copy_session(
        &mut self,
        id: SessionId,
        copied: &mut CopyReport,
        advance: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let head = self.from.head(id)?;
        let used_at = head.info.updated_at;
        if let Some(there) = unless_gone(self.to.head(id))? {
            self.check_is_same_session(&head, &there)?;
            self.copy_labels(&head, &there)?;
            self.copy_messages(&head, id, used_at.max(there.info.updated_at), copied, advance)?;
        } else if self.stays_out(&head)? {
            advance(head.info.count);
            copied.left_out += head.info.count;
            return Ok(());
        } else {
            self.to.clone().create_whole(self.session_like(&head), |draft| {
                self.copy_messages(&head, draft, used_at, copied, advance)
            })?;
        }
        copied.sessions += usize::from(!id.is_facts());
        Ok(())
    }

    /// Whether the target has erased all of it.
    fn stays_out(&self, head: &Head) -> Result<bool> {
        let id = head.info.session_id;
        if self.erased_at.is_some_and(|erased_at| head.info.updated_at <= erased_at) {
            return Ok(true);
        }
        let mut stays_out = self.erasures.is_deleted(id);
        if stays_out {
            self.from.walk(id, head.info.count, |entries| {
                stays_out &=
                    entries.into_iter().all(|entry| self.erasures.admit(id, entry).is_none());
                Ok(())
            })?;
        }
        Ok(stays_out)
    }

    /// Two chats that begin differently have their id in common by mistake. Memories are many chats',
    /// and each store may have begun a folder's project by itself.
    fn check_is_same_session(&self, here: &Head, there: &Head) -> Result<()> {
        let id = here.info.session_id;
        if ProjectId::of_part(id).is_some()
            || id.is_facts()
            || self.erasures.is_deleted(id)
            || here.info.count.min(there.info.count) == 0
        {
            return Ok(());
        }
        let first_of = |sessions: &Sessions| sessions.store().entry(sessions.user(), id, 0);
        let is_same = first_of(self.from)?.zip(first_of(&self.to)?).is_none_or(|(own, other)| {
            let is_erased = own.message.forgotten || other.message.forgotten;
            own.key() == other.key() && (is_erased || own.message.content == other.message.content)
        });
        if is_same || self.from.erasures()?.is_deleted(id) {
            return Ok(());
        }
        Err(Error::Invalid(MESSAGES_DIFFER.into()))
    }

    /// The later change of a label holds.
    fn copy_labels(&self, here: &Head, there: &Head) -> Result<()> {
        let id = here.info.session_id;
        // Where it stands has a time of its own, which a later tag must not overrule.
        let (mut own_filing, mut other_filing) = (here.filing.clone(), there.filing.clone());
        other_filing.merge_place(&own_filing);
        own_filing.take_place_of(&other_filing);
        self.to.move_to(id, &there.filing, &other_filing)?;
        for (own, other) in
            labels_of(here, own_filing).into_iter().zip(labels_of(there, other_filing))
        {
            if own != other
                && let Some(time) = self.relabelled_here.time_of(id, &own)
                && Some(time) > self.relabelled_there.time_of(id, &other)
            {
                self.to.relabel_as_of(id, own, time)?;
            }
        }
        Ok(())
    }

    /// Adds what the session `target` lacks of the one that `head` describes, and verifies all of it.
    fn copy_messages(
        &mut self,
        head: &Head,
        target: SessionId,
        used_at: Timestamp,
        copied: &mut CopyReport,
        advance: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let id = head.info.session_id;
        let mut merge = Merge::into(&self.to, target)?;
        let mut added = 0;
        self.from.walk(id, head.info.count, |entries| {
            advance(entries.len() as u64);
            let new = merge.take_new(entries)?.into_iter();
            let new: Vec<Message> =
                new.filter_map(|entry| self.erasures.admit(id, entry)).collect();
            if let Some(count) = merge.add(&new, used_at)? {
                self.verify(target, count, &new)?;
            }
            added += new.len() as u64;
            Ok(())
        })?;

        let (alike, differing) = (merge.known + added, merge.differing);
        self.due.changes.append(&mut merge.into_due().changes);
        if differing > 0 {
            return Err(Error::Invalid(MESSAGES_DIFFER.into()));
        }
        copied.messages += alike;
        copied.left_out += head.info.count.saturating_sub(alike);
        Ok(())
    }

    /// The session, which has `count` messages, must end in these.
    fn verify(&self, id: SessionId, count: u64, added: &[Message]) -> Result<()> {
        let length = added.len() as u64;
        let span = Span::starting(count.saturating_sub(length), length, usize::MAX);
        let there: Vec<Entry> = self.to.read_span(id, &span)?.messages;
        if !there.iter().map(|entry| &entry.message).eq(added) {
            return Err(Error::Invalid(MESSAGES_DIFFER.into()));
        }
        Ok(())
    }

    fn session_like(&self, head: &Head) -> NewSession {
        let id = head.info.session_id;
        let erased = self.erasures.in_force();
        let mut filing = head.filing.clone();
        if erased.unfiled.contains(&id) {
            filing.tags.clear();
            filing.forget_folder();
        }
        NewSession {
            id,
            title: head.given_title().filter(|_| !erased.untitled.contains(&id)).map(str::to_owned),
            agent: head.info.agent.clone(),
            parent: head.info.parent,
            filing,
            created_at: Some(head.info.created_at),
            updated_at: Some(head.info.updated_at),
        }
    }

    /// So that nobody pays twice for reading a chat.
    fn copy_readings(&self) -> Result<()> {
        let book = Book::readings_of(self.from.user());

        for (name, record) in self.from.store().records(book)? {
            if name.parse().is_ok_and(|chat| self.to.head(chat).is_ok()) {
                self.to.store().swap_record(book, &name, None, &record)?;
            }
        }
        Ok(())
    }

    fn copy_erasures(self, copied: &mut CopyReport) -> Result<()> {
        let erasures = self.from.whole_erasures()?;
        let records = erasures.records().iter();
        let records = records.map(|(name, record)| (*name, self.from.for_another_store(record)));
        let erased = self.to.add_erasures(records.collect())?;
        copied.erased_sessions += erased.sessions;
        copied.faults.extend(erased.unfinished);
        copied.faults.extend(self.to.enforce(self.due)?.unfinished);
        Ok(())
    }
}

fn labels_of(head: &Head, filing: Filing) -> [Label; 3] {
    [
        Label::Title(head.given_title().map(str::to_owned)),
        Label::Agent(head.info.agent.clone()),
        Label::Filing(filing),
    ]
}
