//! `copy --to STORE`. It only ever adds what the target lacks, so it can be run again.

use super::{maintain, say};
use crate::{
    error::{Error, Result, unless_gone},
    sessions::Sessions,
    store::{Label, NewSession, Span, Store},
};
use session_core::{UserId, wire::SessionInfo};
use std::sync::Arc;

pub(super) fn run(
    source: &dyn Store,
    users: &[Sessions],
    only: Option<&UserId>,
    target: &Arc<dyn Store>,
) -> anyhow::Result<()> {
    let mut all = Vec::new();
    for from in users {
        all.extend(
            from.browse(usize::MAX, None, true)?
                .sessions
                .into_iter()
                .map(|session| (from, session)),
        );
    }
    // Parents come before the sessions that they delegated.
    all.sort_by_key(|(_, session)| (session.parent.is_some(), session.created_at));
    let bar = maintain::progress_bar("Copying");
    bar.set_length(all.iter().map(|(_, session)| session.count + 1).sum());
    let (mut faults, mut messages) = (Vec::new(), 0);
    for (from, session) in &all {
        let to = Sessions { store: target.clone(), ..(*from).clone() };
        match unless_gone(copy_session(from, &to, session, &|count| bar.inc(count))) {
            Ok(copied) => messages += copied.unwrap_or(0),
            Err(error @ (Error::Damaged { .. } | Error::Invalid(_))) => {
                faults.push(format!("session {} of {}: {error}", session.session_id, from.user))
            }
            Err(error) => {
                return Err(
                    anyhow::Error::from(error).context("the copy stopped; run it again to go on")
                );
            }
        }
        bar.inc(1);
    }
    drop(bar);
    let mut tokens = source.tokens()?;
    tokens.retain(|token| only.is_none_or(|user| *user == token.user));
    for token in &tokens {
        if !target.add_token(token)? && target.token(&token.hash)?.is_none() {
            faults.push(format!("the target has another token named {}", token.name));
        }
    }
    for name in crate::store::SETTINGS {
        if let (Some(value), None) = (source.setting(name)?, target.setting(name)?) {
            target.set_setting(name, &value)?;
        }
    }
    anyhow::ensure!(
        faults.is_empty(),
        "all was copied and verified but for this:\n{}",
        faults.join("\n")
    );
    Ok(say(format_args!(
        "Copied and verified {} sessions with {messages} messages, and {} tokens. The source is unchanged.",
        all.len(),
        tokens.len()
    ))?)
}

/// Returns how many messages both stores now hold alike.
fn copy_session(
    from: &Sessions,
    to: &Sessions,
    listed: &SessionInfo,
    advance: &dyn Fn(u64),
) -> Result<u64> {
    let (id, user) = (listed.session_id, &from.user);
    let head = from.store.head(user, id)?;
    let SessionInfo { title, agent, parent, created_at, updated_at, count, .. } = head.info;
    let title = head.titled.then_some(title);
    if !to.store.create(
        user,
        &NewSession {
            id,
            title: title.clone(),
            agent: agent.clone(),
            parent,
            times: Some((created_at, updated_at)),
        },
    )? {
        let known = to.store.head(user, id)?;
        if known.titled.then_some(known.info.title) != title || known.info.agent != agent {
            [Label::Title(title), Label::Agent(agent)]
                .into_iter()
                .try_for_each(|label| to.store.label(user, id, label))?;
        }
    }
    from.walk(id, count, |entries| {
        let Some(first) = entries.first() else { return Ok(()) };
        let span = Span::starting(first.index, entries.len() as u64, usize::MAX);
        let mut there = to.read(id, &span)?.messages;
        // What was erased since an earlier run is erased there too.
        let erased: Vec<_> = entries.iter().zip(&there).filter(|(own, old)| own.message.forgotten && own != old && own.message.id == old.message.id).map(|(own, _)| own.clone()).collect();
        if !erased.is_empty() {
            to.store.overwrite(user, id, &erased)?;
            to.store.index(user).remove(id)?;
            there = to.read(id, &span)?.messages;
        }
        if let Some(rest) = entries.strip_prefix(&there[..]).filter(|rest| !rest.is_empty()) {
            to.store.append(user, id, &rest.iter().map(|entry| entry.message.clone()).collect::<Vec<_>>(), updated_at)?;
            there = to.read(id, &span)?.messages;
        }
        advance(entries.len() as u64);
        let differs = || Error::Invalid("the target holds other messages under this id, or the source repeats a message id; mend one of them, and copy again.".into());
        (there == entries).then_some(()).ok_or_else(differs)
    })?;
    Ok(count)
}
