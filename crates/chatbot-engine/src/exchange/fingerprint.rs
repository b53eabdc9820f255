//! What a chat that the API began keeps of its caller, as `SALT.USER.SYSTEM`. The last two are
//! salted hashes, so neither the user's id nor the system prompt is stored.

use super::request::Exchange;
use session_core::SessionId;

pub(super) fn fingerprint_of(exchange: &Exchange) -> String {
    let salt = SessionId::random().to_string();
    let user = hash(&salt, exchange.user.as_deref());
    let system = hash(&salt, exchange.program.instructions.as_deref());
    format!("{salt}.{user}.{system}")
}

pub(super) fn has_same_user(fingerprint: &str, exchange: &Exchange) -> bool {
    parts_of(fingerprint)
        .is_some_and(|[salt, user, _]| user == hash(salt, exchange.user.as_deref()))
}

pub(super) fn has_same_system_prompt(fingerprint: &str, exchange: &Exchange) -> bool {
    let instructions = exchange.program.instructions.as_deref();
    parts_of(fingerprint).is_some_and(|[salt, _, system]| system == hash(salt, instructions))
}

fn parts_of(fingerprint: &str) -> Option<[&str; 3]> {
    Vec::from_iter(fingerprint.split('.')).try_into().ok()
}

fn hash(salt: &str, text: Option<&str>) -> String {
    SessionId::derived_from(&format!("{salt}{}", text.unwrap_or_default())).to_string()
}
