//! What a model emits while it replies, in the same form for every wire format.

use session_core::{Citation, ProviderFields, ToolCall, Usage, UsageDetails, WebSearch};

pub type EventSink<'a> = dyn FnMut(ModelEvent) + Send + 'a;

#[derive(Clone, Debug, PartialEq)]
pub enum ModelEvent {
    /// The next piece of the reply's text.
    Text(String),
    /// The next piece of the model's reasoning, which is not part of the text.
    Reasoning(String),
    /// A whole call, with an id that no other call of this reply has.
    ToolCall(ToolCall),
    /// What this provider wants back with the reply in later requests.
    ProviderFields(ProviderFields),
    /// The tokens counted so far. It replaces any earlier count.
    Usage(Usage),
    /// The cached share of those, and their cost. It replaces any earlier one.
    UsageDetails(UsageDetails),
    /// A page that the reply draws on, and that it has not named before.
    Citation(Citation),
    /// The provider has searched the web for the model.
    Searched(WebSearch),
    /// The name of a program's wish that this attempt goes without.
    LeftOut(String),
    Stopped(StopReason),
    /// A long step before the reply, such as a download.
    Progress {
        doing: String,
        /// How far it has come, if that is known.
        percent: Option<u64>,
    },
    /// Something that the user should know, such as that the request is being tried again.
    Warning(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StopReason {
    /// It had said all that it meant to.
    Complete,
    /// The provider broke off its own searches, and goes on if it is sent the reply so far.
    Paused,
    /// The provider cut the reply short, for the reason that it names.
    Cut(String),
}
