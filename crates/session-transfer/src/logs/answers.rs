//! What the user answers or decides within a turn, which the logs hold as tools' output.

use super::session::Said;
use jiff::Timestamp;
use session_core::Role;

/// It is in the assistant's role, since the user typed no such words.
pub(super) const PLAN_APPROVED: &str = "[The user approved this plan.]";

/// The messages that one call of a tool gives, each with an id after the call's.
pub(super) struct Exchange {
    pub said: Vec<Said>,
    call: String,
    time: Option<Timestamp>,
}

impl Exchange {
    pub fn of(call: &str, time: Option<Timestamp>) -> Self {
        Self { said: Vec::new(), call: call.to_owned(), time }
    }

    /// The question is the model's, and must not be quoted as the user's.
    pub fn answer(&mut self, question: &str, answer: &str) {
        if !answer.trim().is_empty() {
            self.add(Role::Assistant, question);
            self.add(Role::User, answer);
        }
    }

    pub fn add(&mut self, role: Role, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        self.said.push(Said {
            role,
            text: text.trim().to_owned(),
            id: Some(format!("{}:{}", self.call, self.said.len())),
            time: self.time,
            is_within_turn: true,
            ..Said::default()
        });
    }
}
