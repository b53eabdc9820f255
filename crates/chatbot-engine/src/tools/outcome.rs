//! What came of a call, as its stored result tells.

use super::own::NOT_RUN;
use serde::{Deserialize, Serialize};
use session_core::Message;

pub const REFUSED: &str = "the user refused this call, so it was not run.";
pub const CANCELLED_BEFORE: &str = "the user cancelled the turn, so this call was not run.";
pub const CANCELLED: &str = "the user cancelled this call. It may or may not have taken effect.";

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallOutcome {
    /// It ran, and reported no failure.
    Done,
    /// It ran, and reported one.
    Failed,
    /// The user said no.
    Refused,
    /// The user stopped it while it ran, so it may have taken effect.
    Stopped,
    /// It was malformed, or its turn was stopped first.
    NotRun,
}

impl CallOutcome {
    /// That of the call which has this result.
    pub fn of(result: &Message) -> Self {
        let was_not_run = result.name.as_deref() == Some(NOT_RUN);
        // A server's own words must not pass for ours.
        let cause = result.content.strip_prefix("Error: ").filter(|_| !result.outside);
        match cause {
            Some(REFUSED) if was_not_run => Self::Refused,
            Some(CANCELLED) => Self::Stopped,
            Some(CANCELLED_BEFORE) => Self::NotRun,
            _ if was_not_run => Self::NotRun,
            _ if result.is_failure() => Self::Failed,
            _ => Self::Done,
        }
    }
}
