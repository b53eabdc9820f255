//! Rewrites a request's `input` as the messages of Chat Completions.

use crate::failure::{Failure, Result};
use chatbot_engine::ReplyId;
use serde_json::{Map, Value, json};

/// The model's own reasoning and searches are handed back from where they are stored, and not from these.
const PASSED_OVER_TYPES: [&str; 2] = ["reasoning", "web_search_call"];
const PASSED_OVER_IDS: [&str; 2] = ["rs_", "ws_"];

#[derive(Default)]
pub(super) struct Input {
    pub messages: Vec<Value>,
    /// The places of the messages that are named by an `item_reference`.
    pub references: Vec<(usize, ReplyId)>,
}

pub(super) fn read(input: Value) -> Result<Input> {
    let items = match input {
        Value::String(text) => vec![json!({"role": "user", "content": text})],
        Value::Array(items) => items,
        _ => {
            return Err(Failure::in_field("input", "\"input\" must be a text, or a list of items"));
        }
    };
    let mut input = Input::default();
    for (place, item) in items.into_iter().enumerate() {
        let added =
            if let Value::Object(item) = item { input.add(item) } else { Err("it is no object") };
        added.map_err(|cause| {
            Failure::in_field("input", format!("input[{place}] is wrong: {cause}"))
        })?;
    }
    Ok(input)
}

impl Input {
    fn add(&mut self, mut item: Map<String, Value>) -> Result<(), &'static str> {
        let usual_type = if item.contains_key("role") { "message" } else { "item_reference" };
        let mut take = |name: &str| item.remove(name).unwrap_or_default();
        match take("type").as_str().unwrap_or(usual_type) {
            "message" => {
                let (role, content) = (take("role"), content_of(take("content"))?);
                if role == "assistant" {
                    self.reply_without_text()["content"] = content;
                } else {
                    self.messages.push(json!({"role": role, "content": content}));
                }
            }
            "item_reference" => return self.add_reference(take("id").as_str().unwrap_or_default()),
            "function_call" => {
                let function = json!({"name": take("name"), "arguments": take("arguments")});
                self.add_call(json!({"id": take("call_id"), "function": function}));
            }
            "function_call_output" => {
                let content = content_of(take("output"))?;
                self.messages.push(
                    json!({"role": "tool", "tool_call_id": take("call_id"), "content": content}),
                );
            }
            kind if PASSED_OVER_TYPES.contains(&kind) => {}
            _ => {
                return Err(
                    "its type must be message, function_call, function_call_output, reasoning or item_reference",
                );
            }
        }
        Ok(())
    }

    fn add_reference(&mut self, id: &str) -> Result<(), &'static str> {
        if PASSED_OVER_IDS.iter().any(|start| id.starts_with(start)) {
            return Ok(());
        }
        let reply = id.strip_prefix("msg_").and_then(|id| id.parse().ok());
        let reply = reply.ok_or("it names no message that is stored here; send the item itself")?;
        self.reply_without_text()["content"] = "".into();
        self.references.push((self.messages.len() - 1, reply));
        Ok(())
    }

    /// One reply's text and calls are one message, in whichever order they come.
    fn reply_without_text(&mut self) -> &mut Value {
        self.reply_if(|last| last["content"].is_null())
    }

    fn add_call(&mut self, call: Value) {
        if let Value::Array(calls) = &mut self.reply_if(|_| true)["tool_calls"] {
            calls.push(call);
        }
    }

    /// The last message if that is a reply and `fits`, or else a new reply.
    fn reply_if(&mut self, fits: fn(&Value) -> bool) -> &mut Value {
        if !self.messages.last().is_some_and(|last| last["role"] == "assistant" && fits(last)) {
            self.messages.push(json!({"role": "assistant", "tool_calls": []}));
        }
        let last = self.messages.len() - 1;
        &mut self.messages[last]
    }
}

fn content_of(content: Value) -> Result<Value, &'static str> {
    match content {
        Value::Array(parts) => parts.into_iter().map(part_of).collect(),
        text => Ok(text),
    }
}

fn part_of(mut part: Value) -> Result<Value, &'static str> {
    Ok(match part["type"].as_str() {
        Some("input_text" | "output_text" | "text") => {
            json!({"type": "text", "text": part["text"].take()})
        }
        Some("refusal") => part,
        Some("input_image") if part["image_url"].is_string() => {
            let image = json!({"url": part["image_url"].take(), "detail": part["detail"]});
            json!({"type": "image_url", "image_url": image})
        }
        Some("input_file") => json!({"type": "file", "file": part}),
        _ => {
            return Err(
                "a part must be a text, an input_image with an image_url, or an input_file",
            );
        }
    })
}
