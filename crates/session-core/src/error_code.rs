//! The kind of a tool's failure, for programs. The text beside it is for people and models.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Why a reply is not stored, if the code is [`ErrorCode::Erased`].
pub const ERASED_MEANWHILE: &str = "something that this reply may repeat was erased while it was \
    arriving, so it is not stored; ask again";

/// The classic answer for a session that does not exist or is another user's.
pub fn not_found(id: impl std::fmt::Display) -> String {
    format!("Session with ID {id} not found.")
}

/// Why a tool failed. The server puts it in the result's `_meta`, under [`Self::META_KEY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ErrorCode {
    /// The session does not exist, or is another user's.
    NotFound,
    /// No project within the caller's reach has that name.
    UnknownProject,
    /// The request is at fault; the text says how to put it right.
    Invalid,
    /// What is stored cannot be read, and was left untouched.
    Damaged,
    /// The store is out of reach for now, and the call is worth repeating.
    Unavailable,
    /// A reply is refused, because something that its model was given has been erased since.
    Erased,
    /// Any other failure, and any code that this release does not know.
    #[serde(other)]
    Other,
}

impl ErrorCode {
    pub const META_KEY: &'static str = "chatbot/errorCode";

    pub fn of(meta: Option<&Value>) -> Self {
        let code = meta.and_then(|meta| Self::deserialize(&meta[Self::META_KEY]).ok());
        code.unwrap_or(Self::Other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_unknown_code_is_another_failure() {
        let cases = [
            (json!("invalid"), ErrorCode::Invalid),
            (json!("unavailable"), ErrorCode::Unavailable),
            (json!("overQuota"), ErrorCode::Other),
            (json!(7), ErrorCode::Other),
        ];
        for (sent, expected) in cases {
            let meta = json!({ErrorCode::META_KEY: sent});
            assert_eq!(ErrorCode::of(Some(&meta)), expected, "{sent}");
        }
    }
}
