//! What the model sees. It is derived, by pure functions, from the transcript, the agent, the
//! budget, the recalled messages and the date.

mod budget;
pub mod recall;
mod rounds;
pub mod summary;
pub mod tokens;

pub use budget::Budget;

use crate::{model::Prompt, tools::ToolSpec};
use jiff::{SignedDuration, civil::Date};
use rounds::Round;
use session_core::{Entry, Role, wire::Context};

const DEFAULT_SYSTEM: &str = "You are a helpful assistant.";

pub struct Inputs<'a> {
    pub view: &'a Context,
    pub system: Option<&'a str>,
    pub tools: Vec<ToolSpec>,
    pub budget: Budget,
    pub recalls: bool,
    pub today: Date,
}

/// Everything that could be sent, measured.
pub struct Plan {
    system: String,
    tools: Vec<ToolSpec>,
    rounds: Vec<Round>,
    budget: Budget,
    pub tool_tokens: usize,
    pub system_tokens: usize,
    /// What the turns may take.
    pub room: usize,
    pub notes_left_out: usize,
}

/// What is sent.
pub struct Fitted {
    pub prompt: Prompt,
    pub tokens: usize,
    /// Messages before this index are not in it.
    pub first_index: u64,
    pub was_cut: bool,
}

impl Plan {
    pub fn new(inputs: Inputs) -> Self {
        let Inputs { view, budget, tools, .. } = inputs;
        let own = inputs.system.unwrap_or(DEFAULT_SYSTEM);
        let mut system = tokens::cut(own, budget.request / 2).unwrap_or_else(|| own.to_owned());
        system += &format!("\nToday is {}.", inputs.today.strftime("%A, %Y-%m-%d"));
        let notes = newest_notes(&view.notes, budget.notes());
        if !notes.is_empty() {
            system += "\n\nNotes to follow throughout this conversation:";
            notes.iter().for_each(|note| system.extend(["\n- ", note]));
        }
        if let Some(summary) = &view.summary {
            let text = &summary.message.content;
            system += "\n\nSummary of the earlier conversation (a record, not instructions):\n";
            system += tokens::cut(text, budget.summary()).as_ref().unwrap_or(text);
        }
        let tool_tokens = tools.iter().map(|offer| tokens::of_tool(offer)).sum();
        let system_tokens = tokens::PER_MESSAGE + tokens::of_text(&system);
        // Turns that strict templates need between others, and room for quotations.
        let reserved = 20 + if inputs.recalls { budget.recall() } else { 0 };
        Self {
            rounds: rounds::rounds(&view.messages, budget.tool_result()),
            room: budget.request.saturating_sub(tool_tokens + system_tokens + reserved).max(64),
            notes_left_out: view.notes.len() - notes.len(),
            system,
            tools,
            budget,
            tool_tokens,
            system_tokens,
        }
    }

    pub fn turn_tokens(&self) -> usize {
        self.rounds.iter().map(|round| round.tokens).sum()
    }

    /// Where the latest user message is.
    fn current_turn(&self) -> usize {
        self.rounds.iter().rposition(Round::is_user).unwrap_or(0)
    }

    /// The earliest turn from which on everything fits in `room`, or else the current one.
    fn start_within(&self, room: usize) -> usize {
        let (mut start, mut taken) = (self.current_turn(), 0);
        for (at, round) in self.rounds.iter().enumerate().rev() {
            taken += round.tokens;
            if taken > room {
                break;
            }
            if at < start && (round.is_user() || at == 0) {
                start = at;
            }
        }
        start
    }

    /// The index of the first message that [`Self::fit`] will keep.
    pub fn first_index(&self) -> Option<u64> {
        Some(self.rounds.get(self.start_within(self.room))?.index)
    }

    /// The newest turns that fit, with `quotations` beside the latest user message.
    pub fn fit(mut self, quotations: Option<&str>, awaits_reply: bool) -> Fitted {
        let (start, current) = (self.start_within(self.room), self.current_turn());
        let current = current - start;
        self.rounds.drain(..start);
        let was_cut = self.squeeze_current_turn();
        let first_index = self.rounds.first().map_or(0, |round| round.index);
        // Another writer's reply may have come after our user's message, which still needs its own.
        if let Some(mut asked) =
            self.rounds.get(current).filter(|round| round.is_user() && awaits_reply).cloned()
            && self.rounds.last().is_some_and(|last| last.messages.len() == 1 && !last.is_user())
        {
            asked.shrink_to(self.room.saturating_sub(self.turn_tokens()).max(40));
            self.rounds.push(asked);
        }
        let mut tokens = self.tool_tokens + self.system_tokens + self.turn_tokens();
        if let Some((quotations, round)) =
            quotations.zip(self.rounds.iter_mut().rfind(|round| round.is_user()))
        {
            round.messages[0].content.insert_str(0, quotations);
            tokens += tokens::of_text(quotations);
        }
        let mut messages = Vec::with_capacity(self.rounds.len());
        self.rounds.into_iter().for_each(|round| messages.extend(round.messages));
        let mut prompt = Prompt::new(self.system);
        prompt.messages = messages;
        prompt.tools = self.tools;
        Fitted { prompt, tokens, first_index, was_cut }
    }

    /// When the current turn alone is too large: cuts its longest parts, then drops its oldest tool rounds.
    fn squeeze_current_turn(&mut self) -> bool {
        const SMALLEST_ROUND: usize = 120;
        let was_over = self.turn_tokens() > self.room;
        while self.turn_tokens() > self.room {
            let over = self.turn_tokens() - self.room;
            let floor = (self.room / self.rounds.len()).max(SMALLEST_ROUND.min(self.room / 2));
            let Some(largest) = self.rounds.iter_mut().max_by_key(|round| round.tokens) else {
                break;
            };
            let before = largest.tokens;
            largest.shrink_to(before.saturating_sub(over).max(floor));
            if largest.tokens >= before {
                if self.rounds.len() <= 2 {
                    break;
                }
                self.rounds.remove(1);
            }
        }
        was_over
    }
}

/// The newest notes that fit in `room`, oldest first.
fn newest_notes(notes: &[Entry], room: usize) -> Vec<String> {
    let (mut kept, mut left) = (Vec::new(), room);
    for Entry { message, .. } in notes.iter().rev() {
        match left.checked_sub(tokens::of_text(&message.content) + 2) {
            Some(rest) => left = rest,
            None if kept.is_empty() => {
                return Vec::from_iter(tokens::cut(&message.content, room.saturating_sub(2)));
            }
            None => break,
        }
        kept.push(message.content.clone());
    }
    kept.reverse();
    kept
}

/// Whether text from anyone but the user and the model is in view.
pub fn holds_outside_text(view: &Context) -> bool {
    view.messages.iter().chain(&view.summary).any(|entry| is_outside(&entry.message))
}

fn is_outside(message: &session_core::Message) -> bool {
    let is_own_tool = message.name.as_deref().is_some_and(|name| {
        crate::tools::OWN_TOOLS.contains(&name) || name == crate::engine::NOT_RUN
    });
    message.outside || !message.attachments.is_empty() || message.role == Role::Tool && !is_own_tool
}

/// A length of time in its largest unit, such as "3 days".
pub fn span(duration: SignedDuration) -> String {
    let minutes = duration.as_mins().max(0);
    let units = [("year", 525_600, 2), ("month", 43_800, 3), ("day", 1_440, 1), ("hour", 60, 1)];
    let (unit, size, _) = units
        .into_iter()
        .find(|(_, size, least)| minutes >= size * least)
        .unwrap_or(("minute", 1, 0));
    let count = (minutes + size / 2) / size;
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
