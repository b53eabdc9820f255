//! JSON-RPC lines, as both ends of a connection must handle them.

use serde_json::Value;

/// The longest line, or event, that is read.
pub const LINE_BYTES: usize = 64 * crate::limits::MIB;

/// How much of a broken message's start is searched for its id.
const START_BYTES: usize = 256;
/// How much of its end.
const END_BYTES: usize = 128;

/// Whether `json` holds more than about `limit` values. Each takes some hundred bytes once it is
/// parsed, so a limit on bytes alone would not bound the memory.
pub fn has_more_values(json: &[u8], limit: usize) -> bool {
    if json.len() <= limit {
        return false;
    }

    let mut values = 0;
    let mut in_string = false;
    let mut is_escaped = false;
    for &byte in json {
        if is_escaped {
            is_escaped = false;
        } else if byte == b'\\' {
            is_escaped = true;
        } else if byte == b'"' {
            in_string = !in_string;
        }

        if !in_string && matches!(byte, b',' | b'[' | b'{') {
            values += 1;
            if values > limit {
                return true;
            }
        }
    }
    false
}

/// The id of a message that cannot be parsed, so that nobody is left waiting on it. Programs write
/// it either before the payload or last.
pub fn id_near_ends(start: &[u8], end: &[u8]) -> Value {
    id_before_payload(start).or_else(|| id_after_payload(end)).unwrap_or(Value::Null)
}

fn id_before_payload(start: &[u8]) -> Option<Value> {
    let start = String::from_utf8_lossy(&start[..start.len().min(START_BYTES)]);
    let outer_fields = start.split('{').nth(1)?;
    id_among(outer_fields)
}

fn id_after_payload(end: &[u8]) -> Option<Value> {
    let end = String::from_utf8_lossy(&end[end.len().saturating_sub(END_BYTES)..]);
    let unclosed = end.trim_end().trim_end_matches('}');
    let outer_fields = unclosed.rsplit('}').next()?;
    id_among(outer_fields)
}

fn id_among(fields: &str) -> Option<Value> {
    let (_, after_name) = fields.rsplit_once("\"id\"")?;
    let after_colon = after_name.trim_start().strip_prefix(':')?;
    let value = after_colon.split([',', '}']).next()?;
    serde_json::from_str(value).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn commas_in_text_are_not_values() {
        let json = br#"{"a":"x,\",[{","b":[1,2]}"#;
        assert!(has_more_values(json, 3));
        assert!(!has_more_values(json, 4));
    }

    fn id_of(line: &str) -> Value {
        id_near_ends(line.as_bytes(), line.as_bytes())
    }

    #[test]
    fn an_unreadable_request_is_answered_under_its_own_id() {
        assert_eq!(id_of(r#"{"id": 7, "params": {"id": 1, "#), json!(7));
        assert_eq!(id_of(r#"{"params": {"id": 1}, "jsonrpc": "2.0", "id": "a"}"#), json!("a"));
        assert_eq!(id_of("hello"), Value::Null);
    }
}
