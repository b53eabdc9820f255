//! Tells from a server's error which part of a request it refused.

use super::{
    quirk::{Quirk, Quirks},
    request::Body,
};
use crate::failure::{Failure, FailureKind};

const UNSUPPORTED_WORDS: &[&str] = &[
    "support",
    "not allowed",
    "not permitted",
    "unknown",
    "unrecognized",
    "unexpected",
    "requires",
    "enable",
    "invalid param",
];

/// The quirk, not known yet, that explains why `body` was refused.
pub(super) fn explain(failure: &Failure, body: &Body<'_>, known: &Quirks) -> Option<Quirk> {
    let may_be_refusal = matches!(failure.status, None | Some(400 | 404 | 415 | 422 | 500 | 501));
    if !may_be_refusal || matches!(failure.kind(), FailureKind::Overflow { .. }) {
        return None;
    }
    let mut unknown = Quirk::ALL.into_iter().filter(|quirk| !known.contains(quirk));
    unknown.find(|&quirk| was_sent(quirk, body) && is_named(quirk, failure))
}

/// Whether the request held the part that the quirk is about.
fn was_sent(quirk: Quirk, body: &Body<'_>) -> bool {
    match quirk {
        Quirk::NoStreamOptions => body.stream_options.is_some(),
        Quirk::NoTemperature => body.temperature.is_some(),
        Quirk::NoReasoningEffort => body.reasoning_effort.is_some(),
        Quirk::MaxCompletionTokens => body.max_tokens.is_some(),
        Quirk::NoImages => body.has_images(),
        Quirk::NoTools => !body.tools.is_empty(),
        Quirk::NoStreaming => body.stream,
        Quirk::NoProviderFields | Quirk::ShortCallIds | Quirk::NoSystemRole => true,
    }
}

/// Whether the error is about that part.
fn is_named(quirk: Quirk, failure: &Failure) -> bool {
    let is_unsupported = failure.mentions(UNSUPPORTED_WORDS);
    match quirk {
        Quirk::NoStreamOptions => failure.mentions(&["stream_options", "include_usage"]),
        Quirk::NoTemperature => failure.mentions(&["temperature"]),
        Quirk::NoReasoningEffort => {
            failure.mentions(&["reasoning_effort", "reasoning effort", "support thinking"])
        }
        Quirk::MaxCompletionTokens => failure.mentions(&["max_completion_tokens"]),
        Quirk::NoImages => failure.mentions(&["image", "vision", "multimodal", "must be a string"]),
        Quirk::NoProviderFields => {
            let fields = [
                "reasoning_content",
                "reasoning_details",
                "extra_content",
                "provider_specific_fields",
            ];
            is_unsupported && failure.mentions(&fields)
        }
        Quirk::ShortCallIds => {
            let is_about_ids = failure.mentions(&["tool call id", "tool_call_id", ".id'"]);
            is_about_ids && failure.mentions(&["length", "too long", "pattern"])
        }
        Quirk::NoTools => {
            // A call that could not be parsed, or tools that cannot be streamed, do not rule out tools.
            let has_other_cause = failure.mentions(&["pars", "streaming is", "streaming with"]);
            is_unsupported && failure.mentions(&["tool", "function call"]) && !has_other_cause
        }
        Quirk::NoSystemRole => {
            let names = ["system role", "system message", "'system'", "developer instruction"];
            is_unsupported && failure.mentions(&names)
        }
        Quirk::NoStreaming => {
            is_unsupported && failure.mentions(&["'stream'", "\"stream\"", "streaming"])
        }
    }
}
