//! How much the model may write and think, and what becomes of its earlier thinking.

use crate::{
    dialect::Dialect,
    formats::{
        layout::{Slot, slots_in},
        wire_format::output_limit,
    },
    quirk::Quirk,
    request::Request,
};
use serde_json::{Value, json};

/// Enough for a long reply with its thinking. Some plans count the limit against their rate.
const USUAL_OUTPUT_TOKENS: usize = 32_000;
const LEAST_OUTPUT_TOKENS: usize = 256;
const LEAST_BUDGET: usize = 1_024;

pub(super) fn max_tokens(request: &Request<'_>, dialect: &Dialect) -> usize {
    if let Some(limit) = output_limit(request, dialect) {
        return limit;
    }
    let ceiling = dialect.facts.output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS);
    // Some servers refuse a request whose prompt and limit together pass the window.
    let room =
        dialect.true_window.map(|window| window.saturating_sub(request.estimated_tokens * 11 / 10));
    ceiling.min(USUAL_OUTPUT_TOKENS).min(room.unwrap_or(usize::MAX).max(LEAST_OUTPUT_TOKENS))
}

/// The request's `thinking`. With none, the model does as it usually does.
pub(super) fn setting(request: &Request<'_>, dialect: &Dialect) -> Option<Value> {
    let sampling = request.sampling;
    let effort = sampling.reasoning_effort.as_deref();
    let is_asked_for =
        effort.is_some_and(|effort| effort != "none") || sampling.wants_reasoning_shown();
    // A model that thinks unasked needs the setting too, for the sake of the binding.
    let has_thought = !dialect.has(Quirk::NoAdaptiveThinking)
        && request
            .prompt
            .messages
            .iter()
            .filter_map(|message| slots_in(dialect.fields_to_return(message)?))
            .flatten()
            .any(|slot| matches!(slot, Slot::Opaque(block) if is_thinking(&block)));
    if dialect.has(Quirk::NoThinking) || !(is_asked_for || has_thought) {
        return None;
    }

    let mut setting = json!({"type": "adaptive"});
    if dialect.has(Quirk::NoAdaptiveThinking) {
        let budget = budget_for(effort).min(max_tokens(request, dialect) / 2);
        if budget < LEAST_BUDGET {
            return None;
        }
        setting = json!({"type": "enabled", "budget_tokens": budget});
    }
    if sampling.wants_reasoning_shown() && !dialect.has(Quirk::NoReasoningSummary) {
        setting["display"] = "summarized".into();
    }
    // A block is bound to all that came before it, which the date, a note or recall may change.
    if !dialect.has(Quirk::NoBlockBinding) {
        setting["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    }
    Some(setting)
}

pub(super) fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// The request's `output_config.effort`.
pub(super) fn effort<'a>(request: &Request<'a>, dialect: &Dialect) -> Option<&'a str> {
    if dialect.has(Quirk::NoAdaptiveThinking) || dialect.has(Quirk::NoReasoningEffort) {
        return None;
    }
    match request.sampling.reasoning_effort.as_deref()? {
        "none" | "minimal" => Some("low"),
        effort => Some(effort),
    }
}

fn budget_for(effort: Option<&str>) -> usize {
    match effort {
        Some("minimal" | "low") => 2_000,
        None | Some("medium") => 8_000,
        Some(_) => 16_000,
    }
}
