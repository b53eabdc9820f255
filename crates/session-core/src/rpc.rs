//! JSON-RPC lines, as both ends of a connection must handle them.

use serde_json::Value;

/// The longest line, or event, that is read.
pub const LINE_BYTES: usize = 64 * crate::limits::MIB;

/// Whether `json` holds more than about `limit` values. Each takes some hundred bytes once it is
/// parsed, so a limit on bytes alone would not bound the memory.
pub fn has_more_values(json: &[u8], limit: usize) -> bool {
    let (mut in_string, mut is_escaped) = (false, false);
    let begins_value = |byte: &&u8| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ => {}
        }
        !in_string && matches!(byte, b',' | b'[' | b'{')
    };
    json.len() > limit && json.iter().filter(begins_value).nth(limit).is_some()
}

/// The id of a message that cannot be parsed, so that nobody is left waiting on it. Programs write
/// it either before the payload or last.
pub fn id_near_ends(start: &[u8], end: &[u8]) -> Value {
    let id_in = |part: &str| {
        let value = part.rsplit_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
        serde_json::from_str(value.split([',', '}']).next()?).ok()
    };
    let start = String::from_utf8_lossy(&start[..start.len().min(256)]);
    let end = String::from_utf8_lossy(&end[end.len().saturating_sub(128)..]);
    let after_params = end.trim_end().trim_end_matches('}').rsplit('}').next();
    start
        .split('{')
        .nth(1)
        .and_then(id_in)
        .or_else(|| after_params.and_then(id_in))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn commas_in_text_are_not_values() {
        let json = br#"{"a":"x,\",[{","b":[1,2]}"#;
        assert!(has_more_values(json, 3) && !has_more_values(json, 4));
    }

    #[test]
    fn an_unreadable_request_is_answered_under_its_own_id() {
        let id = |line: &str| id_near_ends(line.as_bytes(), line.as_bytes());
        assert_eq!(id(r#"{"id": 7, "params": {"id": 1, "#), json!(7));
        assert_eq!(id(r#"{"params": {"id": 1}, "jsonrpc": "2.0", "id": "a"}"#), json!("a"));
        assert_eq!(id("hello"), Value::Null);
    }
}
