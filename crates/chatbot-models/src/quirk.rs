//! What providers refuse, told from their errors.

use super::{failure::Failure, request::Body};
use std::collections::HashSet;

/// A part of a request that a provider may refuse, and that we can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quirk {
    StreamOptions,
    Temperature,
    ReasoningEffort,
    /// It wants the other of the two names for the output limit.
    OutputLimitName,
    Images,
    ReturnedFields,
    LongCallIds,
    Tools,
    SystemRole,
    Streaming,
}

impl Quirk {
    /// The quirk that explains this refusal of `body`, and what to tell the user.
    pub fn explaining(
        failure: &Failure,
        body: &Body,
        known: &HashSet<Self>,
    ) -> Option<(Self, &'static str)> {
        if !matches!(failure.status, None | Some(400 | 404 | 415 | 422 | 500 | 501))
            || failure.is_overflow()
        {
            return None;
        }
        let has = |name: &str| body.options.contains_key(name);
        let says = |words: &[&str]| failure.mentions(words);
        let unsupported = says(&[
            "support",
            "not allowed",
            "not permitted",
            "unknown",
            "unrecognized",
            "unexpected",
            "requires",
            "enable",
            "invalid param",
        ]);
        let candidates = [
            (
                Self::StreamOptions,
                has("stream_options") && says(&["stream_options", "include_usage"]),
                "stream_options, so token usage may be missing",
            ),
            (Self::Temperature, has("temperature") && says(&["temperature"]), "the temperature"),
            (
                Self::ReasoningEffort,
                has("reasoning_effort")
                    && says(&["reasoning_effort", "reasoning effort", "support thinking"]),
                "the reasoning effort",
            ),
            (
                Self::OutputLimitName,
                (has("max_tokens") || has("max_completion_tokens"))
                    && says(&["max_completion_tokens"]),
                "one name of the output limit",
            ),
            (
                Self::Images,
                body.has_images() && says(&["image", "vision", "multimodal", "must be a string"]),
                "images",
            ),
            (
                Self::ReturnedFields,
                unsupported
                    && says(&[
                        "reasoning_content",
                        "reasoning_details",
                        "extra_content",
                        "provider_specific_fields",
                    ]),
                "its own reasoning fields",
            ),
            (
                Self::LongCallIds,
                says(&["tool call id", "tool_call_id", ".id'"])
                    && says(&["length", "too long", "pattern"]),
                "these tool call ids",
            ),
            (
                Self::Tools,
                has("tools")
                    && unsupported
                    && says(&["tool", "function call"])
                    && !says(&["pars", "streaming is", "streaming with"]),
                "tools",
            ),
            (
                Self::SystemRole,
                unsupported
                    && says(&[
                        "system role",
                        "system message",
                        "'system'",
                        "developer instruction",
                    ]),
                "a system message",
            ),
            (
                Self::Streaming,
                has("stream") && unsupported && says(&["'stream'", "\"stream\"", "streaming"]),
                "streaming",
            ),
        ];
        candidates
            .into_iter()
            .find(|(quirk, fits, _)| *fits && !known.contains(quirk))
            .map(|(quirk, _, what)| (quirk, what))
    }
}
