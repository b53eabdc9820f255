//! The tools that erase. Each answers with a report under `erasure`.

use crate::{
    error::{Error, Result},
    mcp::{
        params::{SESSION, Shape, optional, required},
        schemas,
        tool::{Effect, Output, Tool},
    },
};
use serde_json::json;
use session_core::{
    arguments::{
        DeleteSession, ForgetMemory, ForgetMessage, ForgetText, PreviewErasure, ToolArguments,
    },
    erasure::Target,
};
use session_store::Sessions;

pub(super) const FORGET_MESSAGE: Tool = Tool {
    name: ForgetMessage::TOOL,
    description: "Erase one message for good, such as a pasted password, \
        with all that was made from it. Other messages keep their indexes. \
        It is not gone while erasure.unfinished names a file. Use only when the user asks.",
    params: &[
        SESSION,
        required(
            "index",
            Shape::Number { minimum: 0 },
            "The message's index, from read_messages or search_messages.",
        ),
    ],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_in_session),
    run: |sessions, arguments| forget_message(sessions, arguments.read()?),
};

fn forget_message(sessions: &Sessions, call: ForgetMessage) -> Result<Output> {
    let erasure = sessions.forget(call.session_id, call.index)?;
    Output::structured(json!({"sessionId": call.session_id, "erasure": erasure}))
}

pub(super) const FORGET_TEXT: Tool = Tool {
    name: ForgetText::TOOL,
    description: "Erase every message, in all sessions, that holds a text in any field, \
        with all that was made from them. preview_erasure shows them first. \
        Use only when the user asks.",
    params: &[required("text", Shape::Text, "The text, in any letter case. At least 3 bytes.")],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_text),
    run: |sessions, arguments| forget_text(sessions, arguments.read()?),
};

fn forget_text(sessions: &Sessions, call: ForgetText) -> Result<Output> {
    Output::structured(json!({"erasure": sessions.erase(&Target::Text(call.text))?}))
}

pub(super) const DELETE_SESSION: Tool = Tool {
    name: DeleteSession::TOOL,
    description: "Delete a session for good, with the sessions that it delegated \
        and all that was made from it. Use only when the user asks.",
    params: &[
        SESSION,
        optional("onlyIfEmpty", Shape::Flag, "Refuse if the session has any message."),
    ],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_in_session),
    run: |sessions, arguments| delete_session(sessions, arguments.read()?),
};

fn delete_session(sessions: &Sessions, call: DeleteSession) -> Result<Output> {
    let erasure = if call.only_if_empty {
        sessions.delete_if_empty(call.session_id)?
    } else {
        sessions.delete(call.session_id)?
    };
    Output::structured(json!({"sessionId": call.session_id, "erasure": erasure}))
}

pub(super) const FORGET_MEMORY: Tool = Tool {
    name: ForgetMemory::TOOL,
    description: "Erase one memory for good, with those that it replaced. \
        The messages that it came from stay. Use only when the user asks.",
    params: &[required("id", Shape::Text, "The memory's id, from list_memories or recall.")],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_memory),
    run: |sessions, arguments| forget_memory(sessions, arguments.read()?),
};

fn forget_memory(sessions: &Sessions, call: ForgetMemory) -> Result<Output> {
    let erasure = sessions.forget_memory(&call.id)?;
    Output::structured(json!({"id": call.id, "erasure": erasure}))
}

pub(super) const PREVIEW_ERASURE: Tool = Tool {
    name: PreviewErasure::TOOL,
    description: "Say what erasing a text, a message, a session or a memory would take. \
        Nothing is changed.",
    params: &[
        optional("sessionId", Shape::Session, "As for delete_session, or with index."),
        optional("index", Shape::Number { minimum: 0 }, "As for forget_message."),
        optional("memoryId", Shape::Text, "As id for forget_memory."),
        optional("text", Shape::Text, "As for forget_text."),
    ],
    effect: Effect::Previews,
    output_schema: None,
    run: |sessions, arguments| preview_erasure(sessions, arguments.read()?),
};

fn preview_erasure(sessions: &Sessions, call: PreviewErasure) -> Result<Output> {
    let Some(target) = call.into_target() else {
        let cause = "give one of \"text\", \"memoryId\" and \"sessionId\", the last perhaps with \"index\".";
        return Err(Error::Invalid(cause.into()));
    };
    Output::json_text(sessions.preview_erasure(&target)?)
}
