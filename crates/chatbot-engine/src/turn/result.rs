//! What a tool call gives back to the model.

use crate::{context::Origin, error::Error, tools::outcome::CANCELLED};
use serde_json::Value;
use session_core::{
    Attachment, Message, Role, SessionId,
    limits::{MESSAGE_BYTES, MIB},
    text,
};

const RESULT_BYTES: usize = 4 * MIB;
/// For the line that marks a cut.
const CUT_MARK_BYTES: usize = 100;
/// For the id and the time that a message gets when it is stored.
const STAMP_BYTES: usize = 1_024;

/// Why a call failed or was not run, in words for the model.
pub(super) struct CallError(pub String);

impl CallError {
    pub fn new(cause: &str) -> Self {
        Self(cause.to_owned())
    }

    pub fn cancelled() -> Self {
        Self::new(CANCELLED)
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

pub(super) struct CallResult {
    pub text: String,
    pub failed: bool,
    pub origin: Origin,
    pub images: Vec<Attachment>,
    /// The session in which a delegate worked it out.
    pub delegate_session: Option<SessionId>,
}

impl CallResult {
    pub fn success(text: impl Into<String>) -> Self {
        let origin = Origin::Conversation;
        Self {
            text: text.into(),
            failed: false,
            origin,
            images: Vec::new(),
            delegate_session: None,
        }
    }

    pub fn failure(error: CallError) -> Self {
        Self { failed: true, ..Self::success(format!("Error: {}", error.0)) }
    }

    /// The message to store, cut if it is too large for one.
    pub fn into_message(self, call_id: &str, name: &str) -> Message {
        let mut message = Message::bare(Role::Tool, self.text);
        message.tool_call_id = Some(call_id.to_owned());
        message.name = Some(name.to_owned());
        message.outside = self.origin == Origin::Outside;
        message.attachments = self.images;
        message.delegate_session = self.delegate_session;
        if self.failed {
            message.mark_as_failure();
        }

        let whole = message.content.len();
        let mut limit = RESULT_BYTES;
        while message.content.len() > limit + CUT_MARK_BYTES || is_too_large_as_json(&message) {
            limit = limit.min(message.content.len() * 3 / 4);
            let start = text::head(&message.content, limit);
            message.content = format!("{start}\n[... truncated: the result had {whole} bytes ...]");
        }
        message
    }
}

/// Escapes can make a text six times as long.
fn is_too_large_as_json(message: &Message) -> bool {
    let may_be = message.content.len() > MIB / 2 || !message.attachments.is_empty();
    may_be && message.to_json().len() > MESSAGE_BYTES - STAMP_BYTES
}

/// A text that one of our own tools requires.
pub(super) fn text_argument<'a>(arguments: &'a Value, name: &str) -> Result<&'a str, CallError> {
    match arguments[name].as_str() {
        Some(text) if !text.trim().is_empty() => Ok(text),
        _ => Err(CallError(format!("\"{name}\" must be text that is not empty."))),
    }
}

/// Models fill an option that they do not want with "" or null.
pub(super) fn optional_text(arguments: &Value, name: &str) -> Option<String> {
    let text = arguments[name].as_str()?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

/// Models also send numbers as text.
pub(super) fn optional_number(arguments: &Value, name: &str) -> Option<u64> {
    let quoted = || optional_text(arguments, name)?.trim_start_matches('#').parse().ok();
    arguments[name].as_u64().or_else(quoted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_that_grows_as_json_is_cut_until_it_can_be_stored() {
        let message = CallResult::success("\u{1}".repeat(2 * MIB)).into_message("c", "t");
        message.validate().unwrap();
        assert!(message.content.ends_with("the result had 2097152 bytes ...]"));
    }
}
