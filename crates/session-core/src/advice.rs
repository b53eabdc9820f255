//! The ways out that a library can point to. Each front end words them for its own controls.

use serde::{Deserialize, Serialize};

/// What the user can do about an error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Advice {
    RaiseMaxCalls,
    RaiseMaxTime,
    RaiseMaxTokens,
    RaiseTimeout,
    /// Say how large the model's window is.
    SetWindow,
    SetUpModel,
    /// Give a provider the key that it lacks.
    SetKey {
        variable: String,
    },
    /// The provider refuses the key.
    CheckKey {
        variable: String,
    },
    ChooseModel,
    /// Go back to the model that the chat was held with.
    ReturnToModel {
        label: String,
    },
    ChooseAgent,
    ContinueReply,
    DropNotes,
    ListPrompts,
    ListServers,
    LogIn {
        server: String,
    },
    ApproveInAdvance,
    /// Take back a saved approval.
    WithdrawApproval {
        server: String,
        tool: String,
    },
    /// Trust an endpoint that only the working folder names.
    TrustEndpoint,
    /// Give up on a store that does not answer.
    StopWaiting,
    FinishIndexing,
    FinishEmbedding,
    /// Import again, with what was erased.
    RestoreErased,
    /// Use the model that the chat's project names, or say yes to another.
    UseProjectsModel {
        label: String,
    },
    ListProjects,
    /// Search through an MCP server, since the model has no search of its own.
    AddSearchServer,
    SetUpTranscription,
}
