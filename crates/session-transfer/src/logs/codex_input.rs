//! The user's own words and decisions, wherever Codex wraps them.

use super::{answers::Exchange, talk::MachineText};
use crate::formats::fields::items;
use serde_json::Value;

pub(super) const SUMMARY_OPENING: &str = "Another language model started to solve this problem";
pub(super) const MACHINE: MachineText = MachineText {
    tags: &[
        "environment_context",
        "INSTRUCTIONS",
        "user_instructions",
        "turn_aborted",
        "skill",
        "subagent_notification",
        "user_shell_command",
        "user_action",
        "hook_prompt",
        "image",
        "recommended_plugins",
        "codex_internal_context",
        "codex_delegation",
        "realtime_delegation",
        "heartbeat",
        "startup_context",
        "image_resize_notice",
        "current_time_reminder",
        "context_window_reminder",
    ],
    openings: &[
        "# AGENTS.md",
        "</image>",
        SUMMARY_OPENING,
        "Side conversation boundary.",
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.",
        "Review the current code changes (staged, unstaged, and untracked files)",
        "The following is the Codex agent history",
        "Read the approved plan at /",
    ],
};
/// An editor or the desktop program puts such a section first, and the request last.
const CONTEXT_OPENINGS: [&str; 4] = [
    "# Context from my IDE setup:",
    "# Files mentioned by the user:",
    "# Selected text:",
    "# In app browser:",
];
const REQUEST_HEADING: &str = "## My request for Codex:";
const GOAL_OPENING: &str = "<codex_internal_context source=\"user_goal\">";
const GOAL_HEADING: &str = "User set the goal: ";

/// What a text in the user's role says of a goal.
pub(super) enum Goal {
    Set(String),
    /// It is long, and the next event has it.
    Omitted,
}

pub(super) fn goal_in(text: &str) -> Option<Goal> {
    let stated = text.trim_start().strip_prefix(GOAL_OPENING)?.split_once(GOAL_HEADING)?.1;
    if stated.starts_with("[objective omitted") {
        return Some(Goal::Omitted);
    }
    let quoted = serde_json::Deserializer::from_str(stated).into_iter().next().and_then(Result::ok);
    let first_line = || stated.split(['\n', '<']).next().unwrap_or_default().to_owned();
    Some(Goal::Set(quoted.unwrap_or_else(first_line)))
}

pub(super) fn request_in(text: &str) -> &str {
    let has_context = CONTEXT_OPENINGS.iter().any(|opening| text.trim_start().starts_with(opening));
    match text.rsplit_once(REQUEST_HEADING) {
        Some((_, request)) if has_context => request,
        _ => text,
    }
}

/// From the arguments of `request_user_input`, and its output.
pub(super) fn add_answers(arguments: &Value, output: &Value, exchange: &mut Exchange) {
    for question in items(&arguments["questions"]) {
        let given = &output["answers"][question["id"].as_str().unwrap_or_default()]["answers"];
        let mut parts = Vec::from_iter(items(given).iter().filter_map(Value::as_str));
        if parts.len() > 1 {
            parts.retain(|part| *part != "None of the above");
        }
        let answer =
            Vec::from_iter(parts.iter().map(|part| part.trim_start_matches("user_note: ")));
        exchange.answer(question["question"].as_str().unwrap_or_default(), &answer.join("\n"));
    }
}
