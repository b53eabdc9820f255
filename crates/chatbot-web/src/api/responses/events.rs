//! A reply as the Responses format writes it: reasoning and searches, then one message, and then calls.

use crate::{
    api::{
        error::error_body,
        reply::{Cut, Writer, cut_of, url_citation},
    },
    failure::Failure,
    secret::random_secret,
    turn::{Block, Progress},
};
use chatbot_engine::{Outcome, ReplyId};
use serde_json::{Map, Value, json};
use session_core::{SessionId, ToolCall, WebSearch};
use std::mem::take;

pub(in crate::api) struct EventWriter {
    response: Value,
    /// `None` if nothing is stored.
    session: Option<SessionId>,
    /// What follows `resp_` and `msg_` in their ids.
    name: String,
    /// A program that has not asked for searches does not expect their items.
    shows_searches: bool,
    /// The items that are done.
    output: Vec<Value>,
    open: Option<OpenItem>,
    events: String,
    sequence_number: u64,
}

enum OpenItem {
    Reasoning(String),
    Message(String),
}

impl EventWriter {
    pub fn new(
        model: &str,
        echoed: Map<String, Value>,
        session: Option<SessionId>,
        shows_searches: bool,
    ) -> Self {
        let mut response = json!({
            "id": "", "object": "response", "created_at": jiff::Timestamp::now().as_second(), "model": model,
            "status": "in_progress", "error": null, "incomplete_details": null, "output": [], "usage": null,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        });
        for (name, value) in echoed {
            response[name] = value;
        }
        Self {
            response,
            session,
            name: random_secret(),
            shows_searches,
            output: Vec::new(),
            open: None,
            events: String::new(),
            sequence_number: 0,
        }
    }

    fn send(&mut self, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        event["sequence_number"] = self.sequence_number.into();
        self.sequence_number += 1;
        self.events += &format!("event: {kind}\ndata: {event}\n\n");
    }

    /// An event about the item that is being written.
    fn send_within(&mut self, item_id: &str, kind: &str, mut event: Value) {
        event["item_id"] = item_id.into();
        event["output_index"] = self.output.len().into();
        self.send(&format!("response.{kind}"), event);
    }

    fn item_id(&self, kind: &str) -> String {
        format!("{kind}_{}_{}", self.name, self.output.len())
    }

    fn begin_item(&mut self, item: Value) {
        self.send(
            "response.output_item.added",
            json!({"output_index": self.output.len(), "item": item}),
        );
    }

    fn finish_item(&mut self, item: Value) {
        self.send(
            "response.output_item.done",
            json!({"output_index": self.output.len(), "item": item}),
        );
        self.output.push(item);
    }

    fn add_reasoning(&mut self, piece: &str) {
        let id = self.item_id("rs");
        if self.open.is_none() {
            self.begin_item(json!({"type": "reasoning", "id": id, "summary": []}));
            let part = json!({"type": "summary_text", "text": ""});
            self.send_within(
                &id,
                "reasoning_summary_part.added",
                json!({"summary_index": 0, "part": part}),
            );
        }
        if let OpenItem::Reasoning(text) =
            self.open.get_or_insert(OpenItem::Reasoning(String::new()))
        {
            *text += piece;
            self.send_within(
                &id,
                "reasoning_summary_text.delta",
                json!({"summary_index": 0, "delta": piece}),
            );
        }
    }

    fn finish_reasoning(&mut self) {
        let Some(OpenItem::Reasoning(text)) =
            self.open.take_if(|open| matches!(open, OpenItem::Reasoning(_)))
        else {
            return;
        };
        let (id, part) = (self.item_id("rs"), json!({"type": "summary_text", "text": text}));
        self.send_within(
            &id,
            "reasoning_summary_text.done",
            json!({"summary_index": 0, "text": text}),
        );
        self.send_within(
            &id,
            "reasoning_summary_part.done",
            json!({"summary_index": 0, "part": part}),
        );
        self.finish_item(json!({"type": "reasoning", "id": id, "summary": [part]}));
    }

    fn add_search(&mut self, search: &WebSearch) {
        self.finish_reasoning();
        if self.open.is_none() {
            let sources = Value::from_iter(
                search.sources.iter().map(|page| json!({"type": "url", "url": page.url})),
            );
            let action = json!({"type": "search", "query": search.query, "sources": sources});
            let item = json!({"type": "web_search_call", "id": self.item_id("ws"),
                "status": "completed", "action": action});
            self.begin_item(item.clone());
            self.finish_item(item);
        }
    }

    fn message(&self, status: &str, content: Value) -> Value {
        json!({"type": "message", "id": self.message_id(), "role": "assistant", "status": status, "content": content})
    }

    fn message_id(&self) -> String {
        format!("msg_{}", self.name)
    }

    fn add_text(&mut self, piece: &str) {
        self.finish_reasoning();
        let id = self.message_id();
        if self.open.is_none() {
            self.begin_item(self.message("in_progress", json!([])));
            self.send_within(
                &id,
                "content_part.added",
                json!({"content_index": 0, "part": text_part("", &[])}),
            );
        }
        if let OpenItem::Message(text) = self.open.get_or_insert(OpenItem::Message(String::new())) {
            *text += piece;
            self.send_within(
                &id,
                "output_text.delta",
                json!({"content_index": 0, "delta": piece, "logprobs": []}),
            );
        }
    }

    fn finish_message(&mut self, status: &str, outcome: &Outcome) {
        let Some(OpenItem::Message(text)) = self.open.take() else { return };
        let id = self.message_id();
        let mut annotations = Vec::new();
        for (index, page) in outcome.citations.iter().enumerate() {
            let mut annotation = url_citation(page, &text);
            annotation["type"] = "url_citation".into();
            let event =
                json!({"content_index": 0, "annotation_index": index, "annotation": annotation});
            self.send_within(&id, "output_text.annotation.added", event);
            annotations.push(annotation);
        }
        let part = text_part(&text, &annotations);
        self.send_within(
            &id,
            "output_text.done",
            json!({"content_index": 0, "text": text, "logprobs": []}),
        );
        self.send_within(&id, "content_part.done", json!({"content_index": 0, "part": part}));
        self.finish_item(self.message(status, json!([part])));
    }

    fn add_call(&mut self, ToolCall { id: call_id, name, arguments, .. }: &ToolCall) {
        let id = self.item_id("fc");
        let item = |status: &str, arguments: &str| {
            json!({"type": "function_call", "id": id, "call_id": call_id, "name": name,
                "arguments": arguments, "status": status})
        };
        self.begin_item(item("in_progress", ""));
        self.send_within(&id, "function_call_arguments.delta", json!({"delta": arguments}));
        self.send_within(
            &id,
            "function_call_arguments.done",
            json!({"name": name, "arguments": arguments}),
        );
        self.finish_item(item("completed", arguments));
    }

    fn send_response(&mut self, kind: &str, status: &str) -> String {
        self.response["status"] = status.into();
        self.response["output"] = self.output.clone().into();
        self.send(&format!("response.{kind}"), json!({"response": self.response}));
        take(&mut self.events)
    }
}

impl Writer for EventWriter {
    fn begin(&mut self, start: u64) -> String {
        if let Some(session) = self.session {
            self.name = ReplyId { session, start }.to_string();
        }
        self.response["id"] = format!("resp_{}", self.name).into();
        self.send_response("created", "in_progress")
            + &self.send_response("in_progress", "in_progress")
    }

    /// Reasoning and searches that come after the first word are not shown.
    fn add(&mut self, block: &Block) -> String {
        match block {
            Block::Text(text) => self.add_text(text),
            Block::Reasoning(text) => self.add_reasoning(text),
            Block::Searched(search) if self.shows_searches => self.add_search(search),
            Block::Searched(_) | Block::Call { .. } | Block::Notice(_) | Block::Remembered(_) => {}
        }
        take(&mut self.events)
    }

    fn end(&mut self, outcome: &Outcome) -> String {
        let cut = cut_of(outcome);
        let status = if cut.is_some() { "incomplete" } else { "completed" };
        self.finish_reasoning();
        self.finish_message(status, outcome);
        outcome.calls.iter().for_each(|call| self.add_call(call));

        let reason = |cut| if cut == Cut::Length { "max_output_tokens" } else { "content_filter" };
        self.response["incomplete_details"] = cut.map(|cut| json!({"reason": reason(cut)})).into();
        let usage = outcome.usage;
        self.response["usage"] = json!({
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt_tokens.saturating_add(usage.completion_tokens),
        });
        self.send_response(status, status)
    }

    /// Some clients read the error's fields at the event's top, and others within `error`.
    fn fail(&mut self, failure: &Failure) -> String {
        let mut event = error_body(failure);
        for name in ["message", "code", "param"] {
            event[name] = event["error"][name].clone();
        }
        let code = if event["code"] == "rate_limit_exceeded" {
            "rate_limit_exceeded"
        } else {
            "server_error"
        };
        self.response["error"] = json!({"code": code, "message": failure.message});
        if event["code"].is_null() {
            event["error"]["code"] = code.into();
        }
        self.send("error", event);
        self.send_response("failed", "failed")
    }

    fn whole(&mut self, progress: &Progress) -> Value {
        self.begin(progress.start.unwrap_or_default());
        // Nothing has been sent, so all that is not text can come first.
        let (texts, others): (Vec<_>, Vec<_>) =
            progress.blocks.iter().partition(|block| matches!(block, Block::Text(_)));
        for block in others.into_iter().chain(texts) {
            self.add(block);
        }
        self.end(&progress.outcome);
        take(&mut self.response)
    }
}

fn text_part(text: &str, annotations: &[Value]) -> Value {
    json!({"type": "output_text", "text": text, "annotations": annotations, "logprobs": []})
}
