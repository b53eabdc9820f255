//! What a failure means for the next attempt.

use super::{cause::Failure, limits};
use crate::learned_limits::LearnedLimit;

const OVERFLOW_WORDS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "context size",
    "context_window",
    "maximum context",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many tokens",
    "too many input tokens",
    "input token count",
    "reduce the length",
    "maximum prompt length",
    "maximum model length",
    "max_model_len",
    "token limit",
    "request_too_large",
    "request too large",
    "tokens + `max_new_tokens`",
    "context limit",
    "maximum allowed length",
    "n_keep",
    "payload size",
];
const BAD_CALL_WORDS: &[&str] = &["tool_use_failed", "failed to call a function"];
const BAD_KEY_WORDS: &[&str] = &["api key not valid", "api_key_invalid", "valid api key"];

#[derive(Debug, PartialEq)]
pub(crate) enum FailureKind {
    /// The request was too large. The error may name the window.
    Overflow {
        limit: Option<usize>,
    },
    /// The request alone is more than the user's plan allows in a minute, so waiting cannot help.
    OverRate {
        limit: usize,
        requested: usize,
    },
    /// The request may pass once this is heeded.
    Refused(LearnedLimit),
    /// The model wrote a call that its provider could not read.
    BadCall,
    /// The same request may pass later.
    Busy,
    Final,
}

impl Failure {
    pub(crate) fn kind(&self) -> FailureKind {
        if let Some(limit) = &self.limit {
            return FailureKind::Refused((**limit).clone());
        }
        if self.exceeded_window.is_some() {
            return FailureKind::Overflow { limit: self.exceeded_window };
        }
        if matches!(self.status, None | Some(413 | 429))
            && let Some((limit, requested)) = limits::rate_in(&self.detail)
        {
            let is_over = requested > limit;
            return if is_over {
                FailureKind::OverRate { limit, requested }
            } else {
                FailureKind::Busy
            };
        }
        // This error quotes what the model wrote, which may hold any word.
        if self.mentions(BAD_CALL_WORDS) {
            return FailureKind::BadCall;
        }
        if self.says_overflow() {
            return FailureKind::Overflow { limit: limits::window_in(&self.detail) };
        }
        if self.is_transient || self.is_busy() {
            return FailureKind::Busy;
        }
        FailureKind::Final
    }

    /// A key that may not list models, or has no credit, is still a key.
    pub(crate) fn is_about_wrong_key(&self) -> bool {
        self.status == Some(401) || self.mentions(BAD_KEY_WORDS)
    }

    fn says_overflow(&self) -> bool {
        match self.status {
            Some(413) => true,
            Some(401..=404 | 429) => false,
            _ => self.mentions(OVERFLOW_WORDS) && !self.mentions(&["output token limit"]),
        }
    }

    fn is_busy(&self) -> bool {
        if self.is_out_of_credit() {
            return false;
        }
        match self.status {
            Some(status) => matches!(status, 408 | 429 | 500 | 502..),
            None => self.mentions(&["overloaded", "rate_limit", "server_error", "api_error"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflow_is_known_in_each_wording_with_its_limit() {
        let cases = [
            ("This model's maximum context length is 8,192 tokens. You requested 9000", Some(8192)),
            (
                r#"{"type":"exceed_context_size_error","n_prompt_tokens":700,"n_ctx":512}"#,
                Some(512),
            ),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            (
                "The input token count (1200000) exceeds the maximum number of tokens allowed \
                 (1048576)",
                Some(1_048_576),
            ),
            ("40000 tokens, too large for model with 32768 maximum context length", Some(32_768)),
            ("input and `max_tokens` exceed context limit: 178959 + 64000 > 200000", Some(200_000)),
            (
                "Input length (160062 tokens) exceeds the maximum allowed length (59862)",
                Some(59_862),
            ),
            ("Cannot truncate prompt with n_keep (5021) >= n_ctx (4096)", Some(4096)),
            (r#"{"error":{"code":"context_length_exceeded"}}"#, None),
        ];
        for (body, limit) in cases {
            let failure = Failure::from_body(Some(400), body);
            assert_eq!(failure.kind(), FailureKind::Overflow { limit }, "{body}");
        }
    }

    #[test]
    fn a_rate_limit_is_waited_for_and_an_empty_account_is_not() {
        let kind = |body| Failure::from_body(Some(429), body).kind();
        assert_eq!(kind("too many tokens per minute"), FailureKind::Busy);
        assert_eq!(kind(r#"{"error":{"code":"insufficient_quota"}}"#), FailureKind::Final);
    }

    #[test]
    fn a_rate_is_waited_for_only_if_the_request_could_fit_in_it() {
        let too_large = "Request too large on tokens per min (TPM): Limit 30000, Requested 51086.";
        let used_up = "Rate limit reached (TPM): Limit 30000, Used 29000, Requested 2000.";
        for status in [Some(413), Some(429)] {
            let over = FailureKind::OverRate { limit: 30_000, requested: 51_086 };
            assert_eq!(Failure::from_body(status, too_large).kind(), over);
            assert_eq!(Failure::from_body(status, used_up).kind(), FailureKind::Busy);
        }
    }
}
