//! The ways in which a host reaches the server.

pub(crate) mod http;
mod outbox;
pub(crate) mod stdio;

use serde_json::Value;
use session_core::text;

/// The refusal of a request that would take too much memory to parse.
pub(crate) fn check_values(json: &[u8]) -> Result<(), &'static str> {
    match session_core::rpc::has_more_values(json, 1_000_000) {
        true => Err("the request holds more than the limit of 1,000,000 values; send less at once"),
        false => Ok(()),
    }
}

/// Mends what hosts send and rmcp refuses: lone surrogates, and `null` for no arguments.
fn acceptable(json: Vec<u8>) -> Vec<u8> {
    let Ok(seen) = str::from_utf8(&json) else { return json };
    if !seen.contains("null") && !seen.contains("\\ud") && !seen.contains("\\uD") {
        return json;
    }
    let Ok(mut message) = text::parse_json::<Value>(&json) else { return json };
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    message.to_string().into_bytes()
}
