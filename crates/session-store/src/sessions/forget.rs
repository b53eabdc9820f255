//! Erasing one message, and whatever was made from it.

use super::handle::Sessions;
use crate::{
    error::{Error, Result},
    store::{Head, Label},
};
use jiff::Timestamp;
use session_core::{Entry, Message, Role, SessionId, ToolCall, view};

impl Sessions {
    /// Erases the message at `index` for good, leaving an empty marker so that no index shifts.
    ///
    /// Summaries that cover it go whole, since they may hold it in other words, and so do the
    /// model's search results that may quote it, in this session and in others, and the
    /// memories that came from it.
    pub fn forget(&self, id: SessionId, index: u64) -> Result<()> {
        let head = self.head(id)?;
        let Some(target) = self.store().entry(&self.user, id, index)? else {
            let count = head.info.count;
            return Err(Error::Invalid(format!(
                "there is no message {index}; the session has {count}, counted from 0."
            )));
        };

        // Memories go first, so that a repeat after a crash still finds the message.
        self.forget_memories_from(|source| source.session_id == id && source.index == index)?;
        self.erase_where(id, |entry| self.may_hold(id, entry, index))?;

        let said_at = target.message.time().unwrap_or(head.info.created_at);
        self.erase_lookups_elsewhere(id, said_at)?;

        if has_title_from(&head, &target.message) {
            self.store().label(&self.user, id, Label::Title(None))?;
        }
        self.index().remove(id)
    }

    /// Whether `entry` is the message at `index` of its session, or may repeat it.
    fn may_hold(&self, id: SessionId, entry: &Entry, index: u64) -> Result<bool> {
        if entry.index <= index {
            return Ok(entry.index == index);
        }
        if view::is_lookup(&entry.message) {
            return Ok(true);
        }
        Ok(entry.message.summary.is_some() && self.first_kept(id, entry)? > index)
    }

    /// What the model looked up from another session names the one in which it was found.
    fn erase_lookups_elsewhere(&self, id: SessionId, since: Timestamp) -> Result<()> {
        let name = id.short();
        for other in self.store().list(&self.user)? {
            if other.id == id || other.updated_at < since {
                continue;
            }
            let erased = self.erase_where(other.id, |entry| {
                Ok(view::is_lookup(&entry.message) && entry.message.content.contains(&name))
            });
            match erased {
                Ok(_) | Err(Error::NotFound(_) | Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Says whether there was any such message.
    pub(super) fn erase_where(
        &self,
        id: SessionId,
        must_go: impl Fn(&Entry) -> Result<bool>,
    ) -> Result<bool> {
        let mut markers = Vec::new();
        self.walk(id, u64::MAX, |entries| {
            for entry in &entries {
                if must_go(entry)? {
                    markers.push(marker_for(entry));
                }
            }
            Ok(())
        })?;

        if markers.is_empty() {
            return Ok(false);
        }
        self.store().overwrite(&self.user, id, &markers)?;
        Ok(true)
    }
}

/// Whether the session was given a title that repeats the message, as an import or a fork may be.
fn has_title_from(head: &Head, message: &Message) -> bool {
    let Some(title) = head.given_title() else {
        return false;
    };
    view::title_from(message).is_some_and(|start| title.starts_with(&start))
}

/// Keeps only what holds the transcript together: the id, the time, and how calls pair with
/// results.
fn marker_for(entry: &Entry) -> Entry {
    let old = &entry.message;
    let content = if old.role == Role::Tool { "(erased)" } else { "" };

    let mut message = Message::bare(old.role, content);
    message.forgotten = true;
    message.id.clone_from(&old.id);
    message.created_at.clone_from(&old.created_at);
    message.tool_call_id.clone_from(&old.tool_call_id);
    message.retracts.clone_from(&old.retracts);
    message.tool_calls = old.tool_calls.iter().map(without_arguments).collect();
    Entry { index: entry.index, message }
}

fn without_arguments(call: &ToolCall) -> ToolCall {
    ToolCall {
        id: call.id.clone(),
        name: call.name.clone(),
        arguments: "{}".into(),
        ..ToolCall::default()
    }
}
