//! Anthropic's Messages API, to and from the shape of Chat Completions.

use super::{
    reply::{Reply, SIGNATURE, arguments_of, fragments_of},
    request::items,
    strict::{Verdict, require},
};
use crate::http::Message;
use serde_json::{Value, json};

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const MOST_CACHE_MARKS: usize = 4;

pub(super) fn check(request: &Message) -> Verdict {
    let body = request.json();
    require(!request.header("anthropic-version").is_empty(), "the version is missing")?;
    require(body["cache_control"].is_object(), "cache_control is missing")?;
    let marks = request.text().matches("\"cache_control\":").count();
    require(marks <= MOST_CACHE_MARKS, "there are too many cache marks")?;

    let is_unbound = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    let has_beta = request.header("anthropic-beta") == BINDING_BETA;
    require(is_unbound == has_beta, "block_binding and its beta header go together")?;

    let messages = items(&body["messages"]);
    let alternate = messages.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]);
    require(alternate, "the results of a reply's calls must be one message")?;
    for block in messages.iter().flat_map(|message| items(&message["content"])) {
        if block["type"] == "thinking" {
            require(block["signature"] == SIGNATURE, "a thinking block was changed")?;
            require(is_unbound, "a thinking block is bound to a prefix that may have changed")?;
        }
        let is_blank = block["text"].as_str().is_some_and(|text| text.trim().is_empty());
        require(!is_blank, "a text block is blank")?;
    }
    Ok(())
}

pub(super) fn as_chat(body: &Value) -> Value {
    let mut messages =
        vec![json!({"role": "system", "content": content_of(items(&body["system"]))})];
    for message in items(&body["messages"]) {
        let mut calls = Vec::new();
        let mut others = Vec::new();
        for block in items(&message["content"]) {
            match block["type"].as_str() {
                Some("thinking") => {}
                Some("tool_use") => {
                    let function =
                        json!({"name": block["name"], "arguments": block["input"].to_string()});
                    calls.push(json!({"id": block["id"], "function": function}));
                }
                Some("tool_result") => {
                    let content = content_of(items(&block["content"]));
                    messages.push(json!({
                        "role": "tool",
                        "tool_call_id": block["tool_use_id"],
                        "content": content,
                    }));
                }
                _ => others.push(block.clone()),
            }
        }
        if !calls.is_empty() || !others.is_empty() {
            messages.push(json!({
                "role": message["role"],
                "content": content_of(&others),
                "tool_calls": calls,
            }));
        }
    }

    let as_function = |tool: &Value| {
        json!({
            "function": {"name": tool["name"], "parameters": tool["input_schema"]},
        })
    };
    let tools: Vec<Value> = items(&body["tools"]).iter().map(as_function).collect();
    json!({"model": body["model"], "messages": messages, "tools": tools})
}

fn content_of(blocks: &[Value]) -> Value {
    match blocks {
        [] => "".into(),
        [only] if only["type"] == "text" => only["text"].clone(),
        several => several.into(),
    }
}

pub(super) fn events(reply: &Reply) -> Vec<Value> {
    let mut whole = whole(reply);
    let blocks = std::mem::replace(&mut whole["content"], json!([]));
    let stop_reason = whole["stop_reason"].take();
    let output_tokens = std::mem::replace(&mut whole["usage"]["output_tokens"], json!(1));
    let mut events =
        vec![json!({"type": "message_start", "message": whole}), json!({"type": "ping"})];

    let mut calls = reply.calls.iter();
    for (index, block) in items(&blocks).iter().enumerate() {
        let (start, deltas) = match block["type"].as_str() {
            Some("thinking") => thinking_in_pieces(reply),
            Some("text") => text_in_pieces(reply),
            _ => call_in_pieces(block, calls.next().unwrap()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }

    if let Some(error) = &reply.error {
        events.push(json!({"type": "error", "error": error}));
    } else if reply.finish_reason.is_some() {
        let usage = json!({"output_tokens": output_tokens});
        events.push(
            json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        );
        events.push(json!({"type": "message_stop"}));
    }
    events
}

fn thinking_in_pieces(reply: &Reply) -> (Value, Vec<Value>) {
    let thought = json!({"type": "thinking_delta", "thinking": reply.reasoning});
    let signature = json!({"type": "signature_delta", "signature": SIGNATURE});
    (json!({"type": "thinking", "thinking": "", "signature": ""}), vec![thought, signature])
}

fn text_in_pieces(reply: &Reply) -> (Value, Vec<Value>) {
    let deltas = reply.text.iter().map(|piece| json!({"type": "text_delta", "text": piece}));
    (json!({"type": "text", "text": ""}), deltas.collect())
}

fn call_in_pieces(block: &Value, call: &Value) -> (Value, Vec<Value>) {
    let mut start = block.clone();
    start["input"] = json!({});
    let deltas =
        fragments_of(call).map(|json| json!({"type": "input_json_delta", "partial_json": json}));
    (start, deltas.into())
}

pub(super) fn whole(reply: &Reply) -> Value {
    let mut content = Vec::new();
    if !reply.reasoning.is_empty() {
        content
            .push(json!({"type": "thinking", "thinking": reply.reasoning, "signature": SIGNATURE}));
    }
    if !reply.text.is_empty() {
        content.push(json!({"type": "text", "text": reply.text.concat()}));
    }
    for call in &reply.calls {
        let name = &call["function"]["name"];
        content.push(json!({
            "type": "tool_use",
            "id": call["id"],
            "name": name,
            "input": arguments_of(call),
        }));
    }

    let stop_reason = match reply.finish_reason.as_deref() {
        Some("length") => "max_tokens",
        Some("content_filter") => "refusal",
        _ if reply.calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    let [input, cached, output] = reply.tokens();
    json!({
        "type": "message", "id": "msg_1", "role": "assistant", "model": "m", "content": content,
        "stop_reason": stop_reason,
        "usage": {
            "input_tokens": input - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": output,
        },
    })
}
