//! The ways in which a server may fall short of the format, or differ from it.

use std::collections::HashSet;

pub(super) type Quirks = HashSet<Quirk>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Quirk {
    NoStreamOptions,
    NoTemperature,
    NoReasoningEffort,
    /// It wants `max_completion_tokens` in place of `max_tokens`.
    MaxCompletionTokens,
    NoImages,
    /// It refuses the fields that it sent with its own calls.
    NoProviderFields,
    /// A call's id must be nine letters and digits.
    ShortCallIds,
    NoTools,
    NoSystemRole,
    NoStreaming,
}

impl Quirk {
    /// In the order in which they are tried on a refusal: the least that can be given up first.
    pub const ALL: [Self; 10] = [
        Self::NoStreamOptions,
        Self::NoTemperature,
        Self::NoReasoningEffort,
        Self::MaxCompletionTokens,
        Self::NoImages,
        Self::NoProviderFields,
        Self::ShortCallIds,
        Self::NoTools,
        Self::NoSystemRole,
        Self::NoStreaming,
    ];

    /// Completes the sentence "The model does not take …".
    pub fn refused_part(self) -> &'static str {
        match self {
            Self::NoStreamOptions => "stream_options, so token usage may be missing",
            Self::NoTemperature => "the temperature",
            Self::NoReasoningEffort => "the reasoning effort",
            Self::MaxCompletionTokens => "one name of the output limit",
            Self::NoImages => "images",
            Self::NoProviderFields => "its own reasoning fields",
            Self::ShortCallIds => "these tool call ids",
            Self::NoTools => "tools",
            Self::NoSystemRole => "a system message",
            Self::NoStreaming => "streaming",
        }
    }
}
