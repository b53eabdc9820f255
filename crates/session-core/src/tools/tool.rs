//! What the server and its callers must know of a tool, apart from its arguments.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

/// Raised when the engine comes to need something that the servers before lack.
pub const TOOLS_VERSION: u64 = 6;
/// The experimental MCP capability under which a server gives that, as `version`.
pub const TOOLS_CAPABILITY: &str = "chatbot/tools";

/// Says which projects a server on stdio shows, if no flag does.
pub const PROJECT_VARIABLE: &str = "CHATBOT_SERVER_PROJECT";

/// One of the server's tools, with the arguments of one call.
pub trait Tool: Serialize + DeserializeOwned + JsonSchema {
    /// As `tools/call` takes it.
    const NAME: &'static str;
    /// What it does to the store.
    const EFFECT: Effect;
    /// Whether a call may be sent again when its answer is lost.
    const IS_IDEMPOTENT: bool = Self::EFFECT.is_read_only();
    /// Whether its time grows with the store, as that of a first search does.
    const IS_SLOW: bool = !matches!(Self::EFFECT, Effect::Reads | Effect::Adds);
    /// Whether it needs what other machines have synced. A new chat does not, and so never waits for
    /// a look through a large folder.
    const NEEDS_RECONCILING: bool = true;

    /// What it answers.
    type Answer;
}

/// What a tool does to the store. It decides the tool's hints, and which tokens may call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It changes nothing.
    Reads,
    /// Reads, and may take long enough that later calls should not wait for it.
    Searches,
    /// It removes nothing.
    Adds,
    /// Reads, as the first step of destroying.
    Previews,
    /// It erases for good.
    Destroys,
}

impl Effect {
    /// Whether the transcripts stay as they are.
    pub const fn is_read_only(self) -> bool {
        matches!(self, Self::Reads | Self::Searches | Self::Previews)
    }
}
