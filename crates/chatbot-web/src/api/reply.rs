//! A turn as a completion, whole or in chunks.

use super::{
    error::{error_body, error_response},
    request::CompletionRequest,
};
use crate::{
    failure::Failure,
    secret::random_secret,
    site::Site,
    turn::{Block, Cursor, Progress, Turn},
};
use axum::{
    Json,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use chatbot_engine::Outcome;
use serde_json::{Value, json};
use std::{convert::Infallible, sync::Arc};
use tokio::sync::watch;
use tokio_util::sync::DropGuard;

pub(super) struct Completion {
    site: Arc<Site>,
    turn: Arc<Turn>,
    progress: watch::Receiver<Progress>,
    /// The fields that the whole and each chunk begin with.
    head: Value,
    is_streamed: bool,
    wants_usage: bool,
    cursor: Cursor,
    has_begun: bool,
    has_sent_text: bool,
    /// A program stops a reply by hanging up.
    _stop: DropGuard,
}

impl Completion {
    pub fn new(site: Arc<Site>, turn: Arc<Turn>, request: &CompletionRequest, label: &str) -> Self {
        let head = json!({
            "id": format!("chatcmpl-{}", random_secret()),
            "object": if request.is_streamed { "chat.completion.chunk" } else { "chat.completion" },
            "created": jiff::Timestamp::now().as_second(),
            "model": if request.model.is_empty() { label } else { &request.model },
        });
        Self {
            site,
            progress: turn.progress.subscribe(),
            _stop: turn.cancel.clone().drop_guard(),
            turn,
            head,
            is_streamed: request.is_streamed,
            wants_usage: request.wants_usage,
            cursor: Cursor::default(),
            has_begun: false,
            has_sent_text: false,
        }
    }

    /// A stream begins with its first word, so that an earlier failure still gets its own status.
    pub async fn respond(self) -> Response {
        let has_words = |progress: &Progress| {
            progress
                .blocks
                .iter()
                .any(|block| matches!(block, Block::Text(_) | Block::Reasoning(_)))
        };
        self.turn
            .wait_until(|progress| progress.is_over || (self.is_streamed && has_words(progress)))
            .await;
        let is_streaming = self.is_streamed && has_words(&self.progress.borrow());
        if !is_streaming && let Some(failure) = self.failure() {
            return error_response(&failure);
        }
        if !self.is_streamed {
            return Json(self.whole()).into_response();
        }

        let chunks = futures::stream::unfold(Some(self), async |completion| {
            let mut completion = completion?;
            let (events, is_over) = completion.next_events().await;
            Some((Ok::<_, Infallible>(events), (!is_over).then_some(completion)))
        });
        let headers =
            [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
        (headers, Body::from_stream(chunks)).into_response()
    }

    fn failure(&self) -> Option<Failure> {
        self.progress.borrow().failure.clone().map(|failure| self.site.shown(failure))
    }

    fn whole(&self) -> Value {
        let outcome = &self.progress.borrow().outcome;
        let mut message = json!({"role": "assistant", "content": outcome.reply, "refusal": null});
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

    /// Also says whether they are the last.
    async fn next_events(&mut self) -> (String, bool) {
        let mut events = String::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            events += &self.chunk(json!({"role": "assistant", "content": ""}), None);
        }
        loop {
            let (blocks, is_over) = {
                let progress = self.progress.borrow_and_update();
                (self.cursor.rest(&progress), progress.is_over)
            };
            for (place, block) in blocks.into_iter().enumerate() {
                if place > 0 {
                    self.cursor.pass_block();
                }
                events += &self.events_of(block);
            }
            if is_over {
                return (events + &self.ending(), true);
            }
            if !events.is_empty() {
                return (events, false);
            }
            // We hold the turn, and so the sender.
            let _ = self.progress.changed().await;
        }
    }

    fn events_of(&mut self, block: Block) -> String {
        let (field, text) = match block {
            Block::Text(text) if !text.is_empty() => ("content", text),
            Block::Reasoning(text) if !text.is_empty() => ("reasoning_content", text),
            _ => return String::new(),
        };
        let is_further_reply = field == "content" && self.has_sent_text && self.cursor.offset == 0;
        self.has_sent_text |= field == "content";
        self.cursor.offset += text.len();
        self.chunk(
            json!({field: if is_further_reply { format!("\n\n{text}") } else { text }}),
            None,
        )
    }

    fn ending(&self) -> String {
        if let Some(failure) = self.failure() {
            return event(&error_body(&failure));
        }
        let outcome = &self.progress.borrow().outcome;
        let mut events = String::new();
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

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> String {
        let mut chunk = self.head.clone();
        chunk["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        event(&chunk)
    }
}

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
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
    match outcome.cut_reason.as_deref() {
        _ if !outcome.calls.is_empty() => "tool_calls",
        None => "stop",
        Some(reason) if reason == "content_filter" || reason.starts_with("refusal") => {
            "content_filter"
        }
        Some(_) => "length",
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
