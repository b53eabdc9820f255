//! What the provider sends back.

use super::request::text_or_json;
use crate::http;
use serde_json::{Value, json};

/// A piece at which a stream waits until the provider is resumed.
pub const PAUSE: &str = ": pause\n\n";

/// The answer to one request.
#[derive(Clone)]
pub enum Script {
    /// A body that is written piece by piece, and then closed.
    Stream(Vec<String>),
    /// The same, but left open until the client hangs up.
    Stall(Vec<String>),
    /// A status, header lines and a body.
    Status(u16, &'static str, String),
}

pub fn event(delta: Value) -> String {
    let chunk = json!({"choices": [{"index": 0, "delta": delta}]});
    format!("data: {chunk}\n\n")
}

pub fn words(text: &str) -> Vec<String> {
    text.split_inclusive(' ').map(|word| event(json!({"content": word}))).collect()
}

impl Script {
    /// The events and a proper end, which reports 11 tokens of prompt and 7 of reply.
    pub fn finished(mut events: Vec<String>) -> Self {
        let finish = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}});
        events.push(format!("data: {finish}\n\ndata: {usage}\n\ndata: [DONE]\n\n"));
        Self::Stream(events)
    }

    /// A reply that streams word by word.
    pub fn text(text: &str) -> Self {
        Self::finished(words(text))
    }

    /// A reply that waits between its two parts.
    pub fn pausing(first: &str, rest: &str) -> Self {
        Self::finished([words(first), vec![PAUSE.to_owned()], words(rest)].concat())
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls(&[(name, arguments)])
    }

    /// A reply that calls several tools. Arguments that are a string are sent as they are, so they
    /// may be broken.
    pub fn calls(calls: &[(&str, Value)]) -> Self {
        let mut events = Vec::new();
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let function = json!({"name": name, "arguments": text_or_json(arguments)});
            let call = json!({"index": index, "id": format!("call_{index}"), "function": function});
            events.push(event(json!({"tool_calls": [call]})));
        }
        Self::finished(events)
    }

    /// An error in OpenAI's shape.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}});
        Self::Status(status, http::JSON, body.to_string())
    }
}
