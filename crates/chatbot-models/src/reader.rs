//! The one reader of replies. Any field may be absent, null, empty, repeated or of a neighbouring
//! type; it reads what is plainly meant, and never guesses a tool call.

use super::frames::{Frame, Frames};
use serde_json::{Map, Value};
use session_core::{ToolCall, Usage, limits::MIB};

/// A reply must fit in one stored message.
const REPLY_BYTES: usize = 2 * MIB;
const CALLS: usize = 256;
/// Fields of a message or a call that their provider wants back.
const RETURNED: [&str; 4] =
    ["extra_content", "thought_signature", "reasoning_details", "provider_specific_fields"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// A long step before the reply, such as a download, and its percentage.
    #[cfg_attr(not(feature = "local"), allow(dead_code))]
    Step(&'a str, Option<u64>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    /// Each call's `extra` holds what its provider wants back.
    pub calls: Vec<ToolCall>,
    pub fields: Map<String, Value>,
    pub usage: Option<Usage>,
    pub finish_reason: Option<String>,
}

impl Reply {
    pub fn stopped_early(&self) -> Option<&str> {
        self.finish_reason.as_deref().filter(|reason| {
            matches!(*reason, "length" | "max_tokens" | "content_filter" | "error")
        })
    }
}

/// Why reading must stop.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The stream carried this error.
    Reported(Value),
    Unreadable(String),
}

#[derive(Default)]
pub struct Reader {
    pub reply: Reply,
    /// The end marker came, so nothing more will.
    pub is_done: bool,
    frames: Frames,
    /// The `index` under which each call came.
    indexes: Vec<Option<u64>>,
    reasoning: String,
    /// How much of a reply has come.
    pub bytes: usize,
}

fn number(value: &Value) -> Option<u64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|number: f64| number as u64)
}

/// A list, or a single item in place of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}')
        && serde_json::from_str::<serde::de::IgnoredAny>(arguments).is_ok()
}

fn keep_returned(from: &Value, into: &mut Map<String, Value>) {
    for (name, value) in RETURNED
        .iter()
        .filter_map(|name| Some((*name, from.get(name).filter(|value| !value.is_null())?)))
    {
        match (into.get_mut(name), value) {
            (Some(Value::Array(known)), Value::Array(more)) => known.extend(more.iter().cloned()),
            _ => drop(into.insert(name.to_owned(), value.clone())),
        }
    }
}

impl Reader {
    /// Reads the next bytes of the body or, given `None`, its end.
    pub fn push(&mut self, bytes: Option<&[u8]>, show: &mut dyn FnMut(Delta)) -> Result<(), Fault> {
        let mut frames = Vec::new();
        match bytes {
            Some(bytes) => self.frames.push(bytes, &mut frames),
            None => self.frames.finish(&mut frames),
        }
        for frame in frames {
            match frame {
                _ if self.is_done => {}
                Frame::Done => self.is_done = true,
                Frame::Json(chunks) => {
                    items(&chunks).iter().try_for_each(|chunk| self.chunk(chunk, show))?
                }
                Frame::Garbled(text) => {
                    return Err(Fault::Unreadable(format!(
                        "it sent something that is not a chat reply: {text}"
                    )));
                }
            }
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.is_done || self.reply.finish_reason.is_some()
    }

    /// The reply, with an id and arguments for each call.
    pub fn into_reply(mut self) -> Reply {
        self.reply.calls.retain(|call| {
            !call.name.is_empty() || !call.arguments.is_empty() || !call.id.is_empty()
        });
        // Then a call with no arguments may just not have got to them.
        let is_cut = self.reply.stopped_early().is_some();
        let mut ids = std::collections::HashSet::new();
        for call in &mut self.reply.calls {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
            }
            if matches!(call.arguments.trim(), "" | "null") && !is_cut {
                call.arguments = "{}".into();
            }
        }
        if !self.reasoning.is_empty() && !self.reply.calls.is_empty() {
            self.reply.fields.insert("reasoning_content".into(), self.reasoning.into());
        }
        self.reply
    }

    pub fn chunk(&mut self, chunk: &Value, show: &mut dyn FnMut(Delta)) -> Result<(), Fault> {
        let choice = items(&chunk["choices"]).first().unwrap_or(&Value::Null);
        let says_something =
            |error: &&Value| !matches!(string(error).as_str(), "" | "{}" | "[]" | "false");
        let error = [&chunk["error"], &choice["error"]]
            .into_iter()
            .find(says_something)
            .or((chunk["object"] == "error").then_some(chunk));

        for usage in [&chunk["usage"], &chunk["x_groq"]["usage"], &choice["usage"]] {
            let count = |names: [&str; 2]| {
                names.iter().find_map(|name| number(&usage[name])).filter(|&count| count > 0)
            };
            let counts = (
                count(["prompt_tokens", "input_tokens"]),
                count(["completion_tokens", "output_tokens"]),
            );
            if counts != (None, None) {
                let known = self.reply.usage.get_or_insert_default();
                *known = Usage {
                    prompt_tokens: counts.0.unwrap_or(known.prompt_tokens),
                    completion_tokens: counts.1.unwrap_or(known.completion_tokens),
                };
            }
        }
        self.delta(&choice["delta"], true, show);
        // A whole message after deltas only repeats them.
        if self.reply.text.is_empty() && self.reply.calls.is_empty() {
            self.delta(&choice["message"], false, show);
        }
        if let Some(reason) =
            choice["finish_reason"].as_str().filter(|reason| !matches!(*reason, "" | "null"))
        {
            self.reply.finish_reason = Some(reason.to_lowercase());
        }
        match error {
            Some(error) => Err(Fault::Reported(error.clone())),
            None if self.bytes > REPLY_BYTES => {
                Err(Fault::Unreadable("the reply passed the limit of 2 MiB".into()))
            }
            None if self.reply.calls.len() > CALLS => {
                Err(Fault::Unreadable(format!("the reply passed the limit of {CALLS} tool calls")))
            }
            None => Ok(()),
        }
    }

    fn delta(&mut self, delta: &Value, is_piece: bool, show: &mut dyn FnMut(Delta)) {
        let returned = delta["reasoning_content"].as_str().unwrap_or_default();
        self.reasoning += returned;
        let reasoning = if returned.is_empty() {
            delta["reasoning"].as_str().unwrap_or_default()
        } else {
            returned
        };
        let mut emit = |delta: Delta| {
            let (Delta::Text(piece) | Delta::Reasoning(piece) | Delta::Step(piece, _)) = delta;
            self.bytes += piece.len();
            if let Delta::Text(text) = delta {
                self.reply.text += text;
            }
            if !piece.is_empty() {
                show(delta);
            }
        };
        emit(Delta::Reasoning(reasoning));
        for part in items(&delta["content"]).iter().chain(items(&delta["refusal"])) {
            let text_of =
                |part: &Value| string(if part.is_object() { &part["text"] } else { part });
            match part.get("thinking") {
                Some(thoughts) => items(thoughts)
                    .iter()
                    .for_each(|thought| emit(Delta::Reasoning(&text_of(thought)))),
                None => emit(Delta::Text(&text_of(part))),
            }
        }
        keep_returned(delta, &mut self.reply.fields);
        for call in items(&delta["tool_calls"])
            .iter()
            .chain(items(&delta["function_call"]))
            .filter(|call| call.is_object())
        {
            self.call(call, is_piece);
        }
    }

    fn call(&mut self, piece: &Value, is_piece: bool) {
        let function = piece.get("function").unwrap_or(piece);
        let (id, name, arguments) =
            (string(&piece["id"]), string(&function["name"]), string(&function["arguments"]));
        let index = number(&piece["index"]);
        let calls = &mut self.reply.calls;
        let same_index = |at: &usize| {
            index.is_none() || self.indexes[*at].is_none() || self.indexes[*at] == index
        };
        let same_id = (0..calls.len())
            .rev()
            .filter(same_index)
            .find(|&at| !id.is_empty() && calls[at].id == id);
        let latest = (0..calls.len()).rev().find(same_index).filter(|&at| {
            name.is_empty() || id.is_empty() || calls[at].id.is_empty() || calls[at].name.is_empty()
        });
        let continued = same_id.or(latest).filter(|&at| {
            let known = &calls[at];
            // With nothing else to tell them apart, a name after a whole call begins another.
            let is_another = !name.is_empty()
                && !known.name.is_empty()
                && match known.name == name {
                    true => {
                        !arguments.is_empty()
                            && arguments != known.arguments
                            && is_whole(&known.arguments)
                            && known.arguments != "{}"
                    }
                    false => index.is_none() || !known.arguments.is_empty(),
                };
            is_piece && !is_another
        });
        let at = continued.unwrap_or_else(|| {
            calls.push(ToolCall::default());
            self.indexes.push(index);
            calls.len() - 1
        });
        let call = &mut calls[at];
        self.bytes += name.len() + arguments.len();
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name != name {
            call.name += &name;
        }
        if arguments.trim_start().starts_with('{')
            && ![arguments.as_str(), "{}"].contains(&call.arguments.as_str())
            && is_whole(&call.arguments)
            && index.is_none()
        {
            // A second object can only be a second call, whose name came before it.
            let another = ToolCall { name: call.name.clone(), arguments, ..ToolCall::default() };
            self.indexes.push(index);
            return calls.push(another);
        }
        // Some servers send `{}` first, or the whole arguments again at the end.
        if !arguments.trim().is_empty()
            && (call.arguments == "{}" || arguments == call.arguments && is_whole(&arguments))
        {
            call.arguments.clear();
        }
        call.arguments += &arguments;
        keep_returned(piece, &mut call.extra);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn read(pieces: &[&[u8]]) -> (Reply, String, bool) {
        let (mut reader, mut thoughts) = (Reader::default(), String::new());
        for piece in pieces.iter().copied().map(Some).chain([None]) {
            let mut show = |delta: Delta| {
                if let Delta::Reasoning(text) = delta {
                    thoughts += text
                }
            };
            reader.push(piece, &mut show).unwrap();
        }
        let finished = reader.is_finished();
        (reader.into_reply(), thoughts, finished)
    }

    fn calls(deltas: Value) -> Vec<(String, String)> {
        let event = |call: &Value| {
            format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
        };
        let (reply, ..) =
            read(&[deltas.as_array().unwrap().iter().map(event).collect::<String>().as_bytes()]);
        assert!(reply.calls.iter().all(|call| !call.id.is_empty()));
        reply.calls.into_iter().map(|call| (call.name, call.arguments)).collect()
    }

    #[test]
    fn pieces_of_calls_are_joined_as_meant() {
        let piece = |index: Value, id: &str, name: &str, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let (zero, one, none) = (|| json!(0), || json!("1"), || Value::Null);
        let whole = r#"{"n":1}"#;
        let (start, end) = (|| json!("{\"n\""), || json!(":1}"));
        let one_call = [
            json!([piece(none(), "c", "f", start()), piece(none(), "", "", end())]),
            json!([piece(zero(), "c", "f", start()), piece(zero(), "c", "f", end())]),
            json!([piece(zero(), "c", "f", start()), piece(zero(), "d", "", end())]),
            json!([piece(zero(), "", "f", json!({"n": 1}))]),
            json!([piece(zero(), "c", "f", json!("{}")), piece(zero(), "", "", json!(whole))]),
            json!([piece(zero(), "c", "f", json!(whole)), piece(zero(), "c", "f", json!(whole))]),
        ];
        for deltas in one_call {
            assert_eq!(calls(deltas.clone()), [("f".into(), whole.into())], "{deltas}");
        }
        let twice = json!([
            piece(none(), "", "f", none()),
            piece(none(), "", "", json!(whole)),
            piece(none(), "", "f", none()),
            piece(none(), "", "", json!("{ }"))
        ]);
        assert_eq!(calls(twice), [("f".into(), whole.into()), ("f".into(), "{ }".into())]);
        let two_calls = [
            json!([piece(zero(), "c", "f", json!(whole)), piece(zero(), "d", "g", json!(""))]),
            json!([piece(none(), "", "f", json!(whole)), piece(none(), "", "g", none())]),
            json!([
                piece(zero(), "c", "f", start()),
                piece(one(), "c", "g", none()),
                piece(zero(), "", "", end())
            ]),
        ];
        for deltas in two_calls {
            assert_eq!(
                calls(deltas.clone()),
                [("f".into(), whole.into()), ("g".into(), "{}".into())],
                "{deltas}"
            );
        }
    }

    #[test]
    fn any_split_into_reads_gives_the_same_reply() {
        let stream = "\u{feff}: keep-alive\r\n\r\ndata: {\"choices\":[]}\r\n\r\ndata:{\"choices\":[{\"delta\":{\"reasoning\":\"hm\",\"content\":null}}]}\n\n\
            data: {\"choices\":[{\"delta\":\r\ndata: {\"content\":\"é😀\\ud83d\"}}]}\r\rdata: {\"choices\":[{\"delta\":{\"content\":[{\"text\":\"!\"}]},\"finish_reason\":\"odd\"}]}\n\
            data: {\"usage\":{\"prompt_tokens\":\"3\",\"completion_tokens\":2.0}}";
        let plain = "\n{\"choices\":[{\"message\":{\"reasoning\":\"hm\",\"content\":\"é😀\\ud83d!\"},\"finish_reason\":\"odd\"}],\n\"usage\":{\"input_tokens\":3,\"output_tokens\":2}}";
        let usage = Some(Usage { prompt_tokens: 3, completion_tokens: 2 });
        let expected = Reply {
            text: "é😀\u{fffd}!".into(),
            usage,
            finish_reason: Some("odd".into()),
            ..Reply::default()
        };
        let mut random = fastrand::Rng::with_seed(11);
        for body in [stream, plain].repeat(300) {
            let (mut rest, mut pieces, longest) =
                (body.as_bytes(), Vec::new(), random.usize(1..40));
            while !rest.is_empty() {
                pieces.push(rest.split_off(..random.usize(1..=longest).min(rest.len())).unwrap());
            }
            assert_eq!(read(&pieces), (expected.clone(), "hm".into(), true));
        }
    }

    #[test]
    fn fuzz_whole_and_split_reads_agree() {
        let call = r#"{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}"#;
        let chunk = format!(
            r#"{{"choices":[{{"delta":{{"content":"é","reasoning":"r","tool_calls":[{call},{call}]}},"finish_reason":null}}],"usage":{{"prompt_tokens":1}}}}"#
        );
        testkit::fuzz(
            &[
                &format!(
                    ": hi\r\n\r\ndata: {chunk}\n\nevent: x\ndata: {chunk}\n\ndata: [DONE]\n\n"
                ),
                &chunk,
            ],
            |body| {
                let [whole, split] = [body.len().max(1), 3].map(|size| {
                    let mut reader = Reader::default();
                    let outcome = body
                        .chunks(size)
                        .map(Some)
                        .chain([None])
                        .try_for_each(|piece| reader.push(piece, &mut |_| {}));
                    (outcome, reader.reply)
                });
                assert_eq!(whole, split);
            },
        );
    }
}
