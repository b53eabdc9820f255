//! Turns the chunks of one reply into events.

use super::{
    calls::CallAssembler,
    own_fields::{self, THINK_TAG},
    think_tag::{Sorted, ThinkTag},
};
use crate::{
    dialect::Dialect,
    event::{EventSink, ModelEvent, StopReason},
    failure::Failure,
    formats::reply_so_far::{ReplySoFar, emit_usage},
    http::{ChunkReader, Phase},
    lenient::{items, number, string, text},
};
use serde_json::{Map, Value};
use session_core::{ProviderFields, Usage, UsageDetails};
use std::mem::take;

const CUT_REASONS: [&str; 4] = ["length", "max_tokens", "content_filter", "error"];
const CACHED_POINTERS: [&str; 3] =
    ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"];
const SEARCH_POINTERS: [&str; 2] =
    ["/server_tool_use_details/web_search_requests", "/server_tool_use/web_search_requests"];

#[derive(Default)]
pub(super) struct ReplyReader {
    reply: ReplySoFar,
    fields_owner: String,
    /// Most models want their `<think>` back only beside calls.
    always_returns_think_tag: bool,
    think_tag: ThinkTag,
    tagged_reasoning: String,
    reasoning_content: String,
    calls: CallAssembler,
    own_fields: Map<String, Value>,
    usage: Usage,
    web_searches: u64,
}

impl ChunkReader for ReplyReader {
    fn read_chunk(&mut self, chunk: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let choice = items(&chunk["choices"]).first().unwrap_or(&Value::Null);
        for usage in [&chunk["usage"], &chunk["x_groq"]["usage"], &choice["usage"]] {
            self.read_usage(usage, emit);
        }

        let call_bytes = self.calls.bytes;
        self.read_words(&choice["delta"], emit);
        for piece in calls_in(&choice["delta"]) {
            self.calls.add_piece(piece);
        }
        // A whole message after deltas only repeats them.
        if !self.reply.has_begun() && self.calls.count() == 0 {
            self.read_words(&choice["message"], emit);
            for call in calls_in(&choice["message"]) {
                self.calls.add_whole(call);
            }
        }
        self.reply.calls = self.calls.count();
        self.reply.other_bytes += self.calls.bytes - call_bytes;

        let annotations = [&choice["delta"]["annotations"], &choice["message"]["annotations"]];
        for source in annotations.into_iter().chain([&chunk["citations"]]).flat_map(items) {
            self.reply.cite(source, emit);
        }
        self.read_finish_reason(&choice["finish_reason"], emit);

        if let Some(error) = error_in(chunk, choice) {
            return Err(Failure::from_body(None, &error.to_string()));
        }
        let details = self.own_fields.get("reasoning_details");
        self.reply.check_limits(details.map_or(0, |details| items(details).len()))
    }

    fn phase(&self) -> Phase {
        self.reply.phase()
    }

    fn reply_bytes(&self) -> usize {
        self.reply.bytes()
    }

    fn end(&mut self, emit: &mut EventSink<'_>) {
        let held = self.think_tag.finish();
        self.add_content(&held, emit);
        // OpenRouter tells only how many there were.
        if self.web_searches > 0 {
            self.reply.add_search("", &[], emit);
        }

        let provider = take(&mut self.fields_owner);
        let mut fields =
            ProviderFields { provider, message: take(&mut self.own_fields), calls: Map::new() };
        if !self.reasoning_content.is_empty() {
            fields
                .message
                .insert("reasoning_content".into(), take(&mut self.reasoning_content).into());
        }
        let returns_think_tag = self.always_returns_think_tag || self.calls.count() > 0;
        if returns_think_tag && !self.tagged_reasoning.is_empty() {
            fields.message.insert(THINK_TAG.into(), take(&mut self.tagged_reasoning).into());
        }

        for mut call in take(&mut self.calls).into_calls() {
            let own = take(&mut call.extra);
            let id = self.reply.finish_call(call, emit);
            if !own.is_empty() {
                fields.calls.insert(id, own.into());
            }
        }
        if !fields.message.is_empty() || !fields.calls.is_empty() {
            emit(ModelEvent::ProviderFields(fields));
        }
    }
}

impl ReplyReader {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            fields_owner: dialect.fields_owner(),
            always_returns_think_tag: dialect.model.to_lowercase().contains("minimax"),
            ..Self::default()
        }
    }

    fn read_usage(&mut self, usage: &Value, emit: &mut EventSink<'_>) {
        let prompt_tokens = token_count(usage, ["prompt_tokens", "input_tokens"]);
        let completion_tokens = token_count(usage, ["completion_tokens", "output_tokens"]);
        if prompt_tokens.is_none() && completion_tokens.is_none() {
            return;
        }
        // Gemini counts its thinking only in the total.
        let total = number(&usage["total_tokens"]).zip(prompt_tokens);
        let completion_tokens =
            completion_tokens.max(total.and_then(|(total, prompt)| total.checked_sub(prompt)));
        self.usage = Usage {
            prompt_tokens: prompt_tokens.unwrap_or(self.usage.prompt_tokens),
            completion_tokens: completion_tokens.unwrap_or(self.usage.completion_tokens),
        };

        let mut details = UsageDetails::default();
        let cached = CACHED_POINTERS.iter().find_map(|pointer| number(usage.pointer(pointer)?));
        details.cached_tokens = cached.unwrap_or(0);
        details.cache_write_tokens =
            number(&usage["prompt_tokens_details"]["cache_write_tokens"]).unwrap_or(0);
        details.cost = usage["cost"].as_f64().filter(|dollars| *dollars >= 0.0);
        let searches = SEARCH_POINTERS.iter().find_map(|pointer| number(usage.pointer(pointer)?));
        self.web_searches = searches.unwrap_or(self.web_searches);
        details.web_searches = self.web_searches;
        emit_usage(self.usage, details, emit);
    }

    /// Reads all of a delta or a message but its calls.
    fn read_words(&mut self, delta: &Value, emit: &mut EventSink<'_>) {
        let mut reasoning = text(&delta["reasoning_content"]);
        self.reasoning_content += reasoning;
        if reasoning.is_empty() {
            reasoning = text(&delta["reasoning"]);
        }
        self.reply.add_reasoning(reasoning, emit);

        for part in items(&delta["content"]).iter().chain(items(&delta["refusal"])) {
            let Some(thoughts) = part.get("thinking") else {
                let sorted = self.think_tag.push(&text_of(part));
                self.add_content(&sorted, emit);
                continue;
            };
            for thought in items(thoughts) {
                self.reply.add_reasoning(&text_of(thought), emit);
            }
        }
        self.reply.other_bytes += own_fields::keep(delta, &mut self.own_fields);
    }

    fn add_content(&mut self, sorted: &Sorted, emit: &mut EventSink<'_>) {
        self.tagged_reasoning += &sorted.reasoning;
        self.reply.add_reasoning(&sorted.reasoning, emit);
        self.reply.add_text(&sorted.text, emit);
    }

    fn read_finish_reason(&mut self, reason: &Value, emit: &mut EventSink<'_>) {
        let reason = match reason.as_str() {
            None | Some("" | "null") => return,
            Some(reason) => reason.to_lowercase(),
        };
        let is_cut = CUT_REASONS.contains(&reason.as_str());
        self.reply.stop(if is_cut { StopReason::Cut(reason) } else { StopReason::Complete }, emit);
    }
}

fn calls_in(delta: &Value) -> impl Iterator<Item = &Value> {
    let calls = items(&delta["tool_calls"]).iter().chain(items(&delta["function_call"]));
    calls.filter(|call| call.is_object())
}

fn text_of(part: &Value) -> String {
    if part.is_object() { string(&part["text"]) } else { string(part) }
}

/// Servers send 0 for a count that they do not have yet.
fn token_count(usage: &Value, names: [&str; 2]) -> Option<u64> {
    let count = names.iter().find_map(|name| number(&usage[name]))?;
    (count > 0).then_some(count)
}

fn error_in<'a>(chunk: &'a Value, choice: &'a Value) -> Option<&'a Value> {
    for error in [&chunk["error"], &choice["error"]] {
        // Some servers have an empty error in every chunk.
        if !matches!(string(error).as_str(), "" | "{}" | "[]" | "false") {
            return Some(error);
        }
    }
    (chunk["object"] == "error").then_some(chunk)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::BodyReader;
    use serde_json::json;

    const STREAM: &str = concat!(
        "\u{feff}: keep-alive\r\n\r\n",
        "data: {\"choices\":[]}\r\n\r\n",
        "data:{\"choices\":[{\"delta\":{\"reasoning\":\"hm\",\"content\":null}}]}\n\n",
        "data: {\"choices\":[{\"delta\":\r\ndata: {\"content\":\"é😀\\ud83d\"}}]}\r\r",
        "data: {\"choices\":[{\"delta\":{\"content\":[{\"text\":\"!\"}]},",
        "\"finish_reason\":\"odd\"}]}\n",
        "data: {\"usage\":{\"prompt_tokens\":\"3\",\"completion_tokens\":2.0}}",
    );
    const WHOLE: &str = concat!(
        "\n{\"choices\":[{\"message\":{\"reasoning\":\"hm\",\"content\":\"é😀\\ud83d!\"},",
        "\"finish_reason\":\"odd\"}],\n\"usage\":{\"input_tokens\":3,\"output_tokens\":2}}",
    );

    #[derive(Debug, Default, PartialEq)]
    struct Heard {
        text: String,
        reasoning: String,
        calls: Vec<String>,
        usage: Option<Usage>,
        stop_reason: Option<StopReason>,
        failure: Option<Failure>,
    }

    fn feed(
        reader: &mut ReplyReader,
        pieces: &[&[u8]],
        emit: &mut EventSink,
    ) -> Result<(), Failure> {
        let mut body = BodyReader::new(reader);
        for piece in pieces {
            body.push(piece, emit)?;
        }
        body.finish(emit)
    }

    fn read(pieces: &[&[u8]]) -> Heard {
        let mut heard = Heard::default();
        let mut emit = |event| match event {
            ModelEvent::Text(piece) => heard.text += &piece,
            ModelEvent::Reasoning(piece) => heard.reasoning += &piece,
            ModelEvent::ToolCall(call) => heard.calls.push(call.name + &call.arguments),
            ModelEvent::Usage(usage) => heard.usage = Some(usage),
            ModelEvent::Stopped(reason) => heard.stop_reason = Some(reason),
            _ => {}
        };
        let mut reader = ReplyReader::default();
        let outcome = feed(&mut reader, pieces, &mut emit);
        heard.failure = outcome.err();
        heard
    }

    #[test]
    fn any_split_into_reads_gives_the_same_reply() {
        let expected = Heard {
            text: "é😀\u{fffd}!".into(),
            reasoning: "hm".into(),
            usage: Some(Usage { prompt_tokens: 3, completion_tokens: 2 }),
            stop_reason: Some(StopReason::Complete),
            ..Heard::default()
        };
        let mut random = fastrand::Rng::with_seed(11);
        for body in [STREAM, WHOLE].repeat(300) {
            let longest = random.usize(1..40);
            let mut rest = body.as_bytes();
            let mut pieces = Vec::new();
            while !rest.is_empty() {
                let length = random.usize(1..=longest).min(rest.len());
                pieces.push(rest.split_off(..length).unwrap());
            }
            assert_eq!(read(&pieces), expected);
        }
    }

    #[test]
    fn missing_arguments_are_filled_in_unless_the_reply_was_cut() {
        let calls = |finish_reason: &str| {
            let message = json!({"tool_calls": [{"function": {"name": "f"}}]});
            let reply = json!({"choices": [{"message": message, "finish_reason": finish_reason}]});
            read(&[reply.to_string().as_bytes()]).calls
        };
        assert_eq!(calls("tool_calls"), ["f{}"]);
        assert_eq!(calls("length"), ["f"]);
    }

    #[test]
    fn fuzz_whole_and_split_reads_agree() {
        let call = json!({"index": 0, "id": "c", "function": {"name": "f", "arguments": "{}"}});
        let delta = json!({"content": "é", "reasoning": "r", "tool_calls": [call, call]});
        let choice = json!({"delta": delta, "finish_reason": null});
        let chunk = json!({"choices": [choice], "usage": {"prompt_tokens": 1}}).to_string();
        let stream =
            format!(": hi\r\n\r\ndata: {chunk}\n\nevent: x\ndata: {chunk}\n\ndata: [DONE]\n\n");
        assert_eq!(read(&[stream.as_bytes()]).text, "éé");

        testkit::fuzz(&[&stream, &chunk], |body| {
            let pieces: Vec<&[u8]> = body.chunks(3).collect();
            assert_eq!(read(&[body]), read(&pieces));
        });
    }
}
