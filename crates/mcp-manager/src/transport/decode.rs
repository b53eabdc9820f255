//! Reads what a server sends. A reply that cannot be read fails its call, or that would hang.

use rmcp::model::{CustomResult, ErrorCode, ErrorData, ServerJsonRpcMessage, ServerResult};
use serde_json::Value;
use session_core::{rpc, text};

/// The code of errors that we make up for a reply that cannot come. No server uses it.
pub(crate) const REPLY_LOST: i32 = i32::MIN;

const MAX_VALUES: usize = 4_000_000;
const TOO_MANY_VALUES: &str = "its reply holds more than the limit of 4,000,000 values";
/// A broken line is taken for a reply if `"result"` is within this many bytes of its start.
const REPLY_HEAD_BYTES: usize = 256;

/// Reads one message. `None` is noise, such as a banner.
///
/// Results stay plain JSON, so that one odd tool or content block does not fail the whole reply.
pub(super) fn decode(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    let line = text::without_bom(line).trim_ascii();
    if rpc::has_more_values(line, MAX_VALUES) {
        return lost_reply(rpc::id_near_ends(line, line), TOO_MANY_VALUES);
    }
    let Ok(mut message) = text::parse_json::<Value>(line) else {
        return decode_broken(line);
    };

    if let Some(result) = message.get_mut("result")
        && !is_handshake(result)
    {
        let result = ServerResult::CustomResult(CustomResult::new(result.take()));
        let id = serde_json::from_value(message["id"].take()).ok()?;
        return Some(ServerJsonRpcMessage::response(result, id));
    }

    let Some(error) = message.get("error") else {
        return serde_json::from_value(message).ok();
    };
    let id = message["id"].clone();
    let cause = error.to_string();
    match serde_json::from_value(message) {
        Ok(message) => Some(message),
        Err(_) => lost_reply(id, &cause),
    }
}

/// rmcp reads these results itself, and needs them in its own types.
fn is_handshake(result: &Value) -> bool {
    result.get("protocolVersion").is_some() || result.get("supportedVersions").is_some()
}

fn decode_broken(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    // A banner with no line end is followed at once by the first reply.
    if let Some(start) = line.iter().position(|&byte| byte == b'{')
        && start > 0
    {
        return decode(&line[start..]);
    }

    let head = &line[..line.len().min(REPLY_HEAD_BYTES)];
    if !String::from_utf8_lossy(head).contains("\"result\"") {
        return None;
    }
    lost_reply(rpc::id_near_ends(line, line), "its reply is cut off or not JSON")
}

/// An error in place of the reply to request `id`, if that is a valid id.
pub(super) fn lost_reply(id: Value, cause: &str) -> Option<ServerJsonRpcMessage> {
    let id = serde_json::from_value(id).ok()?;
    let error = ErrorData::new(ErrorCode(REPLY_LOST), cause.to_owned(), None);
    Some(ServerJsonRpcMessage::error(error, Some(id)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rmcp::model::JsonRpcMessage;

    fn is_response(line: &str) -> bool {
        matches!(decode(line.as_bytes()), Some(JsonRpcMessage::Response(_)))
    }

    fn is_error(line: &str) -> bool {
        matches!(decode(line.as_bytes()), Some(JsonRpcMessage::Error(_)))
    }

    fn reply_of_zeros(count: usize) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":[{}0]}}"#, "0,".repeat(count))
    }

    #[test]
    fn a_banner_is_noise() {
        assert!(decode(b"Server v1 ready {port: 1}").is_none());
    }

    #[test]
    fn no_line_leaves_a_call_hanging() {
        let lone_surrogate = r#"{"content":[{"type":"text","text":"\ud83d"}]}"#;
        let after_banner =
            format!(r#"ready> {{"jsonrpc":"2.0","id":1,"result":{lone_surrogate}}}"#);

        assert!(is_response(&after_banner));
        assert!(is_error(r#"{"jsonrpc":"2.0","id":1,"result":{"cont"#));
        assert!(is_error(r#"{"jsonrpc":"2.0","id":1,"error":"no"}"#));
    }

    #[test]
    fn a_reply_of_too_many_values_fails_its_call() {
        assert!(is_response(&reply_of_zeros(3_999_000)));
        assert!(is_error(&reply_of_zeros(30_000_000)));
    }
}
