//! The tools that keep a user's memories, and that recall.

use crate::{
    error::{Error, Result},
    mcp::{
        arguments::{now, size},
        params::{NOW, Param, Shape, optional, required},
        schemas,
        tool::{Effect, Output, Tool},
    },
};
use jiff::ZonedDateTime;
use session_core::{
    Source,
    arguments::{
        EmbedMessages, IndexMessages, ListMemories, Recall, RecallDetails, Remember, ToolArguments,
    },
    limits::{MIB, RECALL_BYTES},
    memory::{MemoryList, MemoryRef},
};
use session_store::{NewMemory, RecallRequest, Sessions};
use std::time::Duration;

/// Short enough for a progress bar, and for any host's timeout.
const STEP_TIME: Duration = Duration::from_secs(1);

const MAX_BYTES: Param = optional(
    "maxBytes",
    Shape::Number { minimum: 1 },
    "The most bytes of text to recall. Default 8,800, at most 1 MiB.",
);

pub(super) const REMEMBER: Tool = Tool {
    name: Remember::TOOL,
    description: "Save a short, lasting fact about the user, or a wish of theirs, \
        so that all later chats know it. Returns the memory's id.",
    params: &[
        required("text", Shape::Text, "One sentence that makes sense alone."),
        optional("replaces", Shape::Text, "The id of a memory that this one makes outdated."),
        optional("sessionId", Shape::Session, "With index, the stored message that it came from."),
        optional("index", Shape::Number { minimum: 0 }, "That message's index."),
    ],
    effect: Effect::Adds,
    output_schema: Some(schemas::memory_id),
    run: |sessions, arguments| remember(sessions, arguments.read()?),
};

pub(super) fn remember(sessions: &Sessions, call: Remember) -> Result<Output> {
    let mut memory = NewMemory::new(call.text);
    memory.replaces = call.replaces;
    memory.source = match (call.session_id, call.index) {
        (Some(session), Some(index)) => Some(Source::new(session, index)),
        (None, None) => None,
        _ => {
            return Err(Error::Invalid(
                "give both \"sessionId\" and \"index\", or neither.".into(),
            ));
        }
    };
    memory_ref(sessions.remember(memory)?)
}

pub(super) const LIST_MEMORIES: Tool = Tool {
    name: ListMemories::TOOL,
    description: "List the user's memories, oldest first, with the messages that they came from.",
    params: &[],
    effect: Effect::Reads,
    output_schema: Some(schemas::memories),
    run: |sessions, arguments| list_memories(sessions, arguments.read()?),
};

fn list_memories(sessions: &Sessions, _: ListMemories) -> Result<Output> {
    let mut list = MemoryList::default();
    list.memories = sessions.memories()?;
    Output::structured(list)
}

fn memory_ref(id: String) -> Result<Output> {
    let mut memory = MemoryRef::default();
    memory.id = id;
    Output::structured(memory)
}

pub(super) const RECALL: Tool = Tool {
    name: Recall::TOOL,
    description: "Get what is known of the user that bears on their message: \
        their memories, and dated quotations from all of their chats. \
        The text is ready to go before a prompt, and is empty if nothing is known.",
    params: &[
        required("query", Shape::Text, "The user's message, in their words."),
        MAX_BYTES,
        NOW,
    ],
    effect: Effect::Searches,
    output_schema: None,
    run: |sessions, arguments| recall(sessions, arguments.read()?),
};

pub(super) fn recall(sessions: &Sessions, call: Recall) -> Result<Output> {
    let request = request_for(call.query, call.max_bytes, call.now.as_deref())?;
    Ok(Output::Text(sessions.recall(&request)?.prose(None)))
}

pub(super) const RECALL_DETAILS: Tool = Tool {
    name: RecallDetails::TOOL,
    description: "For programs that keep their chats here: what recall gives, as JSON, \
        with the source of each item and the reason for it.",
    params: &[
        optional("query", Shape::Text, "The user's message. Without one, only what always counts."),
        MAX_BYTES,
        NOW,
        optional(
            "sessionId",
            Shape::Session,
            "The session that asks. Its last turns explain a follow-up, and its forks are left out.",
        ),
        optional(
            "inViewFrom",
            Shape::Number { minimum: 0 },
            "The model sees that session's messages from this index on. Default 0.",
        ),
        optional(
            "cutMessage",
            Shape::Number { minimum: 0 },
            "The index of a message that the model sees only cut short, to quote from first.",
        ),
        optional("onlySession", Shape::Flag, "Recall from that session alone, and no memory."),
        optional(
            "project",
            Shape::Text,
            "The folder in which the user works. Its chats are preferred.",
        ),
    ],
    effect: Effect::Searches,
    output_schema: None,
    run: |sessions, arguments| recall_details(sessions, arguments.read()?),
};

fn recall_details(sessions: &Sessions, call: RecallDetails) -> Result<Output> {
    let query = call.query.unwrap_or_default();
    let mut request = request_for(query, call.max_bytes, call.now.as_deref())?;
    request.session = call.session_id;
    request.in_view_from = call.in_view_from.unwrap_or(0);
    request.cut_message = call.cut_message;
    request.only_session = call.only_session;
    request.project = call.project;
    Output::json_text(sessions.recall(&request)?)
}

fn request_for(query: String, max_bytes: Option<u64>, time: Option<&str>) -> Result<RecallRequest> {
    let mut request = RecallRequest::at(query, now(time)?.unwrap_or_else(ZonedDateTime::now));
    request.max_bytes = size(max_bytes, RECALL_BYTES, MIB);
    Ok(request)
}

pub(super) const INDEX_MESSAGES: Tool = Tool {
    name: IndexMessages::TOOL,
    description: "After an import: index new messages for about a second, \
        so that the next search need not. Call it again until remaining is 0.",
    params: &[],
    effect: Effect::Searches,
    output_schema: Some(schemas::remaining),
    run: |sessions, arguments| index_messages(sessions, arguments.read()?),
};

fn index_messages(sessions: &Sessions, _: IndexMessages) -> Result<Output> {
    Output::structured(serde_json::json!({"remaining": sessions.index_for(STEP_TIME)?}))
}

pub(super) const EMBED_MESSAGES: Tool = Tool {
    name: EmbedMessages::TOOL,
    description: "After an import: embed new messages for about a second, \
        if the store searches by meaning. Call it again until remaining is 0.",
    params: &[],
    effect: Effect::Searches,
    output_schema: Some(schemas::embedding_state),
    run: |sessions, arguments| embed_messages(sessions, arguments.read()?),
};

fn embed_messages(sessions: &Sessions, _: EmbedMessages) -> Result<Output> {
    Output::structured(sessions.embed_for(STEP_TIME)?)
}
