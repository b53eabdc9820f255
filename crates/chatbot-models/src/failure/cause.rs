//! A failure, and the cause in a provider's error.

use super::limits;
use crate::learned_limits::LearnedLimit;
use serde_json::Value;
use session_core::text;
use std::{fmt, time::Duration};

const MESSAGE_CHARS: usize = 600;
const QUOTA_WORDS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit balance",
    "insufficient credits",
    "spend_limit_reached",
];

/// Why one attempt of a [`Backend`](crate::Backend) failed. It may quote a key that the provider
/// repeated, so [`Model`](crate::Model) words it anew before anyone sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    pub(crate) status: Option<u16>,
    message: String,
    /// The whole error in lower case, with its codes and parameter names.
    pub(super) detail: String,
    /// The window, if the backend itself found the request too large.
    pub(super) exceeded_window: Option<usize>,
    pub(crate) retry_after: Option<Duration>,
    /// The connection failed in a way that may pass.
    pub(crate) is_transient: bool,
    pub(crate) has_stalled: bool,
    /// What the error teaches about the request that caused it.
    pub(crate) limit: Option<Box<LearnedLimit>>,
}

impl Failure {
    /// A failure that trying again will not fix.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// A request that is larger than the model's window of `window_tokens`.
    pub fn overflow(message: impl Into<String>, window_tokens: usize) -> Self {
        Self { exceeded_window: Some(window_tokens), ..Self::new(message) }
    }

    /// A provider's own error, from a body that may be JSON of any shape, HTML or nothing. Its
    /// status and wording decide whether it is an overflow, and whether it is tried again.
    pub fn from_body(status: Option<u16>, body: &str) -> Self {
        let json = text::parse_json::<Value>(body.as_bytes()).ok();
        let message = match &json {
            Some(json) => message_in(json).unwrap_or_else(|| body.to_owned()),
            None => without_markup(body),
        };
        let mut message = text::one_line(&message, MESSAGE_CHARS);
        if message.is_empty() {
            message = "(no message)".to_owned();
        }

        let status = status.or_else(|| status_in(json.as_ref()?));
        let detail = body.to_lowercase();
        let retry_after = json.as_ref().and_then(wait_in).or_else(|| limits::wait_in(&detail));
        Self { status, message, retry_after, detail, ..Self::default() }
    }

    pub(super) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.detail.contains(word))
    }

    pub(super) fn is_out_of_credit(&self) -> bool {
        self.status == Some(402) || self.mentions(QUOTA_WORDS)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status {
            write!(formatter, "HTTP {status}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// The longest text under the names that providers give their errors.
fn message_in(error: &Value) -> Option<String> {
    const NAMES: [&str; 5] = ["error", "message", "detail", "msg", "errors"];
    match error {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Array(errors) => errors.iter().find_map(message_in),
        Value::Object(fields) => {
            let messages = NAMES.iter().filter_map(|name| message_in(fields.get(*name)?));
            upstream_message_in(error).or_else(|| messages.max_by_key(String::len))
        }
        _ => None,
    }
}

/// OpenRouter says only "Provider returned error", and quotes that provider's own body.
fn upstream_message_in(error: &Value) -> Option<String> {
    let raw = &error["metadata"]["raw"];
    let parsed = raw.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    parsed.as_ref().and_then(message_in).or_else(|| message_in(raw))
}

/// Gemini has `"retryDelay": "12s"` among its error's details.
fn wait_in(error: &Value) -> Option<Duration> {
    if let Some(delay) = error["retryDelay"].as_str() {
        return Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok();
    }
    match error {
        Value::Array(items) => items.iter().find_map(wait_in),
        Value::Object(fields) => fields.values().find_map(wait_in),
        _ => None,
    }
}

/// An error inside a stream has no status of its own, but may name one.
fn status_in(error: &Value) -> Option<u16> {
    let code = u16::try_from(error["code"].as_u64()?).ok()?;
    (400..600).contains(&code).then_some(code)
}

fn without_markup(body: &str) -> String {
    if !body.trim_start().starts_with('<') {
        return body.to_owned();
    }
    let tags_and_texts = body.split('<').filter_map(|part| part.split_once('>'));
    let texts: Vec<&str> = tags_and_texts.map(|(_tag, text)| text).collect();
    texts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_of_any_shape_gives_its_message() {
        let bodies = [
            r#"{"error":{"message":"No way"}}"#,
            r#"{"error":"No way"}"#,
            r#"[{"error":{"message":"No way"}}]"#,
            r#"{"error":{"message":"Provider returned error","metadata":{"raw":"No way"}}}"#,
            r#"{"message":"Provider returned error","metadata":{"raw":"{\"error\":\"No way\"}"}}"#,
            "\"No way\"",
            "No way",
            "<html><h1>No way</h1></html>",
        ];
        for body in bodies {
            let failure = Failure::from_body(Some(400), body);
            assert_eq!(failure.to_string(), "HTTP 400: No way", "{body}");
        }
        assert_eq!(Failure::from_body(Some(502), "").to_string(), "HTTP 502: (no message)");
    }

    #[test]
    fn a_wait_in_the_body_is_read() {
        let body = r#"[{"error":{"details":[{"@type":"RetryInfo","retryDelay":"1.5s"}]}}]"#;
        let failure = Failure::from_body(Some(429), body);
        assert_eq!(failure.retry_after, Some(Duration::from_millis(1_500)));

        let in_words = Failure::from_body(None, "Rate limit reached. Please try again in 820ms.");
        assert_eq!(in_words.retry_after, Some(Duration::from_millis(820)));
    }
}
