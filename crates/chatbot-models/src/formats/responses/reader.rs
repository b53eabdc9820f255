//! Turns the events of one response, or a whole one, into ours.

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
};
use serde_json::{Map, Value};
use session_core::{ToolCall, Usage, UsageDetails};
use std::mem::take;

const PARAGRAPH: &str = "\n\n";
const SEARCH: &str = "web_search_call";

#[derive(Default)]
pub(super) struct ReplyReader {
    reply: ReplySoFar,
    fields_owner: String,
    output: Vec<Item>,
}

#[derive(Default)]
struct Item {
    id: String,
    index: Option<u64>,
    /// As it was added, until it is done.
    json: Value,
    is_done: bool,
    text_bytes: usize,
    has_shown_reasoning: bool,
    arguments: String,
}

impl ChunkReader for ReplyReader {
    fn read_chunk(&mut self, event: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let delta = text(&event["delta"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => {
                let place = self.place_of(event);
                self.add_text(place, delta, emit);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                let place = self.place_of(event);
                self.output[place].has_shown_reasoning = true;
                self.reply.add_reasoning(delta, emit);
            }
            "reasoning_summary_part.added" if event["summary_index"] != 0 => {
                self.reply.add_reasoning(PARAGRAPH, emit);
            }
            "function_call_arguments.delta" => {
                let place = self.place_of(event);
                self.output[place].arguments += delta;
                self.reply.other_bytes += delta.len();
            }
            "output_text.annotation.added" => self.reply.cite(&event["annotation"], emit),
            "output_item.added" => {
                let place = self.place_of(event);
                self.set_item(place, &event["item"]);
                if event["item"]["type"] == SEARCH {
                    self.reply.begin_search(emit);
                }
            }
            "output_item.done" => {
                let place = self.place_of(event);
                self.finish_item(place, &event["item"], emit);
            }
            "completed" | "incomplete" | "failed" => {
                self.read_response(&event["response"], emit)?
            }
            "error" => return Err(failure(event.get("error").unwrap_or(event))),
            // A reply that is not streamed, or an error in place of one.
            "" => self.read_response(event, emit)?,
            _ => {}
        }
        self.reply.check_limits(self.output.len())
    }

    fn phase(&self) -> Phase {
        match self.reply.phase() {
            // It may think or search, in silence, between two items.
            Phase::Writing if self.is_between_words() => Phase::BeforeFirstWord,
            phase => phase,
        }
    }

    fn reply_bytes(&self) -> usize {
        self.reply.bytes()
    }

    fn end(&mut self, emit: &mut EventSink<'_>) {
        let mut slots = Vec::new();
        for item in take(&mut self.output) {
            if item.text_bytes > 0 {
                slots.push(Slot::Text {
                    bytes: item.text_bytes,
                    fields: item.fields(&["id", "phase"]),
                });
            } else if item.json["type"] == "function_call" {
                self.reply.finish_call(item.call(), emit);
                slots.push(Slot::Call { fields: item.fields(&["id"]) });
            } else if item.is_reasoning_to_return() {
                let names = ["type", "id", "summary", "content", "encrypted_content"];
                slots.push(Slot::Opaque(item.fields(&names).into()));
            } else if item.json["type"] == SEARCH && item.is_done {
                slots.push(Slot::Opaque(item.search_to_return()));
            }
        }
        // OpenAI refuses reasoning that nothing follows.
        while matches!(slots.last(), Some(Slot::Opaque(_))) {
            slots.pop();
        }
        // An item's id is sent only to pair it with the reasoning before it.
        if !slots.iter().any(|slot| matches!(slot, Slot::Opaque(_))) {
            forget_ids(&mut slots);
        }
        if slots.iter().any(says_more_than_the_message) {
            emit(ModelEvent::ProviderFields(layout::to_fields(&slots, &self.fields_owner)));
        }
    }
}

impl ReplyReader {
    pub fn new(dialect: &Dialect) -> Self {
        Self { fields_owner: dialect.fields_owner(), ..Self::default() }
    }

    fn is_between_words(&self) -> bool {
        self.output
            .last()
            .is_some_and(|item| matches!(text(&item.json["type"]), "reasoning" | SEARCH))
    }

    /// Servers that copy the format leave out an event's item id, or its index.
    fn place_of(&mut self, event: &Value) -> usize {
        let id = event["item_id"].as_str().or(event["item"]["id"].as_str()).unwrap_or_default();
        let index = number(&event["output_index"]);
        let mut known = self.output.iter().rposition(|item| index.is_some() && item.index == index);
        known = known.or_else(|| self.with_id(id));
        if id.is_empty() && index.is_none() && event["type"] != "response.output_item.added" {
            known = self.output.len().checked_sub(1).filter(|last| !self.output[*last].is_done);
        }
        known.unwrap_or_else(|| self.begin_item(id, index))
    }

    fn with_id(&self, id: &str) -> Option<usize> {
        self.output.iter().rposition(|item| !id.is_empty() && item.id == id)
    }

    fn begin_item(&mut self, id: &str, index: Option<u64>) -> usize {
        self.output.push(Item { id: id.to_owned(), index, ..Item::default() });
        self.output.len() - 1
    }

    fn set_item(&mut self, place: usize, json: &Value) {
        let item = &mut self.output[place];
        if json["type"] == "function_call" && item.json["type"] != "function_call" {
            self.reply.calls += 1;
        }
        item.json = json.clone();
    }

    fn add_text(&mut self, place: usize, piece: &str, emit: &mut EventSink<'_>) {
        let before = self.reply.text_bytes;
        if before > 0 && self.output[place].text_bytes == 0 && !piece.is_empty() {
            self.reply.add_text(PARAGRAPH, emit);
        }
        self.reply.add_text(piece, emit);
        self.output[place].text_bytes += self.reply.text_bytes - before;
    }

    /// Emits whatever of the item did not come in deltas.
    fn finish_item(&mut self, place: usize, json: &Value, emit: &mut EventSink<'_>) {
        if self.output[place].is_done {
            return;
        }
        self.set_item(place, json);
        self.output[place].is_done = true;
        self.reply.other_bytes += text(&json["encrypted_content"]).len();
        self.reply.other_bytes +=
            text(&json["arguments"]).len().saturating_sub(self.output[place].arguments.len());

        if json["type"] == SEARCH {
            return self.read_search(&json["action"], emit);
        }
        let parts = items(&json["content"]);
        if json["type"] == "reasoning" {
            if !self.output[place].has_shown_reasoning {
                let thoughts = items(&json["summary"]).iter().chain(parts);
                let thoughts: Vec<&str> = thoughts.map(|part| text(&part["text"])).collect();
                self.reply.add_reasoning(&thoughts.join(PARAGRAPH), emit);
            }
            return;
        }
        let has_streamed = self.output[place].text_bytes > 0;
        for part in parts {
            if !has_streamed {
                self.add_text(place, text(part.get("refusal").unwrap_or(&part["text"])), emit);
            }
            for annotation in items(&part["annotations"]) {
                self.reply.cite(annotation, emit);
            }
        }
    }

    /// The model may also open a page, or look within one.
    fn read_search(&mut self, action: &Value, emit: &mut EventSink<'_>) {
        if let Some(url) = action["url"].as_str() {
            return self.reply.add_search(url, std::slice::from_ref(action), emit);
        }
        let queries = items(
            action
                .get("queries")
                .filter(|queries| !items(queries).is_empty())
                .unwrap_or(&action["query"]),
        );
        let query = Vec::from_iter(queries.iter().map(text)).join("; ");
        self.reply.add_search(&query, items(&action["sources"]), emit);
    }

    fn read_response(&mut self, response: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let was_streamed = !self.output.is_empty();
        for (index, json) in items(&response["output"]).iter().enumerate() {
            // Some servers give the items new ids here.
            let same_place = self.output.get(index).filter(|item| item.may_be(json)).map(|_| index);
            let place = match self.with_id(text(&json["id"])).or(same_place) {
                Some(place) => place,
                None if was_streamed && json["type"] == "message" && self.reply.text_bytes > 0 => {
                    continue;
                }
                None => self.begin_item(text(&json["id"]), None),
            };
            self.finish_item(place, json, emit);
            self.reply.check_limits(self.output.len())?;
        }
        let searches = self.output.iter().filter(|item| item.is_charged_search()).count();
        let counted = number(&response["tool_usage"]["web_search"]["num_requests"]);
        read_usage(&response["usage"], counted.unwrap_or(searches as u64), emit);

        let reason = match text(&response["status"]) {
            _ if !response["error"].is_null() => return Err(failure(&response["error"])),
            "failed" | "cancelled" => return Err(failure(&response["status"])),
            "incomplete" => {
                let reason = response["incomplete_details"]["reason"].as_str();
                StopReason::Cut(reason.unwrap_or("incomplete").to_owned())
            }
            _ => StopReason::Complete,
        };
        self.reply.stop(reason, emit);
        Ok(())
    }
}

impl Item {
    fn may_be(&self, json: &Value) -> bool {
        self.json["type"] == json["type"] && self.json["call_id"] == json["call_id"]
    }

    fn fields(&self, names: &[&str]) -> Map<String, Value> {
        let mut fields = self.json.as_object().cloned().unwrap_or_default();
        fields.retain(|name, value| names.contains(&name.as_str()) && !value.is_null());
        fields
    }

    fn call(&self) -> ToolCall {
        let mut arguments = string(&self.json["arguments"]);
        if !self.is_done || arguments.is_empty() {
            arguments += &self.arguments;
        }
        let id = string(&self.json["call_id"]);
        ToolCall { id, name: string(&self.json["name"]), arguments, ..ToolCall::default() }
    }

    fn is_charged_search(&self) -> bool {
        self.json["type"] == SEARCH && self.json["action"]["url"].is_null()
    }

    /// The reasoning before it is refused without it. Its sources were only for us.
    fn search_to_return(&self) -> Value {
        let mut fields = self.fields(&["type", "id", "status", "action"]);
        if let Some(Value::Object(action)) = fields.get_mut("action") {
            action.retain(|name, value| name != "sources" && !value.is_null());
        }
        fields.into()
    }

    /// With an id alone it would be looked up at the provider, where nothing is stored. And the
    /// encrypted content may be incomplete until the item is done.
    fn is_reasoning_to_return(&self) -> bool {
        let has_content = !text(&self.json["encrypted_content"]).is_empty()
            || !items(&self.json["content"]).is_empty();
        self.json["type"] == "reasoning" && self.is_done && has_content
    }
}

fn forget_ids(slots: &mut [Slot]) {
    for slot in slots {
        if let Slot::Text { fields, .. } | Slot::Call { fields } = slot {
            fields.remove("id");
        }
    }
}

fn says_more_than_the_message(slot: &Slot) -> bool {
    match slot {
        Slot::Opaque(_) => true,
        Slot::Text { fields, .. } | Slot::Call { fields } => !fields.is_empty(),
    }
}

fn read_usage(json: &Value, web_searches: u64, emit: &mut EventSink<'_>) {
    let count = |value| number(value).unwrap_or(0);
    let usage = Usage {
        prompt_tokens: count(&json["input_tokens"]),
        completion_tokens: count(&json["output_tokens"]),
    };
    let details = UsageDetails {
        cached_tokens: count(&json["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&json["input_tokens_details"]["cache_write_tokens"]),
        web_searches,
        cost: json["cost"].as_f64().filter(|dollars| *dollars >= 0.0),
        ..UsageDetails::default()
    };
    emit_usage(usage, details, emit);
}

fn failure(error: &Value) -> Failure {
    Failure::from_body(None, &error.to_string())
}
