//! What the engine needs from whoever shows a chat.

use crate::event::Event;
use chatbot_models::BoxFuture;
use mcp_manager::{Answer, Question};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::future::ready;

/// A terminal, a page, or any other place where a user follows a chat.
///
/// Any `Fn(Event)` is a front end that has nobody to ask.
pub trait Frontend: Send + Sync {
    /// Shows one event. It must not block for long, since the turn waits for it.
    fn show(&self, event: Event);

    /// Asks the user whether a tool call may run. Only this chat waits for the answer, and the
    /// future is dropped if the turn is cancelled.
    fn approve(&self, _request: ApprovalRequest) -> BoxFuture<'_, Decision> {
        Box::pin(ready(Decision::NobodyToAsk))
    }

    /// Asks the user what an MCP server wants to know during one of this turn's calls.
    fn answer(&self, _question: Question) -> BoxFuture<'_, Answer> {
        Box::pin(ready(Answer::Decline))
    }
}

impl<Show: Fn(Event) + Send + Sync> Frontend for Show {
    fn show(&self, event: Event) {
        self(event);
    }
}

/// A tool call that waits for the user's leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    /// The id that the call's events will have.
    pub call_id: String,
    /// The tool, by the name that the model used.
    pub tool: String,
    /// A JSON object, exactly as it will be sent.
    pub arguments: Value,
    /// Why the call is asked about.
    pub reason: ApprovalReason,
}

/// Why a call needs approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ApprovalReason {
    /// The tool is an MCP server's. Only for this reason does [`Decision::AllowAlways`] last.
    ServerTool,
    /// The model wants to save a note, which lasts, after it has read text from outside.
    NoteAfterOutsideText,
    /// The same for a memory, which all later chats see.
    MemoryAfterOutsideText,
    /// No tool is called. Only the working folder's `.env` names the model's endpoint, whose address
    /// is in [`ApprovalRequest::tool`]. With a yes it gets memories, tools and chats that were held
    /// elsewhere.
    ForeignEndpoint,
    /// No tool is called. The chat's project names a model, and its words would go to another, or to
    /// another address. [`ApprovalRequest::tool`] says which, and the arguments are `project` and its
    /// `model`.
    OtherModel,
}

/// The answer to an [`ApprovalRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    /// Run this call.
    Allow,
    /// Run it, and this tool's later calls in this chat.
    AllowAlways,
    /// The same, and in all later chats: the tool is added to its server's `autoApprove`.
    AllowAndSave,
    /// Do not run it. The model is told so, and goes on.
    Refuse,
    /// Do not run it, and end the turn.
    CancelTurn,
    /// There is no user to ask, so it is not run.
    NobodyToAsk,
}
