//! How a window is shared out, in estimated tokens. The system message's shares are in `sections`.

/// Room kept for the reply when no limit is set.
const REPLY_TOKENS: usize = 4_096;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most that a request may take.
    pub request: usize,
}

impl Budget {
    /// `token_ratio` is the model's real tokens for each estimated one.
    pub fn new(window: usize, reply_limit: Option<usize>, token_ratio: f64) -> Self {
        let wanted = match reply_limit {
            Some(limit) => limit.min(window / 2),
            None => REPLY_TOKENS.min(window / 4),
        };
        let reply = wanted.max(window / 10);
        Self { request: ((window - reply) as f64 / token_ratio) as usize }
    }

    pub fn tools(self) -> usize {
        self.request * 3 / 5
    }

    pub fn quotations(self) -> usize {
        (self.request / 6).min(2_000)
    }

    pub fn tool_result(self) -> usize {
        (self.request / 3).min(16_000)
    }
}
