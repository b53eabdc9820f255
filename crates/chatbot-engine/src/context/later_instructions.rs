//! A program's system messages that follow others. They are placed by the user's messages, since the
//! model's own calls, and a window that is full, change what else a request holds.

use super::tokens;
use chatbot_models::PromptMessage;
use session_core::Role;

#[derive(Clone, Debug)]
pub struct LaterInstruction {
    pub text: String,
    /// How many of the user's messages come after it.
    pub questions_after: usize,
    /// It comes straight after one. Otherwise it comes just before the next, or last.
    pub follows_question: bool,
}

pub fn tokens_of(instructions: &[LaterInstruction]) -> usize {
    instructions.iter().map(|one| tokens::PER_MESSAGE + tokens::of_text(&one.text)).sum()
}

/// `instructions` are in their order. One whose place has left the window comes first.
pub(super) fn insert(instructions: &[LaterInstruction], messages: &mut Vec<PromptMessage>) {
    let is_question = |place: &usize| messages[*place].role == Role::User;
    let newest_first = Vec::from_iter((0..messages.len()).rev().filter(is_question));
    let end = messages.len();
    for instruction in instructions.iter().rev() {
        let place = match (instruction.follows_question, instruction.questions_after) {
            (true, after) => newest_first.get(after).map_or(0, |question| question + 1),
            (false, 0) => end,
            (false, after) => newest_first.get(after - 1).copied().unwrap_or(0),
        };
        messages.insert(place, PromptMessage::new(Role::System, &instruction.text));
    }
}
