//! Why one attempt failed, and what that means for the next.

use serde_json::Value;
use session_core::text;
use std::{fmt, time::Duration};

const MESSAGE_CHARS: usize = 600;
/// A smaller number in an overflow error is not the window.
const SMALLEST_LIMIT: usize = 128;
/// How many bytes may lie between a mark and the limit that it announces.
const MARK_REACH: usize = 12;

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
];
/// The limit is the number just before this.
const MARK_AFTER_LIMIT: &str = " maximum context";
/// Or else it is the first number after one of these.
const MARKS_BEFORE_LIMIT: &[&str] = &[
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
const QUOTA_WORDS: &[&str] =
    &["insufficient_quota", "insufficient balance", "credit balance", "insufficient credits"];
const QUOTA_ADVICE: &str =
    "Add credit or check the billing of this account, or choose another provider with -m.";

/// Why one attempt of a [`Backend`](crate::Backend) failed. It may quote a key that the provider
/// repeated, so [`Model`](crate::Model) words it anew before anyone sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    pub(crate) status: Option<u16>,
    message: String,
    /// The whole error in lower case, with its codes and parameter names.
    detail: String,
    /// The window, if the backend itself found the request too large.
    exceeded_window: Option<usize>,
    pub(crate) retry_after: Option<Duration>,
    /// The connection failed in a way that may pass.
    pub(crate) is_transient: bool,
    /// The part of the request that was refused, and that the backend leaves out from now on.
    pub(crate) dropped_part: Option<&'static str>,
}

/// What a failure means for the next attempt.
#[derive(Debug, PartialEq)]
pub(crate) enum FailureKind {
    /// The request was too large. The error may name the window.
    Overflow {
        limit: Option<usize>,
    },
    /// The same request may pass without this part.
    PartRefused(&'static str),
    /// The same request may pass later.
    Busy,
    Final,
}

impl Failure {
    /// A failure that trying again will not mend.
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
            Some(json) => message_in(json).unwrap_or(body).to_owned(),
            None => without_markup(body),
        };
        let mut message = text::one_line(&message, MESSAGE_CHARS);
        if message.is_empty() {
            message = "(no message)".to_owned();
        }

        let status = status.or_else(|| status_in(json.as_ref()?));
        Self { status, message, detail: body.to_lowercase(), ..Self::default() }
    }

    pub(crate) fn kind(&self) -> FailureKind {
        if self.exceeded_window.is_some() {
            return FailureKind::Overflow { limit: self.exceeded_window };
        }
        if self.says_overflow() {
            return FailureKind::Overflow { limit: self.named_limit() };
        }
        if let Some(part) = self.dropped_part {
            return FailureKind::PartRefused(part);
        }
        if self.is_transient || self.is_busy() {
            return FailureKind::Busy;
        }
        FailureKind::Final
    }

    pub(crate) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.detail.contains(word))
    }

    fn says_overflow(&self) -> bool {
        match self.status {
            Some(413) => true,
            Some(401..=404 | 429) => false,
            _ => self.mentions(OVERFLOW_WORDS) && !self.mentions(&["output token limit"]),
        }
    }

    fn is_busy(&self) -> bool {
        if self.mentions(QUOTA_WORDS) {
            return false;
        }
        match self.status {
            Some(status) => matches!(status, 408 | 429 | 500 | 502..),
            None => self.mentions(&["overloaded", "rate_limit"]),
        }
    }

    fn named_limit(&self) -> Option<usize> {
        if let Some(limit) = limit_before(&self.detail, MARK_AFTER_LIMIT) {
            return Some(limit);
        }
        MARKS_BEFORE_LIMIT.iter().find_map(|mark| limit_after(&self.detail, mark))
    }

    /// What the user can do about it.
    pub(crate) fn advice(&self, key_variable: &str, model: &str) -> Option<String> {
        if self.status == Some(402) || self.mentions(QUOTA_WORDS) {
            return Some(QUOTA_ADVICE.to_owned());
        }
        match self.status? {
            401 | 403 => Some(format!("Check the API key in {key_variable}.")),
            404 => Some(format!(
                "Check the model name \"{model}\" (-m, or /model to list them) and the base URL, \
                 which usually ends in /v1."
            )),
            429 | 500.. => Some("Try again in a while.".to_owned()),
            _ => None,
        }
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
fn message_in(error: &Value) -> Option<&str> {
    const NAMES: [&str; 5] = ["error", "message", "detail", "msg", "errors"];
    match error {
        Value::String(text) if !text.is_empty() => Some(text),
        Value::Array(errors) => errors.iter().find_map(message_in),
        Value::Object(fields) => {
            let messages = NAMES.iter().filter_map(|name| message_in(fields.get(*name)?));
            messages.max_by_key(|message| message.len())
        }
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

fn limit_before(detail: &str, mark: &str) -> Option<usize> {
    let (before, _) = detail.split_once(mark)?;
    plausible_limit(before.rsplit(' ').next()?)
}

fn limit_after(detail: &str, mark: &str) -> Option<usize> {
    let (_, after) = detail.split_once(mark)?;
    let start = after.find(|character: char| character.is_ascii_digit())?;
    if start > MARK_REACH {
        return None;
    }
    let ends_number = |character: char| !character.is_ascii_digit() && character != ',';
    plausible_limit(after[start..].split(ends_number).next()?)
}

fn plausible_limit(digits: &str) -> Option<usize> {
    let limit: usize = digits.replace(',', "").parse().ok()?;
    (limit >= SMALLEST_LIMIT).then_some(limit)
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
}
