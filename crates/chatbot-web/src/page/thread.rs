//! A stretch of a chat, as the items that the page shows. All that answers one message is one item.

use super::calls;
use crate::turn::SHOWN_RESULT_BYTES;
use chatbot_engine::{CallOutcome, Spending, Step};
use serde_json::Value;
use session_core::{Citation, Message, Role, SessionId, ToolCall, text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Question,
    Reply,
    Note,
    /// A summary, or a result whose call is not in the stretch.
    Folded,
}

pub(super) struct Item {
    pub kind: Kind,
    /// There is at least one, and only a reply has more.
    pub parts: Vec<Part>,
    pub reasoning: String,
}

pub(super) struct Part {
    pub step: Step,
    pub calls: Vec<Call>,
}

pub(super) struct Call {
    call: ToolCall,
    pub result: Option<Step>,
}

impl Item {
    pub fn first(&self) -> &Step {
        &self.parts[0].step
    }

    pub fn last(&self) -> &Step {
        &self.parts[self.parts.len() - 1].step
    }

    pub fn holds(&self, index: u64) -> bool {
        self.parts.iter().any(|part| part.step.index == index)
    }

    /// The index of the last message that belongs to it.
    pub fn end(&self) -> u64 {
        let results = self.parts.iter().flat_map(|part| &part.calls).flat_map(|call| &call.result);
        results.map(|result| result.index).fold(self.last().index, u64::max)
    }

    pub fn spending(&self) -> Option<Spending> {
        let mut total = Spending::default();
        self.parts.iter().for_each(|part| total += part.step.spending);
        (total.prompt_tokens > 0).then_some(total)
    }

    /// The citations that are safe as links.
    pub fn citations(&self) -> Vec<&Citation> {
        let all = self.parts.iter().flat_map(|part| &part.step.message.citations);
        all.filter(|citation| citation.is_web_page()).collect()
    }

    pub fn is_cut(&self) -> bool {
        self.kind == Kind::Reply && self.last().message.incomplete
    }

    /// Its model has yet to say the last word.
    pub fn awaits_reply(&self) -> bool {
        let message = &self.last().message;
        let ends_chat = message.tool_calls.iter().any(|call| call.name == "end_session");
        let awaits = self.kind == Kind::Question || !(message.tool_calls.is_empty() || ends_chat);
        awaits && !message.forgotten
    }

    pub fn is_said(&self) -> bool {
        matches!(self.kind, Kind::Question | Kind::Reply)
    }
}

impl Call {
    pub fn outcome(&self) -> Option<CallOutcome> {
        self.result.as_ref().map(|result| CallOutcome::of(&result.message))
    }

    pub fn in_words(&self) -> String {
        if self.result.is_none() {
            return format!("{} has no result", calls::action_of(&self.call.name));
        }
        calls::in_words(&self.call.name, &self.call.arguments, self.outcome())
    }

    pub fn arguments(&self) -> Vec<(String, String)> {
        let mut arguments = calls::arguments_of(&self.parsed_arguments());
        for (_, value) in &mut arguments {
            *value = text::head(value, SHOWN_RESULT_BYTES).to_owned();
        }
        arguments
    }

    pub fn is_target(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.is_target)
    }

    /// What the tool itself gave back. Our own words for the model are left out.
    pub fn answer(&self) -> Option<&str> {
        let has_answered = matches!(self.outcome()?, CallOutcome::Done | CallOutcome::Failed);
        let content = &self.result.as_ref().filter(|_| has_answered)?.message.content;
        Some(if self.is_target() { content } else { text::head(content, SHOWN_RESULT_BYTES) })
    }

    pub fn delegate(&self) -> Option<SessionId> {
        self.result.as_ref()?.message.delegate_session
    }

    /// The text of the memory that it saved.
    pub fn remembered(&self) -> Option<String> {
        let has_saved = self.call.name == "remember" && self.outcome() == Some(CallOutcome::Done);
        Some(self.parsed_arguments()["text"].as_str().filter(|_| has_saved)?.to_owned())
    }

    fn parsed_arguments(&self) -> Value {
        let arguments = &self.call.arguments;
        serde_json::from_str(arguments).unwrap_or_else(|_| arguments.as_str().into())
    }
}

pub(super) fn items(steps: Vec<Step>) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for step in steps {
        if let Some(call) = call_answered_by(&mut items, &step.message) {
            call.result = Some(step);
            continue;
        }
        let Some(kind) = kind_of(&step.message) else { continue };
        let calls =
            step.message.tool_calls.iter().map(|call| Call { call: call.clone(), result: None });
        let part = Part { calls: calls.collect(), step };

        // A note that the model adds is shown with its call.
        match items.last_mut().filter(|last| last.kind == Kind::Reply && last.awaits_reply()) {
            Some(reply) if kind == Kind::Reply => reply.parts.push(part),
            Some(_) if kind == Kind::Note && !part.step.is_target => {}
            _ => items.push(Item { kind, parts: vec![part], reasoning: String::new() }),
        }
    }
    items
}

/// `None` for a message that only records something.
fn kind_of(message: &Message) -> Option<Kind> {
    match message.role {
        Role::User => Some(Kind::Question),
        Role::Assistant => Some(Kind::Reply),
        Role::System if message.summary.is_none() => message.is_note().then_some(Kind::Note),
        Role::System | Role::Tool => Some(Kind::Folded),
    }
}

fn call_answered_by<'a>(items: &'a mut [Item], result: &Message) -> Option<&'a mut Call> {
    let id = result.tool_call_id.as_ref().filter(|_| result.role == Role::Tool)?;
    let parts = items.iter_mut().rev().flat_map(|item| item.parts.iter_mut().rev());
    parts.flat_map(|part| &mut part.calls).find(|call| call.call.id == *id && call.result.is_none())
}
