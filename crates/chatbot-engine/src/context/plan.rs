//! Measures all that could be sent, and fits it to the window.

use super::{
    budget::Budget,
    later_instructions::{self, LaterInstruction},
    origin::Origin,
    rounds::{self, Round},
    sections::{self, SectionInputs, SystemMessage},
    tokens,
};
use crate::config::Recall;
use chatbot_models::{Prompt, ToolSpec};
use session_core::{Attachment, Role};

/// For the filler messages that strict templates need between others.
const FILLER_TOKENS: usize = 20;
const LEAST_ROOM: usize = 64;
const LEAST_REPEATED_QUESTION_TOKENS: usize = 40;
const LEAST_ROUND_TOKENS: usize = 120;

/// Everything that could be sent, measured.
pub struct Plan {
    pub system: SystemMessage,
    pub system_tokens: usize,
    pub tool_tokens: usize,
    /// What the messages may take.
    pub room: usize,
    pub budget: Budget,
    /// Of the system message and the messages together.
    pub origin: Origin,
    /// What is kept free for recall, beside `room`.
    recall_tokens: usize,
    pub(super) rounds: Vec<Round>,
    tools: Vec<ToolSpec>,
    /// The project's. A system message takes none, so they go with the user's first.
    pictures: Vec<Attachment>,
    later_instructions: Vec<LaterInstruction>,
    needs_question: bool,
}

/// What is sent.
pub struct FittedPrompt {
    pub prompt: Prompt,
    pub tokens: usize,
    /// Messages before this index are not in it.
    pub first_index: u64,
    /// Even the current turn did not fit.
    pub was_cut: bool,
}

impl Plan {
    /// `inputs` hold nothing that was recalled, since that depends on what the plan leaves out.
    pub fn new(
        inputs: &SectionInputs<'_>,
        tools: Vec<ToolSpec>,
        budget: Budget,
        recall: Recall,
    ) -> Self {
        let system = sections::system_message(inputs, budget);
        let pictures = Vec::from_iter(
            inputs.project.files.iter().copied().filter(|file| file.data.is_some()).cloned(),
        );
        let system_tokens = tokens_of(&system, &pictures);
        let sizes = tools.iter().map(tokens::of_tool);
        let tool_tokens = if budget.sees_one_tool { sizes.max().unwrap_or(0) } else { sizes.sum() };

        let recall_tokens = budget.recall(recall);
        let later_tokens = later_instructions::tokens_of(inputs.later_instructions);
        let reserved = system_tokens + later_tokens + tool_tokens + recall_tokens + FILLER_TOKENS;

        let entries = &inputs.view.messages;
        let message_origins = entries.iter().map(|entry| Origin::of_message(&entry.message));
        let origin = Origin::of_all(message_origins.chain([system.origin]));
        let rounds = rounds::from_entries(entries, budget.tool_result());

        // What the user has just given is sent whole if the window allows.
        let question = rounds.iter().rfind(|round| round.is_from_user());
        let usual_room = budget.usual.saturating_sub(reserved).max(budget.usual / 2);
        let current_turn = rounds
            .iter()
            .skip_while(|round| Some(round.index) != question.map(|asked| asked.index));
        let wanted_room = usual_room + current_turn.map(|round| round.tokens).sum::<usize>();
        let room = wanted_room.min(budget.request.saturating_sub(reserved)).max(LEAST_ROOM);
        Self {
            system,
            system_tokens,
            tool_tokens,
            room,
            budget,
            origin,
            recall_tokens,
            rounds,
            tools,
            pictures,
            later_instructions: inputs.later_instructions.to_vec(),
            needs_question: inputs.needs_question,
        }
    }

    pub fn message_tokens(&self) -> usize {
        self.rounds.iter().map(|round| round.tokens).sum()
    }

    /// The index of the first message that will be sent.
    pub fn first_index(&self) -> u64 {
        let first = self.rounds.get(self.start_within(self.room));
        first.map_or(0, |round| round.index)
    }

    /// The index of the latest user message, if it is too large to be sent whole.
    pub fn cut_question(&self) -> Option<u64> {
        let question = self.rounds.iter().rfind(|round| round.is_from_user())?;
        (question.tokens > self.room).then_some(question.index)
    }

    /// Takes the system message that holds what was recalled, from the room that was kept for that.
    pub fn set_system(&mut self, system: SystemMessage) {
        let system_tokens = tokens_of(&system, &self.pictures);
        self.spend_on_recall(system_tokens.saturating_sub(self.system_tokens));
        self.system_tokens = system_tokens;
        self.system = system;
    }

    fn spend_on_recall(&mut self, tokens: usize) {
        let beyond_reserve = tokens.saturating_sub(self.recall_tokens);
        self.recall_tokens = self.recall_tokens.saturating_sub(tokens);
        self.room = self.room.saturating_sub(beyond_reserve).max(LEAST_ROOM);
    }

    /// The newest turns that fit, as they stand between two turns.
    pub fn into_preview(mut self) -> FittedPrompt {
        let was_cut = self.drop_what_does_not_fit();
        FittedPrompt { was_cut, ..self.into_prompt() }
    }

    /// The newest turns that fit, ending in the user's latest message with `quotations` before it.
    pub fn into_request(mut self, quotations: &str) -> FittedPrompt {
        self.spend_on_recall(tokens::of_text(quotations));
        let was_cut = self.drop_what_does_not_fit();
        self.repeat_overtaken_question();
        if let Some(question) = self.rounds.iter_mut().rfind(|round| round.is_from_user()) {
            question.messages[0].content.insert_str(0, quotations);
            question.messages[0].recalled_bytes = quotations.len();
            question.tokens += tokens::of_text(quotations);
        }
        FittedPrompt { was_cut, ..self.into_prompt() }
    }

    /// The earliest turn from which on everything fits in `room`, or else the current one.
    pub(super) fn start_within(&self, room: usize) -> usize {
        let mut start = self.rounds.iter().rposition(Round::is_from_user).unwrap_or(0);
        let mut taken = 0;
        for (place, round) in self.rounds.iter().enumerate().rev() {
            taken += round.tokens;
            if taken > room {
                break;
            }
            if place < start && (round.is_from_user() || place == 0) {
                start = place;
            }
        }
        start
    }

    /// Says whether the current turn itself had to be cut.
    fn drop_what_does_not_fit(&mut self) -> bool {
        self.rounds.drain(..self.start_within(self.room));
        let is_too_large = self.message_tokens() > self.room;
        while self.message_tokens() > self.room {
            if self.shrink_largest_round() {
                continue;
            }
            if self.rounds.len() <= 2 {
                break;
            }
            // The oldest tool round, which follows the user's message.
            self.rounds.remove(1);
        }
        is_too_large
    }

    /// Says whether it became any smaller.
    fn shrink_largest_round(&mut self) -> bool {
        let excess = self.message_tokens() - self.room;
        let fair_share = self.room / self.rounds.len();
        let least = fair_share.max(LEAST_ROUND_TOKENS.min(self.room / 2));
        let Some(largest) = self.rounds.iter_mut().max_by_key(|round| round.tokens) else {
            return false;
        };
        let before = largest.tokens;
        largest.shrink_to(before.saturating_sub(excess).max(least));
        largest.tokens < before
    }

    /// Another writer's reply may have come after our user's message, which still needs its own.
    fn repeat_overtaken_question(&mut self) {
        let Some(last) = self.rounds.last() else {
            return;
        };
        let ends_in_plain_reply = last.messages.len() == 1 && !last.is_from_user();
        if !ends_in_plain_reply || !self.needs_question {
            return;
        }
        let Some(question) = self.rounds.iter().rfind(|round| round.is_from_user()) else {
            return;
        };
        let mut repeated = question.clone();
        let room_left = self.room.saturating_sub(self.message_tokens());
        repeated.shrink_to(room_left.max(LEAST_REPEATED_QUESTION_TOKENS));
        self.rounds.push(repeated);
    }

    fn into_prompt(self) -> FittedPrompt {
        let later_tokens = later_instructions::tokens_of(&self.later_instructions);
        let tokens = self.system_tokens + later_tokens + self.tool_tokens + self.message_tokens();
        let first_index = self.rounds.first().map_or(0, |round| round.index);

        let mut prompt = Prompt::new(self.system.text);
        prompt.tools = self.tools;
        prompt.messages.reserve(self.rounds.len());
        for round in self.rounds {
            prompt.messages.extend(round.messages);
        }
        if let Some(first) = prompt.messages.iter_mut().find(|message| message.role == Role::User) {
            first.images.splice(0..0, self.pictures);
        }
        later_instructions::insert(&self.later_instructions, &mut prompt.messages);
        FittedPrompt { prompt, tokens, first_index, was_cut: false }
    }
}

fn tokens_of(system: &SystemMessage, pictures: &[Attachment]) -> usize {
    tokens::PER_MESSAGE
        + tokens::of_text(&system.text)
        + pictures.iter().map(tokens::of_attachment).sum::<usize>()
}
