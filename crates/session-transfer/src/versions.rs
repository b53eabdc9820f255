//! How an import takes back a message that its program has undone or changed since.

use jiff::Timestamp;
use session_core::{Message, SessionId, text};

const RETRACTION_ID_OPENING: &str = "undo-";

/// The id of a later version of a message.
pub(crate) fn revised_id(own_id: &str, number: usize) -> String {
    format!("{}~{number}", text::head(own_id, 100))
}

/// Its id follows from what it retracts, so that a repeat adds nothing.
pub(crate) fn retraction(ids: Vec<String>, time: Timestamp) -> Message {
    let id = SessionId::derived_from(&ids.join(" "));
    let mut message = Message::retraction(ids);
    message.id = Some(format!("{RETRACTION_ID_OPENING}{id}"));
    message.created_at = Some(time.to_string());
    message
}

/// Whether an import made this retraction, and not the user in a chat of ours.
pub(crate) fn is_by_import(retraction: &Message) -> bool {
    retraction.id.as_deref().is_some_and(|id| id.starts_with(RETRACTION_ID_OPENING))
}
