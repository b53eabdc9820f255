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
        if block["type"] == "web_search_tool_result" {
            let is_unchanged =
                items(&block["content"]).iter().all(|page| page["encrypted_content"] == SIGNATURE);
            require(is_unchanged, "a search's result was changed")?;
            require(
                items(&body["tools"]).iter().any(is_search),
                "a search's result needs its tool",
            )?;
        }
        let is_blank = block["text"].as_str().is_some_and(|text| text.trim().is_empty());
        require(!is_blank, "a text block is blank")?;
    }
    Ok(())
}

fn is_search(tool: &Value) -> bool {
    tool["type"] == "web_search_20260318"
}

pub(super) fn as_chat(body: &Value) -> Value {
    let mut messages =
        vec![json!({"role": "system", "content": content_of(items(&body["system"]))})];
    // A reply that was paused is sent back as the last message.
    let is_paused = |message: &&Value| {
        items(&message["content"]).last().is_some_and(|last| last["type"] == "server_tool_use")
    };
    let all = items(&body["messages"]);
    for message in &all[..all.len() - usize::from(all.last().filter(is_paused).is_some())] {
        let mut calls = Vec::new();
        let mut others = Vec::new();
        for block in items(&message["content"]) {
            match block["type"].as_str() {
                Some("thinking" | "server_tool_use" | "web_search_tool_result") => {}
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
    let tools: Vec<Value> =
        items(&body["tools"]).iter().filter(|tool| !is_search(tool)).map(as_function).collect();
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
            Some("text") => text_in_pieces(reply, block),
            Some("web_search_tool_result") => (block.clone(), Vec::new()),
            Some("server_tool_use") => call_in_pieces(
                block,
                &json!({"function": {"arguments": block["input"].to_string()}}),
            ),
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
        let usage = json!({"output_tokens": output_tokens, "server_tool_use": searches(reply)});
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

fn searches(reply: &Reply) -> Value {
    json!({"web_search_requests": reply.search_pages.len().min(1), "web_fetch_requests": 0})
}

fn text_in_pieces(reply: &Reply, block: &Value) -> (Value, Vec<Value>) {
    let deltas = reply.text.iter().map(|piece| json!({"type": "text_delta", "text": piece}));
    let citations = items(&block["citations"])
        .iter()
        .map(|cited| json!({"type": "citations_delta", "citation": cited}));
    (json!({"type": "text", "text": ""}), citations.chain(deltas).collect())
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
    let is_paused = reply.search_query.is_some() && reply.search_pages.is_empty();
    let mut text =
        (!reply.text.is_empty()).then(|| json!({"type": "text", "text": reply.text.concat()}));
    content.extend(text.take_if(|_| is_paused));
    if let Some(query) = &reply.search_query {
        content.push(json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search",
            "input": {"query": query}}));
    }
    if let Some(first) = reply.search_pages.first() {
        let page = |url| {
            json!({"type": "web_search_result", "url": url, "title": "A page",
                "encrypted_content": SIGNATURE})
        };
        let pages = Value::from_iter(reply.search_pages.iter().map(page));
        content.push(json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": pages}));
        if let Some(text) = &mut text {
            text["citations"] = json!([{"type": "web_search_result_location", "url": first, "title": "A page",
                "cited_text": "It says so.", "encrypted_index": SIGNATURE}]);
        }
    }
    content.extend(text);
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
        _ if is_paused => "pause_turn",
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
            "server_tool_use": searches(reply),
        },
    })
}
