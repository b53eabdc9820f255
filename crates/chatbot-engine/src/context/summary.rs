//! What to fold into the rolling summary, and how to ask for it.

use super::{origin::Origin, plan::Plan, rounds::Round, sections::summary_budget, tokens};
use askama::Template;
use chatbot_models::{Prompt, PromptMessage};
use session_core::{Role, wire::Context};
use std::borrow::Cow;

/// One compaction makes at most this many model calls. Anything older stays within reach of recall.
const MOST_CALLS: usize = 3;
/// For the words around the summary and the conversation in a request.
const FRAME_TOKENS: usize = 60;
const LEAST_PART_TOKENS: usize = 64;
const MOST_PART_TOKENS: usize = 100_000;

#[derive(Template)]
#[template(path = "summary_instructions.txt")]
struct Instructions;

#[derive(Template)]
#[template(path = "summary_request.txt")]
struct SummaryRequest<'a> {
    so_far: Cow<'a, str>,
    conversation: &'a str,
    words: usize,
}

/// The older turns that are to be folded into the summary.
pub struct Compaction {
    /// Those turns as text, oldest first, each part sized for one call.
    pub parts: Vec<String>,
    /// The key of the first message that stays.
    pub first_kept: String,
    /// Of the new summary.
    pub origin: Origin,
    summary_tokens: usize,
}

impl Compaction {
    /// Takes all but the newest turns that fit in `kept_tokens`. `None` if there are no older ones.
    pub fn of(plan: &Plan, view: &Context, kept_tokens: usize) -> Option<Self> {
        let (folded, kept) = plan.rounds.split_at(plan.start_within(kept_tokens));
        if folded.is_empty() {
            return None;
        }
        let first_kept_index = kept.first()?.index;
        let first_kept = view.messages.iter().find(|entry| entry.index == first_kept_index)?;

        let older = view.messages.iter().take_while(|entry| entry.index < first_kept_index);
        let sources = older.chain(&view.summary);
        let origin = Origin::of_all(sources.map(|entry| Origin::of_message(&entry.message)));

        let summary_tokens = summary_budget(plan.budget);
        let reserved = summary_tokens + tokens::of_text(&Instructions.to_string()) + FRAME_TOKENS;
        let part_tokens =
            plan.budget.request.saturating_sub(reserved).clamp(LEAST_PART_TOKENS, MOST_PART_TOKENS);
        let parts = newest_parts(folded, part_tokens);
        Some(Self { parts, first_kept: first_kept.key().into_owned(), origin, summary_tokens })
    }

    /// The request that folds `part` into the summary so far.
    pub fn prompt(&self, so_far: &str, part: &str) -> Prompt {
        let request = SummaryRequest {
            so_far: tokens::cut(so_far, self.summary_tokens),
            conversation: part,
            words: self.summary_tokens * 6 / 10,
        };
        let mut prompt = Prompt::new(Instructions.to_string());
        prompt.messages.push(PromptMessage::new(Role::User, request.to_string()));
        prompt
    }
}

/// Fills parts from the newest message backwards, so that it is the oldest that may be left out.
fn newest_parts(rounds: &[Round], part_tokens: usize) -> Vec<String> {
    let mut parts = Vec::new();
    let mut lines = Vec::new();
    let mut room = part_tokens;
    for message in rounds.iter().flat_map(|round| &round.messages).rev() {
        let line = tokens::cut(&as_line(message), part_tokens / 2).into_owned();
        let size = tokens::of_text(&line) + 1;
        if size > room {
            parts.push(join_backwards(std::mem::take(&mut lines)));
            room = part_tokens;
        }
        if parts.len() == MOST_CALLS {
            break;
        }
        room = room.saturating_sub(size);
        lines.push(line);
    }
    if !lines.is_empty() {
        parts.push(join_backwards(lines));
    }
    parts.reverse();
    parts
}

fn join_backwards(mut lines: Vec<String>) -> String {
    lines.reverse();
    lines.join("\n")
}

fn as_line(message: &PromptMessage) -> String {
    let mut line = format!("{}: {}", message.role.as_str(), message.content);
    for call in &message.tool_calls {
        line += &format!(" [called {} with {}]", call.name, call.arguments);
    }
    line
}
