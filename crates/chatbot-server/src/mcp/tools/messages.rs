//! The tools that add, read and find messages.

use crate::{
    error::{Error, Result},
    mcp::{
        arguments::{now, size, time, time_in},
        tool::{Caller, Output},
    },
};
use jiff::{civil::Time, tz::TimeZone};
use session_core::{
    SessionId,
    filing::SessionFilter,
    limits::{MESSAGE_BYTES, MIB},
    project::ProjectName,
    tools::{AppendMessages, ReadContext, ReadMessages, SearchMessages},
    wire::{AppendReceipt, Hits, Page},
};
use session_recall::SearchFilter;
use session_store::Listing;

const DEFAULT_HITS: usize = 10;
const MOST_HITS: usize = 200;
/// A short message takes many times its bytes in memory.
const MOST_PAGE_MESSAGES: u64 = 20_000;

pub(super) fn append_messages(
    caller: &Caller,
    call: AppendMessages<'static>,
) -> Result<AppendReceipt> {
    let sessions = &caller.sessions;
    if let Some(given) = &call.given {
        sessions.check_given(call.session_id, given)?;
    }
    let messages = call.messages.into_owned();
    if let Some(used_at) = time("usedAt", call.used_at.as_deref(), Time::MIN)? {
        return sessions.restore(call.session_id, messages, used_at);
    }

    let receipt = sessions.append(call.session_id, messages)?;
    caller.searcher.embed_soon(sessions, call.session_id);
    Ok(receipt)
}

pub(super) fn read_messages(caller: &Caller, call: ReadMessages) -> Result<Page> {
    let from = call.from.unwrap_or(0);
    let limit = call.limit.unwrap_or(u64::MAX).min(MOST_PAGE_MESSAGES);
    if call.asking_session.is_some() {
        caller
            .sessions
            .narrowed_with_files(None, call.asking_session, call.files_of)?
            .admit(call.session_id)?;
    }
    caller.sessions.read(call.session_id, from, limit, page_bytes(call.max_bytes))
}

/// The messages go out as they are stored, unparsed.
pub(super) fn read_context(caller: &Caller, call: ReadContext) -> Result<Output> {
    let before = call.before.unwrap_or(u64::MAX);
    let context = caller.sessions.context(call.session_id, page_bytes(call.max_bytes), before)?;
    if call.text_only { Output::json_text(context) } else { Output::structured(context) }
}

fn page_bytes(max_bytes: Option<u64>) -> usize {
    size(max_bytes, MIB, MESSAGE_BYTES)
}

pub(super) fn search_messages(caller: &Caller, call: SearchMessages) -> Result<Hits> {
    // An id names just one project, so the index can keep to it.
    let project = call.project.as_deref().filter(|name| {
        call.asking_session.is_none() && matches!(ProjectName::of(name), ProjectName::Id(_))
    });
    let sessions =
        caller.sessions.narrowed_with_files(project, call.asking_session, call.files_of)?;
    call.session_id.map_or(Ok(()), |id| sessions.admit(id))?;
    let mut filter = SearchFilter::default();
    filter.session = call.session_id;
    filter.is_partial = call.partial;
    filter.is_in_own_chat = call.session_id.is_some() && call.session_id == call.asking_session;
    let among = SessionFilter { tag: call.tag, source: call.source, project: call.project };
    if among != SessionFilter::default() {
        let admitted = sessions.browse(usize::MAX, None, Listing::WithParts, &among)?.sessions;
        filter.among = Some(admitted.iter().map(|session| session.info.session_id).collect());
    }
    filter.now = now(call.now.as_deref())?;
    let zone = filter.now.as_ref().map_or(TimeZone::UTC, |now| now.time_zone().clone());
    filter.since = time_in(&zone, "since", call.since.as_deref(), Time::MIN)?;
    filter.until = time_in(&zone, "until", call.until.as_deref(), Time::MAX)?;
    if let Some(text) = &call.out_of_view {
        let Some((session, index)) = session_and_index(text) else {
            return Err(Error::Invalid("\"outOfView\" must be SESSION_ID:INDEX.".into()));
        };
        filter.leave_out_tail(session, index);
    } else if let Some(asking) = call.asking_session {
        // This leaves out the branches that only the index knows of, and nothing of its own.
        filter.leave_out_tail(asking, u64::MAX);
    }

    let limit = size(call.limit, DEFAULT_HITS, MOST_HITS);
    filter.offset = size(call.offset, 0, usize::MAX);
    caller.searcher.search(&sessions, &call.query, &filter, limit)
}

fn session_and_index(text: &str) -> Option<(SessionId, u64)> {
    let (session, index) = text.split_once(':')?;
    Some((session.parse().ok()?, index.parse().ok()?))
}
