//! What a script says, apart from its format.

use super::request::items;
use serde_json::{Value, json};

/// The opaque part of scripted reasoning, which must come back unchanged.
pub(super) const SIGNATURE: &str = "SIGNED";

#[derive(Default)]
pub(super) struct Reply {
    pub reasoning: String,
    pub search_query: Option<String>,
    /// The addresses that were found. The text cites the first.
    pub search_pages: Vec<Value>,
    /// Piece by piece.
    pub text: Vec<String>,
    /// Each with its `id` and `function`.
    pub calls: Vec<Value>,
    /// `None` if the stream breaks off.
    pub finish_reason: Option<String>,
    pub usage: Value,
    pub error: Option<Value>,
}

impl Reply {
    /// `pieces` are events of Chat Completions.
    pub fn read(pieces: &[String]) -> Self {
        let mut reply = Self::default();
        for line in pieces.concat().lines() {
            let Some(Ok(chunk)) = line.strip_prefix("data: ").map(serde_json::from_str::<Value>)
            else {
                continue;
            };
            let choice = &chunk["choices"][0];
            reply.reasoning += choice["delta"]["reasoning_content"].as_str().unwrap_or_default();
            reply.text.extend(choice["delta"]["content"].as_str().map(str::to_owned));
            reply.search_query =
                reply.search_query.or(choice["delta"]["search_query"].as_str().map(str::to_owned));
            reply.search_pages.extend_from_slice(items(&choice["delta"]["search_pages"]));
            reply.calls.extend_from_slice(items(&choice["delta"]["tool_calls"]));
            if let Some(reason) = choice["finish_reason"].as_str() {
                reply.finish_reason = Some(reason.to_owned());
            }
            if let Some(usage) = chunk.get("usage") {
                reply.usage = usage.clone();
            }
            reply.error = reply.error.or(chunk.get("error").cloned());
        }
        reply
    }

    /// The tokens in, those of them that were cached, and the tokens out.
    pub fn tokens(&self) -> [u64; 3] {
        let usage = &self.usage;
        let cached = &usage["prompt_tokens_details"]["cached_tokens"];
        [&usage["prompt_tokens"], cached, &usage["completion_tokens"]]
            .map(|count| count.as_u64().unwrap_or(0))
    }

    /// The text, the calls, the searches and the citations that an SDK must read.
    pub fn expected(&self) -> Value {
        let mut calls = Vec::new();
        for call in &self.calls {
            calls.push(json!([call["id"], call["function"]["name"], arguments_of(call)]));
        }
        json!({"text": self.text.concat(), "calls": calls,
            "queries": Vec::from_iter(&self.search_query), "found": self.search_pages,
            "cited": Vec::from_iter(self.search_pages.first().filter(|_| !self.text.is_empty()))})
    }
}

pub(super) fn arguments_of(call: &Value) -> Value {
    let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
    serde_json::from_str(arguments).unwrap_or(json!({}))
}

/// A call's arguments in two fragments.
pub(super) fn fragments_of(call: &Value) -> [&str; 2] {
    let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
    arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into()
}
