//! Joins the pieces of tool calls. Servers leave out, repeat or change a call's index, id and name
//! from piece to piece; this reads what is plainly meant, and never guesses a call.

use super::own_fields;
use crate::lenient::{number, string};
use serde::de::IgnoredAny;
use serde_json::Value;
use session_core::ToolCall;

const NO_ARGUMENTS: &str = "{}";

#[derive(Default)]
pub(super) struct CallAssembler {
    calls: Vec<PartialCall>,
    /// Of all names and arguments that have come.
    pub bytes: usize,
}

#[derive(Default)]
struct PartialCall {
    /// The `index` under which it came.
    index: Option<u64>,
    call: ToolCall,
}

struct Piece<'a> {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    json: &'a Value,
}

impl<'a> Piece<'a> {
    fn read(json: &'a Value) -> Self {
        let function = json.get("function").unwrap_or(json);
        Self {
            index: number(&json["index"]),
            id: string(&json["id"]),
            name: string(&function["name"]),
            arguments: string(&function["arguments"]),
            json,
        }
    }
}

impl CallAssembler {
    pub fn count(&self) -> usize {
        self.calls.len()
    }

    /// Adds a piece from a stream, which may go on with an earlier call.
    pub fn add_piece(&mut self, json: &Value) {
        let piece = Piece::read(json);
        let place = match self.continued_by(&piece) {
            Some(place) => place,
            None => self.begin_call(piece.index),
        };
        self.extend_call(place, piece);
    }

    /// Adds a call from a reply that was not streamed.
    pub fn add_whole(&mut self, json: &Value) {
        let piece = Piece::read(json);
        let place = self.begin_call(piece.index);
        self.extend_call(place, piece);
    }

    pub fn into_calls(self) -> Vec<ToolCall> {
        let mut calls: Vec<ToolCall> = self.calls.into_iter().map(|partial| partial.call).collect();
        calls.retain(|call| {
            !call.id.is_empty() || !call.name.is_empty() || !call.arguments.is_empty()
        });
        calls
    }

    fn begin_call(&mut self, index: Option<u64>) -> usize {
        self.calls.push(PartialCall { index, ..PartialCall::default() });
        self.calls.len() - 1
    }

    /// The place of the call that `piece` goes on with.
    fn continued_by(&self, piece: &Piece<'_>) -> Option<usize> {
        let place = self.with_same_id(piece).or_else(|| self.latest_at_index(piece))?;
        if begins_another_call(piece, &self.calls[place].call) {
            return None;
        }
        Some(place)
    }

    fn with_same_id(&self, piece: &Piece<'_>) -> Option<usize> {
        if piece.id.is_empty() {
            return None;
        }
        self.calls.iter().rposition(|known| known.may_have(piece) && known.call.id == piece.id)
    }

    fn latest_at_index(&self, piece: &Piece<'_>) -> Option<usize> {
        let place = self.calls.iter().rposition(|known| known.may_have(piece))?;
        let known = &self.calls[place].call;
        // Some servers give each piece a new id, so only a name with a new id means a new call.
        let both_are_named = !piece.name.is_empty() && !known.name.is_empty();
        let both_have_ids = !piece.id.is_empty() && !known.id.is_empty();
        if both_are_named && both_have_ids {
            return None;
        }
        Some(place)
    }

    fn extend_call(&mut self, place: usize, piece: Piece<'_>) {
        self.bytes += piece.name.len() + piece.arguments.len();
        let call = &mut self.calls[place].call;
        if call.id.is_empty() {
            call.id.clone_from(&piece.id);
        }
        if call.name != piece.name {
            call.name += &piece.name;
        }

        // A second object can only be a second call, whose name came before it.
        if is_second_object(&piece, call) {
            let name = call.name.clone();
            let call = ToolCall { name, arguments: piece.arguments, ..ToolCall::default() };
            self.calls.push(PartialCall { index: None, call });
            return;
        }
        if replaces_arguments(&piece, call) {
            call.arguments.clear();
        }
        call.arguments += &piece.arguments;
        self.bytes += own_fields::keep(piece.json, &mut call.extra);
    }
}

impl PartialCall {
    /// Whether nothing in their indexes tells the two apart.
    fn may_have(&self, piece: &Piece<'_>) -> bool {
        self.index.is_none() || piece.index.is_none() || self.index == piece.index
    }
}

/// With nothing else to tell them apart, a name after a whole call begins another.
fn begins_another_call(piece: &Piece<'_>, known: &ToolCall) -> bool {
    if piece.name.is_empty() || known.name.is_empty() {
        return false;
    }
    if piece.name != known.name {
        // Under one index, and before any arguments, it is the rest of the name.
        return piece.index.is_none() || !known.arguments.is_empty();
    }
    !piece.arguments.is_empty() && has_other_whole_arguments(known, piece)
}

fn is_second_object(piece: &Piece<'_>, known: &ToolCall) -> bool {
    let begins_object = piece.arguments.trim_start().starts_with('{');
    piece.index.is_none() && begins_object && has_other_whole_arguments(known, piece)
}

fn has_other_whole_arguments(known: &ToolCall, piece: &Piece<'_>) -> bool {
    let is_other = known.arguments != piece.arguments && known.arguments != NO_ARGUMENTS;
    is_other && is_whole_object(&known.arguments)
}

/// Some servers send `{}` first, or the whole arguments again at the end.
fn replaces_arguments(piece: &Piece<'_>, known: &ToolCall) -> bool {
    if piece.arguments.trim().is_empty() {
        return false;
    }
    if known.arguments == NO_ARGUMENTS {
        return true;
    }
    piece.arguments == known.arguments && is_whole_object(&piece.arguments)
}

fn is_whole_object(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{event::ModelEvent, formats::reply_so_far::ReplySoFar};
    use serde_json::json;
    use std::collections::HashSet;

    const WHOLE: &str = r#"{"n":1}"#;
    const START: &str = r#"{"n""#;
    const END: &str = ":1}";

    fn piece(index: impl Into<Value>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
        let function = json!({"name": name, "arguments": arguments.into()});
        json!({"index": index.into(), "id": id, "function": function})
    }

    /// Each call as its name and arguments, after checking that their ids differ.
    fn joined(pieces: &[Value]) -> Vec<String> {
        let mut assembler = CallAssembler::default();
        for piece in pieces {
            assembler.add_piece(piece);
        }
        let mut ids = HashSet::from([String::new()]);
        let mut calls = Vec::new();
        let mut reply = ReplySoFar::default();
        let mut note_call = |event| {
            if let ModelEvent::ToolCall(call) = event {
                calls.push(format!("{} {}", call.name, call.arguments));
            }
        };
        for call in assembler.into_calls() {
            let id = reply.finish_call(call, &mut note_call);
            assert!(ids.insert(id.clone()), "{id:?} is empty or repeated");
        }
        calls
    }

    #[test]
    fn the_pieces_of_one_call_are_joined() {
        let cases = [
            vec![piece((), "c", "f", START), piece((), "", "", END)],
            vec![piece(0, "c", "f", START), piece(0, "c", "f", END)],
            vec![piece(0, "c", "f", START), piece(0, "d", "", END)],
            vec![piece(0, "", "f", json!({"n": 1}))],
            vec![piece(0, "c", "f", "{}"), piece(0, "", "", WHOLE)],
            vec![piece(0, "c", "f", WHOLE), piece(0, "c", "f", WHOLE)],
        ];
        for pieces in cases {
            assert_eq!(joined(&pieces), [r#"f {"n":1}"#], "{pieces:?}");
        }
    }

    #[test]
    fn two_calls_are_kept_apart() {
        let cases = [
            vec![piece(0, "c", "f", WHOLE), piece(0, "d", "g", "")],
            vec![piece((), "", "f", WHOLE), piece((), "", "g", ())],
            vec![piece(0, "c", "f", START), piece("1", "c", "g", ()), piece(0, "", "", END)],
        ];
        for pieces in cases {
            assert_eq!(joined(&pieces), [r#"f {"n":1}"#, "g {}"], "{pieces:?}");
        }
    }

    #[test]
    fn a_second_object_under_one_name_is_a_second_call() {
        let name = piece((), "", "f", ());
        let pieces = [name.clone(), piece((), "", "", WHOLE), name, piece((), "", "", "{ }")];
        assert_eq!(joined(&pieces), [r#"f {"n":1}"#, "f { }"]);
    }
}
