//! Brings an index level with the transcripts. Searches do this, so appends never have to.

use super::{
    index::{Batch, Document, Form, Index, Progress},
    words,
};
use crate::{
    error::{Error, Result},
    sessions::Sessions,
    store::Span,
};
use jiff::Timestamp;
use session_core::{Message, Role, SessionId, limits::MIB, view};
use std::collections::HashMap;

const BATCH: u64 = 5_000;

/// Indexes what is new in one session or in all, tells `report` how many sessions of how many are
/// done, and returns the sessions that are indexed.
pub fn catch_up(
    sessions: &Sessions,
    only: Option<SessionId>,
    mut report: impl FnMut(usize, usize),
) -> Result<Vec<Progress>> {
    let index = sessions.store.index(&sessions.user);
    if let Some(id) = only {
        return Ok(vec![catch_up_on(sessions, &*index, id)?]);
    }
    // The index is read first, so that a session made meanwhile is not taken for a deleted one.
    let mut known: HashMap<_, _> =
        index.progress(None)?.into_iter().map(|progress| (progress.id, progress)).collect();
    let (mut level, mut behind) = (Vec::new(), Vec::new());
    for listed in sessions.store.list(&sessions.user)? {
        match known.remove(&listed.id) {
            Some(progress) if progress.version == listed.version => level.push(progress),
            _ => behind.push(listed),
        }
    }
    for deleted in known.into_keys() {
        index.remove(deleted)?;
    }
    // Oldest first, so that higher keys are newer messages.
    behind.sort_unstable_by_key(|listed| listed.updated_at);
    for (done, listed) in behind.iter().enumerate() {
        match catch_up_on(sessions, &*index, listed.id) {
            Ok(progress) => level.push(progress),
            Err(Error::NotFound(_)) => {}
            Err(error) if error.concerns_one_file() => {
                tracing::warn!(target: crate::log::TARGET, "search skips a session: {error}")
            }
            Err(error) => return Err(error),
        }
        report(done + 1, behind.len());
    }
    Ok(level)
}

fn catch_up_on(sessions: &Sessions, index: &dyn Index, id: SessionId) -> Result<Progress> {
    let mut wanted = None;
    // Each round looks again, because other processes index, append, forget and delete meanwhile.
    loop {
        let progress = index.progress(Some(id))?.pop();
        let head = match sessions.store.head(&sessions.user, id) {
            Err(gone @ Error::NotFound(_)) => return index.remove(id).and(Err(gone)),
            head => head?,
        };
        let first_look = wanted.is_none();
        let wanted = *wanted.get_or_insert(head.info.count);
        let from = match progress {
            Some(progress) if progress.revision != head.revision => {
                index.remove(id)?;
                0
            }
            Some(progress)
                if progress.version == head.version || !first_look && progress.count >= wanted =>
            {
                return Ok(progress);
            }
            progress => progress.map_or(0, |progress| progress.count),
        };
        let page = sessions.read(id, &Span::starting(from, BATCH, 4 * MIB))?;
        let to = page.messages.last().map_or(page.count, |last| last.index + 1);
        let version = if to == head.info.count { head.version } else { 0 };
        let mut batch = Batch {
            id,
            revision: page.revision,
            version,
            from,
            to,
            documents: Vec::new(),
            retracted: Vec::new(),
        };
        for entry in &page.messages {
            batch.documents.extend(
                document(&entry.message, head.info.created_at)
                    .map(|document| (entry.index, document)),
            );
            for key in &entry.message.retracts {
                batch.retracted.extend(sessions.position(id, key)?);
            }
        }
        index.extend(&batch)?;
    }
}

/// A message's content and the text attached to it.
pub(super) fn searched_text(message: &Message) -> String {
    let attached = message
        .attachments
        .iter()
        .flat_map(|file| ["\n", &file.name, "\n", file.text.as_deref().unwrap_or_default()]);
    std::iter::once(message.content.as_str()).chain(attached).collect()
}

pub(super) fn is_searched(message: &Message) -> bool {
    message.summary.is_none() && !message.forgotten && !view::is_lookup(message)
}

fn document(message: &Message, session_began: Timestamp) -> Option<Document> {
    is_searched(message).then_some(())?;
    let terms = Some(words::spaced(&searched_text(message))).filter(|terms| !terms.is_empty())?;
    let form = match message.role {
        Role::Tool => Form::ToolResult,
        _ if message.content.trim_end().ends_with(['?', '？']) => Form::Question,
        _ => Form::Statement,
    };
    let speaker = message
        .name
        .as_deref()
        .filter(|_| form != Form::ToolResult)
        .map(words::spaced)
        .unwrap_or_default();
    Some(Document {
        terms,
        speaker,
        time: message.time().unwrap_or(session_began).as_millisecond(),
        form,
    })
}
