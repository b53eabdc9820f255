//! The user's own messages that have not been read yet, in parts that each fit one request.

use crate::{
    context::tokens,
    error::{ErrorKind, Result},
    transcripts::{SessionKinds, Transcripts},
};
use session_core::{
    Role, SessionId, Source, filing::SessionFilter, project::ProjectId, text, view,
};
use std::collections::BTreeMap;

/// What people say of themselves comes early in a message, and what they paste comes later.
const MESSAGE_CHARS: usize = 1_200;

/// For each session, how many of its messages have been read.
pub(super) type ReadCounts = BTreeMap<SessionId, u64>;

pub(super) struct Said {
    pub source: Source,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Batch {
    pub messages: Vec<Said>,
    tokens: usize,
}

/// Oldest first, so that what the user said later can replace what they said before.
pub(super) async fn unread(
    transcripts: &Transcripts,
    project: ProjectId,
    read: &ReadCounts,
    batch_tokens: usize,
) -> Result<Vec<Batch>> {
    let chats = transcripts
        .filed(SessionKinds::Chats, &SessionFilter::of_project(project), usize::MAX)
        .await?;
    let mut sessions = Vec::from_iter(
        chats.into_iter().filter(|chat| !chat.filing.is_private()).map(|chat| chat.info),
    );
    sessions.sort_by_key(|session| session.created_at);

    let mut batches: Vec<Batch> = Vec::new();
    for session in sessions {
        let from = read.get(&session.session_id).copied().unwrap_or(0);
        if from >= session.count {
            continue;
        }
        for said in said_in(transcripts, session.session_id, from).await? {
            let size = tokens::of_text(&said.text) + tokens::PER_MESSAGE;
            match batches.last_mut() {
                Some(batch) if batch.tokens + size <= batch_tokens => {
                    batch.tokens += size;
                    batch.messages.push(said);
                }
                _ => batches.push(Batch { messages: vec![said], tokens: size }),
            }
        }
    }
    Ok(batches)
}

/// Replies, files and tool results are not the user's word, and are not sent.
async fn said_in(transcripts: &Transcripts, session: SessionId, from: u64) -> Result<Vec<Said>> {
    let entries = match transcripts.read_from(session, from).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        outcome => outcome?,
    };

    let mut said = Vec::new();
    for entry in view::plain(entries) {
        let text = text::one_line(&entry.message.content, MESSAGE_CHARS);
        if entry.message.role == Role::User && !entry.message.outside && !text.is_empty() {
            said.push(Said { source: Source::new(session, entry.index), text });
        }
    }
    Ok(said)
}
