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
    Source,
    limits::{MIB, RECALL_BYTES},
    recall::Recollection,
    tools::{
        DescribeMeaning, Done, EmbedMessages, EmbeddingState, IndexMessages, IndexingState,
        ListMemories, ListWithheld, Meaning, MemoryList, MemoryRef, Recall, RecallDetails,
        Remember, WithheldSpans, WithholdWords,
    },
};
use session_recall::RecallRequest;
use session_store::NewMemory;
use std::time::Duration;

/// Short enough for a progress bar, and for any host's timeout.
const STEP_TIME: Duration = Duration::from_secs(1);

pub(super) fn remember(caller: &Caller, call: Remember) -> Result<MemoryRef> {
    if call.index.is_some() && call.session_id.is_none() {
        return Err(Error::Invalid("give \"sessionId\" with \"index\".".into()));
    }
    let sessions = caller.sessions.narrowed(call.project.as_deref(), call.session_id)?;
    if let Some(chat) = call.session_id
        && call.project.is_some()
        && caller.sessions.narrowed(None, Some(chat))?.project_id() != sessions.project_id()
    {
        return Err(Error::Invalid(
            "that session is in another project; leave \"project\" out.".into(),
        ));
    }
    let source = call.session_id.zip(call.index).map(|(chat, index)| Source::new(chat, index));
    let saved_in = call.session_id.filter(|_| source.is_none());
    let id = sessions.remember(NewMemory {
        text: call.text,
        replaces: call.replaces,
        source,
        saved_in,
        span: None,
    })?;
    caller.searcher.embed_soon(&sessions, sessions.project_id().memories());
    Ok(MemoryRef { id })
}

pub(super) fn list_memories(caller: &Caller, call: ListMemories) -> Result<MemoryList> {
    let sessions = caller.sessions.narrowed(call.project.as_deref(), None)?;

    Ok(MemoryList {
        memories: caller.searcher.memories(&sessions, size(call.max_bytes, RECALL_BYTES, MIB))?,
    })
}

pub(super) fn recall(caller: &Caller, call: Recall) -> Result<String> {
    let Recall { query, max_bytes, now, project } = call;
    let details =
        RecallDetails { query: Some(query), max_bytes, now, project, ..RecallDetails::default() };
    Ok(recall_details(caller, details)?.prose(None))
}

pub(super) fn recall_details(caller: &Caller, call: RecallDetails) -> Result<Recollection> {
    let request = RecallRequest {
        query: call.query.unwrap_or_default(),
        max_bytes: size(call.max_bytes, RECALL_BYTES, MIB),
        named_bytes: size(call.named_bytes, 0, MIB),
        now: now(call.now.as_deref())?.unwrap_or_else(ZonedDateTime::now),
        session: call.session_id,
        in_view_from: call.in_view_from.unwrap_or(0),
        cut_message: call.cut_message,
        only_session: call.only_session,
        files_in_view: call.files_in_view,
        max_quotations: size(call.max_quotations, usize::MAX, usize::MAX),
    };
    let sessions = caller.sessions.narrowed_with_files(
        call.project.as_deref(),
        call.session_id,
        call.files_of,
    )?;
    caller.searcher.recall(&sessions, &request)
}

pub(super) fn index_messages(caller: &Caller, _: IndexMessages) -> Result<IndexingState> {
    Ok(IndexingState { remaining: caller.searcher.index_for(&caller.sessions, STEP_TIME)? })
}

pub(super) fn embed_messages(caller: &Caller, _: EmbedMessages) -> Result<EmbeddingState> {
    caller.searcher.embed_for(&caller.sessions, STEP_TIME)
}

pub(super) fn describe_meaning(caller: &Caller, _: DescribeMeaning) -> Result<Meaning> {
    caller.searcher.meaning(&caller.sessions)
}

pub(super) fn withhold_words(caller: &Caller, call: WithholdWords) -> Result<Done> {
    let source = Source::new(call.session_id, call.index);
    let span = call.offset as usize..call.offset.saturating_add(call.length) as usize;
    if call.undo {
        caller.sessions.quote_again(&source, span)?;
    } else {
        caller.sessions.withhold(&source, span)?;
    }
    Ok(Done {})
}

pub(super) fn list_withheld(caller: &Caller, call: ListWithheld) -> Result<WithheldSpans> {
    let source = Source::new(call.session_id, call.index);
    Ok(WithheldSpans { spans: caller.sessions.withheld_in(&source)? })
}
