//! The ways in which a server may fall short of its format, or differ from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Quirk {
    /// On Chat Completions it refuses tools together with reasoning, or the model altogether.
    NeedsResponses,
    /// It needs that, and has no such route.
    NoResponses,
    /// It takes tools only with a reasoning effort of `none`.
    ToolsWithoutReasoning,
    NoStreamOptions,
    NoTemperature,
    NoReasoningSummary,
    NoEncryptedReasoning,
    NoBlockBinding,
    /// It must be given a number of tokens to think in.
    NoAdaptiveThinking,
    NoReasoningEffort,
    NoThinking,
    NoCacheControl,
    /// It wants `max_completion_tokens` in place of `max_tokens`.
    MaxCompletionTokens,
    NoPdfs,
    NoImages,
    /// It wants `reasoning_content` even on replies that had none.
    ReasoningOnEveryReply,
    /// It refuses the fields that it sent with its own replies.
    NoProviderFields,
    /// A call's id must be nine letters and digits.
    ShortCallIds,
    ShortDescriptions,
    /// It cannot search from code that it writes, as Anthropic's tool otherwise has it do.
    OnlyDirectSearch,
    NoSearchSources,
    NoWebSearch,
    NoTools,
    /// A system message must come first.
    NoLaterSystem,
    NoSystemRole,
    NoStreaming,
}

impl Quirk {
    /// In the order in which they are tried on a refusal: the least that can be given up first.
    pub const ALL: [Self; 26] = [
        Self::NeedsResponses,
        Self::NoResponses,
        Self::ToolsWithoutReasoning,
        Self::NoStreamOptions,
        Self::NoTemperature,
        Self::NoReasoningSummary,
        Self::NoSearchSources,
        Self::NoEncryptedReasoning,
        Self::NoBlockBinding,
        Self::NoAdaptiveThinking,
        Self::NoReasoningEffort,
        Self::NoCacheControl,
        Self::MaxCompletionTokens,
        Self::NoPdfs,
        Self::NoImages,
        Self::ReasoningOnEveryReply,
        Self::NoProviderFields,
        Self::NoThinking,
        Self::ShortCallIds,
        Self::ShortDescriptions,
        Self::OnlyDirectSearch,
        Self::NoWebSearch,
        Self::NoTools,
        Self::NoLaterSystem,
        Self::NoSystemRole,
        Self::NoStreaming,
    ];

    /// Completes the sentence "The model does not take …".
    pub fn refused_part(self) -> &'static str {
        match self {
            Self::NeedsResponses => "these requests on Chat Completions",
            Self::NoResponses => "the Responses API here",
            Self::ToolsWithoutReasoning => "reasoning together with tools",
            Self::NoStreamOptions => "stream_options, so token usage may be missing",
            Self::NoTemperature => "the temperature",
            Self::NoReasoningSummary => "a request to show its reasoning",
            Self::NoEncryptedReasoning => "a request for its encrypted reasoning",
            Self::NoBlockBinding => "the binding of thinking blocks",
            Self::NoAdaptiveThinking => "adaptive thinking",
            Self::NoReasoningEffort => "the reasoning effort",
            Self::NoThinking => "the setting for thinking",
            Self::NoCacheControl => "marks for its cache",
            Self::MaxCompletionTokens => "one name of the output limit",
            Self::NoPdfs => "PDFs",
            Self::NoImages => "images",
            Self::ReasoningOnEveryReply => "replies that lack reasoning_content",
            Self::NoProviderFields => "its own reasoning fields",
            Self::ShortCallIds => "these tool call ids",
            Self::ShortDescriptions => "more than 1,024 bytes of a tool's description",
            Self::OnlyDirectSearch => "searches from code",
            Self::NoSearchSources => "a request for a search's sources",
            Self::NoWebSearch => "the tool for web search",
            Self::NoTools => "tools",
            Self::NoLaterSystem => "a system message within the conversation",
            Self::NoSystemRole => "a system message",
            Self::NoStreaming => "streaming",
        }
    }
}
