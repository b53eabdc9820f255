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

/// No provider has this field. It stands for a search in the formats that tell of one.
pub fn search_call(query: &str) -> String {
    event(json!({"search_query": query}))
}

/// The citation is as OpenRouter sends it.
pub fn search_result(pages: &[&str]) -> String {
    let cited = json!({"url": pages[0], "title": "A page", "start_index": 0, "end_index": 1});
    event(
        json!({"search_pages": pages, "annotations": [{"type": "url_citation", "url_citation": cited}]}),
    )
}

impl Script {
    /// The events and a proper end, which reports 11 tokens of prompt and 7 of reply.
    pub fn finished(mut events: Vec<String>) -> Self {
        let finish = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
        let mut usage =
            json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}});
        if events.iter().any(|event| event.contains("search_pages")) {
            usage["usage"]["total_tokens"] = 18.into();
            usage["usage"]["server_tool_use_details"] = json!({"web_search_requests": 1});
        }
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

    /// A reply after a search that found `pages`, of which it cites the first.
    pub fn after_search(query: &str, pages: &[&str], text: &str) -> Self {
        Self::finished([vec![search_call(query), search_result(pages)], words(text)].concat())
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
