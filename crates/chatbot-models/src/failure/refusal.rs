//! Tells from a server's error which part of a request it refused. The least part that explains the
//! error is given up, so one bad image or tool does not take the others with it.

use super::{cause::Failure, kind::FailureKind, limits, rejected_field::Sent};
use crate::{
    demands::Demands,
    learned_limits::{self, LearnedLimit},
    providers::Api,
    quirk::Quirk,
};
use session_core::Role;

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
/// With "image", these are about one image, and not about images as such.
const BAD_IMAGE_WORDS: &[&str] = &[
    "exceed",
    "too large",
    "too big",
    "too small",
    "dimension",
    "pixels",
    "could not process",
    "unable to process",
    "corrupt",
    "image_parse_error",
    "valid image",
    "decode",
    "media type",
    "image format",
];
const TOOL_SCHEMA_WORDS: &[&str] =
    &["schema", "parameters", "function_declarations", "$ref", "keyword"];
const SEARCH_WORDS: &[&str] = &["web_search", "web search", "tool type", "must be 'function'"];
const REPLY_SCHEMA_WORDS: &[&str] = &[
    "response_format",
    "response_schema",
    "json_schema",
    "text.format",
    "output_config.format",
    "output format",
    "output_format",
    "structured output",
    "json mode",
    "grammar",
];
const REASONING_FIELDS: &[&str] =
    &["reasoning_content", "reasoning_details", "extra_content", "provider_specific_fields"];

/// What the error teaches that was not known when the request was built.
pub(crate) fn limit_in(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    let may_be_refusal =
        matches!(failure.status, None | Some(400 | 404 | 405 | 415 | 422 | 500 | 501));
    let limit = match failure.kind() {
        FailureKind::Overflow { .. } => about_size(failure, sent),
        FailureKind::Busy | FailureKind::Final if may_be_refusal => about_part(failure, sent),
        _ => None,
    };
    limit.filter(|limit| !sent.dialect.learned_limits.contains(limit))
}

/// Images take far more bytes than text, so they go first unless the error is about tokens.
fn about_size(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    let is_about_bytes = failure.mentions(&["payload", "bytes"]);
    if !is_about_bytes && failure.mentions(&["token", "context", "n_ctx"]) {
        return None;
    }
    about_one_image(failure, sent)
        .or_else(|| fewer_image_bytes(sent))
        .or_else(|| oldest_image(sent))
}

/// Half as many, and the newest image last of all. Images that are the smaller part of a request say
/// nothing about the limit.
fn fewer_image_bytes(sent: &Sent<'_>) -> Option<LearnedLimit> {
    let images = sent.images();
    let sizes: Vec<usize> =
        images.iter().filter_map(|image| Some(image.data.as_ref()?.len())).collect();
    let (&newest, older) = sizes.split_last()?;
    let total: usize = sizes.iter().sum();
    if 2 * total < sent.body.to_string().len() {
        return None;
    }
    let bytes = if older.is_empty() { newest - 1 } else { newest.max(total / 2) };
    Some(LearnedLimit::ImageBytes(bytes))
}

fn oldest_image(sent: &Sent<'_>) -> Option<LearnedLimit> {
    sent.images().first().map(|image| learned_limits::about_image(image))
}

fn about_part(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    if failure.mentions(&["too many images", "images per", "image(s)", "images can be provided"]) {
        return oldest_image(sent);
    }
    if let Some(schema) = sent.schema
        && failure.mentions(REPLY_SCHEMA_WORDS)
    {
        return Some(learned_limits::about_schema(schema));
    }
    let about_wish = |name| Some(learned_limits::about_wish(name, sent.demands?));
    if let Some(name) = sent.refused_wish(failure) {
        return about_wish(name);
    }
    let limit = about_one_image(failure, sent)
        .or_else(|| about_one_tool(failure, sent))
        .or_else(|| about_output_limit(failure))
        .or_else(|| about_quirk(failure, sent))?;
    // One program's odd value must not cost everyone else their reasoning.
    let is_wished = limit == LearnedLimit::Quirk(Quirk::NoReasoningEffort)
        && sent.wishes.contains(&Demands::EFFORT);
    if is_wished { about_wish(Demands::EFFORT) } else { Some(limit) }
}

fn about_one_image(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    if !failure.mentions(&["image"]) || !failure.mentions(BAD_IMAGE_WORDS) {
        return None;
    }
    sent.refused_image(failure).map(learned_limits::about_image)
}

fn about_one_tool(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    if !failure.mentions(TOOL_SCHEMA_WORDS) && !failure.mentions(&["tools[", "tools."]) {
        return None;
    }
    let is_about_search = sent.web_search && failure.mentions(SEARCH_WORDS);
    if is_about_search || is_named(Quirk::ShortDescriptions, failure) {
        return None;
    }
    let tool = sent.refused_tool(failure)?;
    Some(learned_limits::about_tool(&tool.name, &tool.parameters))
}

fn about_output_limit(failure: &Failure) -> Option<LearnedLimit> {
    if !failure.mentions(&["max_tokens", "max_output_tokens", "max_completion_tokens"]) {
        return None;
    }
    limits::output_limit_in(&failure.detail).map(LearnedLimit::OutputTokens)
}

fn about_quirk(failure: &Failure, sent: &Sent<'_>) -> Option<LearnedLimit> {
    let mut unknown = Quirk::ALL.into_iter().filter(|quirk| !sent.dialect.has(*quirk));
    unknown
        .find(|&quirk| was_sent(quirk, sent) && is_named(quirk, failure))
        .map(LearnedLimit::Quirk)
}

/// Whether the request held the part that the quirk is about.
fn was_sent(quirk: Quirk, sent: &Sent<'_>) -> bool {
    let dialect = sent.dialect;
    let is_chat = dialect.api == Api::Chat;
    match quirk {
        Quirk::NeedsResponses => is_chat && !dialect.is_api_configured,
        Quirk::NoResponses => !is_chat && dialect.has(Quirk::NeedsResponses),
        Quirk::ToolsWithoutReasoning => is_chat && sent.has("/tools"),
        Quirk::NoStreamOptions => sent.has("/stream_options"),
        Quirk::NoTemperature => sent.has("/temperature"),
        Quirk::NoReasoningSummary => {
            sent.has("/reasoning/summary") || sent.has("/thinking/display")
        }
        Quirk::NoEncryptedReasoning => sent.has("/include"),
        Quirk::NoBlockBinding => sent.has("/thinking/block_binding"),
        Quirk::NoAdaptiveThinking => sent.body["thinking"]["type"] == "adaptive",
        Quirk::NoReasoningEffort => {
            sent.has("/reasoning_effort")
                || sent.has("/reasoning")
                || sent.has("/output_config/effort")
        }
        Quirk::NoThinking => sent.has("/thinking"),
        Quirk::NoCacheControl => true,
        Quirk::MaxCompletionTokens => is_chat && sent.has("/max_tokens"),
        Quirk::NoPdfs => sent.images().iter().any(|file| file.is_pdf()),
        Quirk::NoImages => !sent.images().is_empty(),
        Quirk::ShortDescriptions | Quirk::NoTools => sent.has("/tools"),
        Quirk::OnlyDirectSearch => sent.web_search && dialect.api == Api::Anthropic,
        Quirk::NoSearchSources => sent.web_search && dialect.api == Api::Responses,
        Quirk::NoWebSearch => sent.web_search,
        Quirk::NoLaterSystem => {
            sent.prompt.messages.iter().any(|message| message.role == Role::System)
        }
        Quirk::NoStreaming => sent.has("/stream"),
        Quirk::ReasoningOnEveryReply | Quirk::NoSystemRole => is_chat,
        Quirk::NoProviderFields | Quirk::ShortCallIds => true,
    }
}

/// Whether the error is about that part.
fn is_named(quirk: Quirk, failure: &Failure) -> bool {
    let is_unsupported = failure.mentions(UNSUPPORTED_WORDS);
    let refuses_tools_with_reasoning =
        failure.mentions(&["tool"]) && failure.mentions(&["reasoning_effort", "with reasoning"]);
    match quirk {
        Quirk::NeedsResponses => {
            refuses_tools_with_reasoning || failure.mentions(&["/responses", "responses api"])
        }
        Quirk::NoResponses => matches!(failure.status, Some(404 | 405 | 501)),
        Quirk::ToolsWithoutReasoning => refuses_tools_with_reasoning,
        Quirk::NoStreamOptions => failure.mentions(&["stream_options", "include_usage"]),
        Quirk::NoTemperature => failure.mentions(&["temperature"]),
        Quirk::NoReasoningSummary => failure.mentions(&["summar", ".display"]),
        Quirk::NoEncryptedReasoning => {
            is_unsupported && failure.mentions(&["encrypted", "'include'", "\"include\""])
        }
        Quirk::NoBlockBinding => failure.mentions(&["block_binding", "anthropic-beta"]),
        Quirk::NoAdaptiveThinking => failure.mentions(&["adaptive"]),
        Quirk::NoReasoningEffort => {
            failure.mentions(&["effort", "support thinking", "'reasoning'"])
        }
        Quirk::NoThinking => is_unsupported && failure.mentions(&["thinking"]),
        Quirk::NoCacheControl => failure.mentions(&["cache_control", "prompt_cache_breakpoint"]),
        Quirk::MaxCompletionTokens => failure.mentions(&["max_completion_tokens"]),
        Quirk::NoPdfs => failure.mentions(&["pdf", "file", "document"]),
        Quirk::NoImages => failure.mentions(&["image", "vision", "multimodal", "must be a string"]),
        Quirk::ReasoningOnEveryReply => {
            failure.mentions(&["reasoning_content"])
                && failure.mentions(&["missing", "passed back"])
        }
        Quirk::NoProviderFields => {
            let is_about_opaque = failure.mentions(&[
                "`signature`",
                "`thinking` block",
                "encrypted",
                "'rs_",
                "'ws_",
                "server_tool_use",
                "_tool_result",
            ]);
            is_about_opaque || (is_unsupported && failure.mentions(REASONING_FIELDS))
        }
        Quirk::ShortCallIds => {
            let is_about_ids = failure.mentions(&["tool call id", "tool_call_id", ".id'"]);
            is_about_ids && failure.mentions(&["length", "too long", "pattern"])
        }
        Quirk::ShortDescriptions => {
            failure.mentions(&["description"]) && failure.mentions(&["too long", "1024"])
        }
        Quirk::OnlyDirectSearch => failure.mentions(&["allowed_callers", "programmatic"]),
        Quirk::NoSearchSources => failure.mentions(&["action.sources"]),
        // A server that knows only functions misses their fields in it.
        Quirk::NoWebSearch => {
            failure.mentions(SEARCH_WORDS)
                || (failure.mentions(&["input_schema"])
                    && failure.mentions(&["required", "missing"]))
        }
        Quirk::NoLaterSystem => failure.mentions(&["system", "role"]),
        Quirk::NoTools => {
            // A call that could not be parsed, or tools that cannot be streamed, do not rule out tools.
            let has_other_cause = failure.mentions(&["pars", "streaming is", "streaming with"])
                || refuses_tools_with_reasoning;
            is_unsupported && failure.mentions(&["tool", "function call"]) && !has_other_cause
        }
        Quirk::NoSystemRole => {
            let names = ["system role", "system message", "'system'", "developer instruction"];
            is_unsupported && failure.mentions(&names)
        }
        Quirk::NoStreaming => {
            let is_refused = is_unsupported || failure.mentions(&["verified"]);
            is_refused && failure.mentions(&["'stream'", "\"stream\"", "streaming"])
        }
    }
}
