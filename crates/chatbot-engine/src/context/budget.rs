//! How a window is shared out, in estimated tokens. The system message's shares are in `sections`.

use crate::config::Recall;

/// Enough for a whole recollection in any script.
const RECALL_TOKENS: usize = 3_400;
/// Room kept for the reply when no limit is set.
const REPLY_TOKENS: usize = 4_096;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most that a request may take.
    pub request: usize,
    /// The most that it takes beside the user's latest message. Past this, older turns are folded.
    pub usual: usize,
    /// The model chooses its tool in a prompt of its own, and then sees only that one.
    pub sees_one_tool: bool,
}

impl Budget {
    /// `token_ratio` is the model's real tokens for each estimated one.
    pub fn new(window: usize, reply_limit: Option<usize>, token_ratio: f64) -> Self {
        let wanted = match reply_limit {
            Some(limit) => limit.min(window / 2),
            None => REPLY_TOKENS.min(window / 4),
        };
        let reply = wanted.max(window / 10);
        let request = ((window - reply) as f64 / token_ratio) as usize;
        Self { request, usual: request, sees_one_tool: false }
    }

    pub fn compacting_at(self, tokens: usize) -> Self {
        Self { usual: self.request.min(tokens), ..self }
    }

    pub fn tools(self) -> usize {
        self.request * 3 / 5
    }

    /// For memories and quotations together.
    pub fn recall(self, scope: Recall) -> usize {
        match scope {
            Recall::Off => 0,
            Recall::Session => (self.request / 6).min(RECALL_TOKENS),
            Recall::All => (self.request * 2 / 5).min(RECALL_TOKENS),
        }
    }

    /// In place of that, when the user's own message is too large to be sent whole.
    pub fn recall_from_cut_message(self) -> usize {
        (self.request / 2).min(12_000)
    }

    /// In place of either, when the user's message names a file or a part of one that is out of view.
    pub fn recall_with_named_parts(self) -> usize {
        (self.request * 3 / 5).min(32_000)
    }

    /// For those of a project's files that are given whole.
    pub fn standing_files(self) -> usize {
        (self.usual / 5).min(8_000)
    }

    pub fn tool_result(self) -> usize {
        (self.request / 3).min(16_000)
    }
}
