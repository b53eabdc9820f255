//! The three ways to a server, and what they share.

pub(crate) mod child;
pub(crate) mod sse;
pub(crate) mod stdio;
pub(crate) mod streamable;

use rmcp::model::{
    ClientJsonRpcMessage, CustomResult, ErrorCode, ErrorData, GetExtensions, JsonRpcMessage,
    ServerJsonRpcMessage, ServerResult,
};
use serde_json::Value;
use session_core::{rpc, text};
use std::sync::{
    Arc,
    atomic::{AtomicU8, Ordering::SeqCst},
};

/// The code of errors that we make up for a reply that cannot come. No server uses it.
pub(crate) const REPLY_LOST: i32 = i32::MIN;

const REPLY_VALUES: usize = 4_000_000;

/// Travels with a request and records whether it can have reached the server. Only one that
/// cannot have is ever sent again.
#[derive(Clone, Default)]
pub(crate) struct Delivery(Arc<AtomicU8>);

const WAITING: u8 = 0;
const SENT: u8 = 1;
const WITHDRAWN: u8 = 2;

impl Delivery {
    pub fn of(message: &ClientJsonRpcMessage) -> Self {
        let JsonRpcMessage::Request(request) = message else { return Self::default() };
        request.request.extensions().get::<Self>().cloned().unwrap_or_default()
    }

    /// Called by a transport before it writes. An error means that the caller has given up.
    pub fn begin(&self) -> std::io::Result<()> {
        let begun = self.0.compare_exchange(WAITING, SENT, SeqCst, SeqCst);
        begun.map(drop).map_err(|_| std::io::ErrorKind::Interrupted.into())
    }

    /// Called by a transport that knows that the server did not take the request.
    pub fn bounce(&self) {
        self.0.store(WITHDRAWN, SeqCst);
    }

    /// Whether the request has not run, and now never will.
    pub fn withdraw(&self) -> bool {
        self.0.compare_exchange(WAITING, WITHDRAWN, SeqCst, SeqCst) != Err(SENT)
    }
}

/// Reads one message from a server. `None` is noise, such as a banner.
///
/// Results stay plain JSON, so that one odd tool or content block does not fail the whole reply.
pub(crate) fn decode(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    let line = line.strip_prefix(text::BOM).unwrap_or(line).trim_ascii();
    if rpc::has_more_values(line, REPLY_VALUES) {
        return failure(
            rpc::id_near_ends(line, line),
            "its reply holds more than the limit of 4,000,000 values",
        );
    }
    let Ok(mut value) = text::parse_json::<Value>(line) else {
        // A banner with no line end is followed at once by the first reply.
        if let Some(start) = line.iter().position(|&byte| byte == b'{').filter(|&start| start > 0) {
            return decode(&line[start..]);
        }
        let is_reply = String::from_utf8_lossy(&line[..line.len().min(256)]).contains("\"result\"");
        return failure(rpc::id_near_ends(line, line), "its reply is cut off or not JSON")
            .filter(|_| is_reply);
    };
    let is_handshake = ["protocolVersion", "supportedVersions"]
        .iter()
        .any(|key| value["result"].get(key).is_some());
    if !is_handshake && let Some(result) = value.get_mut("result").map(Value::take) {
        let id = serde_json::from_value(value["id"].take()).ok()?;
        return Some(ServerJsonRpcMessage::response(
            ServerResult::CustomResult(CustomResult::new(result)),
            id,
        ));
    }
    let failed = value.get("error").map(|error| (value["id"].clone(), error.to_string()));
    serde_json::from_value(value)
        .ok()
        .or_else(|| failed.and_then(|(id, error)| failure(id, &error)))
}

/// An error in place of the reply to request `id`.
pub(crate) fn failure(id: Value, cause: &str) -> Option<ServerJsonRpcMessage> {
    let error = ErrorData::new(ErrorCode(REPLY_LOST), cause.to_owned(), None);
    Some(ServerJsonRpcMessage::error(error, Some(serde_json::from_value(id).ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_leaves_a_call_hanging() {
        assert!(decode(b"Server v1 ready {port: 1}").is_none());
        let surrogate = br#"ready> {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"\ud83d"}]}}"#;
        assert!(matches!(decode(surrogate), Some(JsonRpcMessage::Response(_))));
        assert!(matches!(
            decode(br#"{"jsonrpc":"2.0","id":1,"result":{"cont"#),
            Some(JsonRpcMessage::Error(_))
        ));
        assert!(matches!(
            decode(br#"{"jsonrpc":"2.0","id":1,"error":"no"}"#),
            Some(JsonRpcMessage::Error(_))
        ));
    }

    #[test]
    fn a_reply_of_too_many_values_fails_its_call() {
        let reply =
            |count| format!(r#"{{"jsonrpc":"2.0","id":1,"result":[{}0]}}"#, "0,".repeat(count));
        assert!(matches!(decode(reply(3_999_000).as_bytes()), Some(JsonRpcMessage::Response(_))));
        assert!(matches!(decode(reply(30_000_000).as_bytes()), Some(JsonRpcMessage::Error(_))));
    }

    #[test]
    fn a_request_is_either_sent_or_withdrawn() {
        let (sent, withdrawn) = (Delivery::default(), Delivery::default());
        assert!(sent.begin().is_ok() && !sent.withdraw());
        assert!(withdrawn.withdraw() && withdrawn.begin().is_err());
    }
}
