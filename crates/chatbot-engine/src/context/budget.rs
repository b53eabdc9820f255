//! How a window is shared out, in estimated tokens.

/// Room kept for the reply when no limit is set.
const REPLY_TOKENS: usize = 4_096;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most that a request may take.
    pub request: usize,
}

impl Budget {
    /// `ratio` is the model's real tokens for each estimated one.
    pub fn new(window: usize, reply_limit: Option<usize>, ratio: f64) -> Self {
        let reply = reply_limit
            .map_or(REPLY_TOKENS.min(window / 4), |limit| limit.min(window / 2))
            .max(window / 10);
        Self { request: ((window - reply) as f64 / ratio) as usize }
    }

    pub fn tools(self) -> usize {
        self.request * 3 / 5
    }

    pub fn notes(self) -> usize {
        self.request / 4
    }

    pub fn summary(self) -> usize {
        (self.request / 6).min(2_000)
    }

    pub fn recall(self) -> usize {
        (self.request / 6).min(2_000)
    }

    pub fn tool_result(self) -> usize {
        (self.request / 3).min(16_000)
    }
}
