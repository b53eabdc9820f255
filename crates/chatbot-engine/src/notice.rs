//! What the user is told beside a reply.

use crate::error::Error;
use chatbot_models::WindowSource;
use serde::{Deserialize, Serialize};
use session_core::Advice;
use session_transfer::Report;

/// Something that happened, in words that suit every front end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// It names no flag, command or key.
    pub text: String,
    /// What the user can do, for the front end to word.
    pub advice: Option<Advice>,
}

impl Notice {
    /// One with a way out.
    pub fn new(text: impl Into<String>, advice: impl Into<Option<Advice>>) -> Self {
        Self { text: text.into(), advice: advice.into() }
    }

    /// What is done because of `error`, and then the error with its advice.
    pub fn because_of(consequence: &str, error: &Error) -> Self {
        Self::new(format!("{consequence}: {error}"), error.advice().cloned())
    }

    /// The whole of it, given a front end's clause for each piece of advice that it has a control for.
    pub fn worded(&self, clause_for: impl FnOnce(&Advice) -> Option<String>) -> String {
        let text = &self.text;
        let Some(clause) = self.advice.as_ref().and_then(clause_for) else {
            return text.clone();
        };
        if !text.ends_with('.') {
            return format!("{text}; {clause}");
        }
        let (first, rest) = clause.split_at(clause.ceil_char_boundary(1));
        format!("{text} {}{rest}.", first.to_uppercase())
    }
}

impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self::new(text, None)
    }
}

impl From<&str> for Notice {
    fn from(text: &str) -> Self {
        Self::new(text, None)
    }
}

impl From<&Error> for Notice {
    fn from(error: &Error) -> Self {
        Self::new(error.to_string(), error.advice().cloned())
    }
}

impl From<&Report> for Notice {
    fn from(report: &Report) -> Self {
        Self::new(report.to_string(), report.advice())
    }
}

impl From<WindowSource> for Notice {
    fn from(source: WindowSource) -> Self {
        Self::new(source.to_string(), source.advice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clause_continues_a_text_or_follows_its_last_sentence() {
        let worded = |text| Notice::new(text, Advice::RaiseTimeout).worded(|_| Some("wait".into()));
        assert_eq!(worded("it stalled"), "it stalled; wait");
        assert_eq!(worded("It stalled."), "It stalled. Wait.");
    }
}
