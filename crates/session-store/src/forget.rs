//! Erasing one message, and whatever was made from it.

use crate::{
    error::{Error, Result},
    sessions::Sessions,
    store::Label,
};
use session_core::{Entry, Message, Role, SessionId, ToolCall, view};

/// Leaves an empty marker in the message's place, so that no index shifts. Summaries that cover it
/// go whole, since they may hold it in other words, and so do the model's search results that may quote it.
pub fn forget(sessions: &Sessions, id: SessionId, index: u64) -> Result<()> {
    let Sessions { store, user, .. } = sessions;
    let head = store.head(user, id)?;
    let target = sessions.entry(id, index)?.ok_or_else(|| {
        Error::Invalid(format!(
            "there is no message {index}; the session has {}, counted from 0.",
            head.info.count
        ))
    })?;
    let repeats_it = |entry: &Entry| {
        let sums_it_up = entry.message.summary.is_some() && sessions.first_kept(id, entry)? > index;
        Ok(entry.index == index
            || entry.index > index && (sums_it_up || view::is_lookup(&entry.message)))
    };
    erase_where(sessions, id, repeats_it)?;
    // What the model looked up from another session names this one.
    let (name, since) = (id.to_string(), target.message.time().unwrap_or(head.info.created_at));
    for other in
        store.list(user)?.iter().filter(|other| other.id != id && other.updated_at >= since)
    {
        match erase_where(sessions, other.id, |entry| {
            Ok(view::is_lookup(&entry.message) && entry.message.content.contains(&name))
        }) {
            Err(Error::NotFound(_) | Error::Damaged { .. }) => {}
            outcome => outcome?,
        }
    }
    if head.titled
        && view::title_from(&target.message)
            .is_some_and(|title| head.info.title.starts_with(&title))
    {
        store.label(user, id, Label::Title(None))?;
    }
    store.index(user).remove(id)
}

fn erase_where(
    sessions: &Sessions,
    id: SessionId,
    is_doomed: impl Fn(&Entry) -> Result<bool>,
) -> Result<()> {
    let mut changed = Vec::new();
    sessions.walk(id, u64::MAX, |entries| {
        for entry in &entries {
            changed.extend(is_doomed(entry)?.then(|| erased(entry)));
        }
        Ok::<_, Error>(())
    })?;
    if changed.is_empty() { Ok(()) } else { sessions.store.overwrite(&sessions.user, id, &changed) }
}

/// Keeps only what holds the transcript together: the id, the time, and how calls pair with results.
fn erased(entry: &Entry) -> Entry {
    let old = &entry.message;
    let mut message = Message::bare(old.role, if old.role == Role::Tool { "(erased)" } else { "" });
    message.forgotten = true;
    message.id.clone_from(&old.id);
    message.created_at.clone_from(&old.created_at);
    message.tool_call_id.clone_from(&old.tool_call_id);
    message.retracts.clone_from(&old.retracts);
    let emptied = |call: &ToolCall| ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        arguments: "{}".into(),
        ..ToolCall::default()
    };
    message.tool_calls = old.tool_calls.iter().map(emptied).collect();
    Entry { index: entry.index, message }
}
