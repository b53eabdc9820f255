//! What a chat that the API began keeps of its caller, as `SALT.SYSTEM`. The second is a salted hash, so
//! the system prompt is not stored.

use super::request::Exchange;
use session_core::SessionId;

pub(super) fn fingerprint_of(exchange: &Exchange) -> String {
    let salt = SessionId::random().to_string();

    let system = hash(&salt, exchange.program.instructions.as_deref());
    format!("{salt}.{system}")
}

pub(super) fn has_same_system_prompt(fingerprint: &str, exchange: &Exchange) -> bool {
    let instructions = exchange.program.instructions.as_deref();
    fingerprint.split_once('.').is_some_and(|(salt, system)| system == hash(salt, instructions))
}

fn hash(salt: &str, text: Option<&str>) -> String {
    SessionId::derived_from(&format!("{salt}{}", text.unwrap_or_default())).to_string()
}
