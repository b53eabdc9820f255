//! Erasing one message, and whatever was made from it.

use crate::{
    error::{Error, Result},
    sessions::Sessions,
    store::Label,
};
use session_core::{Entry, Message, Role, SessionId, ToolCall, text, view};

/// Leaves an empty marker in the message's place, so that no index shifts. Summaries that cover it
/// go whole, since they may hold it in other words, and so do the model's search results that quote it.
pub(crate) fn forget(sessions: &Sessions, id: SessionId, index: u64) -> Result<()> {
    let Sessions { store, user, .. } = sessions;
    let head = store.head(user, id)?;
    let target = sessions.entry(id, index)?.ok_or_else(|| {
        Error::Invalid(format!(
            "there is no message {index}; the session has {}, counted from 0.",
            head.info.count
        ))
    })?;
    let opening = text::one_line(&target.message.content, 30);
    let opening = opening.trim_end_matches('…');
    let mut changed = vec![erased(&target)];
    sessions.walk(id, head.info.count, |entries| {
        for entry in entries.iter().filter(|entry| entry.index > index) {
            let summed_up =
                entry.message.summary.is_some() && sessions.first_kept(id, entry)? > index;
            let found = view::is_lookup(&entry.message)
                && !opening.is_empty()
                && text::one_line(&entry.message.content, usize::MAX - 1).contains(opening);
            if summed_up || found {
                changed.push(erased(entry));
            }
        }
        Ok::<_, Error>(())
    })?;
    store.overwrite(user, id, &changed)?;
    if head.titled
        && view::title_from(&target.message)
            .is_some_and(|title| head.info.title.starts_with(&title))
    {
        store.label(user, id, Label::Title(None))?;
    }
    store.index(user).remove(id)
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
