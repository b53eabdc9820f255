//! What a chat may spend.

use chatbot_models::{Window, WindowSource};
use serde::Deserialize;
use std::{num::NonZeroU32, time::Duration};

const USUAL_CALLS: u32 = 100;
/// A turn may take this many times as long as a reply may be silent.
const USUAL_TIMEOUTS: u32 = 20;
/// Some providers charge more for each token of a larger request.
const USUAL_COMPACT_AT: u32 = 100_000;

/// Bounds on a turn and on its requests. Start from the default, which leaves each as it usually is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    /// Calls to models in one turn, with its retries, summaries and delegates.
    pub max_calls: Option<NonZeroU32>,
    /// Seconds for one turn, apart from those in which it waits for the user.
    pub max_time: Option<NonZeroU32>,
    /// The tokens of a request past which older turns are summarised, however large the window.
    pub compact_at: Option<NonZeroU32>,
}

impl Limits {
    pub(crate) fn or(self, fallback: Self) -> Self {
        Self {
            max_calls: self.max_calls.or(fallback.max_calls),
            max_time: self.max_time.or(fallback.max_time),
            compact_at: self.compact_at.or(fallback.compact_at),
        }
    }

    pub(crate) fn calls(self) -> u32 {
        self.max_calls.map_or(USUAL_CALLS, NonZeroU32::get)
    }

    pub(crate) fn time(self, stall_timeout: Duration) -> Duration {
        match self.max_time {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => stall_timeout.saturating_mul(USUAL_TIMEOUTS),
        }
    }

    /// A window that the user chose is one that they mean to fill.
    pub(crate) fn compaction_tokens(self, window: Window) -> usize {
        match self.compact_at {
            Some(tokens) => tokens.get() as usize,
            None if window.source == WindowSource::Chosen => window.tokens,
            None => USUAL_COMPACT_AT as usize,
        }
    }
}
