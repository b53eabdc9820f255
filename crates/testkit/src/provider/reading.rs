//! The requests in which the client has a model read a chat, for facts or for a title.

use super::{request::contents, script::Script};
use serde_json::{Value, json};

const INSTRUCTIONS: &str = "You note lasting facts";
const TITLE_INSTRUCTIONS: &str = "You give chats their titles";

/// The user's messages in a request. `None` if it is no reading.
pub fn messages_to_read(body: &Value) -> Option<Vec<String>> {
    contents(body, "system").first().filter(|system| system.starts_with(INSTRUCTIONS))?;
    let asked = contents(body, "user").concat();
    let messages =
        asked.split("<message>\n").skip(1).filter_map(|rest| rest.split_once("\n</message>"));
    Some(messages.map(|(message, _)| message.to_owned()).collect())
}

pub(super) fn asks_for_title(body: &Value) -> bool {
    contents(body, "system").first().is_some_and(|system| system.starts_with(TITLE_INSTRUCTIONS))
}

impl Script {
    /// The answer to a reading. Each fact comes with its quotation, and a request for which it matters.
    pub fn facts<'a>(facts: impl IntoIterator<Item = [&'a str; 3]>) -> Self {
        let facts = facts.into_iter().map(|[fact, quote, request]| {
            json!({"fact": fact, "quote": quote, "topic": "other", "requests": [request]})
        });
        Self::text(&json!({"facts": Vec::from_iter(facts)}).to_string())
    }
}
