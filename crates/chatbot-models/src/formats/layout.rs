//! The order of a reply's reasoning, texts and calls, for formats that want a reply back as it came.
//!
//! The text and the calls are in the message itself, so the layout only points at them.

use crate::{dialect::Dialect, dialogue::Utterance, reply::Reply};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use session_core::{ProviderFields, ToolCall};

const FIELD: &str = "layout";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Slot {
    /// Goes back exactly as it came.
    Opaque(Value),
    /// The next bytes of the text, and the provider's fields for them.
    Text { bytes: usize, fields: Map<String, Value> },
    /// The next call.
    Call { fields: Map<String, Value> },
}

pub(super) enum Piece<'a> {
    Opaque(Value),
    Text { text: &'a str, fields: Map<String, Value> },
    Call { call: &'a ToolCall, fields: Map<String, Value> },
}

pub(super) fn to_fields(slots: &[Slot], owner: &str) -> ProviderFields {
    let message = Map::from_iter([(FIELD.to_owned(), json!(slots))]);
    ProviderFields { provider: owner.to_owned(), message, calls: Map::new() }
}

/// Those of a paused reply, together with the `rest` of it.
pub(crate) fn joined(paused: Option<&ProviderFields>, rest: &Reply) -> Option<ProviderFields> {
    let Some(paused) = paused else { return rest.provider_fields.clone() };
    let mut slots = slots_in(paused)?;
    match &rest.provider_fields {
        Some(fields) => slots.extend(slots_in(fields)?),
        // It may have been cut before the result of the search at which it had paused.
        None if rest.cut_reason.is_some() => return None,
        None => {
            slots.push(Slot::Text { bytes: rest.text.len(), fields: Map::new() });
            slots.extend(rest.tool_calls.iter().map(|_| Slot::Call { fields: Map::new() }));
        }
    }
    Some(to_fields(&slots, &paused.provider))
}

pub(super) fn slots_in(fields: &ProviderFields) -> Option<Vec<Slot>> {
    Vec::deserialize(fields.message.get(FIELD)?).ok()
}

/// As the reply came, if it came from this provider and has not been cut or joined with another.
/// Otherwise its text and then its calls.
pub(super) fn pieces_of<'a>(utterance: &'a Utterance<'_>, dialect: &Dialect) -> Vec<Piece<'a>> {
    if let Some(pieces) = as_it_came(utterance, dialect) {
        return pieces;
    }
    let mut pieces = vec![Piece::Text { text: &utterance.text, fields: Map::new() }];
    pieces.extend(utterance.calls().iter().map(|call| Piece::Call { call, fields: Map::new() }));
    pieces
}

fn as_it_came<'a>(utterance: &'a Utterance<'_>, dialect: &Dialect) -> Option<Vec<Piece<'a>>> {
    let fields = dialect.fields_to_return(utterance.reply?)?;
    let slots = slots_in(fields)?;

    let mut rest: &str = &utterance.text;
    let mut calls = utterance.calls().iter();
    let mut pieces = Vec::new();
    for slot in slots {
        pieces.push(match slot {
            Slot::Opaque(item) => Piece::Opaque(item),
            Slot::Call { fields } => Piece::Call { call: calls.next()?, fields },
            Slot::Text { bytes, fields } => {
                let (text, after) = rest.split_at_checked(bytes)?;
                rest = after;
                Piece::Text { text, fields }
            }
        });
    }
    (rest.is_empty() && calls.next().is_none()).then_some(pieces)
}
