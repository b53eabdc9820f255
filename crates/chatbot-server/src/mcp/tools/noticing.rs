//! The tools that have chats read for facts, and that review those.

use crate::mcp::tool::Caller;
use session_core::tools::{
    ClaimAnswer, ClaimReading, Done, DropNoticed, FinishReading, KeepNoticed, ListNoticed,
    ListReadingCosts, ListUnread, MemoryRef, NoticedList, QueueReading, ReadUnread, ReadingCosts,
    UnreadChats, UnreadMessages,
};
use session_store::Result;

pub(super) fn queue_reading(caller: &Caller, call: QueueReading) -> Result<Done> {
    caller.sessions.queue_reading(&call).map(|()| Done {})
}

pub(super) fn list_unread(caller: &Caller, call: ListUnread) -> Result<UnreadChats> {
    let sessions = caller.sessions.narrowed(call.project.as_deref(), None)?;

    Ok(UnreadChats { chats: sessions.unread_chats(call.endpoint.as_deref())? })
}

pub(super) fn read_unread(caller: &Caller, call: ReadUnread) -> Result<UnreadMessages> {
    Ok(UnreadMessages { messages: caller.sessions.unread_messages(&call)? })
}

pub(super) fn claim_reading(caller: &Caller, call: ClaimReading) -> Result<ClaimAnswer> {
    Ok(ClaimAnswer { claim: caller.sessions.claim_reading(&call)? })
}

pub(super) fn finish_reading(caller: &Caller, call: FinishReading) -> Result<NoticedList> {
    let facts = caller.sessions.finish_reading(&call)?;

    if !facts.is_empty() {
        caller.searcher.embed_soon(&caller.sessions, call.session_id.facts());
    }
    Ok(NoticedList { facts })
}

pub(super) fn list_reading_costs(caller: &Caller, call: ListReadingCosts) -> Result<ReadingCosts> {
    Ok(ReadingCosts { costs: caller.sessions.reading_costs(call.session_id)? })
}

pub(super) fn list_noticed(caller: &Caller, call: ListNoticed) -> Result<NoticedList> {
    Ok(NoticedList { facts: caller.sessions.narrowed(call.project.as_deref(), None)?.noticed()? })
}

pub(super) fn keep_noticed(caller: &Caller, call: KeepNoticed) -> Result<MemoryRef> {
    Ok(MemoryRef { id: caller.sessions.keep_noticed(&call.id, call.session_id)? })
}

pub(super) fn drop_noticed(caller: &Caller, call: DropNoticed) -> Result<Done> {
    caller.sessions.drop_noticed(&call.id, call.session_id).map(|()| Done {})
}
