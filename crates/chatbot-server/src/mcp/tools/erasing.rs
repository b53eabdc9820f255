//! The tools that erase, each of which answers with a report under `erasure`, and those that read
//! what would go and what has gone.

use crate::{
    error::{Error, Result},
    mcp::{
        params::{Param, SESSION, Shape, optional, required},
        schemas,
        tool::{Effect, Output, Tool},
    },
};
use serde_json::json;
use session_core::{
    Source,
    arguments::{
        AddErasures, DeleteSession, ForgetMemory, ForgetMessage, ForgetText, ForgetTitle,
        ListErasures, PreviewErasure, ToolArguments,
    },
    erasure::{ErasureList, Target},
};
use session_store::Sessions;

const SHOWN: Param = optional(
    "shown",
    Shape::Text,
    "As preview_erasure gave it. With it, whatever was written after that preview stays.",
);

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
        SHOWN,
    ],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_in_session),
    run: |sessions, arguments| forget_message(sessions, arguments.read()?),
};

fn forget_message(sessions: &Sessions, call: ForgetMessage) -> Result<Output> {
    let target = Target::Message(Source::new(call.session_id, call.index));
    let erasure = sessions.erase_shown(&target, call.shown.as_ref())?;
    Output::structured(json!({"sessionId": call.session_id, "erasure": erasure}))
}

pub(super) const FORGET_TEXT: Tool = Tool {
    name: ForgetText::TOOL,
    description: "Erase every message, in all sessions, that holds a text in any field, \
        with all that was made from them. preview_erasure shows them first. \
        Use only when the user asks.",
    params: &[
        required("text", Shape::Text, "The text, in any letter case. At least 3 bytes."),
        SHOWN,
    ],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_text),
    run: |sessions, arguments| forget_text(sessions, arguments.read()?),
};

fn forget_text(sessions: &Sessions, call: ForgetText) -> Result<Output> {
    let erasure = sessions.erase_shown(&Target::Text(call.text), call.shown.as_ref())?;
    Output::structured(json!({"erasure": erasure}))
}

pub(super) const DELETE_SESSION: Tool = Tool {
    name: DeleteSession::TOOL,
    description: "Delete a session for good, with the sessions that it delegated \
        and all that was made from it. Use only when the user asks.",
    params: &[
        SESSION,
        optional("onlyIfEmpty", Shape::Flag, "Refuse if the session has any message."),
        SHOWN,
    ],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_in_session),
    run: |sessions, arguments| delete_session(sessions, arguments.read()?),
};

fn delete_session(sessions: &Sessions, call: DeleteSession) -> Result<Output> {
    let erasure = if call.only_if_empty {
        sessions.delete_if_empty(call.session_id)?
    } else {
        sessions.erase_shown(&Target::Session(call.session_id), call.shown.as_ref())?
    };
    Output::structured(json!({"sessionId": call.session_id, "erasure": erasure}))
}

pub(super) const FORGET_MEMORY: Tool = Tool {
    name: ForgetMemory::TOOL,
    description: "Erase one memory for good, with those that it replaced. \
        The messages that it came from stay. Use only when the user asks.",
    params: &[required("id", Shape::Text, "The memory's id, from list_memories or recall."), SHOWN],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_memory),
    run: |sessions, arguments| forget_memory(sessions, arguments.read()?),
};

fn forget_memory(sessions: &Sessions, call: ForgetMemory) -> Result<Output> {
    let erasure = sessions.erase_shown(&Target::Memory(call.id.clone()), call.shown.as_ref())?;
    Output::structured(json!({"id": call.id, "erasure": erasure}))
}

pub(super) const FORGET_TITLE: Tool = Tool {
    name: ForgetTitle::TOOL,
    description: "Erase the title that a session was given, so that its first message gives it one. \
        Use only when the user asks.",
    params: &[SESSION],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_in_session),
    run: |sessions, arguments| forget_title(sessions, arguments.read()?),
};

fn forget_title(sessions: &Sessions, call: ForgetTitle) -> Result<Output> {
    let erasure = sessions.erase(&Target::Title(call.session_id))?;
    Output::structured(json!({"sessionId": call.session_id, "erasure": erasure}))
}

pub(super) const PREVIEW_ERASURE: Tool = Tool {
    name: PreviewErasure::TOOL,
    description: "Say what erasing a text, a message, a session or a memory would take, \
        and what repeats its words and would stay. Nothing is changed.",
    params: &[
        optional("sessionId", Shape::Session, "As for delete_session, or with index."),
        optional("index", Shape::Number { minimum: 0 }, "As for forget_message."),
        optional("memoryId", Shape::Text, "As id for forget_memory."),
        optional("text", Shape::Text, "As for forget_text."),
        optional("titleOf", Shape::Session, "As sessionId for forget_title."),
        SHOWN,
    ],
    effect: Effect::Previews,
    output_schema: None,
    run: |sessions, arguments| preview_erasure(sessions, arguments.read()?),
};

fn preview_erasure(sessions: &Sessions, call: PreviewErasure) -> Result<Output> {
    let shown = call.shown.clone();
    let Some(target) = call.into_target() else {
        let cause = "give one of \"text\", \"memoryId\", \"titleOf\" and \"sessionId\", \
            the last perhaps with \"index\".";
        return Err(Error::Invalid(cause.into()));
    };
    Output::json_text(sessions.preview_erasure(&target, shown.as_ref())?)
}

pub(super) const LIST_ERASURES: Tool = Tool {
    name: ListErasures::TOOL,
    description: "For an export: read a page of the record of what the user has erased. \
        It names ids, and holds no text.",
    params: &[
        optional("after", Shape::NewSession, "The next of the page before."),
        optional("countOnly", Shape::Flag, "Return only how many records there are."),
    ],
    effect: Effect::Reads,
    output_schema: None,
    run: |sessions, arguments| list_erasures(sessions, arguments.read()?),
};

fn list_erasures(sessions: &Sessions, call: ListErasures) -> Result<Output> {
    if call.count_only {
        let count = sessions.erasures()?.records().len() as u64;
        return Output::json_text(ErasureList { count, ..ErasureList::default() });
    }
    Output::json_text(sessions.list_erasures(call.after)?)
}

pub(super) const ADD_ERASURES: Tool = Tool {
    name: AddErasures::TOOL,
    description: "For an import: add another store's records of erasures, \
        and erase here the messages that they name.",
    params: &[required(
        "erasures",
        Shape::Object(schemas::erasure_records),
        "The records by name, from list_erasures.",
    )],
    effect: Effect::Destroys,
    output_schema: Some(schemas::erased_text),
    run: |sessions, arguments| add_erasures(sessions, arguments.read()?),
};

fn add_erasures(sessions: &Sessions, call: AddErasures) -> Result<Output> {
    Output::structured(json!({"erasure": sessions.add_erasures(call.erasures)?}))
}
