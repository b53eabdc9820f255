//! The tools that erase, and those that read what would go and what has gone.

use crate::{
    error::{Error, Result},
    mcp::tool::Caller,
};
use session_core::{
    Source,
    erasure::{ErasureList, Preview, Target},
    tools::{
        AddErasures, DeleteSession, ErasedAnywhere, ErasedInSession, ErasedMemory, ForgetMemory,
        ForgetMessage, ForgetText, ForgetTitle, ListErasures, PreviewErasure,
    },
};

pub(super) fn forget_message(caller: &Caller, call: ForgetMessage) -> Result<ErasedInSession> {
    let target = Target::Message(Source::new(call.session_id, call.index));
    let erasure = caller.sessions.erase_shown(&target, call.shown.as_ref())?;
    Ok(ErasedInSession { session_id: call.session_id, erasure })
}

pub(super) fn forget_text(caller: &Caller, call: ForgetText) -> Result<ErasedAnywhere> {
    let erasure = caller.sessions.erase_shown(&Target::Text(call.text), call.shown.as_ref())?;
    Ok(ErasedAnywhere { erasure })
}

pub(super) fn delete_session(caller: &Caller, call: DeleteSession) -> Result<ErasedInSession> {
    let erasure = if call.only_if_empty {
        caller.sessions.delete_if_empty(call.session_id)?
    } else {
        caller.sessions.erase_shown(&Target::Session(call.session_id), call.shown.as_ref())?
    };
    Ok(ErasedInSession { session_id: call.session_id, erasure })
}

pub(super) fn forget_memory(caller: &Caller, call: ForgetMemory) -> Result<ErasedMemory> {
    let target = Target::Memory(call.id.clone());
    let erasure = caller.sessions.erase_shown(&target, call.shown.as_ref())?;
    Ok(ErasedMemory { id: call.id, erasure })
}

pub(super) fn forget_title(caller: &Caller, call: ForgetTitle) -> Result<ErasedInSession> {
    let erasure = caller.sessions.erase(&Target::Title(call.session_id))?;
    Ok(ErasedInSession { session_id: call.session_id, erasure })
}

pub(super) fn preview_erasure(caller: &Caller, call: PreviewErasure) -> Result<Preview> {
    let shown = call.shown.clone();
    let Some(target) = call.into_target() else {
        let cause = "give one of \"text\", \"memoryId\", \"titleOf\" and \"sessionId\", \
            the last perhaps with \"index\".";
        return Err(Error::Invalid(cause.into()));
    };
    caller.sessions.preview_erasure(&target, shown.as_ref())
}

pub(super) fn list_erasures(caller: &Caller, call: ListErasures) -> Result<ErasureList> {
    if call.count_only {
        let count = caller.sessions.erasures()?.records().len() as u64;
        return Ok(ErasureList { count, ..ErasureList::default() });
    }
    caller.sessions.list_erasures(call.after)
}

pub(super) fn add_erasures(caller: &Caller, call: AddErasures) -> Result<ErasedAnywhere> {
    Ok(ErasedAnywhere { erasure: caller.sessions.add_erasures(call.erasures)? })
}
