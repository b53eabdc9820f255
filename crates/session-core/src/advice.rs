//! The ways out that a library can point to. Each front end words them for its own controls.

use serde::{Deserialize, Serialize};

/// What the user can do about an error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Advice {
    /// Allow a turn more calls to the model.
    RaiseMaxCalls,
    /// Allow a turn more time.
    RaiseMaxTime,
    /// Allow a longer reply.
    RaiseMaxTokens,
    /// Wait longer for a silent model.
    RaiseTimeout,
    /// Say how large the model's window is.
    SetWindow,
    /// Set up a first model.
    SetUpModel,
    /// Go on with another model.
    ChooseModel,
    /// Go back to the model that the chat was held with.
    ReturnToModel {
        /// That model.
        label: String,
    },
    /// Go on with another agent.
    ChooseAgent,
    /// Have the model finish a reply that was cut.
    ContinueReply,
    /// Remove some of the chat's notes.
    DropNotes,
    /// Look at the MCP servers' prompts.
    ListPrompts,
    /// Log in to an MCP server.
    LogIn {
        /// Its name.
        server: String,
    },
    /// Approve a tool before it is called.
    ApproveInAdvance,
    /// Take back a saved approval.
    WithdrawApproval {
        /// The tool's server.
        server: String,
        /// Its name there.
        tool: String,
    },
    /// Trust an endpoint that only the working folder names.
    TrustEndpoint,
    /// Give up on a store that does not answer.
    StopWaiting,
    /// Index all chats now.
    FinishIndexing,
    /// Embed all messages now.
    FinishEmbedding,
    /// Import again, with what was erased.
    RestoreErased,
}
