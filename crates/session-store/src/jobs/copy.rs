//! Copying one store to another. It only ever adds what the target lacks, so it can be run again.

use crate::{
    audit,
    error::{Error, Result, unless_gone},
    progress::Progress,
    sessions::{Change, Sessions, Shared},
    store::{Head, Label, NewSession, SETTINGS, Span, Store},
};
use jiff::Timestamp;
use session_core::{Entry, SessionId, UserId, wire::SessionInfo};
use std::{collections::HashSet, sync::Arc};

const MESSAGES_DIFFER: &str = "the target holds other messages under this id, \
    or the source repeats a message id; mend one of them, and copy again.";

/// What [`SessionStore::copy_to`](crate::SessionStore::copy_to) did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CopyReport {
    /// How many sessions the source has.
    pub sessions: usize,
    /// How many messages both stores now hold alike.
    pub messages: u64,
    /// How many tokens the source has.
    pub tokens: usize,
    /// What could not be copied, a line for each. All else was copied and verified.
    pub faults: Vec<String>,
}

pub(crate) fn copy_sessions(
    users: &[Sessions],
    target: &Arc<Shared>,
    report: &dyn Fn(Progress),
) -> Result<CopyReport> {
    let all = in_copying_order(users)?;
    let mut copied = CopyReport { sessions: all.len(), ..CopyReport::default() };

    // A session counts as one more than its messages, so that empty ones show too.
    let total = all.iter().map(|(_, session)| session.count + 1).sum();
    let mut done = 0;
    let mut advance = |count| {
        done += count;
        report(Progress::new("Copying", done, total));
    };

    for (from, session) in all {
        let id = session.session_id;
        let to = Sessions::new(target.clone(), from.user().clone());
        match copy_session(from, &to, id, &mut advance) {
            Ok(count) => copied.messages += count,
            Err(Error::NotFound(_)) => {}
            Err(error @ (Error::Damaged { .. } | Error::Invalid(_))) => {
                copied.faults.push(format!("session {id} of {}: {error}", from.user()));
            }
            Err(error) => return Err(Error::CopyStopped(Box::new(error))),
        }
        advance(1);
    }
    Ok(copied)
}

pub(crate) fn copy_tokens(
    source: &dyn Store,
    target: &dyn Store,
    only: Option<&UserId>,
    copied: &mut CopyReport,
) -> Result<()> {
    for token in source.tokens()? {
        if only.is_some_and(|user| *user != token.user) {
            continue;
        }
        copied.tokens += 1;

        let was_added = target.add_token(&token)?;
        if !was_added && target.token(&token.hash)?.is_none() {
            copied.faults.push(format!("the target has another token named {}", token.name));
        }
    }
    Ok(())
}

pub(crate) fn copy_audit(
    source: &dyn Store,
    target: &dyn Store,
    only: Option<&UserId>,
) -> Result<()> {
    let there: HashSet<String> =
        audit::all(target, only)?.into_iter().map(|(name, _)| name).collect();
    for (name, record) in audit::all(source, only)? {
        if !there.contains(&name) {
            audit::put(target, &name, &record)?;
        }
    }
    Ok(())
}

/// A setting that the target already has is left as it is.
pub(crate) fn copy_settings(source: &dyn Store, target: &dyn Store) -> Result<()> {
    for name in SETTINGS {
        let value = source.setting(name)?;
        let is_set_there = target.setting(name)?.is_some();
        if let Some(value) = value
            && !is_set_there
        {
            target.set_setting(name, &value)?;
        }
    }
    Ok(())
}

/// Parents come before the sessions that they delegated.
fn in_copying_order(users: &[Sessions]) -> Result<Vec<(&Sessions, SessionInfo)>> {
    let mut all = Vec::new();
    for sessions in users {
        for session in sessions.all()? {
            all.push((sessions, session));
        }
    }
    all.sort_by_key(|(_, session)| (session.parent.is_some(), session.created_at));
    Ok(all)
}

/// Returns how many messages both stores now hold alike.
fn copy_session(
    from: &Sessions,
    to: &Sessions,
    id: SessionId,
    advance: &mut dyn FnMut(u64),
) -> Result<u64> {
    let head = from.head(id)?;
    let Some(there) = unless_gone(to.head(id))? else {
        let used_at = head.info.updated_at;
        to.create_whole(session_like(&head), |draft| {
            copy_messages(from, &head, to, draft, used_at, advance)
        })?;
        return Ok(head.info.count);
    };

    if there.given_title() != head.given_title() || there.info.agent != head.info.agent {
        let NewSession { title, agent, .. } = session_like(&head);
        to.store().label(to.user(), id, Label::Title(title))?;
        to.store().label(to.user(), id, Label::Agent(agent))?;
    }
    if there.filing != head.filing {
        to.store().label(to.user(), id, Label::Filing(head.filing.clone()))?;
    }
    if id == SessionId::MEMORIES {
        merge_memories(from, to, advance)?;
    } else {
        let used_at = head.info.updated_at.max(there.info.updated_at);
        copy_messages(from, &head, to, id, used_at, advance)?;
    }
    Ok(head.info.count)
}

/// Adds what the session `target` lacks of the one that `head` describes, and verifies all of it.
fn copy_messages(
    from: &Sessions,
    head: &Head,
    to: &Sessions,
    target: SessionId,
    used_at: Timestamp,
    advance: &mut dyn FnMut(u64),
) -> Result<()> {
    from.walk(head.info.session_id, head.info.count, |entries| {
        let there = copy_page(&entries, to, target, used_at)?;
        advance(entries.len() as u64);
        if there != entries {
            return Err(Error::Invalid(MESSAGES_DIFFER.into()));
        }
        Ok(())
    })
}

/// The target may have memories of its own, so these are known by their ids and not their places.
fn merge_memories(from: &Sessions, to: &Sessions, advance: &mut dyn FnMut(u64)) -> Result<()> {
    let mut erased = HashSet::new();
    from.walk(SessionId::MEMORIES, u64::MAX, |entries| {
        advance(entries.len() as u64);
        let messages: Vec<_> = entries.into_iter().map(|entry| entry.message).collect();
        for message in messages.iter().filter(|message| message.forgotten) {
            erased.extend(message.id.clone());
        }
        to.store_messages(SessionId::MEMORIES, &messages, Timestamp::now())?;
        Ok(())
    })?;

    let mut indexes = Vec::new();
    to.walk(SessionId::MEMORIES, u64::MAX, |mut entries| {
        entries.retain(|entry| !entry.message.forgotten && erased.contains(entry.key().as_ref()));
        indexes.extend(entries.iter().map(|entry| entry.index));
        Ok(())
    })?;
    to.erase_copied(SessionId::MEMORIES, &indexes, &[])
}

fn session_like(head: &Head) -> NewSession {
    NewSession {
        id: head.info.session_id,
        title: head.given_title().map(str::to_owned),
        agent: head.info.agent.clone(),
        parent: head.info.parent,
        filing: head.filing.clone(),
        created_at: Some(head.info.created_at),
        updated_at: Some(head.info.updated_at),
    }
}

/// Returns what the target then holds in the place of `entries`.
fn copy_page(
    entries: &[Entry],
    to: &Sessions,
    id: SessionId,
    updated_at: Timestamp,
) -> Result<Vec<Entry>> {
    let Some(first) = entries.first() else {
        return Ok(Vec::new());
    };
    let span = Span::starting(first.index, entries.len() as u64, usize::MAX);
    let mut there = to.read_span(id, &span)?.messages;

    let (erased, stripped) = erased_since_copied(entries, &there);
    if !erased.is_empty() || !stripped.is_empty() {
        to.erase_copied(id, &erased, &stripped)?;
        there = to.read_span(id, &span)?.messages;
    }

    if let Some(missing) = entries.strip_prefix(there.as_slice())
        && !missing.is_empty()
    {
        let messages: Vec<_> = missing.iter().map(|entry| entry.message.clone()).collect();
        to.store_messages(id, &messages, updated_at)?;
        there = to.read_span(id, &span)?.messages;
    }
    Ok(there)
}

/// The indexes of the messages that were erased here after an earlier run had copied them, and of
/// those that were stripped.
fn erased_since_copied(here: &[Entry], there: &[Entry]) -> (Vec<u64>, Vec<u64>) {
    let mut erased = Vec::new();
    let mut stripped = Vec::new();
    for (own, copied) in here.iter().zip(there) {
        if own == copied || own.message.id != copied.message.id {
            continue;
        }
        if own.message.forgotten {
            erased.push(own.index);
        } else if *own == Change::Strip.apply(copied) {
            stripped.push(own.index);
        }
    }
    (erased, stripped)
}
