//! What a provider's error means for what we do next.

use serde_json::Value;
use session_core::text;
use std::time::Duration;

#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{}{message}", status.map(|status| format!("HTTP {status}: ")).unwrap_or_default())]
pub struct Failure {
    pub status: Option<u16>,
    pub message: String,
    /// The whole error in lower case, with its codes and parameter names.
    pub detail: String,
    pub retry_after: Option<Duration>,
    /// The connection failed in a way that may pass.
    pub is_transient: bool,
}

const OVERFLOW: &[&str] = &[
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
];
/// The limit is the first number after one of these, or the last one before those that start with a space.
const LIMIT_MARKS: &[&str] = &[
    "n_ctx",
    "maximum context length is",
    "context length of",
    "context window of",
    "maximum number of tokens allowed",
    "maximum prompt length is",
    "maximum model length",
    "tokens >",
    "context size (",
    "must be <=",
    "limit of",
    "limit:",
    "context length",
    "context window",
    "context size",
];
const QUOTA: &[&str] =
    &["insufficient_quota", "insufficient balance", "credit balance", "insufficient credits"];

impl Failure {
    pub fn plain(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// From a body that may be JSON of any shape, HTML or nothing.
    pub fn from_body(status: Option<u16>, body: &str) -> Self {
        let json = text::parse_json::<Value>(body.as_bytes()).ok();
        let message = match &json {
            Some(json) => message_in(json).unwrap_or_else(|| body.to_owned()),
            None if body.trim_start().starts_with('<') => body
                .split('<')
                .filter_map(|part| Some(part.split_once('>')?.1))
                .collect::<Vec<_>>()
                .join(" "),
            None => body.to_owned(),
        };
        let message = Some(text::one_line(&message, 600)).filter(|message| !message.is_empty());
        let code =
            json.and_then(|json| json["code"].as_u64()).filter(|code| (400..600).contains(code));
        let status = status.or(code.map(|code| code as u16));
        Self {
            status,
            message: message.unwrap_or_else(|| "(no message)".into()),
            detail: body.to_lowercase(),
            ..Self::default()
        }
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.detail.contains(word))
    }

    pub fn is_overflow(&self) -> bool {
        match self.status {
            Some(413) => true,
            Some(401..=404 | 429) => false,
            _ => self.mentions(OVERFLOW) && !self.mentions(&["output token limit"]),
        }
    }

    /// The window that an overflow error names.
    pub fn named_limit(&self) -> Option<usize> {
        let plausible =
            |digits: &str| digits.replace(',', "").parse().ok().filter(|limit| *limit >= 128);
        let is_digit = |c: char| c.is_ascii_digit() || c == ',';
        let before =
            || plausible(self.detail.split_once(" maximum context")?.0.rsplit(' ').next()?);
        let after = |mark: &&str| {
            let rest = self.detail.split_once(*mark)?.1;
            let start = rest.find(|c: char| c.is_ascii_digit()).filter(|&start| start <= 12)?;
            plausible(rest[start..].split(|c| !is_digit(c)).next()?)
        };
        before().or_else(|| LIMIT_MARKS.iter().find_map(after))
    }

    pub fn is_worth_retrying(&self) -> bool {
        let is_busy = match self.status {
            Some(status) => matches!(status, 408 | 429 | 500 | 502..),
            None => self.mentions(&["overloaded", "rate_limit"]),
        };
        self.is_transient || is_busy && !self.mentions(QUOTA) && !self.is_overflow()
    }

    pub fn advice(&self, key_variable: &str, model: &str) -> Option<String> {
        Some(match self.status {
            _ if self.mentions(QUOTA) || self.status == Some(402) => "Add credit or check the billing of this account, or choose another provider with -m.".into(),
            Some(401 | 403) => format!("Check the API key in {key_variable}."),
            Some(404) => format!("Check the model name \"{model}\" (-m, or /model to list them) and the base URL, which usually ends in /v1."),
            Some(429 | 500..) => "Try again in a while.".into(),
            _ => return None,
        })
    }
}

fn message_in(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Array(errors) => errors.iter().find_map(message_in),
        Value::Object(fields) => ["error", "message", "detail", "msg", "errors"]
            .iter()
            .filter_map(|name| message_in(fields.get(*name)?))
            .max_by_key(String::len),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_of_any_shape_gives_its_message() {
        for body in [
            r#"{"error":{"message":"No way"}}"#,
            r#"{"error":"No way"}"#,
            r#"[{"error":{"message":"No way"}}]"#,
            "\"No way\"",
            "No way",
            "<html><h1>No way</h1></html>",
        ] {
            assert_eq!(
                Failure::from_body(Some(400), body).to_string(),
                "HTTP 400: No way",
                "{body}"
            );
        }
        assert_eq!(Failure::from_body(Some(502), "").to_string(), "HTTP 502: (no message)");
    }

    #[test]
    fn overflow_is_known_in_each_wording_with_its_limit() {
        for (body, limit) in [
            (
                "This model's maximum context length is 8,192 tokens. However, you requested 9000",
                Some(8192),
            ),
            (
                r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":700,"n_ctx":512}}"#,
                Some(512),
            ),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            (
                "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)",
                Some(1_048_576),
            ),
            (
                "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
                Some(32768),
            ),
            (r#"{"error":{"code":"context_length_exceeded"}}"#, None),
        ] {
            let failure = Failure::from_body(Some(400), body);
            assert!(failure.is_overflow() && !failure.is_worth_retrying(), "{body}");
            assert_eq!(failure.named_limit(), limit, "{body}");
        }
        assert!(!Failure::from_body(Some(429), "too many tokens per minute").is_overflow());
    }
}
