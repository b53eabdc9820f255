//! A reply as Chat Completions writes it.

use super::{
    error::error_body,
    reply::{Cut, Writer, cut_of, url_citation},
    request::ApiRequest,
};
use crate::{
    failure::Failure,
    secret::random_secret,
    turn::{Block, Progress},
};
use chatbot_engine::Outcome;
use serde_json::{Value, json};

pub(super) struct ChunkWriter {
    /// The fields that the whole and each chunk begin with.
    head: Value,
    wants_usage: bool,
}

impl ChunkWriter {
    pub fn new(model: &str, request: &ApiRequest) -> Self {
        let head = json!({
            "id": format!("chatcmpl-{}", random_secret()),
            "object": if request.is_streamed { "chat.completion.chunk" } else { "chat.completion" },
            "created": jiff::Timestamp::now().as_second(),
            "model": model,
        });
        Self { head, wants_usage: request.wants_usage }
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> String {
        let mut chunk = self.head.clone();
        chunk["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        event(&chunk)
    }
}

impl Writer for ChunkWriter {
    fn begin(&mut self, _start: u64) -> String {
        self.chunk(json!({"role": "assistant", "content": ""}), None)
    }

    fn add(&mut self, block: &Block) -> String {
        match block {
            Block::Text(text) => self.chunk(json!({"content": text}), None),
            Block::Reasoning(text) => self.chunk(json!({"reasoning_content": text}), None),
            Block::Searched(_) | Block::Call { .. } | Block::Notice(_) | Block::Remembered(_) => {
                String::new()
            }
        }
    }

    fn end(&mut self, outcome: &Outcome) -> String {
        let mut events = String::new();
        if !outcome.citations.is_empty() {
            events += &self.chunk(json!({"annotations": annotations(outcome)}), None);
        }
        for (index, mut call) in calls(outcome).into_iter().enumerate() {
            call["index"] = index.into();
            events += &self.chunk(json!({"tool_calls": [call]}), None);
        }
        events += &self.chunk(json!({}), Some(finish_reason(outcome)));
        if self.wants_usage {
            let mut last = self.head.clone();
            last["choices"] = json!([]);
            last["usage"] = usage(outcome);
            events += &event(&last);
        }
        events + "data: [DONE]\n\n"
    }

    fn fail(&mut self, failure: &Failure) -> String {
        event(&error_body(failure))
    }

    fn whole(&mut self, Progress { outcome, .. }: &Progress) -> Value {
        let mut message = json!({"role": "assistant", "content": outcome.reply, "refusal": null});
        if !outcome.citations.is_empty() {
            message["annotations"] = annotations(outcome);
        }
        if !outcome.calls.is_empty() {
            message["tool_calls"] = calls(outcome).into();
            if outcome.reply.is_empty() {
                message["content"] = Value::Null;
            }
        }
        let mut body = self.head.clone();
        let reason = finish_reason(outcome);
        body["choices"] =
            json!([{"index": 0, "message": message, "logprobs": null, "finish_reason": reason}]);
        body["usage"] = usage(outcome);
        body
    }
}

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

fn annotations(outcome: &Outcome) -> Value {
    let annotation =
        |page| json!({"type": "url_citation", "url_citation": url_citation(page, &outcome.reply)});
    outcome.citations.iter().map(annotation).collect()
}

fn calls(outcome: &Outcome) -> Vec<Value> {
    let mut calls = Vec::new();
    for call in &outcome.calls {
        let function = json!({"name": call.name, "arguments": call.arguments});
        calls.push(json!({"id": call.id, "type": "function", "function": function}));
    }
    calls
}

fn finish_reason(outcome: &Outcome) -> &'static str {
    match cut_of(outcome) {
        Some(Cut::Length) => "length",
        Some(Cut::Filter) => "content_filter",
        None if outcome.calls.is_empty() => "stop",
        None => "tool_calls",
    }
}

fn usage(outcome: &Outcome) -> Value {
    let usage = outcome.usage;
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens.saturating_add(usage.completion_tokens),
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    })
}
