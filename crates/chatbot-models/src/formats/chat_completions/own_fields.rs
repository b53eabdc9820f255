//! Gathers the fields of a message or a call that their provider wants back.

use crate::lenient::text;
use serde_json::{Map, Value};

/// What a reply said between `<think>` tags. It goes back in the content, and not under this name.
pub(super) const THINK_TAG: &str = "thinkTag";
const NAMES: [&str; 4] =
    ["extra_content", "thought_signature", "reasoning_details", "provider_specific_fields"];
/// The fields of one of OpenRouter's `reasoning_details` that come in fragments.
const GROWING: [&str; 2] = ["text", "summary"];

/// Adds the provider's own fields of `piece` to `kept`, and returns about how many bytes that added.
/// Lists grow, and other values are replaced.
pub(super) fn keep(piece: &Value, kept: &mut Map<String, Value>) -> usize {
    let mut bytes = 0;
    for name in NAMES {
        match &piece[name] {
            Value::Null => {}
            Value::Array(fragments) => {
                if let Value::Array(list) =
                    kept.entry(name).or_insert_with(|| Value::Array(Vec::new()))
                {
                    for fragment in fragments {
                        bytes += add_fragment(list, fragment);
                    }
                }
            }
            value => {
                kept.insert(name.to_owned(), value.clone());
            }
        }
    }
    bytes
}

/// Fragments with the same `index` and `type` are one item.
fn add_fragment(list: &mut Vec<Value>, fragment: &Value) -> usize {
    let is_same = |item: &&mut Value| {
        fragment["index"].is_number()
            && item["index"] == fragment["index"]
            && item["type"] == fragment["type"]
            && (item["data"].is_null() || fragment["data"].is_null())
    };
    let (Some(Value::Object(item)), Some(fields)) =
        (list.iter_mut().rfind(is_same), fragment.as_object())
    else {
        list.push(fragment.clone());
        return fragment.to_string().len();
    };

    let mut bytes = 0;
    for (name, value) in fields {
        match item.get_mut(name) {
            Some(Value::String(start)) if GROWING.contains(&name.as_str()) => {
                start.push_str(text(value));
                bytes += text(value).len();
            }
            Some(_) if value.is_null() || value == "" => {}
            _ => {
                item.insert(name.clone(), value.clone());
            }
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn fragments_are_joined_by_their_index() {
        let mut kept = Map::new();
        for fragment in [
            json!({"type": "reasoning.text", "index": 0, "text": "One ", "signature": ""}),
            json!({"type": "reasoning.text", "index": 1, "text": "Other"}),
            json!({"type": "reasoning.text", "index": 0, "text": "two"}),
            json!({"type": "reasoning.text", "index": 0, "signature": "S"}),
            json!({"type": "reasoning.encrypted", "index": 0, "data": "D"}),
        ] {
            keep(&json!({"reasoning_details": [fragment]}), &mut kept);
        }
        let joined = json!([
            {"type": "reasoning.text", "index": 0, "text": "One two", "signature": "S"},
            {"type": "reasoning.text", "index": 1, "text": "Other"},
            {"type": "reasoning.encrypted", "index": 0, "data": "D"},
        ]);
        assert_eq!(kept["reasoning_details"], joined);
    }
}
