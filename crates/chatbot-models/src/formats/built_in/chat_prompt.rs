//! The chat as the model reads it for an answer, or for a call's arguments. Calls and their results are
//! told on the user's side, so that the model has none of its own to imitate.

use super::tool_choice;
use crate::{
    dialogue::{self, Abilities, LaterSystem},
    prompt::{Prompt, PromptMessage, ToolSpec},
};
use askama::Template;
use local_model::Purpose;
use session_core::{Role, ToolCall, text};
use std::collections::VecDeque;

const ABILITIES: Abilities = Abilities {
    system_role: true,
    later_system: LaterSystem::Nowhere,
    tools: false,
    images_in_results: false,
};
/// The message is said again after a tool's result, or the model may repeat its last reply.
const REPEATED_BYTES: usize = 300;
/// Without it the model tells what it has read, oldest first, and seldom comes to the point.
const AFTER_RECALL: &str = "[Where I said different things, the last counts. \
    Give the answer that is right and safe for me straight away, with no preface, and leave out what is past.]";

#[derive(Template)]
#[template(path = "tool_result.txt")]
struct ToolResult<'a> {
    call: &'a ToolCall,
    result: &'a str,
}

#[derive(Template)]
#[template(path = "write_arguments.txt")]
struct WriteArguments<'a> {
    name: &'a str,
    description: &'a str,
    parameters: String,
}

pub(super) fn for_answer(prompt: &Prompt) -> local_model::Prompt {
    let turn = tool_choice::turns(&prompt.messages).pop().unwrap_or_default();
    let request = match prompt.messages.last() {
        Some(last) if last.role == Role::Tool => Some(format!(
            "[Now reply in plain words to my message \"{}\"]",
            text::both_ends(turn.text, REPEATED_BYTES)
        )),
        Some(last) if last.recalled_bytes > 0 => Some(AFTER_RECALL.to_owned()),
        _ => None,
    };
    let is_own =
        |call: &&ToolCall| prompt.tools.iter().any(|tool| tool.is_own && tool.name == call.name);
    let needs_recalled = turn.calls.is_empty() || !turn.calls.iter().all(is_own);
    let mut answer = ending_with(prompt, request, needs_recalled);

    if let Some(after_system) = prompt.fixed_messages {
        answer.purpose = Purpose::Aside { fixed_messages: 1 + after_system };
    }
    answer
}

pub(super) fn for_arguments(prompt: &Prompt, tool: &ToolSpec) -> local_model::Prompt {
    let ToolSpec { name, description, parameters, .. } = tool;
    let parameters = parameters.get("properties").unwrap_or(parameters).to_string();
    let request = WriteArguments { name, description, parameters }.to_string();

    // SmolLM3 was trained on calls that begin so.
    let reply_start = format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\":");
    local_model::Prompt { reply_start, ..ending_with(prompt, Some(request), !tool.is_own) }
}

/// Quotations only lead the model astray in a turn that is about the chats themselves.
fn ending_with(
    prompt: &Prompt,
    request: Option<String>,
    needs_recalled: bool,
) -> local_model::Prompt {
    let mut told = Prompt::new(&prompt.system);
    // Results follow their calls in order.
    let mut unanswered = VecDeque::new();

    for message in &prompt.messages {
        unanswered.extend(&message.tool_calls);
        if message.role == Role::Tool {
            let result =
                unanswered.pop_front().map(|call| ToolResult { call, result: &message.content });
            told.messages
                .extend(result.map(|result| PromptMessage::new(Role::User, result.to_string())));
        } else if message.tool_calls.is_empty() || !message.content.trim().is_empty() {
            let content = if needs_recalled { &message.content } else { message.said() };
            told.messages.push(PromptMessage::new(message.role, content));
        }
    }
    told.messages.extend(request.map(|request| PromptMessage::new(Role::User, request)));

    let utterances = dialogue::arrange(&told, ABILITIES).into_iter();
    local_model::Prompt::new(
        utterances.map(|said| (said.role.as_str().to_owned(), said.into_text())).collect(),
    )
}
