//! Turns the chunks of one reply into events.

use super::{
    calls::{CallAssembler, fill_in_missing_arguments},
    lenient::{items, keep_provider_fields, number, string},
};
use crate::{
    event::{EventSink, ModelEvent, StopReason},
    failure::Failure,
    http::{ChunkReader, Phase},
};
use serde_json::{Map, Value};
use session_core::{ProviderFields, Usage, limits::MIB};

/// A reply must fit in one stored message.
const REPLY_BYTES: usize = 2 * MIB;
const REPLY_CALLS: usize = 256;
const CUT_REASONS: [&str; 4] = ["length", "max_tokens", "content_filter", "error"];

#[derive(Default)]
pub(super) struct ReplyReader {
    text_bytes: usize,
    reasoning_bytes: usize,
    /// The reasoning that came as `reasoning_content`, which goes back with the calls.
    reasoning_to_return: String,
    calls: CallAssembler,
    provider_fields: Map<String, Value>,
    usage: Usage,
    stop_reason: Option<StopReason>,
}

impl ChunkReader for ReplyReader {
    fn read_chunk(&mut self, chunk: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let choice = items(&chunk["choices"]).first().unwrap_or(&Value::Null);
        for usage in [&chunk["usage"], &chunk["x_groq"]["usage"], &choice["usage"]] {
            self.read_usage(usage, emit);
        }

        self.read_words(&choice["delta"], emit);
        for piece in calls_in(&choice["delta"]) {
            self.calls.add_piece(piece);
        }
        // A whole message after deltas only repeats them.
        if !self.has_begun() {
            self.read_words(&choice["message"], emit);
            for call in calls_in(&choice["message"]) {
                self.calls.add_whole(call);
            }
        }
        self.read_finish_reason(&choice["finish_reason"], emit);

        if let Some(error) = error_in(chunk, choice) {
            return Err(Failure::from_body(None, &error.to_string()));
        }
        self.check_limits()
    }

    fn phase(&self) -> Phase {
        if self.stop_reason.is_some() {
            Phase::Stopped
        } else if self.has_begun() {
            Phase::Writing
        } else {
            Phase::BeforeFirstWord
        }
    }

    fn reply_bytes(&self) -> usize {
        self.text_bytes + self.reasoning_bytes + self.calls.bytes
    }
}

impl ReplyReader {
    pub fn has_text(&self) -> bool {
        self.text_bytes > 0
    }

    /// Emits the calls, which are whole only at the end, and what must go back to `address` with them.
    pub fn emit_calls(self, address: &str, emit: &mut EventSink<'_>) {
        let calls = self.calls.into_calls();
        if calls.is_empty() {
            return;
        }

        let provider = address.to_owned();
        let mut fields =
            ProviderFields { provider, message: self.provider_fields, calls: Map::new() };
        if !self.reasoning_to_return.is_empty() {
            fields.message.insert("reasoning_content".into(), self.reasoning_to_return.into());
        }

        // In a reply that was cut, a call with no arguments may just not have got to them.
        let is_cut = matches!(self.stop_reason, Some(StopReason::Cut(_)));
        for mut call in calls {
            if !is_cut {
                fill_in_missing_arguments(&mut call);
            }
            if !call.extra.is_empty() {
                fields.calls.insert(call.id.clone(), std::mem::take(&mut call.extra).into());
            }
            emit(ModelEvent::ToolCall(call));
        }
        if !fields.message.is_empty() || !fields.calls.is_empty() {
            emit(ModelEvent::ProviderFields(fields));
        }
    }

    fn has_begun(&self) -> bool {
        self.has_text() || self.calls.count() > 0
    }

    fn read_usage(&mut self, usage: &Value, emit: &mut EventSink<'_>) {
        let prompt_tokens = token_count(usage, ["prompt_tokens", "input_tokens"]);
        let completion_tokens = token_count(usage, ["completion_tokens", "output_tokens"]);
        if prompt_tokens.is_none() && completion_tokens.is_none() {
            return;
        }
        self.usage = Usage {
            prompt_tokens: prompt_tokens.unwrap_or(self.usage.prompt_tokens),
            completion_tokens: completion_tokens.unwrap_or(self.usage.completion_tokens),
        };
        emit(ModelEvent::Usage(self.usage));
    }

    /// Reads all of a delta or a message but its calls.
    fn read_words(&mut self, delta: &Value, emit: &mut EventSink<'_>) {
        let mut reasoning = delta["reasoning_content"].as_str().unwrap_or_default();
        self.reasoning_to_return += reasoning;
        if reasoning.is_empty() {
            reasoning = delta["reasoning"].as_str().unwrap_or_default();
        }
        self.add_reasoning(reasoning.to_owned(), emit);

        for part in items(&delta["content"]).iter().chain(items(&delta["refusal"])) {
            let Some(thoughts) = part.get("thinking") else {
                self.add_text(text_of(part), emit);
                continue;
            };
            for thought in items(thoughts) {
                self.add_reasoning(text_of(thought), emit);
            }
        }
        keep_provider_fields(delta, &mut self.provider_fields);
    }

    fn add_text(&mut self, piece: String, emit: &mut EventSink<'_>) {
        if !piece.is_empty() {
            self.text_bytes += piece.len();
            emit(ModelEvent::Text(piece));
        }
    }

    fn add_reasoning(&mut self, piece: String, emit: &mut EventSink<'_>) {
        if !piece.is_empty() {
            self.reasoning_bytes += piece.len();
            emit(ModelEvent::Reasoning(piece));
        }
    }

    fn read_finish_reason(&mut self, reason: &Value, emit: &mut EventSink<'_>) {
        let reason = match reason.as_str() {
            None | Some("" | "null") => return,
            Some(reason) => reason.to_lowercase(),
        };
        let is_cut = CUT_REASONS.contains(&reason.as_str());
        let reason = if is_cut { StopReason::Cut(reason) } else { StopReason::Complete };
        self.stop_reason = Some(reason.clone());
        emit(ModelEvent::Stopped(reason));
    }

    fn check_limits(&self) -> Result<(), Failure> {
        if self.reply_bytes() > REPLY_BYTES {
            return Err(Failure::new("the reply passed the limit of 2 MiB"));
        }
        if self.calls.count() > REPLY_CALLS {
            let cause = format!("the reply passed the limit of {REPLY_CALLS} tool calls");
            return Err(Failure::new(cause));
        }
        Ok(())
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
        reader.emit_calls("here", &mut emit);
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
