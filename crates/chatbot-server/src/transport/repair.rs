//! Repairs what hosts send and rmcp refuses: lone surrogates, and `null` for no arguments.

use serde_json::Value;
use session_core::text;

/// What cannot be parsed comes back as it is, for the caller to refuse.
pub(super) fn repair_request(json: Vec<u8>) -> Vec<u8> {
    if !may_need_repairing(&json) {
        return json;
    }
    let Ok(mut message) = text::parse_json::<Value>(&json) else { return json };

    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    message.to_string().into_bytes()
}

/// Spares most requests from being parsed twice.
fn may_need_repairing(json: &[u8]) -> bool {
    let Ok(json) = str::from_utf8(json) else { return false };
    json.contains("null") || json.contains("\\ud") || json.contains("\\uD")
}
