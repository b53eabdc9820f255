//! The ways in which a host reaches the server.

pub(crate) mod stdio;

use rmcp::model::ClientJsonRpcMessage;
use serde_json::Value;

/// Reads a host's message. Hosts written in Go send `null` for no arguments, which rmcp refuses.
fn read_message(json: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    let mut message: Value = session_core::text::parse_json(json)?;
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(message)
}
