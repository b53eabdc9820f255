//! OpenAI's Responses API, to and from the shape of Chat Completions.

use super::{
    reply::{Reply, SIGNATURE, fragments_of},
    request::items,
    strict::{Verdict, require},
};
use serde_json::{Value, json};

pub(super) fn check(body: &Value) -> Verdict {
    require(body["store"] == false, "store must be false")?;
    let input = items(&body["input"]);
    for (place, item) in input.iter().enumerate() {
        if item["type"] == "reasoning" {
            require(
                item["encrypted_content"] == SIGNATURE,
                "reasoning must come back as it was done",
            )?;
            let next = input.get(place + 1).unwrap_or(&Value::Null);
            require(next["id"].is_string(), "reasoning needs the item that followed it")?;
        }
    }
    require(functions(body).all(|tool| tool["strict"] == false), "a tool is strict")
}

fn functions(body: &Value) -> impl Iterator<Item = &Value> {
    items(&body["tools"]).iter().filter(|tool| tool["type"] == "function")
}

pub(super) fn as_chat(body: &Value) -> Value {
    let mut messages = vec![json!({"role": "system", "content": body["instructions"]})];
    for item in items(&body["input"]) {
        match item["type"].as_str() {
            Some("reasoning" | "web_search_call") => {}
            Some("function_call") => add_call(item, &mut messages),
            Some("function_call_output") => {
                messages.push(json!({
                    "role": "tool",
                    "tool_call_id": item["call_id"],
                    "content": item["output"],
                }));
            }
            _ => {
                let text = item["content"].get(0).filter(|part| part["type"] == "output_text");
                let content = text.map_or(&item["content"], |part| &part["text"]);
                messages.push(json!({"role": item["role"], "content": content}));
            }
        }
    }
    let tools: Vec<Value> = functions(body).map(|tool| json!({"function": tool})).collect();
    json!({"model": body["model"], "messages": messages, "tools": tools})
}

fn add_call(item: &Value, messages: &mut Vec<Value>) {
    if messages.last().unwrap()["role"] != "assistant" {
        messages.push(json!({"role": "assistant", "content": ""}));
    }
    let reply = messages.last_mut().unwrap();
    let mut calls = items(&reply["tool_calls"]).to_vec();
    calls.push(json!({"id": item["call_id"], "function": item}));
    reply["tool_calls"] = calls.into();
}

/// The last event of a reply that finishes holds all of it, as `response`.
pub(super) fn events(reply: &Reply) -> Vec<Value> {
    let mut stream = Stream::default();
    stream.add("response.created", json!({"response": response("in_progress", &[])}));
    if !reply.reasoning.is_empty() {
        stream.add_reasoning(&reply.reasoning);
    }
    if let Some(query) = &reply.search_query {
        stream.add_search(query, &reply.search_pages);
    }
    if !reply.text.is_empty() {
        stream.add_message(reply);
    }
    for call in &reply.calls {
        stream.add_call(call);
    }

    if let Some(error) = &reply.error {
        stream.add("error", json!({"message": error["message"]}));
    } else if let Some(reason) = &reply.finish_reason {
        let status = if reason == "stop" { "completed" } else { "incomplete" };
        let mut response = response(status, &stream.output);
        response["usage"] = usage(reply);
        if reason != "stop" {
            let reason = if reason == "length" { "max_output_tokens" } else { reason };
            response["incomplete_details"] = json!({"reason": reason});
        }
        stream.add(&format!("response.{status}"), json!({"response": response}));
    }
    stream.events
}

pub(super) fn whole(reply: &Reply) -> Value {
    events(reply).pop().unwrap()["response"].take()
}

fn response(status: &str, output: &[Value]) -> Value {
    json!({
        "id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": status,
        "output": output, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
    })
}

fn usage(reply: &Reply) -> Value {
    let [input, cached, output] = reply.tokens();
    json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": input + output,
    })
}

#[derive(Default)]
struct Stream {
    events: Vec<Value>,
    /// The items that are done.
    output: Vec<Value>,
}

impl Stream {
    fn add(&mut self, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        event["sequence_number"] = self.events.len().into();
        self.events.push(event);
    }

    fn item_id(&self) -> String {
        format!("item_{}", self.output.len())
    }

    /// An event about the item that is being written.
    fn add_to_item(&mut self, kind: &str, mut event: Value) {
        event["output_index"] = self.output.len().into();
        if event.get("item").is_none() {
            event["item_id"] = self.item_id().into();
        }
        self.add(&format!("response.{kind}"), event);
    }

    fn finish_item(&mut self, item: Value) {
        self.add_to_item("output_item.done", json!({"item": item}));
        self.output.push(item);
    }

    fn add_reasoning(&mut self, text: &str) {
        let mut item = json!({
            "type": "reasoning",
            "id": self.item_id(),
            "summary": [],
            "encrypted_content": "PART",
        });
        self.add_to_item("output_item.added", json!({"item": item}));
        self.add_to_item(
            "reasoning_summary_text.delta",
            json!({"summary_index": 0, "delta": text}),
        );
        item["summary"] = json!([{"type": "summary_text", "text": text}]);
        item["encrypted_content"] = SIGNATURE.into();
        self.finish_item(item);
    }

    fn add_search(&mut self, query: &str, pages: &[Value]) {
        let mut item = json!({"type": "web_search_call", "id": self.item_id(),
            "status": "in_progress", "action": {"type": "search"}});
        self.add_to_item("output_item.added", json!({"item": item}));
        self.add_to_item("web_search_call.searching", json!({}));
        item["action"]["queries"] = json!([query]);
        item["action"]["sources"] =
            pages.iter().map(|url| json!({"type": "url", "url": url})).collect();
        item["status"] = "completed".into();
        self.finish_item(item);
    }

    fn add_message(&mut self, reply: &Reply) {
        let phase = if reply.calls.is_empty() { "final_answer" } else { "commentary" };
        let mut item = json!({
            "type": "message", "id": self.item_id(), "role": "assistant", "status": "in_progress",
            "phase": phase, "content": [],
        });
        let mut part = json!({"type": "output_text", "text": "", "annotations": []});
        self.add_to_item("output_item.added", json!({"item": item}));
        self.add_to_item("content_part.added", json!({"content_index": 0, "part": part}));
        for piece in &reply.text {
            self.add_to_item(
                "output_text.delta",
                json!({"content_index": 0, "delta": piece, "logprobs": []}),
            );
        }

        if let Some(url) = reply.search_pages.first() {
            let cited = json!({"type": "url_citation", "url": url, "title": "A page",
                "start_index": 0, "end_index": 1});
            self.add_to_item(
                "output_text.annotation.added",
                json!({"content_index": 0, "annotation_index": 0, "annotation": cited}),
            );
            part["annotations"] = json!([cited]);
        }
        part["text"] = reply.text.concat().into();
        item["content"] = json!([part]);
        item["status"] = "completed".into();
        self.finish_item(item);
    }

    fn add_call(&mut self, call: &Value) {
        let mut item = json!({
            "type": "function_call", "id": self.item_id(), "call_id": call["id"],
            "name": call["function"]["name"], "arguments": "",
        });
        self.add_to_item("output_item.added", json!({"item": item}));
        for fragment in fragments_of(call) {
            self.add_to_item("function_call_arguments.delta", json!({"delta": fragment}));
        }
        item["arguments"] = fragments_of(call).concat().into();
        self.finish_item(item);
    }
}
