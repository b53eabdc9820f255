//! The route that turns speech into text.

use super::script::Script;
use crate::http::{self, Message};
use serde_json::{Value, json};

/// The answer, and the exchange for the SDK to check.
pub(super) fn answer(request: &Message, words: &str) -> (Script, Value) {
    let response = json!({"text": words}).to_string();
    // One character for each byte, so that the sound gets through JSON.
    let form = String::from_iter(request.body.iter().copied().map(char::from));
    let exchange = json!({
        "api": "transcription", "request": form, "contentType": request.header("content-type"),
        "response": response, "expected": words,
    });
    (Script::Status(200, http::JSON, response), exchange)
}
