//! The tools that keep a user's memories, and that recall.

use crate::{
    error::{Error, Result},
    mcp::{
        arguments::{now, size},
        tool::Caller,
    },
};
use jiff::ZonedDateTime;
use session_core::{
    SessionId, Source,
    limits::{MIB, RECALL_BYTES},
    recall::Recollection,
    tools::{
        EmbedMessages, EmbeddingState, IndexMessages, IndexingState, ListMemories, MemoryList,
        MemoryRef, Recall, RecallDetails, Remember,
    },
};
use session_recall::RecallRequest;
use session_store::NewMemory;
use std::time::Duration;

/// Short enough for a progress bar, and for any host's timeout.
const STEP_TIME: Duration = Duration::from_secs(1);

pub(super) fn remember(caller: &Caller, call: Remember) -> Result<MemoryRef> {
    let source = match (call.session_id, call.index) {
        (Some(session), Some(index)) => Some(Source::new(session, index)),
        (None, None) => None,
        _ => {
            return Err(Error::Invalid(
                "give both \"sessionId\" and \"index\", or neither.".into(),
            ));
        }
    };
    let id =
        caller.sessions.remember(NewMemory { text: call.text, replaces: call.replaces, source })?;
    caller.searcher.embed_soon(&caller.sessions, SessionId::MEMORIES);
    Ok(MemoryRef { id })
}

pub(super) fn list_memories(caller: &Caller, _: ListMemories) -> Result<MemoryList> {
    Ok(MemoryList { memories: caller.sessions.memories()? })
}

pub(super) fn recall(caller: &Caller, call: Recall) -> Result<String> {
    let Recall { query, max_bytes, now } = call;
    let details = RecallDetails { query: Some(query), max_bytes, now, ..RecallDetails::default() };
    Ok(recall_details(caller, details)?.prose(None))
}

pub(super) fn recall_details(caller: &Caller, call: RecallDetails) -> Result<Recollection> {
    let request = RecallRequest {
        query: call.query.unwrap_or_default(),
        max_bytes: size(call.max_bytes, RECALL_BYTES, MIB),
        now: now(call.now.as_deref())?.unwrap_or_else(ZonedDateTime::now),
        session: call.session_id,
        in_view_from: call.in_view_from.unwrap_or(0),
        cut_message: call.cut_message,
        only_session: call.only_session,
        project: call.project,
    };
    caller.searcher.recall(&caller.sessions, &request)
}

pub(super) fn index_messages(caller: &Caller, _: IndexMessages) -> Result<IndexingState> {
    Ok(IndexingState { remaining: caller.searcher.index_for(&caller.sessions, STEP_TIME)? })
}

pub(super) fn embed_messages(caller: &Caller, _: EmbedMessages) -> Result<EmbeddingState> {
    caller.searcher.embed_for(&caller.sessions, STEP_TIME)
}
