//! Turns the events of one message, or a whole one, into ours.

use super::thinking::is_thinking;
use crate::{
    dialect::Dialect,
    event::{EventSink, ModelEvent, StopReason},
    failure::Failure,
    formats::{
        layout::{self, Slot},
        reply_so_far::{ReplySoFar, emit_usage},
    },
    http::{ChunkReader, Phase},
    lenient::{items, number, string, text},
    reply::PAUSED,
};
use serde_json::{Map, Value, json};
use session_core::{ToolCall, Usage, UsageDetails};
use std::{collections::BTreeMap, mem::take};

const COMPLETE_REASONS: [&str; 3] = ["end_turn", "tool_use", "stop_sequence"];
const EXPLANATION_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct ReplyReader {
    reply: ReplySoFar,
    fields_owner: String,
    blocks: BTreeMap<u64, Block>,
    counts: Counts,
    /// Its calls must not run.
    is_refused: bool,
}

enum Block {
    Text {
        bytes: usize,
        citations: Vec<Value>,
    },
    /// The provider's call of a tool of its own, and what came of its input in deltas.
    ServerCall {
        block: Value,
        input: String,
    },
    ServerResult(Value),
    Thinking {
        thinking: String,
        signature: String,
    },
    Redacted(Value),
    /// Its arguments are those that came in deltas. A whole message has `input` instead.
    Call {
        call: ToolCall,
        input: Value,
    },
    Other,
}

/// Each event has some of these, as totals so far.
#[derive(Default)]
struct Counts {
    input: u64,
    cache_read: u64,
    cache_creation: u64,
    output: u64,
    web_searches: u64,
}

impl ChunkReader for ReplyReader {
    fn read_chunk(&mut self, event: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let index = number(&event["index"]).unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.read_usage(&event["message"]["usage"], emit),
            "content_block_start" => self.begin_block(index, &event["content_block"], emit),
            "content_block_delta" => self.extend_block(index, &event["delta"], emit),
            "message_delta" => {
                self.read_usage(&event["usage"], emit);
                self.read_stop(&event["delta"], emit);
            }
            "message_stop" if self.reply.phase() != Phase::Stopped => {
                self.reply.stop(StopReason::Complete, emit);
            }
            "message" => {
                for (index, block) in (0..).zip(items(&event["content"])) {
                    self.begin_block(index, block, emit);
                }
                self.read_usage(&event["usage"], emit);
                self.read_stop(event, emit);
            }
            _ if !event["error"].is_null() => {
                return Err(Failure::from_body(None, &event["error"].to_string()));
            }
            _ => {}
        }
        self.reply.check_limits(self.blocks.len())
    }

    fn phase(&self) -> Phase {
        let is_thinking = matches!(
            self.blocks.values().next_back(),
            Some(
                Block::Thinking { .. }
                    | Block::Call { .. }
                    | Block::ServerCall { .. }
                    | Block::ServerResult(_)
            )
        );
        match self.reply.phase() {
            // Thinking may be hidden, a search takes time, and a long argument is sent only when it is whole.
            Phase::Writing if is_thinking => Phase::BeforeFirstWord,
            phase => phase,
        }
    }

    fn reply_bytes(&self) -> usize {
        self.reply.bytes()
    }

    fn end(&mut self, emit: &mut EventSink<'_>) {
        // In a reply that was cut, a search may lack its result, and would be refused.
        let has_open_search = !self.reply.is_whole()
            && matches!(self.blocks.values().next_back(), Some(Block::ServerCall { .. }));
        let mut slots = Vec::new();
        for block in take(&mut self.blocks).into_values() {
            match block {
                Block::Text { bytes, citations } => {
                    let cited =
                        (!citations.is_empty()).then(|| ("citations".to_owned(), citations.into()));
                    slots.push(Slot::Text { bytes, fields: Map::from_iter(cited) });
                }
                Block::ServerCall { block, input } => {
                    slots.push(Slot::Opaque(with_input(block, &input)))
                }
                Block::ServerResult(block) => slots.push(Slot::Opaque(block)),
                // One that was cut has no signature, and would be refused.
                Block::Thinking { thinking, signature } if !signature.is_empty() => {
                    let block =
                        json!({"type": "thinking", "thinking": thinking, "signature": signature});
                    slots.push(Slot::Opaque(block));
                }
                Block::Redacted(data) => {
                    slots.push(Slot::Opaque(json!({"type": "redacted_thinking", "data": data})));
                }
                Block::Call { mut call, input } if !self.is_refused => {
                    if call.arguments.is_empty() && input != json!({}) {
                        call.arguments = string(&input);
                    }
                    self.reply.finish_call(call, emit);
                    slots.push(Slot::Call { fields: Map::new() });
                }
                _ => {}
            }
        }
        // A message may not end in thinking.
        while matches!(slots.last(), Some(Slot::Opaque(block)) if is_thinking(block)) {
            slots.pop();
        }
        if !has_open_search && slots.iter().any(|slot| matches!(slot, Slot::Opaque(_))) {
            emit(ModelEvent::ProviderFields(layout::to_fields(&slots, &self.fields_owner)));
        }
    }
}

impl ReplyReader {
    pub fn new(dialect: &Dialect) -> Self {
        Self { fields_owner: dialect.fields_owner(), ..Self::default() }
    }

    fn begin_block(&mut self, index: u64, json: &Value, emit: &mut EventSink<'_>) {
        let block = match text(&json["type"]) {
            "text" => Block::Text { bytes: 0, citations: Vec::new() },
            "server_tool_use" => {
                self.end_paragraph(emit);
                self.reply.begin_search(emit);
                self.reply.other_bytes += json.to_string().len();
                Block::ServerCall { block: json.clone(), input: String::new() }
            }
            kind if kind.ends_with("_tool_result") => {
                self.reply.other_bytes += json.to_string().len();
                if kind == "web_search_tool_result" {
                    let query = self.query_of(&json["tool_use_id"]);
                    self.reply.add_search(&query, items(&json["content"]), emit);
                }
                Block::ServerResult(json.clone())
            }
            "thinking" => Block::Thinking { thinking: String::new(), signature: String::new() },
            "redacted_thinking" => {
                self.reply.other_bytes += text(&json["data"]).len();
                Block::Redacted(json["data"].clone())
            }
            "tool_use" => {
                self.reply.calls += 1;
                self.reply.other_bytes += json.to_string().len();
                let call = ToolCall {
                    id: string(&json["id"]),
                    name: string(&json["name"]),
                    ..ToolCall::default()
                };
                Block::Call { call, input: json["input"].clone() }
            }
            _ => Block::Other,
        };
        self.blocks.insert(index, block);
        // A block's start names its first content as its deltas do.
        self.extend_block(index, json, emit);
    }

    fn extend_block(&mut self, index: u64, delta: &Value, emit: &mut EventSink<'_>) {
        match self.blocks.entry(index).or_insert(Block::Text { bytes: 0, citations: Vec::new() }) {
            Block::Text { bytes, citations } => {
                *bytes += text(&delta["text"]).len();
                self.reply.add_text(text(&delta["text"]), emit);
                for source in items(&delta["citations"]).iter().chain(delta.get("citation")) {
                    self.reply.cite(source, emit);
                    if source["encrypted_index"].is_string() {
                        self.reply.other_bytes += source.to_string().len();
                        citations.push(source.clone());
                    }
                }
            }
            Block::Thinking { thinking, signature } => {
                *thinking += text(&delta["thinking"]);
                self.reply.add_reasoning(text(&delta["thinking"]), emit);
                if let Some(whole) = delta["signature"].as_str() {
                    whole.clone_into(signature);
                    self.reply.other_bytes += whole.len();
                }
            }
            Block::Call { call: ToolCall { arguments: input, .. }, .. }
            | Block::ServerCall { input, .. } => {
                *input += text(&delta["partial_json"]);
                self.reply.other_bytes += text(&delta["partial_json"]).len();
            }
            Block::Redacted(_) | Block::ServerResult(_) | Block::Other => {}
        }
    }

    /// What the model says before a search does not run on into what it says after it.
    fn end_paragraph(&mut self, emit: &mut EventSink<'_>) {
        if let Some((&index, Block::Text { bytes: 1.., .. })) = self.blocks.last_key_value() {
            self.extend_block(index, &json!({"text": "\n\n"}), emit);
        }
    }

    /// It is empty if the call came before a pause.
    fn query_of(&self, call_id: &Value) -> String {
        let query = self.blocks.values().rev().find_map(|call| match call {
            Block::ServerCall { block, input } if block["id"] == *call_id => {
                Some(string(&with_input(block.clone(), input)["input"]["query"]))
            }
            _ => None,
        });
        query.unwrap_or_default()
    }

    fn read_stop(&mut self, json: &Value, emit: &mut EventSink<'_>) {
        let Some(reason) = json["stop_reason"].as_str() else {
            return;
        };
        self.is_refused = matches!(reason, "refusal" | "schema_enforcement_failed");
        let reason = if COMPLETE_REASONS.contains(&reason) {
            StopReason::Complete
        } else if reason == PAUSED {
            StopReason::Paused
        } else if let Some(explanation) = json["stop_details"]["explanation"].as_str() {
            StopReason::Cut(format!(
                "{reason}: {}",
                session_core::text::one_line(explanation, EXPLANATION_CHARS)
            ))
        } else {
            StopReason::Cut(reason.to_owned())
        };
        self.reply.stop(reason, emit);
    }

    /// `input_tokens` leaves out what was read from the cache or written to it, and ours does not.
    fn read_usage(&mut self, json: &Value, emit: &mut EventSink<'_>) {
        let Counts { input, cache_read, cache_creation, output, web_searches } = &mut self.counts;
        *web_searches =
            number(&json["server_tool_use"]["web_search_requests"]).unwrap_or(0).max(*web_searches);
        for (count, name) in [
            (&mut *input, "input_tokens"),
            (&mut *cache_read, "cache_read_input_tokens"),
            (&mut *cache_creation, "cache_creation_input_tokens"),
            (&mut *output, "output_tokens"),
        ] {
            *count = number(&json[name]).unwrap_or(0).max(*count);
        }

        let prompt_tokens = input.saturating_add(*cache_read).saturating_add(*cache_creation);
        let details = UsageDetails {
            cached_tokens: *cache_read,
            cache_write_tokens: *cache_creation,
            web_searches: *web_searches,
            ..UsageDetails::default()
        };
        emit_usage(Usage { prompt_tokens, completion_tokens: *output }, details, emit);
    }
}

fn with_input(mut block: Value, input: &str) -> Value {
    if let Ok(input) = serde_json::from_str::<Map<String, Value>>(input) {
        block["input"] = input.into();
    }
    block
}
